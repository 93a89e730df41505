"""The recogniser's methods: their arguments, results and errors."""

import copy

import numpy as np
import pytest
from default.staging import THINGS, learn, only, shown
from PIL import Image

import graphrec
from graphrec import InputError, NotFittedError, Recognizer, SettingError
from graphrec.pipeline.intake import DuplicateWarning
from graphrec.pipeline.model import Model

IMAGE, _ = shown("coffee", 10)
PACK, OTHER = THINGS["coffee"], THINGS["oat-flakes"]
KIND = {"kind": ["food"]}


@pytest.mark.parametrize(
    "call",
    [
        lambda each: each.detect(IMAGE),
        lambda each: each.detect_many([IMAGE]),
        lambda each: each.rank(IMAGE),
        lambda each: each.predict([IMAGE]),
        lambda each: each.forget("coffee"),
    ],
)
def test_answers_need_examples(call):
    for recognizer in (Recognizer(), learn(only("coffee")).forget("coffee")):
        with pytest.raises(NotFittedError, match="call fit"):
            call(recognizer)


def test_the_public_names():
    assert not any(hasattr(Recognizer(), name) for name in ("classes_", "examples_", "model_"))
    errors = [getattr(graphrec, name) for name in dir(graphrec) if name.endswith("Error")]
    assert len(errors) == 6 and all(issubclass(error, graphrec.GraphrecError) for error in errors)
    assert issubclass(graphrec.GraphrecError, ValueError) and not hasattr(graphrec, "Recogniser")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"images": PACK}, "put it in a list"),
        ({"images": "pack.png"}, "put it in a list"),
        ({"images": [], "labels": []}, "no images"),
        ({"images": ["missing.png"]}, "missing.png"),
        ({"labels": None}, "needs a label"),
        ({"labels": "a"}, "labels must be a list"),
        ({"labels": ["a", "b"]}, "1 images but 2 labels"),
        ({"labels": [None]}, "nothing to find"),
        ({"labels": [np.nan]}, "text or a finite number"),
        ({"masks": [np.ones((5, 90), bool)]}, "mask"),
        ({"boxes": [(0, 0, 50)]}, "left, top, right, bottom"),
        ({"boxes": [(50, 50, 10, 10)]}, "empty, or outside"),
        ({"boxes": [(500, 0, 600, 50)]}, "empty, or outside"),
        ({"poses": ["north"]}, "pose"),
        ({"poses": [np.inf]}, "pose"),
        ({"categories": ["drink"]}, "categories must map"),
        ({"categories": {"kind": []}}, "1 images but 0 'kind' categories"),
    ],
)
def test_a_bad_fit_names_its_cause_and_keeps_the_model(recognizer, change, message):
    model = recognizer.model_
    with pytest.raises(InputError, match=message):
        recognizer.fit(**{"images": [PACK], "labels": ["a"]} | change)
    assert recognizer.model_ is model


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda each: each.predict(IMAGE), InputError, "put it in a list"),
        (lambda each: each.predict([IMAGE], []), InputError, "1 images but 0 masks"),
        (lambda each: each.detect_many(IMAGE), InputError, "use detect"),
        (lambda each: each.detect(IMAGE, np.ones((5, 90), bool)), InputError, "mask"),
        (lambda each: each.detect(IMAGE, limit=-1), SettingError, "limit"),
        (lambda each: each.rank(IMAGE, n=0), SettingError, "n must be"),
        (lambda each: each.saliencies(IMAGE), SettingError, "no saliencies"),
        (lambda each: each.forget(), InputError, "either a label or example"),
        (lambda each: each.forget("coffee", example=0), InputError, "either a label or example"),
        (lambda each: each.forget("cola"), InputError, "no label 'cola'"),
        (lambda each: each.forget(example=3), InputError, "no example 3"),
        (lambda each: each.partial_fit([OTHER], ["oats"]), InputError, "categories"),
    ],
)
def test_a_bad_call_names_its_cause(recognizer, call, error, message):
    with pytest.raises(error, match=message):
        call(recognizer)


