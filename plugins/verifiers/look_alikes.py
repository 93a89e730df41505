"""Tells apart examples that differ in less than the judge can see, such as a digit.

The rivals and the image are warped into one frame at full detail. Where two examples a and b differ,
the image i leans to a by <i - b, a - b> / |a - b|^2: 1 if it is a, and 0 if it is b. Whatever they
share drops out of that, and so does most of the light.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from graphrec import geometry
from graphrec.api import Array, Cutout
from graphrec.api.symmetry import about_centre, symmetry_of
from graphrec_ext.warp import Mipmap

from . import judge, shapes
from .trials import Trial, Trials, best_first

LONGEST = 192
"""Pixels of the frame."""
DIFFERENT = 0.12
"""Examples differ where they are this far apart, if white is 1; less is noise or a slip of the map."""
ALIKE = 0.7
"""Examples that differ in a greater share of their pixels are left to the judge."""
FEWEST_PIXELS = 6
WELL_MATCHED = 0.4
"""Rivals are compared only if the nodes of their fine graphs are this similar."""
FINALISTS = 3
"""Members of a family that are matched, beside its leader."""
CLEAR_LEAN, LEAN_ODDS = 0.03, 16.0
"""A lean this far from a half settles a contest, and the loser trails by so many log-odds for each unit."""


def carried(leader: Cutout, member: Cutout) -> Array:
    """3 x 3, from a member of a family to its leader, both as given."""
    (left, top, right, bottom), (x, y, u, v) = leader.bounds, member.bounds
    stretch = np.diag([(right - left + 1) / (u - x + 1), (bottom - top + 1) / (v - y + 1), 1])
    return (
        geometry.shift((left + right) / 2, (top + bottom) / 2)
        @ stretch
        @ geometry.shift(-(x + u) / 2, -(y + v) / 2)
    )


class Comparison:
    """An image in the frame of one example that has been placed on it."""

    def __init__(self, image: Mipmap, cutout: Cutout, matrix: Array, colour: bool) -> None:
        left, top, right, bottom = cutout.bounds
        scale = geometry.turn_and_scale(matrix, cutout.center)[1]
        zoom = max(cutout.matrix[0, 0], 1 / scale, cutout.size / LONGEST)
        self.shape = math.ceil((bottom - top + 1) / zoom), math.ceil((right - left + 1) / zoom)
        frame = geometry.shift(left, top) @ np.diag([zoom, zoom, 1])
        self.image, self.frame, self.to_image, self.colour = image, frame, matrix @ frame, colour
        self.inside = np.flatnonzero(cutout.cover(frame, *self.shape) > 0.9)
        self.own = self._pixels(cutout.warp(frame, *self.shape, colour))
        self.seen = self._lit_alike(image.warp(self.to_image, *self.shape, colour))

    def _pixels(self, planes: Array) -> Array:
        return planes.reshape(len(planes), -1).take(self.inside, axis=1)

    def _lit_alike(self, planes: Array) -> Array:
        """With the gain and the offsets that bring them nearest to the placed example's."""
        pixels = self._pixels(planes)
        mean = self.own.sum(axis=1, keepdims=True) / max(1, len(self.inside))
        pixels -= pixels.sum(axis=1, keepdims=True) / max(1, len(self.inside))
        gain = (np.vdot(self.own - mean, self.own - mean) + 1) / (abs(np.vdot(self.own - mean, pixels)) + 1)
        return np.asarray(mean + min(gain, 5) * pixels)

    def example(self, cutout: Cutout, matrix: Array) -> Array:
        """Another example in this frame, given its own map to the image."""
        return self._lit_alike(cutout.warp(np.linalg.solve(matrix, self.to_image), *self.shape, self.colour))

    def nearest(self, examples: Iterable[Array], count: int) -> list[int]:
        """The positions of the examples that are most like the image."""
        return list(
            np.argsort([np.vdot(each - self.seen, each - self.seen) for each in examples], kind="stable")[
                :count
            ]
        )

    def misfit(self, matrix: Array) -> float:
        """Of the placed example, under another map."""
        gap = self._lit_alike(self.image.warp(matrix @ self.frame, *self.shape, self.colour)) - self.own
        return float(np.vdot(gap, gap))

    def lean(self, a: Array, b: Array) -> float:
        """A half where they are too alike or too unlike to say."""
        gap = a - b
        differing = np.flatnonzero(np.einsum("ij,ij->j", gap, gap) > DIFFERENT**2)
        if not FEWEST_PIXELS <= len(differing) <= ALIKE * len(self.inside):
            return 0.5
        gap = gap.take(differing, axis=1)
        return float(np.vdot((self.seen - b).take(differing, axis=1), gap) / np.vdot(gap, gap))


def _comparison(trials: Trials, placed: Trial, others: Sequence[Trial]) -> Comparison:
    colour = trials.colour and all(each.cutout.shape[2] == 3 for each in (placed, *others))
    return Comparison(trials.query.mipmap, placed.cutout, placed.matrix, colour)


def turn_rightly(trials: Trials, trial: Trial) -> None:
    """Of a nearly symmetric object's turns, take the one that puts its odd detail where the image has it."""
    order, nearly = symmetry_of(trial.cutout) if trial.similarity > WELL_MATCHED else (1, 1)
    if nearly > order:
        comparison = _comparison(trials, trial, ())
        matrices = [
            trial.matrix @ about_centre(trial.cutout, 360 * n / nearly) for n in range(nearly // order)
        ]
        matrices = [
            each for each in matrices if not shapes.out_of_range(each, trial.cutout, trials.query.search)
        ] or matrices
        if not np.allclose(best := min(matrices, key=comparison.misfit), trial.matrix):
            trial.take(trials.looks([trial], judge.COARSE, [best])[0])


def kin_of(trials: Trials, leader: Trial) -> list[Trial]:
    """Of a family that was placed, the few members with other labels that are most like the image."""
    examples, labels = trials.examples, trials.examples.label_of
    members = {
        labels[each]: each for each in reversed(leader.candidate.family) if labels[each] != leader.label
    }
    if not members or not leader.similarity:
        return []
    kin = []
    for label, example in members.items():
        cutout, candidate = examples[example].cutout, replace(leader.candidate, example=example, family=())
        matrix = leader.matrix @ carried(leader.cutout, cutout)
        kin.append(replace(leader, candidate=candidate, cutout=cutout, label=label, matrix=matrix))
    comparison = _comparison(trials, leader, kin)
    pictures = (comparison.example(each.cutout, each.matrix) for each in kin)
    kin = [kin[n] for n in comparison.nearest(pictures, max(FINALISTS, trials.query.wanted or 0))]
    for each, look in zip(kin, trials.looks(kin, judge.FINE), strict=True):
        each.take(look)
    return kin


def tell_apart(trials: Trials, rivals: Sequence[Trial]) -> None:
    """Of rivals for one place that all fit it well, put first the one that the image shows where they
    differ. It gets the best odds among them."""
    winner, *others = [each for each in best_first(rivals) if each.similarity > WELL_MATCHED] or rivals[:1]
    if not others:
        return
    comparison, odds = _comparison(trials, winner, others), winner.odds
    pictures = {winner: comparison.own} | {
        each: comparison.example(each.cutout, each.matrix) for each in others
    }
    for rival in others:
        if comparison.lean(pictures[rival], pictures[winner]) > 0.5 + CLEAR_LEAN:
            winner = rival
    for rival, picture in pictures.items():
        lead = comparison.lean(pictures[winner], picture) - 0.5
        rival.odds = odds if rival is winner else min(rival.odds, odds - max(0.01, LEAN_ODDS * lead))
