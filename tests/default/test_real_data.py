"""Floors within three points of the figures in docs/benchmarks.md."""

import numpy as np
import pytest
from default.staging import degrees_apart

from benchmarks import cases, datasets, measures, scenes
from graphrec import Recognizer


@pytest.mark.parametrize(
    ("name", "average_precision", "f1"),
    [("boards", 94, 91), ("cards", 94, 95), ("drinks", 85.5, 83), ("logos", 80, 81), ("toys", 84.5, 84.5)],
)
def test_real_scenes(data, name, average_precision, f1):
    figures = scenes.figures(name)
    assert figures.ap >= average_precision and figures.f1 >= f1


@pytest.mark.parametrize(
    ("name", "floor"),
    [("turned", 94.5), ("cartons", 90.5), ("covers", 98), ("scenes", 97), ("placement", 98)],
)
def test_accuracy(data, name, floor):
    case = cases.CASES[name](0)
    recognizer = Recognizer(**case.settings).fit(case.images, case.labels, case.masks)
    assert measures.accuracy(case, measures.answers(recognizer, case)) >= floor


@pytest.mark.parametrize("name", ["cartons", "covers"])
def test_every_real_example_finds_itself(data, name):
    images, labels = datasets.labelled(name, "examples")
    recognizer = Recognizer().fit(images, labels)
    assert [[found.label for found in recognizer.detect(image)] for image in images] == [[x] for x in labels]


def test_poses_between_views_beat_the_nearest_view(data):
    poses, errors = range(0, 360, 30), []
    for number in range(1, 101, 12):
        images, masks = zip(*(datasets.coil(number, pose) for pose in poses), strict=True)
        recognizer = Recognizer().fit(images, [number] * len(poses), masks, poses=poses)
        for degrees in (10, 75, 140, 195, 260, 350):
            errors.append(
                degrees_apart(recognizer.rank(datasets.coil(number, degrees).image)[0].pose, degrees)
            )
    assert np.median(errors) < 7.5  # the nearest view is 10 or 15 degrees off
