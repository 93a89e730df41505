"""The verifier for parts: which candidates are one part, what it is, and where it departs from its
example."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from graphrec.api import Array, Candidate, Cutout, Difference, Gallery, Lookup, Query, Verifier
from graphrec_ext import claims

from ..flat import fitting
from ..flat.families import varied_reference
from ..flat.fitting import Fit, sizes_of
from ..flat.reference import Comparison, Reference
from ..flat.scene import Scene
from ..flat.template import Template, template_of, to_anchored
from ..flat.twins import Twins, impostors_of, slides_of, turns_of

MOST_CLAIMED = 0.5
"""A candidate is a part of its own unless better ones explain this share of the edges that it found."""
LONGER = 0.04
"""What twice the length of edge adds to a score when they are ranked, so that a whole leads its parts."""
CLOSE, COMPARABLE = 0.1, 0.5
"""A rival is compared by its pixels if it scores within this, and has this share of the leader's edges."""
MOST_TWINS, NEARLY = 3, 0.025
"""So many other poses of one example are compared by their pixels, if they score within that."""
LUCK = 0.12
"""A twin is not tried for a copy that scores this much more than its mistaken pose should."""
SIZE_SLACK, TURN_SLACK = 1.07, 5.0
"""How far a part may lie outside the range that was searched: halfway to another size, and degrees."""
CLEARLY, FEWER_MISSED = 0.5, 0.6
"""A mirror image or another size must leave no more than these shares of the misfit, and of the edges."""
SURE, CREDIBLE, EXCUSED = 0.9, 0.42, 0.85
"""A part that scores less than the first is excused by neighbours that score the second, for this share of
the edges that they cover."""
AGREEMENT, FAIR_MISFIT = 0.35, 0.01
"""Pixels that agree make up for this share of the edges that were not found; less and less from that
misfit on."""
FLAWED = 0.2
"""The most that differences take from a perfect score."""
RUNNER_UP = 0.99
OTHER_SIZE = "it has another size"


@dataclass(slots=True)
class Trial:
    """One candidate on its way through the inspection."""

    proposed: Candidate
    cutout: Cutout
    template: Template
    reference: Reference
    pose: Array
    score: float
    comparison: Comparison = Comparison(math.inf, [])  # noqa: RUF009
    rejected: str = ""

    @property
    def length(self) -> float:
        """Of its edges in the image."""
        return self.template.length * math.hypot(self.pose[0, 0], self.pose[1, 0])


@dataclass
class Inspection(Verifier):
    """Tells touching and overlapped copies apart, chooses among look-alikes by their pixels, refuses mirror
    images and other sizes, and finds each copy's differences."""

    supplies = frozenset({"rotation", "scale", "differences"})
    needs = frozenset({"edge poses"})

    def verify(
        self, examples: Gallery, query: Query, lookups: Sequence[Lookup], candidates: Sequence[Candidate]
    ) -> list[Candidate]:
        return _Inspector(examples, query).verified(candidates)


def _by_example(trials: Sequence[Trial]) -> Iterator[tuple[list[Trial], Array]]:
    """The trials of each example, with their poses."""
    groups = defaultdict[int, list[Trial]](list)
    for trial in trials:
        groups[trial.proposed.example].append(trial)
    return ((group, np.array([trial.pose for trial in group])) for group in groups.values())


