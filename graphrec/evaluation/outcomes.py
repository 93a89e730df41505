"""Pairs each true object with the answer that it got."""

import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from graphrec.api import Example
from graphrec.arrays import Array
from graphrec.detection import Detection, Pose
from graphrec.inputs.entries import Box

OVERLAP = 0.5
"""The intersection over union from which two boxes are at the same place."""


def spelled(label: object) -> str:
    """Labels are compared as text, since a folder named 7 must match the number 7."""
    return unicodedata.normalize("NFC", str(label))


@dataclass(frozen=True)
class Truth:
    """One labelled object."""

    label: str
    known: bool
    """Whether the model has learned this label."""
    box: Box | None = None
    pose: Pose | None = None
    categories: Mapping[str, str] = field(default_factory=dict)
    """Those of its categories that the model has learned."""


@dataclass(frozen=True)
class Outcome:
    """An object and its answer. With no answer it was missed; with no object it is a false alarm."""

    image: str
    truth: Truth | None
    answer: Detection | None
    reported: bool = True
    """Whether the answer passes the threshold. A closed-set answer is given even if it does not."""
    expected: Example | None = None
    """For a mistake: an example of the true label."""
    matched: Example | None = None
    """For a mistake: the example that gave the answer."""

    def at(self, level: str | None) -> tuple[str, str | None] | None:
        """The true and the given category, or label for the level None. None if the model cannot
        know the true one."""
        truth, answer = self.truth, self.answer
        if truth is None or not (truth.known if level is None else level in truth.categories):
            return None
        if level is None:
            return truth.label, spelled(answer.label) if answer else None
        return truth.categories[level], spelled(answer.categories[level]) if answer else None

    @property
    def right(self) -> bool:
        """Whether the answer is right at the finest level that the model knows. For an object of
        which it knows nothing, that is silence."""
        for level in (None, *reversed(list(self.truth.categories))) if self.truth else ():
            if pair := self.at(level):
                return pair[0] == pair[1]
        return self.answer is None or not self.reported

    @property
    def pose_error(self) -> float | None:
        """For a right answer, the largest difference between its angles and the true ones."""
        if not (self.truth and self.answer and self.right) or None in (self.truth.pose, self.answer.pose):
            return None
        true, given = (np.array(pose, float, ndmin=1) for pose in (self.truth.pose, self.answer.pose))
        return float(np.abs((given - true + 180) % 360 - 180).max()) if true.shape == given.shape else None


def overlaps(
    truths: Sequence[Truth], answers: Sequence[Detection], size: tuple[int, int], crowds: bool = False
) -> Array:
    """(answers, truths): the boxes' intersection over union inside the frame. An object without a
    box may be anywhere. For `crowds`, as in COCO, it is the share of the answer that lies within."""

    def edges(boxes: list[Box]) -> Array:
        return (np.array(boxes, float).reshape(-1, 2, 2) + np.array([[0], [1]])).clip(0, size)

    true = edges([truth.box or (0, 0, 0, 0) for truth in truths])
    given = edges([answer.box for answer in answers])[:, None]
    shared = np.minimum(true[:, 1], given[:, :, 1]) - np.maximum(true[:, 0], given[:, :, 0])
    both = shared.clip(0).prod(axis=2)
    own = np.ptp(given, axis=2).prod(axis=2)
    either = own if crowds else own + np.ptp(true, axis=1).prod(axis=1) - both
    return np.where([truth.box is None for truth in truths], OVERLAP, both / np.maximum(either, 1e-9))


def pair_up(
    truths: Sequence[Truth], answers: Sequence[Detection], size: tuple[int, int], crowds: Sequence[Truth] = ()
) -> list[tuple[Truth | None, Detection | None]]:
    """Each answer, best first, takes the free object of its label that it overlaps most. Of those left
    over, any on a crowd of their label are dropped. The rest then take objects without regard to
    labels: they are the confusions."""
    overlap = overlaps(truths, answers, size)
    labels = np.array([truth.label for truth in truths], object)
    free, taken = np.ones(len(truths), bool), dict[int, int]()
    in_crowd = [
        any(
            share >= OVERLAP and crowd.label == spelled(answer.label)
            for share, crowd in zip(row, crowds, strict=True)
        )
        for row, answer in zip(overlaps(crowds, answers, size, crowds=True), answers, strict=True)
    ]
    for any_label in (False, True) if truths else ():
        for index, answer in enumerate(answers):
            row = overlap[index] * (free & (any_label | (labels == spelled(answer.label))))
            if index not in taken and row.max() >= OVERLAP and not (any_label and in_crowd[index]):
                taken[index] = int(row.argmax())
                free[taken[index]] = False
    return [
        *(
            (truths[taken[index]] if index in taken else None, answer)
            for index, answer in enumerate(answers)
            if index in taken or not in_crowd[index]
        ),
        *((truths[index], None) for index in np.flatnonzero(free).tolist()),
    ]