def test_fit_starts_afresh_and_takes_any_iterable(recognizer):
    assert recognizer.fit(iter([OTHER]), np.array([7])) is recognizer
    assert recognizer.classes_.tolist() == [7] and list(recognizer.examples_) == [0]


def test_an_id_is_stable_and_never_used_again(recognizer, tmp_path):
    path = tmp_path / "oats.png"
    Image.fromarray(OTHER).save(path)
    recognizer.forget(example=0).forget("mint-tea").partial_fit([path], ["oats"], categories=KIND)
    known = {number: (each.label, each.source) for number, each in recognizer.examples_.items()}
    assert known == {1: ("coffee", None), 3: ("oats", str(path))}
    assert [recognizer.detect(image)[0].example for image in (IMAGE, path)] == [1, 3]
    assert list(recognizer.forget("coffee").forget("oats").partial_fit([PACK], [0]).examples_) == [4]


def test_several_labels_or_ids_are_forgotten_in_one_pass_or_not_at_all(recognizer, monkeypatch):
    for bad in ({"label": ["coffee", "cola"]}, {"example": [0, 3]}, {"label": [["coffee"]]}):
        with pytest.raises(InputError, match="the model has no"):
            recognizer.forget(**bad)
    assert list(recognizer.forget([]).examples_) == [0, 1, 2]
    passes, reduced = [], Model.reduced
    monkeypatch.setattr(Model, "reduced", lambda *given: passes.append(given) or reduced(*given))
    others = (label for label in recognizer.classes_ if label != "coffee")
    for each in (copy.copy(recognizer).forget(others), recognizer.forget(example=np.array([0, 2, 0]))):
        assert list(each.examples_) == [1] and each.detect(IMAGE)[0].label == "coffee"
    assert len(passes) == 2


def test_the_same_picture_is_learned_once_under_a_label(recognizer):
    with pytest.warns(DuplicateWarning, match="already learned as 'coffee'"):
        recognizer.partial_fit([PACK], ["coffee"], categories=KIND)
    assert len(recognizer.examples_) == 3
    assert len(recognizer.partial_fit([PACK], ["beans"], categories=KIND).examples_) == 4


def test_neither_the_callers_arrays_nor_a_copy_share_changes():
    pack, image = PACK.copy(), IMAGE.copy()
    recognizer = Recognizer().fit([pack], ["coffee"], masks=False)
    assert (pack == PACK).all()
    pack[:] = 0
    copy.copy(recognizer).forget("coffee")
    assert recognizer.detect(image) == Recognizer().fit([PACK], ["coffee"], masks=False).detect(image) != []
    assert (image == IMAGE).all()


def test_labels_keep_their_types_with_numbers_first():
    recognizer = learn({"007": PACK, 7: OTHER, 0.5: THINGS["sardines"]})
    assert recognizer.classes_.tolist() == [0.5, 7, "007"]
    assert [repr(label) for label in recognizer.predict([PACK, OTHER])] == ["'007'", "7"]


def test_the_closed_set_calls_agree(recognizer):
    images = [IMAGE, shown("sardines", 80, 0.7)[0]]
    scores = recognizer.label_scores(images)
    assert recognizer.classes_[scores.argmax(axis=1)].tolist() == ["coffee", "sardines"]
    ranked = {found.label: found.score for found in recognizer.rank(IMAGE, n=3)}
    assert dict(zip(recognizer.classes_, scores[0], strict=True)) == ranked
    np.testing.assert_allclose(
        recognizer.predict_proba(images), scores / scores.sum(axis=1)[:, None], atol=1e-9
    )
    assert recognizer.score(images, ["coffee", "coffee"]) == 0.5
    assert recognizer.predict([]).shape == (0,) and recognizer.label_scores([]).shape == (0, 3)


def test_a_trace_ends_in_the_answer_of_detect(recognizer):
    trace = recognizer.trace(IMAGE)
    assert trace.detections == recognizer.detect(IMAGE) == next(recognizer.detect_many([IMAGE]))
    assert trace.verified[0].score == trace.detections[0].score and len(trace.proposed) >= len(trace.verified)
