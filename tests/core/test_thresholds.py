import pickle
from itertools import product

import numpy as np
import pytest
from default.staging import THINGS, desk, labels, shown

import graphrec
from graphrec import Recognizer, SettingError
from graphrec.demo import drawings
from graphrec.evaluation.thresholds import fitted


def test_a_label_has_its_own_threshold_and_the_others_keep_the_presets(recognizer):
    image = np.hstack([shown("coffee")[0], shown("sardines", seed=1)[0]])
    usual = recognizer.detect(image)
    assert {"coffee", "sardines"} <= set(labels(usual))
    recognizer.threshold = {"coffee": 1}
    assert recognizer.detect(image) == [each for each in usual if each.label != "coffee"]
    assert "below the threshold of 1" in str(recognizer.explain(image))


def test_thresholds_only_filter_so_a_place_never_falls_to_the_runner_up():
    names, image, twin = ["twin", "plum-juice"], desk(), THINGS["plum-juice"].copy()
    twin[20:30, 20:30, :3] ^= 128
    drawings.paste(image, THINGS["plum-juice"], (160, 160), 15)
    recognizer = Recognizer(workers=1, threshold=0).fit([twin, THINGS["plum-juice"]], names)
    every = recognizer.detect(image)
    assert {every[0].label, every[0].alternatives[0][0]} == set(names)
    for values in product((0, 0.5, 1), repeat=2):
        own = recognizer.threshold = dict(zip(names, values, strict=True))
        assert recognizer.detect(image) == [each for each in every if each.score >= own[each.label]]


def test_they_are_saved_with_their_labels_types_and_forgotten_with_their_labels(tmp_path):
    own = {7: 0.25, "7": 0.75}
    recognizer = Recognizer(workers=1, threshold=own).fit([THINGS["gear"], THINGS["coffee"]], [7, "7"])
    for threshold in ({}, {7: 0.25}, own):
        recognizer.set_params(threshold=threshold).save(tmp_path / "model.grec")
        assert graphrec.load(tmp_path / "model.grec").threshold == threshold
        assert pickle.loads(pickle.dumps(recognizer)).threshold == threshold
    assert recognizer.forget(7).threshold == {"7": 0.75} and len(own) == 2


@pytest.mark.parametrize(
    ("threshold", "message"),
    [({"cofee": 0.5}, "'cofee'"), ({"coffee": 2}, "threshold of 'coffee'"), ({None: 0.5}, "not None")],
)
def test_a_wrong_threshold_is_named(recognizer, threshold, message):
    with pytest.raises(SettingError, match=message):
        recognizer.set_params(threshold=threshold).detect(desk())


def finds(label, count, wrong, right):
    return [(label, wrong, False), (label, right, True)] * count


def test_fitting_moves_as_far_as_the_evidence_goes():
    assert fitted([], 3, "ab", 0.5) == {"a": 0.5, "b": 0.5}
    one, many = (fitted(finds("a", count, 0.8, 0.95), count, "ab", 0.5) for count in (1, 50))
    assert abs(one["a"] - 0.5) < 0.05
    assert 0.5 < many["b"] < 0.8 < many["a"] < 0.95


def test_labels_part_ways_when_their_detections_do():
    both = fitted(finds("a", 50, 0.7, 0.9) + finds("b", 50, 0.1, 0.3), 100, "ab", 0.5)
    assert 0.1 < both["b"] < 0.3 and 0.7 < both["a"] < 0.9
