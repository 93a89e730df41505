"""Scores any system that has graphrec's `predict` and `detect` on a case."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from graphrec import geometry
from graphrec.arrays import Array

from .cases import Case, Truth


class Outcome(NamedTuple):
    """Of one detection."""

    label: str
    score: float
    right: bool


def overlap(a: Sequence[float], b: Sequence[float]) -> float:
    """Intersection over union of two boxes."""
    width, height = min(a[2], b[2]) - max(a[0], b[0]), min(a[3], b[3]) - max(a[1], b[1])
    shared = max(width, 0) * max(height, 0)
    return shared / ((a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1]) - shared + 1e-9)


def answers(system: Any, case: Case) -> list[Any]:
    """What a system that has learned the case's examples says of its queries."""
    if case.measure == "named":
        return list(system.predict(case.queries))
    return [system.detect(query) for query in case.queries]


def accuracy(case: Case, given: list[Any], best_threshold: bool = False) -> float:
    """In per cent. `best_threshold` cuts detections off wherever that gives the highest F1."""
    pairs = list(zip(given, case.truths, strict=True))
    if case.measure == "named":
        return 100 * float(np.mean([label == truth.label for label, (truth,) in pairs]))
    if case.measure == "placed":
        return 100 * float(
            np.mean([bool(found) and _within_a_pixel(found[0], truth) for found, (truth,) in pairs])
        )
    outcomes = [each for found, truths in pairs for each in judged(found, truths)]
    return f1(outcomes, sum(map(len, case.truths)), best_threshold)


def judged(detections: Sequence[Any], truths: list[Truth], least: float = 0.5) -> list[Outcome]:
    """Best first, each detection claims the free true box of its label that it overlaps most.

    It is right if that overlap is at least `least`. One that claims an optional box is left out.
    """
    free, outcomes = dict(enumerate(truths)), []
    for found in sorted(detections, key=lambda each: -each.score):
        shares = {n: overlap(found.box, t.box or ()) for n, t in free.items() if t.label == found.label}
        right = bool(max(shares.values(), default=0) >= least)
        if not (right and free.pop(max(shares, key=shares.__getitem__)).optional):
            outcomes.append(Outcome(found.label, found.score, right))
    return outcomes


def _cuts(outcomes: Sequence[Outcome]) -> tuple[Array, Array]:
    """How many detections are kept, and how many of them are right, at each threshold that parts them."""
    ranked = sorted(outcomes, key=lambda each: -each.score)
    kept = np.flatnonzero(np.diff([np.inf, *(each.score for each in ranked), -np.inf]))
    return kept, np.cumsum([0, *(each.right for each in ranked)])[kept]


def f1(outcomes: Sequence[Outcome], wanted: int, best_threshold: bool = False) -> float:
    """In per cent, given how many objects there were to find."""
    kept, right = _cuts(outcomes)
    scores = 200 * right / (kept + wanted)
    return float(scores.max() if best_threshold else scores[-1])


def mean_average_precision(outcomes: Sequence[Outcome], wanted: Counter[str]) -> float:
    """In per cent: the area under each label's interpolated precision and recall, averaged over labels."""
    areas = []
    for label, count in wanted.items():
        kept, right = _cuts([each for each in outcomes if each.label == label])
        envelope = np.maximum.accumulate((right[1:] / kept[1:])[::-1])[::-1]
        areas.append(envelope @ np.diff(right) / count)
    return 100 * float(np.mean(areas))


def _within_a_pixel(found: Any, truth: Truth) -> bool:
    assert truth.matrix is not None and truth.points is not None
    errors = geometry.apply(found.matrix, truth.points) - geometry.apply(truth.matrix, truth.points)
    return bool(found.label == truth.label and np.linalg.norm(errors, axis=1).mean() <= 1)
