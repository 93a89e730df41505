"""What a recogniser survives, with every preset."""

import os
import pickle
import signal
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from faults.children import FORK
from PIL import Image
from saved_models.regenerate import examples, learn, queries

import graphrec
from graphrec.errors import InputError, ModelError
from graphrec.inputs.sets import read_examples
from graphrec.pipeline.intake import DuplicateWarning
from graphrec.saving import storage


def answers(recognizer):
    return [recognizer.rank(image, n=3) for image in queries()]


def saved(recognizer, path):
    recognizer.save(path)
    return path.read_bytes()


def add(recognizer, images, labels):
    return recognizer.partial_fit(images, labels, categories={"kind": ["packet"] * len(labels)})


def test_saving_and_pickling_keep_the_answers_and_the_bytes(recognizer, tmp_path):
    content = saved(recognizer, tmp_path / "a.grec")
    for twin in (graphrec.load(tmp_path / "a.grec"), pickle.loads(pickle.dumps(recognizer))):
        assert answers(twin) == answers(recognizer)
        assert saved(twin, tmp_path / "b.grec") == content
    assert saved(learn(recognizer.preset), tmp_path / "b.grec") == content


def test_a_loaded_model_goes_on_learning_alike(recognizer, tmp_path):
    recognizer.save(tmp_path / "a.grec")
    twin = graphrec.load(tmp_path / "a.grec")
    (tmp_path / "a.grec").write_bytes(b"overwritten in place")
    for each in (twin, recognizer):
        add(each, [queries()[0][::-1]], ["new"]).forget("sardines")
    assert answers(twin) == answers(recognizer)


def test_a_model_that_forgot_everything_can_be_saved(recognizer, tmp_path):
    for label in examples()["labels"]:
        recognizer.forget(label)
    recognizer.save(tmp_path / "a.grec")
    assert list(graphrec.load(tmp_path / "a.grec").partial_fit(**examples()).examples_) == [3, 4, 5]


def test_a_failed_partial_fit_lists_every_bad_file_and_changes_nothing(recognizer, tmp_path):
    before = saved(recognizer, tmp_path / "a.grec")
    (tmp_path / "page.png").write_text("<html>")
    with pytest.raises(InputError, match=r"(?s)page\.png.*missing\.png"):
        add(recognizer, [queries()[0], tmp_path / "page.png", tmp_path / "missing.png"], list("abc"))
    assert saved(recognizer, tmp_path / "a.grec") == before


def test_ctrl_c_at_the_last_step_of_partial_fit_changes_nothing(recognizer, tmp_path, monkeypatch):
    before, expected = saved(recognizer, tmp_path / "a.grec"), answers(recognizer)
    stage = type(recognizer.model_.stages[-1])
    learn = stage.learn

    def interrupted(*arguments):
        learn(*arguments)
        signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(stage, "learn", interrupted)
    with pytest.raises(KeyboardInterrupt):
        add(recognizer, [queries()[0]], ["new"])
    assert (saved(recognizer, tmp_path / "a.grec"), answers(recognizer)) == (before, expected)


@pytest.mark.parametrize("workers", [1, 2])
def test_ctrl_c_abandons_the_rest_of_a_batch(recognizer, workers):
    image, read = queries()[0], []

    class Frame:
        def __array__(self, dtype=None, copy=None):
            read.append(self)
            if len(read) == 3:
                os.kill(os.getpid(), signal.SIGINT)
            return image

    with pytest.raises(KeyboardInterrupt):
        recognizer.set_params(workers=workers).predict([Frame()] * 500)
    assert len(read) < 20


def test_threads_share_a_recogniser(recognizer):
    expected = answers(recognizer)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(answers, [recognizer] * 4)) == [expected] * 4
        changes = [pool.submit(add, recognizer, [np.rot90(queries()[1], n)], [n]) for n in (1, 2)]
        asked = [pool.submit(recognizer.predict, queries()[:1]) for _ in range(4)]
    assert [each.result().tolist() for each in asked] == [["mint-tea"]] * 4
    assert all(each.result() is recognizer for each in changes)
    assert recognizer.classes_.tolist() == [1, 2, "gear", "mint-tea", "sardines"]


