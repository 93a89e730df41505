"""The default preset's views: sizes and turns.

An image is searched at every halving, and is enlarged only for `min_size` or a tiny example. The sizes
in between are covered by learning each example at three sizes to the octave. A zoom is the number of
pixels of the user's image to one pixel of a view.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from types import MappingProxyType

import numpy as np

from graphrec import geometry, ranges
from graphrec.api import (
    Array,
    Channel,
    Cutout,
    Example,
    Gallery,
    InputError,
    PackedCutout,
    Picture,
    Query,
    Search,
    SettingError,
    View,
    ViewMaker,
    Work,
)
from graphrec.lazy import Lazy
from graphrec_ext.warp import Mipmap

from .backgrounds import on_backgrounds
from .cropping import cut_out
from .tiles import MARGIN, runs_of_tiles, views_of

SMALLEST = 48
"""The length of an object in the coarsest view that is learned of it, unless it is small."""
PARTS_OF_IMAGE = 24
"""An image is searched for objects down to its long side over this, or half the smallest example."""
LARGEST_AREA = 128 * 128
"""The pixels of an object in the finest one."""
STEPS = 3
SLACK = 2 ** (0.5 / STEPS) * 1.001
"""How far a size can be from the nearest one learned."""
TURN = 22.5
"""Degrees between the learned turns of features that have no direction of their own."""
MEGAPIXELS = 200
PLAIN = 0.25
"""An object that is plainer is learned on several backgrounds."""


@dataclass
class Pyramid(ViewMaker):
    """Any size from `min_size` to the whole frame, and any turn.

    Args:
        least: a small example is learned down to half its length, but to no fewer pixels than this. An
            image is enlarged to reach the rest of the way.
        compress: whether examples' pictures are kept compressed; the larger photos as JPEG.
    """

    least: float = 24
    compress: bool = True

    former = MappingProxyType({"least": SMALLEST, "compress": False})
    supplies = frozenset({"rotation", "scale"})
    honours = frozenset({"rotation", "scale", "min_size"})

    def __post_init__(self) -> None:
        ranges.number("pyramid: least", self.least, ranges.SMALLEST_OBJECT, SMALLEST)
        if not isinstance(self.compress, bool):
            raise SettingError("pyramid: compress must be true or false")

    def begin(self, reach: Search) -> None:
        self.reach = reach

    def crop(self, picture: Picture, mask: Array | None, find_background: bool) -> Cutout:
        cutout = cut_out(picture, mask, find_background)
        if self.compress:
            cutout = PackedCutout.of(cutout)
        # What a cutout keeps is made now. Made among the tables of learning, it would leave the heap
        # full of holes when those are freed, and every later allocation slow.
        cutout.plainness, cutout.center, cutout.area, cutout.digest  # noqa: B018
        return cutout

    def learn(self, examples: Gallery, channels: Sequence[Channel], work: Work) -> None:
        cutouts = [example.cutout for example in examples]
        self.shortest = min(cutout.size for cutout in cutouts)
        zooms = [2 ** (_steps(cutout, self.least)[0] / STEPS) for cutout in cutouts]
        self.finest, self.any_grey = (min(zooms), max(zooms)), examples.any_grey

    def example_views(self, example: Example, turns: bool) -> list[View]:
        count = 0 if turns else math.ceil(self.reach.rotation / TURN - 0.5)
        angles = sorted({n * TURN % 360 for n in range(-count, count + 1)})
        zooms = _example_zooms(_steps(example.cutout, self.least), self.reach.scale)
        return [
            view for zoom in zooms for angle in angles for view in _example_views(example.cutout, zoom, angle)
        ]

    def reduction(self, search: Search, size: tuple[int, int]) -> float:
        return max(1.0, min(self._query_zooms(search, size), default=1.0))

    def smallest_sought(self, search: Search, size: tuple[int, int]) -> float | None:
        if search.min_size or search.scale:
            return search.min_size
        return self._default_zoom(size) * _coarsest(self.shortest, self.least)

    def _default_zoom(self, size: tuple[int, int]) -> float:
        half = max(self.shortest / 2, ranges.SMALLEST_OBJECT) / _coarsest(self.shortest, self.least)
        zoom = min(max(1, max(size) / PARTS_OF_IMAGE / SMALLEST), half)
        return max(zoom, math.sqrt(math.prod(size) / (MEGAPIXELS * 0.999e6)))

    def query_views(self, query: Query) -> Sequence[Sequence[View]]:
        picture, colour = query.picture, query.picture.pixels.shape[2] == 3
        zooms = self._query_zooms(query.search, picture.size)
        if not zooms or (query.mask is not None and not query.mask.any()):
            return []
        if math.prod(picture.size) / zooms[0] ** 2 > MEGAPIXELS * 1e6:
            raise InputError(f"so small a min_size would enlarge the image past {MEGAPIXELS} megapixels")
        mask = None if query.mask is None else Mipmap(query.mask[..., None] * np.uint8(255), picture.matrix)
        views = partial(views_of, query.mipmap, mask, colour, colour and self.any_grey)
        return Lazy(views, runs_of_tiles(picture.size, tuple(zooms), query.work.workers))

    def _query_zooms(self, search: Search, size: tuple[int, int]) -> list[float]:
        """The zooms of an image's views, finest first."""
        if search.scale:  # powers of two, so that a narrow range needs few of the learned sizes
            least = 2.0 ** math.floor(math.log2((search.min_size or SMALLEST) / SMALLEST))
            zoom = max(least, 2.0 ** math.ceil(math.log2(search.scale[0] * self.finest[0] / SLACK)))
            last = search.scale[1] * self.finest[1] * 2 / SLACK * 1.003
        else:
            zoom, last = search.min_size / SMALLEST if search.min_size else self._default_zoom(size), math.inf
        zooms: list[float] = []
        while min(size) / zoom >= 8 and (not zooms or (zoom <= last and max(size) / zoom >= 56)):
            zooms.append(zoom)
            zoom *= 2
        return zooms


