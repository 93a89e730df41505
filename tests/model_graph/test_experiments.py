"""The benchmarks' shortcuts and scenes, on a few real objects."""

import numpy as np
import pytest

from benchmarks import coil_folds
from benchmarks.datasets import coil
from benchmarks.sweep import THETAS, sweep


@pytest.fixture
def fold(data, monkeypatch):
    monkeypatch.setattr(coil_folds, "OBJECTS", range(1, 5))
    return coil_folds.Fold(1)


def test_one_sweep_gives_the_answers_of_rank_at_every_setting(fold):
    recognizer = fold.learn()
    for scene in list(fold.singles(True, 14)):
        answers = sweep(recognizer, scene.image, scene.mask, 1, ("entropy", "uniform"))
        assert answers["entropy"][1][0].label == scene.views[0][0]
        for weighting, by_theta in answers.items():
            for theta, [best] in list(zip(THETAS, by_theta, strict=True))[::3]:
                recognizer.set_params(theta=theta, weighting=weighting)
                assert recognizer.rank(scene.image)[0].example == best.id


def test_no_tested_view_is_learned_and_occlusion_is_as_asked(fold):
    assert len(fold.tested) == 14 and len(set(fold.examples["poses"]) - set(fold.tested)) == 56
    for scene in fold.occluded(0.3, False, 4):
        areas = [coil(*view).mask.sum() for view in scene.views]
        assert (np.sum(areas) - scene.mask.sum()) / areas[0] == pytest.approx(0.3, abs=0.02)