def test_a_forked_child_answers_and_learns(recognizer):
    expected = recognizer.set_params(workers=2).predict(queries()).tolist()

    def work():
        assert recognizer.predict(queries()).tolist() == expected
        assert len(add(recognizer, queries()[:2], ["a", "b"]).classes_) == 5

    child = FORK.Process(target=work, daemon=True)
    child.start()
    child.join(120)
    assert child.exitcode == 0


@pytest.mark.parametrize("shape", [(1, 1), (2, 3, 3), (7, 7), (1, 900), (900, 2, 4)])
def test_a_scene_too_small_holds_nothing(recognizer, shape):
    scene = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    assert recognizer.detect(scene) == []


def test_every_form_gives_the_clean_answer(recognizer, tmp_path):
    image = queries()[0]
    grey, exif = image[..., 1], Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(image)).save(tmp_path / "a.JPG", "PNG", exif=exif)
    for form in (
        tmp_path / "a.JPG",
        image / 255,
        (image * np.uint16(16)).astype(">u2"),
        Image.fromarray(image),
    ):
        assert recognizer.rank(form) == recognizer.rank(image)
    assert recognizer.rank(np.dstack([grey] * 3)) == recognizer.rank(grey)


def test_files_with_jpeg_masks_give_the_model_of_the_arrays(recognizer, tmp_path):
    given = examples()
    rows = ["path;label;mask;pose;category:kind"]
    for row, label in enumerate(given["labels"]):
        Image.fromarray(given["images"][row]).save(tmp_path / f"{row}.png")
        Image.fromarray(given["masks"][row]).convert("RGB").save(tmp_path / f"{row}.jpg")
        rows.append(f"{row}.png;{label};{row}.jpg;{given['poses'][row]},0;{given['categories']['kind'][row]}")
    (tmp_path / "set.csv").write_text("\n".join(rows))
    arguments = read_examples(tmp_path / "set.csv").fit_arguments()
    assert answers(graphrec.Recognizer(recognizer.preset).fit(**arguments)) == answers(recognizer)
    with pytest.warns(DuplicateWarning):
        assert len(recognizer.partial_fit(**arguments).examples_) == 3


def test_labels_and_settings_keep_their_type(tmp_path):
    labels = ["007", np.int64(7), "größe 写真 \udce9"]
    recognizer = graphrec.Recognizer("model-graph", features=("parquet", {"step": 8}), theta=(0.5,))
    recognizer.fit(examples()["images"], labels, poses=[1, (2, 3), None]).save(tmp_path / "a.grec")
    twin = graphrec.load(tmp_path / "a.grec")
    assert [(type(label), label) for label in twin.predict(queries())] == [
        (str, "007"),
        (int, 7),
        (str, labels[2]),
    ]
    assert [example.pose for example in twin.examples_.values()] == [1, (2, 3), None]
    assert twin.get_params() == recognizer.get_params()


@pytest.mark.parametrize(
    ("change", "message"),
    [({"version": 99}, "needs version 99 of the readout"), ({"name": "os:system"}, "newer graphrec")],
)
def test_a_part_from_elsewhere_is_refused_by_name(tmp_path, change, message):
    learn("model-graph").save(path := tmp_path / "a.grec")
    state = storage.read(path)
    state["model"]["recipe"]["readout"].update(change)
    storage.write(path, state)
    with pytest.raises(ModelError, match=rf"a\.grec.*{message}"):
        graphrec.load(path)


def test_a_model_with_a_read_out_from_a_script_is_saved_and_opened(tmp_path):
    class Mine(type(learn("model-graph").model_.readout)):
        pass

    recognizer = graphrec.Recognizer("model-graph", readout=Mine()).fit(**examples())
    recognizer.save(tmp_path / "a.grec")
    opened = graphrec.load(tmp_path / "a.grec")
    assert type(opened.model_.readout) is Mine and answers(opened) == answers(recognizer)
