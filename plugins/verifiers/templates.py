"""Examples' graphs at a few sizes, and what the judge makes of them, made when first needed."""

import math
from collections.abc import Callable, Container
from typing import Any

import numpy as np

from graphrec.api import Cutout
from graphrec_ext.elastic import CELL, ElasticGraph
from graphrec_ext.judge import Network, Sample

from . import judge

COARSE = 48
"""The root of the object's area in its coarsest graph, in pixels. Each level up doubles the area."""
BLURRED, BLURRED_LEVEL = 0.68, -3
"""An example is blurred if its steepest edge there has under this share of the step that it has at a
third of the size. The filters would see only noise, so it has just this level."""
NOISE = 0.02
"""A greater median step is texture."""
MARGIN = 6
CACHE_BYTES = 192 << 20


def _side(cutout: Cutout) -> float:
    """The root of the area, but not so little that a thin object's graph gets very long."""
    return max(math.sqrt(cutout.area), cutout.size / 3)


def _is_blurred(cutout: Cutout) -> bool:
    if "blurred" not in cutout.derived:
        fine, coarse = (_steepest(cutout, _side(cutout) / COARSE * factor) for factor in (1, 3))
        cutout.derived["blurred"] = fine < BLURRED * coarse
    return bool(cutout.derived["blurred"])


def _steepest(cutout: Cutout, zoom: float) -> float:
    """The steep steps of two pixels, beyond the noise."""
    left, top, right, bottom = cutout.bounds
    matrix = np.array([[zoom, 0, left - 3 * zoom], [0, zoom, top - 3 * zoom], [0, 0, 1]])
    luma = cutout.warp(matrix, int((bottom - top) / zoom) + 7, int((right - left) / zoom) + 7, False)[0]
    steps = np.sort(
        np.abs(luma[2:, 1:-1] - luma[:-2, 1:-1]) + np.abs(luma[1:-1, 2:] - luma[1:-1, :-2]), axis=None
    )
    return float(steps[-1 - len(steps) // 100] - 2 * min(steps[len(steps) // 2], NOISE))


def make_template(cutout: Cutout, level: int, colour: bool) -> ElasticGraph:
    """An example's graph, with or without its colour."""
    zoom, (left, top, right, bottom) = _side(cutout) / (COARSE * 2 ** (level / 2)), cutout.bounds
    columns, rows = (
        math.ceil((span / zoom + 2 * MARGIN) / CELL) + 1 for span in (right - left, bottom - top)
    )
    x, y = (left + right - zoom * CELL * (columns - 1)) / 2, (top + bottom - zoom * CELL * (rows - 1)) / 2
    view = cutout.warp(np.array([[zoom, 0, x], [0, zoom, y], [0, 0, 1]]), CELL * rows, CELL * columns, colour)
    cover = cutout.cover(np.array([[CELL * zoom, 0, x], [0, CELL * zoom, y], [0, 0, 1]]), rows, columns)
    return ElasticGraph(view, cover, x, y, zoom, cutout.plainness)


def make_sample(cutout: Cutout, network: Network, colour: bool) -> Sample:
    """An example as one of the judge's networks sees it."""
    square = judge.square_of(cutout)
    patch = judge.example_patch(cutout, square, network.side, colour)
    frame = judge.frame_of(cutout, square, colour)
    return Sample(
        network, frame, patch, judge.pattern_of(cutout, frame, patch) if network.reads_detail else None
    )


class Templates:
    """A bounded cache. It has no lock, so a fork cannot leave one held; a race only repeats work."""

    def __init__(self) -> None:
        self.young: dict[tuple[Cutout, Any, bool], Any] = {}
        self.old: dict[tuple[Cutout, Any, bool], Any] = {}
        self.size = 0

    @staticmethod
    def level(cutout: Cutout, scale: float, highest: int) -> int:
        """The level with about the detail that both the example and an image of it at this scale hold."""
        side = _side(cutout) * min(1.2 / cutout.matrix[0, 0], scale)
        return (
            BLURRED_LEVEL
            if _is_blurred(cutout)
            else min(highest, round(2 * math.log2(max(1, side / COARSE))))
        )

    def get(self, cutout: Cutout, level: int, colour: bool) -> ElasticGraph:
        """An example's graph."""
        return self._cached(make_template, cutout, level, colour)

    def sample(self, cutout: Cutout, network: Network, colour: bool) -> Sample:
        """An example for the judge."""
        return self._cached(make_sample, cutout, network, colour)

    def _cached(
        self, make: Callable[[Cutout, Any, bool], Any], cutout: Cutout, kind: Any, colour: bool
    ) -> Any:
        key = (cutout, kind, colour and cutout.shape[2] == 3)
        template = self.young.get(key)
        if template is None:
            template = self.old.get(key) or make(*key)
            if self.size > CACHE_BYTES / 2:
                self.old, self.young, self.size = self.young, {}, 0
            self.young[key] = template
            self.size += template.nbytes
        return template

    def of(self, cutouts: Container[Cutout]) -> "Templates":
        """A cache with only these examples' graphs."""
        kept = Templates()
        kept.young = {key: each for key, each in self.young.copy().items() if key[0] in cutouts}
        kept.size = self.size
        return kept
