"""The geometry of a placed example: plausible, as simple as it can be, and least turned."""

from dataclasses import replace

import numpy as np

from graphrec import geometry
from graphrec.api import Array, Cutout, Graph, Search
from graphrec.api.symmetry import about_centre, symmetry_of

FREEDOM = {"rigid": 3, "similarity": 4, "affine": 6, "perspective": 8}
TURN_SLACK, SCALE_SLACK = 15, 1.3
"""How far a fit may stray from the range that was searched, as a turn in depth makes it do."""
NEARLY_ALL = 0.9
MOSTLY, SHOWS = 0.85, 0.75
"""Mean similarities: of a graph that may be hidden in part, and round a node of it that shows."""
_CORNERS = np.array([(-1, 0), (1, 0), (0, -1), (0, 1)])


def is_plain_part(cutout: Cutout) -> bool:
    """Whether its mask is most of what there is to see of it."""
    return cutout.plainness > 0.5 and not cutout.is_loose


def scale_of(matrix: Array, cutout: Cutout) -> float:
    """Pixels of the image to one of the example as given."""
    return geometry.turn_and_scale(matrix, cutout.center)[1]


def out_of_range(matrix: Array, cutout: Cutout, search: Search) -> str:
    """How a map strays from the search, if it does."""
    if search.rotation == 180 and not search.scale and not search.min_size:
        return ""
    angle, scale = geometry.turn_and_scale(matrix, cutout.center)
    if abs(angle) > search.rotation + TURN_SLACK:
        return "it is turned further than the search allows"
    if search.scale and not search.scale[0] / SCALE_SLACK <= scale <= search.scale[1] * SCALE_SLACK:
        return "its scale is outside the search"
    if search.min_size and scale * cutout.size < search.min_size / SCALE_SLACK:
        return "it is smaller than min_size"
    return ""


def capped(matrix: Array, cutout: Cutout, transform: str) -> Array:
    """The rigid, similarity or affine map nearest to a matrix over the object."""
    return cutout.region.nearest(matrix, FREEDOM[transform])[0]


def simplest(matrix: Array, cutout: Cutout, transform: str) -> Array:
    """The simplest kind of map that differs from the fit by no more than its noise."""
    noise = max(0.4, 0.003 * cutout.size * scale_of(matrix, cutout))
    for kind in ("rigid",) if transform == "rigid" else ("similarity", "affine"):
        simpler, mean_square = cutout.region.nearest(matrix, FREEDOM[kind])
        if kind == transform or mean_square < noise**2:
            return simpler
    return matrix


def trimmed(graph: Graph, cutout: Cutout, is_exact: bool) -> Array | None:
    """The outline of a loose example's graph, which has no nodes on background; None if that is all of it.
    Under an exact map, what does not match is hidden, and is left out too."""
    nodes = graph.example_xy
    spacing = np.sqrt(np.square(np.diff(nodes, axis=0)).sum(axis=1).min(initial=cutout.area))
    if is_exact and graph.similarities.mean() < MOSTLY:
        near = np.square(nodes[:, None] - nodes).sum(axis=2) < (1.5 * spacing) ** 2
        nodes = nodes[near @ graph.similarities > SHOWS * near.sum(axis=1)]
    if len(nodes) < 3 or len(nodes) * spacing**2 > NEARLY_ALL * cutout.area:
        return None
    left, top, right, bottom = cutout.bounds
    corners = (nodes[:, None] + spacing / 2 * _CORNERS).reshape(-1, 2).clip((left, top), (right, bottom))
    return geometry.extremes(corners)


def least_turned(matrix: Array, graph: Graph, cutout: Cutout) -> tuple[Array, Graph]:
    """Of a symmetric object's equal placements, the one whose angle is nearest 0."""
    order = symmetry_of(cutout).order
    if order == 1:
        return matrix, graph
    angle = geometry.turn_and_scale(matrix, cutout.center)[0]
    back = angle if order == 0 else round(angle * order / 360) * 360 / order
    example_xy = geometry.apply(about_centre(cutout, back), graph.example_xy)
    return matrix @ about_centre(cutout, -back), replace(graph, example_xy=example_xy)
