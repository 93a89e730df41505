"""Floors on parts of the benchmark's cases, a few points under what they reach."""

from dataclasses import replace

import pytest

from benchmarks import cases, datasets, measures
from graphrec import Recognizer


@pytest.mark.parametrize(
    ("name", "every", "floor"),
    [("turned", 3, 85), ("cartons", 4, 82), ("covers", 2, 94), ("scenes", 3, 80), ("placement", 2, 85)],
)
def test_accuracy(data, name, every, floor):
    case = cases.CASES[name](0)
    case = replace(case, queries=case.queries[::every], truths=case.truths[::every])
    recognizer = Recognizer(**case.settings).fit(case.images, case.labels, case.masks)
    assert measures.accuracy(case, measures.answers(recognizer, case)) >= floor


@pytest.mark.parametrize("name", ["cartons", "covers"])
def test_every_real_example_finds_itself(data, name):
    images, labels = datasets.labelled(name, "examples")
    recognizer = Recognizer().fit(images, labels)
    assert [[found.label for found in recognizer.detect(image)] for image in images] == [[x] for x in labels]
