"""The recogniser's keywords: their checks, and which may change after learning."""

import numpy as np
import pytest
from default.staging import THINGS, learn, only, shown

import graphrec
from graphrec import Recognizer, SettingError

IMAGE, _ = shown("coffee", 10)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *[("threshold", value) for value in (-0.1, 1.1, "0.5", True, np.nan)],
        *[("rotation", value) for value in (-1, 361, (0, 10))],
        *[("scale", value) for value in (0, -1, np.inf, (2, 1), (1,), (1, 2, 3), "1")],
        *[("min_size", value) for value in (0, 15, np.nan)],
        *[("workers", value) for value in (0, -2, 1.5, "2")],
        ("transform", "projective"),
        ("random_state", -1),
        ("preset", "best"),
        ("readout", "guess"),
        ("verifier", 3),
        ("features", []),
    ],
)
def test_a_bad_keyword_is_stored_and_then_refused_by_name(recognizer, name, value):
    fresh = Recognizer(**{name: value})
    assert fresh.get_params()[name] is value
    with pytest.raises(SettingError, match=name):
        fresh.fit([THINGS["coffee"]], ["coffee"])
    with pytest.raises(SettingError, match=name):
        recognizer.set_params(**{name: value}).detect(IMAGE)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"features": "sift"}, "sift"),
        ({"features": ("colour-parquet", {"radios": 5})}, "no parameter 'radios'.*radius"),
        ({"features": ("colour-parquet", {"radius": -5})}, "radius"),
        ({"theta": 0.5}, "cannot honour theta"),
        ({"verifier": "none", "transform": "affine"}, "cannot honour transform"),
        ({"preset": "category", "rotation": 10}, "cannot honour rotation"),
    ],
)
def test_parts_and_settings_that_cannot_work_are_refused(keywords, message):
    with pytest.raises(SettingError, match=message):
        learn(only("coffee"), **keywords)


def test_an_unknown_keyword_changes_nothing(recognizer):
    with pytest.raises(SettingError, match="unknown setting 'treshold'"):
        recognizer.set_params(rotation=5, treshold=0.3)
    assert recognizer.rotation is None


def test_search_settings_change_without_learning_again(recognizer):
    model = recognizer.model_
    recognizer.set_params(rotation=20, scale=np.float32(1.5), min_size=60, transform="affine", workers=-1)
    assert len(recognizer.detect(IMAGE)) == 1
    recognizer.threshold = 1
    assert recognizer.detect(IMAGE) == [] and recognizer.model_ is model


@pytest.mark.parametrize(
    "change", [{"preset": "category"}, {"random_state": 1}, {"verifier": "none"}, {"memory": "vq"}]
)
def test_a_learning_setting_raises_until_it_is_set_back(recognizer, change):
    before, answer = recognizer.get_params(), recognizer.detect(IMAGE)
    recognizer.set_params(**change)
    for call in (lambda: recognizer.detect(IMAGE), lambda: recognizer.partial_fit([IMAGE], ["desk"])):
        with pytest.raises(SettingError, match=f"{next(iter(change))} has changed.*fit again"):
            call()
    assert recognizer.set_params(**before).detect(IMAGE) == answer


def test_a_parameter_changed_in_place_is_noticed():
    parameters = {"radius": 7}
    recognizer = learn(only("coffee"), features=("colour-parquet", parameters))
    parameters["radius"] = 9
    with pytest.raises(SettingError, match="features has changed"):
        recognizer.detect(IMAGE)


@pytest.mark.parametrize("wider", [{"rotation": 31}, {"rotation": None}, {"scale": 2.1}, {"scale": None}])
def test_a_search_wider_than_was_learned_needs_another_fit(wider):
    recognizer = learn(only("coffee"), rotation=30, scale=2).set_params(**wider)
    with pytest.raises(SettingError, match="fit again to widen"):
        recognizer.detect(IMAGE)
    assert len(recognizer.fit([THINGS["coffee"]], ["coffee"]).detect(IMAGE)) == 1


def test_a_scale_factor_counts_either_way(recognizer):
    answers = [recognizer.set_params(scale=scale).detect(IMAGE) for scale in (2, 0.5, (0.5, 2), [0.5, 2])]
    assert answers[0] and answers == [answers[0]] * 4


def test_load_takes_search_settings_only(recognizer, tmp_path):
    path = tmp_path / "model.grec"
    recognizer.set_params(threshold=1).save(path)
    assert graphrec.load(path).detect(IMAGE) == [] != graphrec.load(path, threshold=None).detect(IMAGE)
    assert graphrec.load(path).workers is None
    for keywords in ({"random_state": 5}, {"threshold": 2}, {"colour": True}):
        with pytest.raises(SettingError, match=next(iter(keywords))):
            graphrec.load(path, **keywords)


def test_the_repr_shows_what_was_set():
    assert repr(Recognizer()) == "Recognizer()"
    assert repr(Recognizer("category", threshold=0.2)) == "Recognizer(preset='category', threshold=0.2)"
