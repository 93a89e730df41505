"""The category preset's views: the object alone in a small square, whatever its size and place.

An example with a mask is learned twice: blackened round its outline, and plain with some of its
surroundings. So a query needs no mask, though it is named better with one.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from graphrec import geometry
from graphrec.api import (
    Array,
    Channel,
    Cutout,
    Example,
    Gallery,
    Picture,
    Query,
    Search,
    View,
    ViewMaker,
    Work,
    pixels,
)

from .foreground import foreground

SIDE = 49
"""Of a view, in pixels."""
KEPT = 64
"""The most pixels that are kept along the object's long side."""
RIM = 0.03
"""The space on each side of a blackened object, as a share of its long side."""
SURROUNDINGS = 0.2
"""The same for a plain view, as far as the picture reaches."""
LEAST = 8
"""A query that is narrower than this holds no object."""
SEARCHED = 160
"""A plain background is looked for in a copy with at most this long a side."""
DECODED = 1024
"""A query is decoded with at least this many pixels along its long side."""


@dataclass
class Centred(ViewMaker):
    """One object for each image, upright."""

    supplies = frozenset({"centred views"})

    def crop(self, picture: Picture, mask: Array | None, find_background: bool) -> Cutout:
        cutout = pixels.whole(picture, mask)
        return pixels.owned(_around(_found(cutout) if find_background else cutout))

    def learn(self, examples: Gallery, channels: Sequence[Channel], work: Work) -> None:
        masked = {example.label for example in examples if not example.cutout.mask.all()}
        self._find = bool(masked)
        # A label that has no blackened view could never win against a blackened query.
        self._blacken = len(masked) == len(examples.labels)

    def example_views(self, example: Example, turns: bool) -> list[View]:
        cutout = example.cutout
        return (
            [_plain(cutout, True)] if cutout.mask.all() else [_blackened(cutout, True), _plain(cutout, True)]
        )

    def query_views(self, query: Query) -> list[list[View]]:
        picture, mask = query.picture, query.mask
        if min(picture.size) < LEAST or (mask is not None and not mask.any()):
            return []
        inside = np.ones(picture.pixels.shape[:2], bool) if mask is None else mask
        cutout = Cutout(picture.pixels, inside, picture.matrix)
        cutout = _around(_found(cutout) if mask is None and self._find else cutout)
        if cutout.mask.all() or not self._blacken:
            return [[_plain(cutout, False)]]
        # A mask that was found may hold shadows or lack parts, so the plain view has a say too.
        return [[_blackened(cutout, False), *([_plain(cutout, False)] if mask is None else [])]]

    def reduction(self, search: Search, size: tuple[int, int]) -> float:
        return max(max(size) / DECODED, 1.0)


def _found(cutout: Cutout) -> Cutout:
    """The picture with a mask that leaves out its plain background, if it has one."""
    small = _reduced(cutout, SEARCHED / max(cutout.mask.shape))
    mask = foreground(small.pixels)
    if mask is None or not mask.any():
        return cutout
    found, zoom = Cutout(small.pixels, mask, small.matrix), max(cutout.mask.shape) / max(mask.shape)
    left, top, right, bottom = pixels.bounds(mask)
    size = max(right - left, bottom - top)
    if zoom == 1 or size >= KEPT:
        return found
    reach = 2 * SURROUNDINGS * size + 1  # the object is small here, so look again in a crop round it
    edges = (round(zoom * edge) for edge in (left - reach, top - reach, right + reach, bottom + reach))
    closer = _found(pixels.cropped(cutout, *edges))
    return found if closer.mask.all() else closer


def _reduced(cutout: Cutout, factor: float) -> Cutout:
    height, width = (max(round(length * factor), 1) for length in cutout.mask.shape)
    return pixels.resized(cutout, width, height) if factor < 1 else cutout


def _around(cutout: Cutout) -> Cutout:
    """The object with its surroundings, at working size."""
    left, top, right, bottom = pixels.bounds(cutout.mask)
    size = max(right - left, bottom - top)
    reach = math.ceil(SURROUNDINGS * size)
    cutout = pixels.cropped(cutout, left - reach, top - reach, right + reach, bottom + reach)
    return _reduced(cutout, KEPT / size)


def _plain(cutout: Cutout, is_example: bool) -> View:
    height, width = cutout.mask.shape
    planes, matrix = _square(pixels.planes(cutout.pixels), (0, 0, width, height), 0)
    return View(planes, None, cutout.matrix @ matrix, is_example)


def _blackened(cutout: Cutout, is_example: bool) -> View:
    height, width = cutout.mask.shape
    stack = np.zeros((cutout.pixels.shape[2] + 1, height + 2, width + 2), np.float32)
    stack[:-1, 1:-1, 1:-1], stack[-1, 1:-1, 1:-1] = pixels.planes(cutout.pixels) * cutout.mask, cutout.mask
    planes, matrix = _square(stack, tuple(edge + 1 for edge in pixels.bounds(cutout.mask)), RIM)
    mask = planes[-1] >= 0.5 * planes[-1].max()
    return View(planes[:-1], mask, cutout.matrix @ geometry.shift(-1, -1) @ matrix, is_example)


def _square(planes: Array, bounds: tuple[int, ...], rim: float) -> tuple[Array, Array]:
    """The square round some bounds, resampled to SIDE, and its matrix back. The edge pixels repeat."""
    left, top, right, bottom = bounds
    pitch = max(right - left, bottom - top) * (1 + 2 * rim) / SIDE
    x, y = ((low + high - 1 - pitch * (SIDE - 1)) / 2 for low, high in ((left, right), (top, bottom)))

    def weights(start: float, length: int) -> Array:
        places = (start + pitch * np.arange(SIDE, dtype=np.float32)).clip(0, length - 1)
        # The overlap of each old pixel with a new one, which is taken to be at least as large.
        rows = ((max(pitch, 1) + 1) / 2 - np.abs(places[:, None] - np.arange(length, dtype=np.float32))).clip(
            0, 1
        )
        return rows / rows.sum(axis=1, keepdims=True)

    matrix = np.array([[pitch, 0, x], [0, pitch, y], [0, 0, 1]])
    return weights(y, planes.shape[1]) @ planes @ weights(x, planes.shape[2]).T, matrix
