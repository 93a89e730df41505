"""Candidates for a part, each compared by its pixels and then, if it differs, in its other likely poses."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from graphrec.api import Array, Candidate, Cutout, Gallery, Query

from . import fitting
from .families import varied_reference
from .fitting import Fit, sizes_of
from .reference import Comparison, Reference
from .scene import scene_of
from .template import Template, template_of, to_anchored
from .twins import Twins, impostors_of, slides_of, turns_of

MOST_TWINS, NEARLY = 3, 0.025
"""So many other poses of one example are compared by their pixels, if they score within that."""
LUCK = 0.12
"""A twin is not tried for a copy that scores this much more than its mistaken pose should."""
SIZE_SLACK, TURN_SLACK = 1.07, 5.0
"""How far a part may lie outside the range that was searched: halfway to another size, and degrees."""
LEAST_SLACK = 0.6
"""Pixels by which even a tiny part's farthest edge may be off, before it has another size."""
FARTHEST_SIZE = 1.6
"""No fit goes farther outside the range, or one with few edges could shrink to a point."""
CLEARLY, FEWER_MISSED = 0.5, 0.6
"""A mirror image or another size must leave no more than these shares of the misfit, and of the edges."""
MIRRORED, OTHER_SIZE = "it is a mirror image", "it has another size"
TURNED = "it is turned further than the search allows"
NOT_COMPARED = Comparison(math.inf, [])


class Subject(NamedTuple):
    """An example that has candidates."""

    cutout: Cutout
    template: Template
    reference: Reference


@dataclass(slots=True, eq=False)
class Trial:
    """One candidate on its way through the inspection."""

    proposed: Candidate
    subject: Subject
    pose: Array
    score: float
    """Of its edges."""
    rejected: str
    comparison: Comparison = NOT_COMPARED

    @property
    def scale(self) -> float:
        return math.hypot(self.pose[0, 0], self.pose[1, 0])

    @property
    def length(self) -> float:
        """Of its edges in the image."""
        return self.subject.template.length * self.scale

    @property
    def demerit(self) -> float:
        """Its misfit; but a pose outside the search must win clearly."""
        return self.comparison.misfit / (CLEARLY if self.rejected else 1)

    def may_yield_to(self, twin: "Trial") -> bool:
        """Real parts vary, and now and then in a way that suits a mirror image. So one that is not flawless
        must also find clearly more of the edges."""
        return not (twin.rejected and twin.comparison.blobs) or 1 - twin.score <= FEWER_MISSED * (
            1 - self.score
        )


def by_example(trials: Iterable[Trial]) -> Iterator[tuple[Subject, list[Trial], Array]]:
    """Each example, with its trials and their poses."""
    groups = defaultdict[int, list[Trial]](list)
    for trial in trials:
        groups[trial.proposed.example].append(trial)
    return ((group[0].subject, group, np.array([trial.pose for trial in group])) for group in groups.values())