def _coarsest(length: float, least: float) -> float:
    return min(SMALLEST, max(least, length / 2))


def _steps(cutout: Cutout, least: float) -> range:
    """An example's zooms, as powers of 2^(1/STEPS). They span an octave at least, down to SMALLEST."""
    usual, coarsest = (
        math.floor(STEPS * math.log2(max(1, cutout.size / length) * SLACK))
        for length in (SMALLEST, _coarsest(cutout.size, least))
    )
    zoom = max(cutout.matrix[0, 0], math.sqrt(cutout.area / LARGEST_AREA))
    return range(min(math.ceil(STEPS * math.log2(zoom / SLACK)), usual - STEPS + 1), coarsest + 1)


def _example_zooms(steps: range, scale: tuple[float, float] | None) -> list[float]:
    """The zooms that are learned, finest first: with a scale, those that meet an image's power of two."""
    zooms = [2 ** (step / STEPS) for step in steps]
    if scale is None:
        return zooms
    low, high = scale[0] / SLACK, scale[1] * SLACK
    useful = [zoom for zoom in zooms if math.floor(math.log2(high * zoom)) >= math.log2(low * zoom)]
    return [zoom for zoom in useful if zoom < 1.99 * max(zooms[0], 1 / scale[0])]


def _example_views(cutout: Cutout, zoom: float, angle: float) -> Iterable[View]:
    plain = cutout.plainness > PLAIN and not cutout.mask.all()
    outline, margin = (
        geometry.apply(geometry.turn(-angle), cutout.outline) / zoom,
        MARGIN if plain else MARGIN // 2,
    )
    low = np.floor(outline.min(axis=0)) - margin
    width, height = (np.ceil(outline.max(axis=0)) + margin + 1 - low).astype(int).tolist()
    matrix = geometry.turn(angle) @ np.diag([zoom, zoom, 1]) @ geometry.shift(*low)
    cover = cutout.cover(matrix, height, width)
    view = View(cutout.warp(matrix, height, width), cover > 0.02, matrix, True)
    if plain:
        return on_backgrounds(view, cover)
    return [view, view.without_colour()] if len(view.planes) == 3 else [view]
