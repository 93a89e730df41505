"""Short profiles across an example's edges, by which its pose is fitted and scored (kernels/probes.c)."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from graphrec.api import Array
from graphrec_ext.probes import TAPS

from . import pyramids
from .filters import sampled, sobel, spread_evenly

WEAKEST, FULL = 0.15, 0.5
"""Beside a level's strong edges: the weakest that is probed, and the weakest that has its whole weight."""
ABOVE_NOISE = 2.0
"""A slope must be this many times the noise of a pixel, which is 4.6 times its own."""
SURE = 0.75
"""A tap is read where known pixels make up this much of it."""
LEAST_TAPS = 4
LEAST_PROBES = 12
"""Fewer would lead a pose astray, unless they are all there is."""
LONGEST_LEVER = 6.0
"""A ramp says nothing of where it lies; this keeps its shift finite."""
BLOCK = 16


class Probes(NamedTuple):
    """Those of one level of an example's pyramid."""

    table: Array
    """float32 (rows, count), as in kernels/probes.h. Spare columns have no weight."""
    spacing: float
    """Pixels of the example to one of that level."""
    length: float
    """Of all the edges that they stand for, in the example's pixels."""

    @property
    def xy(self) -> Array:
        """(count, 2), from the anchor."""
        return self.table[:2].T

    @property
    def normals(self) -> Array:
        return self.table[2:4].T

    @property
    def weights(self) -> Array:
        return np.asarray(self.table[4])


class Ridges(NamedTuple):
    """The pixels of a level whose slope is steeper than their neighbours' up and down it."""

    xy: Array
    normals: Array
    slopes: Array
    strong: float
    """The slope of the strong edges."""


def noise_of(grey: Array) -> float:
    """The standard deviation of white noise, from the median of a filter that is blind to straight edges."""
    both = np.diff(np.diff(grey.astype(np.int16), 2, axis=0), 2, axis=1)
    return float(np.median(np.abs(both))) / (6 * 0.6745) if both.size else 0.0


def ridges_of(grey: Array, allowed: Array, noise: float) -> Ridges:
    gradient = sobel(grey)
    steepness = np.abs(gradient)
    rows, columns = np.nonzero(allowed & (steepness > WEAKEST / 2 * steepness.max(where=allowed, initial=0)))
    xy, slopes = np.stack([columns, rows], axis=1).astype(np.float32), steepness[rows, columns]
    normals = (gradient[rows, columns] / slopes).view(np.float32).reshape(-1, 2)
    crest = (slopes >= sampled(steepness, xy + normals)) & (slopes >= sampled(steepness, xy - normals))
    if not crest.any():
        return Ridges(xy[:0], normals[:0], slopes[:0], 0.0)
    ordered = np.sort(slopes[crest])
    energy = np.cumsum(np.square(ordered))
    strong = float(ordered[np.searchsorted(energy, energy[-1] / 2)])
    crest &= slopes >= min(max(WEAKEST * strong, ABOVE_NOISE * noise), FULL * strong)
    return Ridges(xy[crest], normals[crest], slopes[crest], strong)


def probes_of(
    grey: Array,
    level: int,
    ridges: Ridges,
    known: Callable[[Array], Array],
    unsigned: Array,
    anchor: Array,
    most: int,
) -> Probes | None:
    """Up to `most` probes, spread evenly over the ridges. `known` gives the known share of each place."""
    along = np.arange(TAPS, dtype=np.float32)[:, None, None] - TAPS // 2
    window = known(ridges.xy + along * ridges.normals) >= SURE
    usable = np.flatnonzero(window.sum(axis=0) >= LEAST_TAPS)
    if len(usable) < (LEAST_PROBES if level else 1):
        return None
    chosen = usable[spread_evenly(len(usable), most)]
    xy, normals, window = ridges.xy[chosen], ridges.normals[chosen], window[:, chosen]
    window = window / window.sum(axis=0)

    def profile(shift: float) -> Array:
        values = sampled(grey, xy + (along + shift) * normals)
        return np.asarray(values - (window * values).sum(axis=0))

    def dot(a: Array, b: Array) -> Array:
        return np.asarray((window * a * b).sum(axis=0))

    shape, slope = profile(0), profile(0.5) - profile(-0.5)
    contrast = np.sqrt(dot(shape, shape)) + 1e-3
    shape /= contrast
    slope -= dot(slope, shape) * shape
    lever = np.minimum(contrast / (np.sqrt(dot(slope, slope)) + 1e-6), LONGEST_LEVER)
    slope *= lever / contrast
    weights = np.minimum(ridges.slopes[chosen] / (FULL * ridges.strong), 1)
    places = pyramids.to_base(xy, level) - anchor
    means = (window * sampled(grey, xy + along * normals)).sum(axis=0)
    means -= means.mean()
    either = sampled(unsigned, xy) > 0
    table = np.vstack(
        [
            places.T,
            normals.T,
            weights / weights.sum(),
            either,
            contrast,
            means,
            lever,
            window,
            window * shape,
            window * slope,
        ]
    )
    table = np.pad(table, [(0, 0), (0, -len(chosen) % BLOCK)], "edge").astype(np.float32)
    table[4, len(chosen) :] = 0
    return Probes(np.ascontiguousarray(table), 2.0**level, float(len(usable) * weights.mean() * 2**level))
