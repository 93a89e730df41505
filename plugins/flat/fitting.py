"""From a rough pose to an exact one, level by level (kernels/probes.c)."""

from typing import NamedTuple

import numpy as np

from graphrec.api import Array, Cutout, Search
from graphrec_ext import claims

from .scene import Scene
from .template import Template

GLANCE_STEPS, FIRST_STEPS, STEPS = 1, 3, 5
"""The most at a first look, where nearly all poses are wrong; on the coarsest level; and on the others."""
AVERAGED = 3
"""The score is the mean over so many levels: real copies differ in their finest edges, and chance ones in all."""
FINE_SHARE = 0.7
"""So a single level may fall to this share of the bar."""
SLACK = 1.2
"""A part is followed to this factor outside the range of sizes, so that it can be known for another size."""
WORTH_A_TRY, SOUND = 0.75, 0.8
"""That is tried from this share of the bar on the coarsest level, unless the range itself gives that score."""
AT_ONCE = 4096


class Fit(NamedTuple):
    """How freely a pose may follow the edges."""

    either: bool
    """Whether light for dark is as good."""
    turns: bool
    least: float
    most: float


def sizes_of(cutout: Cutout, search: Search) -> tuple[float, float]:
    """The least and the most pixels of the image to one of a cutout."""
    least, most = search.scale or (1, 1)
    zoom = float(cutout.matrix[0, 0])
    return least * zoom, most * zoom


def fit_of(cutout: Cutout, search: Search) -> Fit:
    return Fit(search.polarity == "any", search.rotation > 0, *sizes_of(cutout, search))


class Settled(NamedTuple):
    """Poses of one template that fit an image's edges."""

    poses: Array
    scores: Array
    rows: Array
    """The rough pose that each came from."""


def _level(
    template: Template, image: Scene, poses: Array, fit: Fit, index: int, steps: int
) -> tuple[Array, ...]:
    probes, (_, levels) = template.probes[index], image.pyramid(template.mix)
    return levels.settle(probes.table, probes.spacing, template.radius, poses, steps, *fit)


def settle(
    template: Template, image: Scene, poses: Array, fit: Fit, bar: float, moves: bool = True
) -> Settled:
    """Follow poses down to the level of the score, and keep those that reach the bar."""
    if len(poses) > AT_ONCE:
        starts = range(0, len(poses), AT_ONCE)
        parts = [settle(template, image, poses[at : at + AT_ONCE], fit, bar, moves) for at in starts]
        parts = [part._replace(rows=part.rows + at) for part, at in zip(parts, starts, strict=True)]
        return Settled(*map(np.concatenate, zip(*parts, strict=True)))
    rows, totals = np.arange(len(poses)), np.zeros(len(poses))
    first = max(0, template.scored + 1 - AVERAGED)
    for index in range(0 if moves else first, template.scored + 1):
        steps = moves * (FIRST_STEPS if index == 0 < template.scored else STEPS)
        poses, scores, _ = _level(template, image, poses, fit, index, steps)
        totals += scores * (index >= first)
        if index < template.scored:
            kept = scores >= bar
        else:
            totals /= index + 1 - first
            kept = (totals >= bar) & (scores >= FINE_SHARE * bar)
        poses, totals, rows = poses[kept], totals[kept], rows[kept]
        if not len(rows):
            break
    return Settled(poses, totals, rows)


def settle_loosely(template: Template, image: Scene, poses: Array, fit: Fit, bar: float) -> Settled:
    """Within the range of sizes, which keeps a soft part from drifting; and where that fits poorly, beyond it."""
    moved, scores, _ = _level(template, image, poses, fit, 0, GLANCE_STEPS)
    rows = np.flatnonzero(scores >= WORTH_A_TRY * bar)
    within = settle(template, image, moved[rows], fit, bar)
    poor = np.delete(rows, within.rows[within.scores >= SOUND])
    beyond = settle(
        template, image, poses[poor], fit._replace(least=fit.least / SLACK, most=fit.most * SLACK), bar
    )
    both = within._replace(rows=rows[within.rows]), beyond._replace(rows=poor[beyond.rows])
    return Settled(*map(np.concatenate, zip(*both, strict=True)))


def shares(template: Template, image: Scene, poses: Array, either: bool) -> Array:
    """(poses, probes): the part that each probe of the score's level has in it."""
    return _level(template, image, poses, Fit(either, False, 1, 1), template.scored, 0)[2]


def polish(template: Template, image: Scene, poses: Array, fit: Fit) -> Array:
    """Fit settled poses again, from the level of the score to the finest."""
    for index in range(template.scored, len(template.probes)):
        poses = _level(template, image, poses, fit, index, STEPS)[0]
    return poses


def scales_of(poses: Array) -> Array:
    return np.asarray(np.hypot(poses[..., 0, 0], poses[..., 1, 0]))


def angles_of(poses: Array) -> Array:
    """Degrees, counter-clockwise on screen."""
    return np.asarray(np.degrees(np.arctan2(-poses[..., 1, 0], poses[..., 0, 0])))


def are_apart(template: Template, poses: Array, others: Array) -> Array:
    """Whether each pose differs from its fellow by over half a pixel, somewhere on the example."""
    reaches = np.array([template.radius, template.radius, 1])
    return np.asarray((np.abs(poses - others) * reaches).max(axis=(1, 2)) > 0.5)


def distinct(template: Template, poses: Array, reach: float) -> Array:
    """The positions of the poses that move some point more than `reach` pixels from where each before them
    puts it."""
    if len(poses) < 2:
        return np.arange(len(poses))
    return np.array(claims.distinct(np.ascontiguousarray(poses), template.radius / 2, reach), int)
