"""Scores any system that has graphrec's `predict` and `detect` on a case."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from graphrec import geometry

from .cases import Case, Truth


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
    judged = sorted((each for found, truths in pairs for each in _judged(found, truths)), reverse=True)
    right = np.cumsum([0, *(is_right for _, is_right in judged)])
    f1 = 200 * right / (np.arange(len(right)) + sum(map(len, case.truths)))
    return float(f1.max() if best_threshold else f1[-1])


def _judged(detections: Sequence[Any], truths: list[Truth]) -> list[tuple[float, bool]]:
    """Each detection's score, and whether it is the first to overlap a true box of its label by half."""
    unclaimed, judged = dict(enumerate(truths)), []
    for found in detections:
        claims = [
            n
            for n, truth in unclaimed.items()
            if truth.label == found.label and overlap(found.box, truth.box or ()) >= 0.5
        ]
        judged.append((found.score, bool(claims) and bool(unclaimed.pop(claims[0]))))
    return judged


def _within_a_pixel(found: Any, truth: Truth) -> bool:
    assert truth.matrix is not None and truth.points is not None
    errors = geometry.apply(found.matrix, truth.points) - geometry.apply(truth.matrix, truth.points)
    return bool(found.label == truth.label and np.linalg.norm(errors, axis=1).mean() <= 1)