class Bench:
    """Where the trials of one query are made."""

    def __init__(self, query: Query) -> None:
        self.query, self.scene, self.either = (
            query,
            scene_of(query),
            query.search.polarity == "any",
        )

    def trials(self, examples: Gallery, candidates: Iterable[Candidate]) -> Iterator[Trial]:
        groups = defaultdict[int, list[Candidate]](list)
        for candidate in candidates:
            groups[candidate.example].append(candidate)
        for position, group in groups.items():
            cutout, followers = examples[position].cutout, [examples[each].cutout for each in group[0].family]
            subject = Subject(cutout, template_of(cutout), varied_reference(cutout, followers))
            poses = np.array([each.matrix for each in group]) @ np.linalg.inv(to_anchored(cutout))
            for candidate, pose, fault in zip(group, poses, self._faults(subject, poses), strict=True):
                yield Trial(candidate, subject, pose, candidate.score, fault)

    def shares(self, subject: Subject, poses: Array) -> Array:
        """(poses, probes): the part that each probe has in the score."""
        return fitting.shares(subject.template, self.scene, poses, self.either)

    def _faults(self, subject: Subject, poses: Array) -> list[str]:
        """For each pose, why it is not what was sought, if it is not."""
        (least, most), order = sizes_of(subject.cutout, self.query.search), turns_of(subject.cutout).order
        slack = max(SIZE_SLACK, 1 + LEAST_SLACK / subject.template.radius)

        def fault(a: float, b: float, c: float, d: float) -> str:
            if a * d < b * c:
                return MIRRORED
            if not least / slack <= math.hypot(a, c) <= most * slack:
                return OTHER_SIZE
            angle = math.remainder(math.degrees(math.atan2(b, a)), 360 / order) if order else 0
            return TURNED if abs(angle) > self.query.search.rotation + TURN_SLACK else ""

        return [fault(*each) for each in poses[:, :2, :2].reshape(-1, 4).tolist()]

    def _free_fit(self, subject: Subject) -> Fit:
        least, most = sizes_of(subject.cutout, self.query.search)
        return Fit(
            self.either, turns_of(subject.cutout).order > 0, least / FARTHEST_SIZE, most * FARTHEST_SIZE
        )

    def compare(self, trials: list[Trial]) -> None:
        """Give each its final pose, and compare its pixels there."""
        for subject, group, rough in by_example(trials):
            upright = turns_of(subject.cutout).least_turned(rough)
            poses = fitting.polish(subject.template, self.scene, upright, self._free_fit(subject))
            least, most = sizes_of(subject.cutout, self.query.search)
            for trial, pose, fault in zip(group, poses, self._faults(subject, poses), strict=True):
                trial.pose, trial.rejected = pose, fault
                if fault != OTHER_SIZE:
                    pose[:2, :2] *= min(max(trial.scale, least), most) / trial.scale
        comparisons = self.query.work.map(
            lambda each: each.subject.reference.compare(self.scene, each.pose), trials
        )
        for trial, comparison in zip(trials, comparisons, strict=True):
            trial.comparison = comparison

    def try_twins(self, trials: Iterable[Trial]) -> None:
        """What looks damaged may be sound, but in another pose, or a mirror image, or of another size."""
        for (cutout, _, _), group, _ in by_example(each for each in trials if each.comparison.blobs):
            self._try(group, slides_of(cutout), moves=True)
            if self.query.search.rotation:
                self._try(group, turns_of(cutout).twins, moves=False)
            self._try(group, impostors_of(cutout), moves=True)
            # A mirror image may have won only by settling better, and then its own mirror image will too.
            self._try([trial for trial in group if trial.rejected], impostors_of(cutout), moves=True)

    def _try(self, group: list[Trial], twins: Twins, moves: bool) -> None:
        """Give each trial that has differences its best twin's pose, if that explains the pixels better."""
        group = [trial for trial in group if trial.comparison.blobs]
        if not (group and len(twins.scores)):
            return
        subject, tried = group[0].subject, defaultdict[Trial, list[Trial]](list)
        poses, scores, rows = self._promising(group, twins, moves)
        for pose, score, row, fault in zip(
            poses, scores.tolist(), rows, self._faults(subject, poses), strict=True
        ):
            trial = group[row]
            if len(tried[trial]) < MOST_TWINS and (score >= trial.score or not fault):
                tried[trial].append(replace(trial, pose=pose, score=score))
        self.compare([twin for each in tried.values() for twin in each])
        for trial, each in tried.items():
            best = min([trial, *filter(trial.may_yield_to, each)], key=lambda twin: twin.demerit)
            trial.pose, trial.score = best.pose, best.score
            trial.comparison, trial.rejected = best.comparison, best.rejected

    def _promising(self, group: list[Trial], twins: Twins, moves: bool) -> fitting.Settled:
        """The twins that lead elsewhere and score nearly as well as their trials, best first."""
        subject, own = group[0].subject, np.array([trial.pose for trial in group])
        bars = np.array([trial.score - NEARLY for trial in group])
        rows, columns = np.nonzero(bars[:, None] + NEARLY <= twins.scores + LUCK)
        rough, fit = own[rows] @ twins.matrices[columns], self._free_fit(subject)
        poses, scores, kept = fitting.settle(
            subject.template, self.scene, rough, fit, bars[rows].min(initial=1), moves
        )
        rows = rows[kept]
        good = np.flatnonzero((scores >= bars[rows]) & fitting.are_apart(subject.template, poses, own[rows]))
        good = good[np.argsort(-scores[good], kind="stable")]
        return fitting.Settled(poses[good], scores[good], rows[good])