class _Inspector:
    def __init__(self, examples: Gallery, query: Query) -> None:
        self.examples, self.query, self.scene = examples, query, Scene(query.picture.pixels)
        self.either = query.search.polarity == "any"

    def verified(self, candidates: Sequence[Candidate]) -> list[Candidate]:
        trials = sorted(
            self._trials(candidates), key=lambda each: -each.score - LONGER * math.log2(each.length)
        )
        places, near = self._places(trials)
        contests = {leader: self._contenders(members) for leader, members in places.items()}
        self._compare([each[0] for each in contests.values()])
        for leader, (first, *rivals) in contests.items():
            if not first.comparison.blobs:  # no other pose of the same example can do better
                contests[leader] = [first, *(each for each in rivals if each.cutout is not first.cutout)]
        self._compare([trial for each in contests.values() for trial in each[1:]])
        winners = {leader: min(each, key=_merit) for leader, each in contests.items()}
        for group, _ in _by_example([each for each in winners.values() if each.comparison.blobs]):
            self._try_twins(group)
        self._excuse_neighbours(winners, near)
        found = [
            each
            for leader, members in places.items()
            for each in self._answers(leader, winners[leader], members)
        ]
        return sorted(found, key=lambda each: -each.score)

    def _trials(self, candidates: Sequence[Candidate]) -> Iterator[Trial]:
        groups = defaultdict[int, list[Candidate]](list)
        for candidate in candidates:
            groups[candidate.example].append(candidate)
        to_pixels = np.linalg.inv(self.query.picture.matrix)
        for position, group in groups.items():
            cutout = self.examples[position].cutout
            reference = varied_reference(cutout, [self.examples[each].cutout for each in group[0].family])
            poses = to_pixels @ np.array([each.matrix for each in group]) @ np.linalg.inv(to_anchored(cutout))
            for candidate, pose, fault in zip(group, poses, self._faults(cutout, poses), strict=True):
                yield Trial(
                    candidate, cutout, template_of(cutout), reference, pose, candidate.score, rejected=fault
                )

    def _faults(self, cutout: Cutout, poses: Array) -> list[str]:
        """For each pose, why it is not what was sought, if it is not."""
        (least, most), scales = sizes_of(cutout, self.query.search), fitting.scales_of(poses)
        angles = np.abs(fitting.angles_of(turns_of(cutout).least_turned(poses)))
        faults = np.select(
            [
                np.linalg.det(poses) < 0,
                (scales < least / SIZE_SLACK) | (scales > most * SIZE_SLACK),
                angles > self.query.search.rotation + TURN_SLACK,
            ],
            ["it is a mirror image", OTHER_SIZE, "it is turned further than the search allows"],
            "",
        )
        return list(faults.tolist())

    def _places(self, trials: list[Trial]) -> tuple[dict[int, list[Trial]], dict[int, list[int]]]:
        """By its leader's position, the trials of each part; and the earlier leaders that may touch it."""
        shares = dict[int, Array]()
        for group, poses in _by_example(trials):
            rows = fitting.shares(group[0].template, self.scene, poses, self.either)
            shares.update(zip(map(id, group), rows, strict=True))
        owners, near = claims.owners(
            [trial.template.edges for trial in trials],
            np.array([trial.pose for trial in trials]),
            [shares[id(trial)] for trial in trials],
            MOST_CLAIMED,
            self.either or any(trial.template.outline_unsigned for trial in trials),
        )
        places = defaultdict[int, list[Trial]](list)
        for owner, trial in zip(owners, trials, strict=True):
            places[owner].append(trial)
        return places, near

    def _contenders(self, members: list[Trial]) -> list[Trial]:
        """The leader, and those that may yet prove to be the part."""
        leader = members[0]
        close = [
            each
            for each in members
            if each.score >= leader.score - CLOSE and each.length >= COMPARABLE * leader.length
        ]
        if len(close) == 1:
            return close
        return [
            group[row]
            for group, poses in _by_example(close)
            for row in fitting.distinct(group[0].template, poses, 1)[:MOST_TWINS]
        ]

    def _compare(self, trials: list[Trial]) -> None:
        """Give each its final pose, and compare its pixels there."""
        for group, poses in _by_example(trials):
            first, turns = group[0], turns_of(group[0].cutout)
            fit = Fit(self.either, turns.order > 0, 0, math.inf)
            poses = turns.least_turned(poses) if np.linalg.det(poses).min() > 0 else poses
            poses = fitting.polish(first.template, self.scene, poses, fit)
            for trial, fault in zip(group, self._faults(first.cutout, poses), strict=True):
                trial.rejected = fault
            scales = fitting.scales_of(poses)
            sought = np.where(
                [each.rejected != OTHER_SIZE for each in group],
                scales.clip(*sizes_of(first.cutout, self.query.search)),
                scales,
            )
            poses[:, :2, :2] *= (sought / scales)[:, None, None]
            for trial, pose in zip(group, poses, strict=True):
                trial.pose = pose
        comparisons = self.query.work.map(lambda each: each.reference.compare(self.scene, each.pose), trials)
        for trial, comparison in zip(trials, comparisons, strict=True):
            trial.comparison = comparison

    def _try_twins(self, group: list[Trial]) -> None:
        """What looks damaged may be sound, but lie in another pose, or be a mirror image or of another
        size."""
        cutout = group[0].cutout
        self._try(group, slides_of(group[0].template), moves=True)
        if self.query.search.rotation:
            self._try(group, turns_of(cutout).twins, moves=False)
        self._try(group, impostors_of(cutout), moves=True)
        # A mirror image may have won only by settling better, and then its own mirror image will too.
        self._try([trial for trial in group if trial.rejected], impostors_of(cutout), moves=True)

    def _try(self, group: list[Trial], twins: Twins, moves: bool) -> None:
        """Give each trial that has differences the pose of its best twin, if that explains the pixels
        better."""
        group = [trial for trial in group if trial.comparison.blobs]
        bars = np.array([trial.score for trial in group])
        rows, columns = np.nonzero(bars[:, None] <= twins.scores + LUCK)
        if not len(rows):
            return
        first, own = group[0], np.array([trial.pose for trial in group])
        rough, fit = own[rows] @ twins.matrices[columns], Fit(self.either, True, 0, math.inf)
        poses, scores, kept = fitting.settle(
            first.template, self.scene, rough, fit, bars[rows].min() - NEARLY, moves
        )
        rows = rows[kept]
        good = np.flatnonzero(
            (scores >= bars[rows] - NEARLY) & fitting.are_apart(first.template, poses, own[rows])
        )
        if not len(good):
            return
        good, tried = good[np.argsort(-scores[good], kind="stable")], defaultdict[int, list[Trial]](list)
        for index, fault in zip(good.tolist(), self._faults(first.cutout, poses[good]), strict=True):
            trial, score = group[rows[index]], float(scores[index])
            if len(tried[rows[index]]) < MOST_TWINS and (score >= trial.score or not fault):
                tried[rows[index]].append(replace(trial, pose=poses[index], score=score, rejected=fault))
        self._compare([twin for each in tried.values() for twin in each])
        for row, each in tried.items():
            trial = group[row]
            best = min([trial, *(twin for twin in each if _may_replace(trial, twin))], key=_merit)
            trial.pose, trial.score, trial.comparison, trial.rejected = (
                best.pose,
                best.score,
                best.comparison,
                best.rejected,
            )

    def _excuse_neighbours(self, winners: dict[int, Trial], near: dict[int, list[int]]) -> None:
        """A part has no burr where another touches it, and is no less sure for the edges that another
        hides."""
        neighbours = defaultdict[int, list[Trial]](list)
        for later, others in near.items():
            for earlier in others:
                for own, other in ((later, earlier), (earlier, later)):
                    in_doubt = winners[own].comparison.blobs or winners[own].score < SURE
                    if in_doubt and not winners[other].cutout.is_loose and winners[other].score >= CREDIBLE:
                        neighbours[own].append(winners[other])

        def excused(leader: int) -> tuple[Comparison, float]:
            trial, reference = winners[leader], winners[leader].reference
            covered = reference.covered(
                trial.pose, [(each.reference, each.pose) for each in neighbours[leader]]
            )
            if not covered.any():
                return trial.comparison, trial.score
            probes = trial.template.probes[trial.template.scored]
            x, y = np.rint(probes.xy + trial.template.anchor).astype(int).T
            hidden = covered[y.clip(0, len(covered) - 1), x.clip(0, covered.shape[1] - 1)] > 0.5
            score = float(
                fitting.shares(trial.template, self.scene, trial.pose[None], self.either)[0]
                @ ~hidden
                / (1 - EXCUSED * (probes.weights @ hidden))
            )
            return reference.compare(self.scene, trial.pose, covered * reference.outer), max(
                score, trial.score
            )

        for leader, result in zip(neighbours, self.query.work.map(excused, list(neighbours)), strict=True):
            winners[leader].comparison, winners[leader].score = result

    def _answers(self, place: int, winner: Trial, members: list[Trial]) -> Iterator[Candidate]:
        """The winner, and the best pose of each other example there."""
        misfit = winner.comparison.misfit
        score = winner.score + (1 - winner.score) * AGREEMENT * math.exp(-misfit / FAIR_MISFIT)
        if (
            winner.template.outline_unsigned
        ):  # chance finds twice as many edges, and no background is compared
            score = winner.score**2
        if winner.comparison.blobs:
            score *= 1 - min(FLAWED, math.sqrt(misfit)) * max(0, 2 * score - 1)
        yield self._answer(place, winner, score)
        seen = {winner.proposed.example}
        for trial in members:
            if trial.proposed.example not in seen:
                seen.add(trial.proposed.example)
                trial.rejected = trial.rejected or (winner.rejected and "another example explains it better")
                worse = min(FLAWED, math.sqrt(max(0, trial.comparison.misfit - winner.comparison.misfit)))
                yield self._answer(place, trial, min(trial.score, RUNNER_UP * score * (1 - worse)))

    def _answer(self, place: int, trial: Trial, score: float) -> Candidate:
        picture = self.query.picture.matrix
        zoom, (x, y) = math.hypot(trial.pose[0, 0], trial.pose[1, 0]), picture[:2, 2].tolist()
        differences = [
            Difference((left + x, top + y, right + x, bottom + y), count * zoom * zoom, mass * zoom * zoom)
            for left, top, right, bottom, count, mass in trial.comparison.blobs
        ]
        return replace(
            trial.proposed,
            score=score,
            matrix=picture @ trial.pose @ to_anchored(trial.cutout),
            rejected=trial.rejected,
            place=place,
            symmetry=turns_of(trial.cutout).order,
            differences=tuple(sorted(differences, key=lambda each: -each.strength)),
        )


def _may_replace(trial: Trial, twin: Trial) -> bool:
    """Real parts vary, and now and then in a way that suits a mirror image. So one that is not flawless must
    also find clearly more of the edges."""
    return not (twin.rejected and twin.comparison.blobs) or 1 - twin.score <= FEWER_MISSED * (1 - trial.score)


def _merit(trial: Trial) -> float:
    """Lower is better. A pose outside the search wins only clearly."""
    return trial.comparison.misfit / (CLEARLY if trial.rejected else 1)
