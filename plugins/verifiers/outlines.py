"""Plain parts that differ only in their proportions, such as bolts of several lengths. The judge forgives
that as a turn in depth, and the vote may not have proposed the right one there at all. On a plain ground,
the image's correlation with each one's mask tells them apart."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from graphrec.api import Array, Cutout

from . import judge, shapes, sliding
from .trials import Trial, Trials, best_first

SIDE = 64
CLEAR, EXACT, BETTER = 0.85, 0.96, 0.015
"""Correlations: the least of a part on a plain ground, that of one which needs no rival, and a clear lead."""
MOST_STRETCH, MOST_TRIED = 0.5, 4
"""Rivals' proportions are within this logarithm of the leader's."""


def _fit(trials: Trials, trial: Trial) -> float:
    """The correlation, whichever of the part and the ground is the lighter."""
    frame = judge.square_of(trial.cutout) @ judge.to_square(SIDE)
    cover = trial.cutout.cover(frame, SIDE, SIDE)
    luma = trials.query.mipmap.warp(trial.matrix @ frame, SIDE, SIDE, False)
    cover, luma = cover - cover.mean(), luma - luma.mean()
    return abs(float(np.vdot(cover, luma))) / math.sqrt(np.vdot(cover, cover) * np.vdot(luma, luma) + 1e-9)


def _frame(cutout: Cutout) -> tuple[Array, float]:
    """A slender example's axes, and the log of its length over its width."""
    axes = sliding.axes_of(cutout)
    assert axes is not None
    return axes, math.log(math.hypot(*axes[:2, 0]) / math.hypot(*axes[:2, 1]))


def relatives_of(trials: Trials, leader: Trial) -> list[Trial]:
    """If a plain, slender part fits imperfectly: others of about its shape, matched between its ends."""
    is_open = (
        trials.labels > 1
        and leader.odds > 0
        and shapes.is_plain_part(leader.cutout)
        and sliding.is_slender(leader.cutout)
    )
    if not is_open or not 0.8 * CLEAR < _fit(trials, leader) < EXACT:
        return []
    axes, own = _frame(leader.cutout)
    others = {
        each.cutout: each
        for each in trials.seen
        if each.label != leader.label and sliding.is_slender(each.cutout)
    }
    gaps = {cutout: abs(_frame(cutout)[1] - own) for cutout in others}
    relatives = []
    for cutout in sorted((each for each in gaps if gaps[each] < MOST_STRETCH), key=gaps.__getitem__)[
        :MOST_TRIED
    ]:
        matrix = shapes.capped(leader.matrix @ axes @ np.linalg.inv(_frame(cutout)[0]), cutout, "similarity")
        candidate = replace(others[cutout].candidate, matrix=matrix, votes=leader.candidate.votes)
        relatives.append(
            replace(trials.trial(candidate), matrix=sliding.slid(trials.query.mipmap, cutout, matrix))
        )
    for each, look in zip(relatives, trials.looks(relatives, judge.FINE) if relatives else (), strict=True):
        each.take(look)
    return relatives


def best_outline_first(trials: Trials, rivals: Sequence[Trial]) -> None:
    """Of plain rivals for one place, one whose outline fits clearly best changes places with the leader."""
    leader, *others = best_first(rivals)
    others = [
        each
        for each in others
        if each.odds > 0 and each.label != leader.label and shapes.is_plain_part(each.cutout)
    ]
    if others and shapes.is_plain_part(leader.cutout):
        fits = {each: _fit(trials, each) for each in (leader, *others)}
        best = max(fits, key=fits.__getitem__)
        if fits[best] > max(CLEAR, fits[leader] + BETTER):
            best.odds, leader.odds = leader.odds, best.odds
