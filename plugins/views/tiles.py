"""Large views are searched in overlapping tiles, which bounds memory and feeds all workers."""

import math
from functools import lru_cache
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np

from graphrec import geometry
from graphrec.api import Array, View
from graphrec_ext.warp import Mipmap

TILE, MARGIN = 640, 16
"""A tile is at most this wide and half as high, without the margin that it shares."""
SHORTEST_RUN, LONGEST_RUN = 110_000, 450_000
"""Pixels. Features that are searched together share their reads of the memory."""


class Tile(NamedTuple):
    """A view, or a part of one."""

    matrix: Array
    """3 x 3, from the tile to the image."""
    shape: tuple[int, int]
    own: tuple[slice, slice] | None
    """Its rows and columns without the margin, if it has one."""

    def searched(self, mask: Mipmap | None) -> Array | None:
        """Where the tile's features may lie, given the user's mask."""
        inside = None if mask is None else mask.warp(self.matrix, *self.shape, False)[0] > 0.5
        if self.own is None:
            return inside
        searched = np.zeros(self.shape, bool)
        searched[self.own] = True if inside is None else inside[self.own]
        return searched


@lru_cache(16)
def runs_of_tiles(size: tuple[int, int], zooms: tuple[float, ...], workers: int) -> list[list[Tile]]:
    """The tiles of an image of this (width, height) at each zoom, in runs for so many workers."""
    tiles = [
        _tile(zoom, rows, columns)
        for zoom in zooms
        for rows, columns in product(_cuts(size[1] / zoom, TILE // 2), _cuts(size[0] / zoom, TILE))
    ]
    pixels = [math.prod(tile.shape) for tile in tiles]
    most = LONGEST_RUN if workers == 1 else min(LONGEST_RUN, max(SHORTEST_RUN, sum(pixels) / (4 * workers)))
    runs, filled = list[list[Tile]](), math.inf
    for tile, count in zip(tiles, pixels, strict=True):
        if filled + count > most:
            runs.append([])
            filled = 0
        runs[-1].append(tile)
        filled += count
    return runs


def views_of(image: Mipmap, mask: Mipmap | None, colour: bool, copies: bool, tiles: list[Tile]) -> list[View]:
    """The views of a run of tiles, each followed by its grey copy if `copies`."""
    views = []
    warped = image.warps([(tile.matrix, *tile.shape, colour) for tile in tiles])
    for tile, planes in zip(tiles, warped, strict=True):
        views.append(View(planes, tile.searched(mask), tile.matrix, False))
        if copies:
            views.append(views[-1].without_colour())
    return views


def _cuts(length: float, most: int) -> list[tuple[int, int, int]]:
    """The start and end of each of a few equal stretches, with the whole length."""
    whole, count = round(length), math.ceil(length / most)
    return [(start, end, whole) for start, end in pairwise(whole * n // count for n in range(count + 1))]


def _tile(zoom: float, rows: tuple[int, int, int], columns: tuple[int, int, int]) -> Tile:
    (top, bottom, height), (left, right, width) = rows, columns
    y, x = max(top - MARGIN, 0), max(left - MARGIN, 0)
    shape = min(bottom + MARGIN, height) - y, min(right + MARGIN, width) - x
    matrix = geometry.stretch(zoom, zoom) @ geometry.shift(x, y)
    matrix.flags.writeable = False
    own = slice(top - y, bottom - y), slice(left - x, right - x)
    return Tile(matrix, shape, None if shape == (bottom - top, right - left) else own)
