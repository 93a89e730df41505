from dataclasses import replace

import pytest
from PIL import Image

import graphrec
from graphrec import demo
from graphrec.errors import InputError
from graphrec.evaluation import cross_validate, evaluate, write_report
from graphrec.inputs.sets import read_examples


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo") / "my demo"
    demo.run(folder)
    return folder


def test_the_demo_finds_all_of_its_objects_and_nothing_else(folder):
    result = evaluate(graphrec.load(folder / "model.grec"), read_examples(folder / "photos.json"))
    assert result.counts.f1 == 1, result.summary()


def test_the_demo_runs_again_in_its_own_folder(folder):
    story = demo.run(folder)
    assert "cherry-juice" in story and f"'{folder / 'model.grec'}'" in story
    assert Image.open(folder / "detections.png").size == (640, 480)
    assert len(read_examples(folder / "examples").images) == 8


def test_the_demo_spares_files_that_it_did_not_make(tmp_path):
    (tmp_path / "model.grec").write_text("mine")
    with pytest.raises(InputError, match=r"model\.grec exists"):
        demo.run(tmp_path)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("model.grec", "mine")]


def test_boxes_give_precision_and_recall(folder, tmp_path):
    recognizer, photos = graphrec.load(folder / "model.grec"), read_examples(folder / "photos.json")
    before = evaluate(recognizer, photos)
    assert before.counts.found + before.counts.missed == 22 and not before.warnings
    assert before.counts.found + before.counts.false_alarms == sum(
        map(len, map(recognizer.detect, set(photos.images)))
    )

    # One object gets a wrong label, and one a box where there is nothing.
    labels, boxes = photos.labels.copy(), photos.boxes.copy()
    labels[labels.index("coffee")], boxes[labels.index("sardines")] = "mint-tea", (0, 0, 9, 9)
    result = evaluate(recognizer, replace(photos, labels=labels, boxes=boxes))
    assert result.counts.found == before.counts.found - 2
    assert result.counts.false_alarms == before.counts.false_alarms + 2
    assert ("mint-tea", "coffee", 1) in result.tallies[-1].confusions()
    assert len(result.mistakes) == len(before.mistakes) + 3
    assert result.curve.average_precision < before.curve.average_precision
    write_report(result, tmp_path / "report.html")
    assert "Precision and recall over the threshold" in (tmp_path / "report.html").read_text("utf-8")


def test_cross_validation_keeps_the_objects_of_a_photo_together(folder):
    result = cross_validate(graphrec.Recognizer(), read_examples(folder / "photos.json"), folds=2)
    assert len(result.trials) == 6 and not any(trial.learned for trial in result.trials)
    assert result.counts.recall > 0.7
