"""From a rough pose to an exact one, level by level (kernels/probes.c)."""

from typing import NamedTuple

import numpy as np

from graphrec.api import Array, Cutout, Search
from graphrec.work import checkpoint
from graphrec_ext import claims

from .scene import Scene
from .template import Template

GLANCE_STEPS, STEPS = 2, 5
"""The most at a first look, where nearly all poses are wrong, and on each level after that."""
AVERAGED = 3
"""The score is at least the mean of so many levels: real copies differ in their finest edges only."""
FINE_SHARE = 0.7
"""So a single level may fall to this share of the bar."""
SLACK = 1.2
"""A part is followed to this factor outside the range of sizes, so that it can be known for another size."""
SOUND = 0.7
"""That is not tried where the range itself gives this score."""
CROWDED = 0.5, 0.85, 1.0
"""The shares of the bar from the coarsest level down, since a coarse probe reaches into whatever lies
near."""
SAME_POSE, NEARLY_WHOLE = 0.5, 0.25
"""Pixels within which two fits have come to the same, and within which a screen has put a copy on its
grid."""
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
    template: Template, image: Scene, poses: Array, fit: Fit, index: int, steps: int, bar: float = 0
) -> tuple[Array, Array]:
    probes, (_, levels) = template.probes[index], image.pyramid(template.mix)
    parts = []
    for start in range(0, max(len(poses), 1), AT_ONCE):
        checkpoint()
        parts.append(
            levels.settle(
                probes.table,
                probes.spacing,
                template.radius,
                poses[start : start + AT_ONCE],
                steps,
                bar,
                *fit,
            )[:2]
        )
    return (
        parts[0]
        if len(parts) == 1
        else (np.concatenate([each[0] for each in parts]), np.concatenate([each[1] for each in parts]))
    )


def _bar_of(template: Template, index: int, bar: float) -> float:
    """What one level must reach."""
    return bar * (FINE_SHARE if index == template.scored else CROWDED[min(index, len(CROWDED) - 1)])


def settle(
    template: Template, image: Scene, poses: Array, fit: Fit, bar: float, moves: bool = True, start: int = 0
) -> Settled:
    """Follow poses down to the level of the score, and keep those that reach the bar. Levels before
    `start` are passed over, unless they count towards the score."""
    rows, totals = np.arange(len(poses)), np.zeros(len(poses))
    first = max(0, template.scored + 1 - AVERAGED)
    for index in range(min(start, first) if moves else first, template.scored + 1):
        if not len(rows):
            break
        least = _bar_of(template, index, bar)
        poses, scores = _level(template, image, poses, fit, index, moves * STEPS, least)
        totals += scores * (index >= first)
        kept = scores >= least
        if index == template.scored:
            totals = np.maximum(totals / (index + 1 - first), scores)
            kept &= totals >= bar
        poses, totals, rows = poses[kept], totals[kept], rows[kept]
    return Settled(poses, totals, rows)


def settle_loosely(template: Template, image: Scene, poses: Array, fit: Fit, bar: float) -> Settled:
    """Within the range of sizes, which keeps a soft part from drifting; and where that fits poorly, beyond
    it."""
    rows, moved = np.arange(len(poses)), poses
    for index in range(min(len(CROWDED) - 1, template.scored + 1)):
        least = _bar_of(template, index, bar)
        moved, scores = _level(template, image, moved, fit, index, GLANCE_STEPS + index, least)
        rows, moved = rows[scores >= least], moved[scores >= least]
    within = settle(template, image, moved, fit, bar, start=index + 1)
    poor = np.delete(rows, within.rows[within.scores >= SOUND])
    beyond = settle(
        template, image, poses[poor], fit._replace(least=fit.least / SLACK, most=fit.most * SLACK), bar
    )
    both = within._replace(rows=rows[within.rows]), beyond._replace(rows=poor[beyond.rows])
    return Settled(*map(np.concatenate, zip(*both, strict=True)))


def shares(template: Template, image: Scene, poses: Array, either: bool) -> Array:
    """(poses, probes): the part that each probe of the score's level has in it."""
    probes, (_, levels) = template.probes[template.scored], image.pyramid(template.mix)
    return levels.settle(probes.table, probes.spacing, template.radius, poses, 0, 0, either, False, 1, 1)[2]


def polish(template: Template, image: Scene, poses: Array, fit: Fit) -> Array:
    """Fit settled poses exactly, from the level of the score to the finest."""
    for index in range(template.scored, len(template.probes)):
        poses = _level(template, image, poses, fit, index, STEPS)[0]
    return poses


def on_whole_pixels(template: Template, poses: Array) -> Array:
    """With a shift by whole pixels in place of each pose that is nearly one."""
    whole = np.round(poses)
    whole[:, :2, :2] = np.eye(2)
    return np.where(are_apart(template, poses, whole, NEARLY_WHOLE)[:, None, None], poses, whole)


def scales_of(poses: Array) -> Array:
    return np.asarray(np.hypot(poses[..., 0, 0], poses[..., 1, 0]))


def angles_of(poses: Array) -> Array:
    """Degrees, counter-clockwise on screen."""
    return np.asarray(np.degrees(np.arctan2(-poses[..., 1, 0], poses[..., 0, 0])))


def are_apart(template: Template, poses: Array, others: Array, reach: float = SAME_POSE) -> Array:
    """Whether each pose differs from its fellow by over so many pixels, somewhere on the example."""
    reaches = np.array([template.radius, template.radius, 1])
    return np.asarray((np.abs(poses - others) * reaches).max(axis=(1, 2)) > reach)


def distinct(template: Template, poses: Array, reach: float) -> Array:
    """The positions of the poses that move some point more than `reach` pixels from where each before them
    puts it."""
    if len(poses) < 2:
        return np.arange(len(poses))
    return np.array(claims.distinct(np.ascontiguousarray(poses), template.radius / 2, reach), int)
