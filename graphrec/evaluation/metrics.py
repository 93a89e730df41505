"""Figures from outcomes: accuracy and confusions at one level, precision and recall."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from graphrec.arrays import Array
from graphrec.evaluation.outcomes import Outcome
from graphrec.inputs.files import natural


def share(part: float, whole: float) -> float:
    """0 for a share of nothing."""
    return part / whole if whole else 0.0


@dataclass(frozen=True)
class Tally:
    """The answers at one level: a partitioning, or the labels."""

    name: str
    counts: Counter[tuple[str, str | None]]
    """How often each true value got each answer; None is no answer."""

    @classmethod
    def of(cls, outcomes: Iterable[Outcome], level: str | None) -> "Tally":
        return cls(level or "label", Counter(filter(None, (outcome.at(level) for outcome in outcomes))))

    @property
    def total(self) -> int:
        return self.counts.total()

    @property
    def right(self) -> int:
        return sum(count for (true, given), count in self.counts.items() if true == given)

    @property
    def accuracy(self) -> float:
        return share(self.right, self.total)

    def confusions(self) -> list[tuple[str, str | None, int]]:
        """The true value, the wrong answer and the count, commonest first."""
        return [(true, given, count) for (true, given), count in self.counts.most_common() if true != given]

    def by_value(self) -> list[tuple[str, int, int]]:
        """Each true value with its right answers and its total, worst first."""
        totals = Counter[str]()
        for (true, _), count in self.counts.items():
            totals[true] += count
        rows = [(true, self.counts[true, true], total) for true, total in totals.items()]
        return sorted(rows, key=lambda row: (row[1] / row[2], -row[2], natural(row[0])))


@dataclass(frozen=True)
class Counts:
    """Detection at one threshold. An object under a wrong label is both missed and a false alarm."""

    found: int
    false_alarms: int
    missed: int

    @property
    def precision(self) -> float:
        return share(self.found, self.found + self.false_alarms)

    @property
    def recall(self) -> float:
        return share(self.found, self.found + self.missed)

    @property
    def f1(self) -> float:
        return share(2 * self.found, 2 * self.found + self.false_alarms + self.missed)


@dataclass(frozen=True)
class Curve:
    """Detection at each score taken as the threshold, from the highest down, over all labels."""

    thresholds: Array
    precision: Array
    recall: Array
    f1: Array

    @classmethod
    def of(cls, sweep: Sequence[tuple[float, bool]], objects: int) -> "Curve":
        """From each detection's score and whether it is right."""
        scores, right = np.array(sorted(sweep, reverse=True), float).reshape(-1, 2).T
        last = np.flatnonzero(np.diff(scores, append=-1))  # a threshold cannot split a tie
        found, reported = right.cumsum()[last], last + 1
        return cls(scores[last], found / reported, found / max(objects, 1), 2 * found / (reported + objects))

    @property
    def average_precision(self) -> float:
        """The area under the curve, with each precision raised to the best at any higher recall."""
        return float(np.diff(self.recall, prepend=0) @ np.maximum.accumulate(self.precision[::-1])[::-1])

    def best(self) -> tuple[float, float] | None:
        """The highest F1 and a threshold that gives it, midway between two scores."""
        if not self.f1.any():
            return None
        index = int(self.f1.argmax())
        return float(self.f1[index]), float(np.append(self.thresholds, 0)[index : index + 2].mean())
