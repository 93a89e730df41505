"""Which trials are one part, and what parts that touch or overlap do to each other."""

import math
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from graphrec.api import Array
from graphrec_ext import claims

from .reference import Comparison
from .trials import Bench, Trial, by_example

MOST_CLAIMED = 0.5
"""A trial is a part of its own unless better ones explain this share of the edges that it found."""
LONGER = 0.04
"""What twice the length of edge adds to a score when they are ranked, so that a whole leads its parts."""
SURE, CREDIBLE = 0.9, 0.42
"""A part that scores less than the first, or has differences, is excused by neighbours that score the
second."""
EXCUSED = 0.85
"""The share of the edges under its neighbours that is not held against it."""


class Crowd(NamedTuple):
    """Parts, each by a number of its own."""

    trials: dict[int, list[Trial]]
    """Those of each part, the leader first."""
    near: dict[int, list[int]]
    """For each, the earlier ones that may touch it."""


def crowd_of(bench: Bench, trials: list[Trial]) -> Crowd:
    trials, shares = (
        sorted(trials, key=lambda each: -each.score - LONGER * math.log2(each.length)),
        dict[Trial, Array](),
    )
    for subject, group, poses in by_example(trials):
        shares.update(zip(group, bench.shares(subject, poses), strict=True))
    owners, near = claims.owners(
        [trial.subject.template.edges for trial in trials],
        np.array([trial.pose for trial in trials]),
        [shares[trial] for trial in trials],
        MOST_CLAIMED,
        bench.either or any(trial.subject.template.outline_unsigned for trial in trials),
    )
    parts = defaultdict[int, list[Trial]](list)
    for owner, trial in zip(owners, trials, strict=True):
        parts[owner].append(trial)
    return Crowd(parts, near)


def excuse_neighbours(bench: Bench, winners: dict[int, Trial], near: dict[int, list[int]]) -> None:
    """A part has no burr where another touches it, and is no less sure for the edges that another hides."""
    neighbours = defaultdict[Trial, list[Trial]](list)
    pairs = [(winners[later], winners[earlier]) for later, others in near.items() for earlier in others]
    for own, other in (*pairs, *(pair[::-1] for pair in pairs)):
        in_doubt = own.comparison.blobs or own.score < SURE
        if in_doubt and other.score >= CREDIBLE and not other.subject.cutout.is_loose:
            neighbours[own].append(other)
    results = bench.query.work.map(lambda each: _excused(bench, *each), list(neighbours.items()))
    for trial, result in zip(neighbours, results, strict=True):
        trial.comparison, trial.score = result


def _excused(bench: Bench, trial: Trial, neighbours: list[Trial]) -> tuple[Comparison, float]:
    _, template, reference = trial.subject
    covered = reference.covered(trial.pose, [(each.subject.reference, each.pose) for each in neighbours])
    if not covered.any():
        return trial.comparison, trial.score
    probes, (height, width) = template.probes[template.scored], covered.shape
    x, y = np.rint(probes.xy + template.anchor).astype(int).T
    hidden = covered[y.clip(0, height - 1), x.clip(0, width - 1)] > 0.5
    found = bench.shares(trial.subject, trial.pose[None])[0] @ ~hidden
    score = min(float(found / (1 - EXCUSED * (probes.weights @ hidden))), 1)
    return reference.compare(bench.scene, trial.pose, covered * reference.outer), max(score, trial.score)
