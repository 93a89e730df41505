"""Examples' graphs at a few sizes, made when first needed."""

import math
from dataclasses import dataclass

import numpy as np

from graphrec_ext.elastic import CELL, ElasticGraph

from .. import geometry
from ..examples import Cutout
from ..tables import Array

COARSE = 48
"""The root of the object's area in its coarsest graph, in pixels. Each rung up doubles the area."""
MARGIN = 6
CACHE_BYTES = 128 << 20


@dataclass(frozen=True, eq=False)
class Template:
    """One graph of one example."""

    graph: ElasticGraph
    matrix: Array
    """3 x 3, from the graph's view to the example as given."""
    inverse: Array
    nodes: Array
    """The numbers of the nodes that lie on the object."""
    xy: Array
    """Their places in the graph's view."""


def make_template(cutout: Cutout, rung: int, colour: bool) -> Template:
    """An example's graph, with or without its colour."""
    side = COARSE * 2 ** (rung / 2)
    zoom = max(math.sqrt(cutout.area), cutout.size / 3) / side
    (left, top), (right, bottom) = cutout.outline.min(axis=0).tolist(), cutout.outline.max(axis=0).tolist()
    columns, rows = (math.ceil((span / zoom + 2 * MARGIN) / CELL) + 1 for span in (right - left, bottom - top))
    x, y = (left + right - zoom * CELL * (columns - 1)) / 2, (top + bottom - zoom * CELL * (rows - 1)) / 2
    matrix = geometry.shift(x, y) @ np.diag([zoom, zoom, 1])
    cover = cutout.cover(matrix @ np.diag([CELL, CELL, 1]), rows, columns)
    graph = ElasticGraph(cutout.warp(matrix, CELL * rows, CELL * columns, colour), cover, cutout.plainness)
    nodes = np.flatnonzero(cover >= cover.max() / 2)
    inverse = np.array([[1 / zoom, 0, -x / zoom], [0, 1 / zoom, -y / zoom], [0, 0, 1]])
    return Template(graph, matrix, inverse, nodes, CELL * np.stack([nodes % columns, nodes // columns], axis=1))


def rung_for(cutout: Cutout, zoom: float, highest: int) -> int:
    """The rung with about the detail that an image holds, at `zoom` example pixels to one of its own."""
    side = max(math.sqrt(cutout.area), cutout.size / 3) / max(zoom, cutout.matrix[0, 0] / 1.2)
    return min(highest, max(0, round(2 * math.log2(side / COARSE))))


class Templates:
    """A bounded cache. It has no lock, so a fork cannot leave one held; a race only repeats work."""

    def __init__(self) -> None:
        self.young: dict[tuple[Cutout, int, bool], Template] = {}
        self.old: dict[tuple[Cutout, int, bool], Template] = {}
        self.size = 0

    def get(self, cutout: Cutout, rung: int, colour: bool) -> Template:
        """An example's graph."""
        key = (cutout, rung, colour and cutout.pixels.shape[2] == 3)
        template = self.young.get(key)
        if template is None:
            template = self.old.get(key) or make_template(*key)
            if self.size > CACHE_BYTES / 2:
                self.old, self.young, self.size = self.young, {}, 0
            self.young[key] = template
            self.size += template.graph.nbytes
        return template
