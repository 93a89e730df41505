"""The other ways in which an example fits where it has been found.

A twin is a matrix T such that, where pose P fits, P T may fit better: the example turned about its own axis,
or its mirror image, or a larger or smaller one. They are found once, by searching the example's own picture.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from graphrec import geometry
from graphrec.api import Array, Cutout
from graphrec.api.pixels import resized

from .background import evidence_of
from .dense import Bar, Dense, Range, similarities
from .derived import derived
from .fitting import Fit, angles_of, distinct, polish, settle
from .reference import reference_of
from .scene import Scene
from .template import template_of

RIGID = Fit(False, True, 1, 1)
TURN_STEP, MOST_TURNS = 1.5, 360
"""Turns are tried at which the farthest edge moves so many pixels of the score's level."""
ALIKE, SAME = 0.7, 0.9
"""The scores at which a turn is a twin, and at which it may be a symmetry."""
ODD_TURNS = 137.5, 62.0
"""Degrees that no toothed wheel has in common, so what bears both is round."""
OTHER_SIZES = 1.15, 1 / 1.15, 1.35, 1 / 1.35
SLENDER, SLIDE_STEP, MOST_SLIDES = 0.15, 1.5, 6
"""With less than this share of its edges across it, an example is slid so many pixels of its coarsest
level, so many times each way."""
MISTAKEN, MOST_IMPOSTORS = 0.33, 6
"""For each mirror image or size: the score at which the example may be mistaken for it, and in how many
poses."""


class Twins(NamedTuple):
    matrices: Array
    """(N, 3, 3)."""
    scores: Array
    """What a sound copy scores in the pose from which each leads to the right one."""


NO_TWINS = Twins(np.zeros((0, 3, 3)), np.zeros(0))


class Turns(NamedTuple):
    """How an example fits itself."""

    order: int
    """How many turns leave no difference; 0 for a disc."""
    axis: Array
    """Their centre, from the anchor."""
    twins: Twins
    """Turns that leave it nearly the same."""

    def least_turned(self, poses: Array) -> Array:
        """Of the poses that each of these cannot be told from, the one whose angle is nearest 0."""
        if self.order == 1:
            return poses
        angles = angles_of(poses)
        back = np.round(angles * self.order / 360) * 360 / self.order if self.order else angles
        return np.asarray(poses @ _about(self.axis, -back * np.sign(np.linalg.det(poses))))


def _about(centre: Array, degrees: Array) -> Array:
    factors = np.exp(-1j * np.radians(degrees))
    moved = complex(*centre) * (1 - factors)
    return similarities(factors, np.stack([moved.real, moved.imag], axis=1))


def _portrait(cutout: Cutout) -> tuple[Array, Array]:
    """The example with room round it, and its pose there."""
    evidence, template = evidence_of(cutout.pixels, cutout.mask), template_of(cutout)
    room = 0 if cutout.is_loose else math.ceil(template.radius / 4)
    pixels = np.pad(evidence.pixels, [(room, room)] * 2 + [(0, 0)], "edge")
    return pixels, geometry.shift(*template.anchor + evidence.margin + room)


@derived
def turns_of(cutout: Cutout) -> Turns:
    template, (pixels, home) = template_of(cutout), _portrait(cutout)
    scene, reach = Scene(pixels), TURN_STEP * template.probes[template.scored].spacing
    count = min(math.ceil(2 * math.pi * template.radius / reach), MOST_TURNS)
    rough = home @ _about(np.zeros(2), np.arange(count) * 360 / count)
    found = settle(template, scene, rough, RIGID, ALIKE)
    order = np.argsort(-found.scores, kind="stable")
    order = order[distinct(template, np.concatenate([home[None], found.poses[order]]), reach / 3)[1:] - 1]
    twins, scores = np.linalg.inv(home) @ found.poses[order], found.scores[order]
    if not len(twins):
        return Turns(1, np.zeros(2), NO_TWINS)
    far = twins[np.argmax(np.abs(angles_of(twins)))]
    axis = np.linalg.lstsq(np.eye(2) - far[:2, :2], far[:2, 2])[0]

    def bears(*degrees: float, turns: bool = True) -> bool:
        poses = home @ _about(axis, np.array(degrees))
        fitted = settle(template, scene, poses, RIGID._replace(turns=turns), SAME).poses
        return len(fitted) == len(degrees) and not any(
            reference_of(cutout).compare(scene, each).blobs for each in fitted
        )

    if bears(*ODD_TURNS, turns=False):
        return Turns(0, axis, NO_TWINS)
    orders = np.unique(np.round(360 / np.abs(angles_of(twins)).clip(360 / MOST_TURNS)).astype(int))[::-1]
    count = next((n for n in orders.tolist() if bears(360 / n, 360 / n * (n // 2), turns=False)), 1)
    near = np.abs(angles_of(twins)) <= 180 / count + 1
    return Turns(count, axis, Twins(twins[near], scores[near]))


@derived
def slides_of(cutout: Cutout) -> Twins:
    """Shifts along a slender example, whose few cross edges are felt only from nearby."""
    template = template_of(cutout)
    probes = template.probes[template.scored]
    spread, axes = np.linalg.eigh(probes.weights * probes.normals.T @ probes.normals)
    if spread[0] > SLENDER:
        return NO_TWINS
    steps = np.arange(1, MOST_SLIDES + 1) * SLIDE_STEP * 2**template.top
    steps = np.outer(steps[steps < template.radius / 2], [1, -1]).ravel()
    return Twins(similarities(np.ones(len(steps)), steps[:, None] * axes[:, 0]), np.ones(len(steps)))


@derived
def impostors_of(cutout: Cutout) -> Twins:
    """The twins that are mirror images, or of another size."""
    return Twins(*map(np.concatenate, zip(*_impostors(cutout), strict=True)))


def _impostors(cutout: Cutout) -> Iterator[Twins]:
    template, (pixels, home) = template_of(cutout), _portrait(cutout)
    order, (height, width, _) = turns_of(cutout).order, pixels.shape
    dense = Dense([template], [Range(180 / order if order else 0, 1, 1, False)], Bar(MISTAKEN))

    def mistakes(scene: Scene) -> tuple[Array, Array]:
        """The best poses of the example in a changed picture of it."""
        poses, scores, _ = settle(template, scene, dense.rough_poses(scene), RIGID, MISTAKEN)
        best = np.argsort(-scores, kind="stable")
        best = best[distinct(template, poses[best], 2**template.top)[:MOST_IMPOSTORS]]
        return poses[best], scores[best]

    mirrored, flip = (
        Scene(np.ascontiguousarray(pixels[:, ::-1])),
        np.array([[-1, 0, width - 1], [0, 1, 0], [0, 0, 1]]),
    )
    poses, scores = mistakes(mirrored)
    if all(
        reference_of(cutout).compare(mirrored, pose).blobs
        for pose in polish(template, mirrored, poses, RIGID)
    ):
        yield Twins(np.linalg.inv(poses) @ flip @ home, scores)
    whole, slides = (
        Cutout(pixels, np.ones((height, width), bool), geometry.IDENTITY),
        slides_of(cutout).matrices,
    )
    for size in OTHER_SIZES:
        other = resized(whole, max(2, round(width * size)), max(2, round(height * size)))
        poses, scores = mistakes(Scene(np.ascontiguousarray(other.pixels)))
        twins = np.linalg.inv(poses) @ np.linalg.inv(other.matrix) @ home
        yield Twins(twins, scores)
        if len(twins):
            yield Twins(slides @ twins[0], np.full(len(slides), scores[0]))
