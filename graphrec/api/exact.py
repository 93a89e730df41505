"""Compiled, exact nearest-neighbour search by Euclidean distance.

It is quickest when the coordinates are ordered by falling variance, as principal components are.
"""

import numpy as np

from graphrec.api.tables import Matches
from graphrec.arrays import Array
from graphrec.errors import InputError
from graphrec_ext import exact as kernel
from graphrec_ext.exact import CHUNK, FAN
from graphrec_ext.memory import aligned

BOXED = 16
"""The tree's boxes bound this many leading coordinates."""
PRODUCTS_PER_CALL = 2**30
"""Bounds one call of the kernel where nothing can be pruned, so that Ctrl-C is quick."""


class ExactIndex:
    """A fixed set of points. Threads may search it at once.

    To save memory, the last coordinates of each point may be left out and their length given as its
    tail. A search then also returns the few points that the missing coordinates could make nearest.
    """

    def __init__(self, points: Array, tails: Array | None = None) -> None:
        points, tails = _checked(points, tails)
        if not points.size:
            raise InputError("an index needs at least one point")
        self.width = points.shape[1]
        self.order = _tree_order(points[:, :BOXED])
        self.tails = tails[self.order]
        filled = np.pad(self.order, (0, -len(points) % FAN), "edge").reshape(-1, FAN)
        self.leaves = aligned((-(-self.width // CHUNK), len(filled), CHUNK, FAN), np.float32)
        for chunk, start in zip(self.leaves, range(0, self.width, CHUNK), strict=True):
            values = points[:, start : start + CHUNK][filled]
            chunk[:, : values.shape[2]] = values.transpose(0, 2, 1)
        self.boxes = _boxes(points[:, :BOXED][filled])

    def __len__(self) -> int:
        return len(self.order)

    def nearest(self, queries: Array, band: float = 0.0, tails: Array | None = None) -> Matches:
        """For each query, the points no farther than the nearest plus `band`, in no order.

        The similarities are the distances, without the tails, negated. Points within 1e-5 of that
        limit, relatively, are included, so that rounding never loses one.
        """
        queries, tails = _checked(queries, tails)
        if queries.shape[1] != self.width or not band >= 0:
            raise InputError(f"queries must have {self.width} coordinates, and the band must not be negative")
        padded = np.zeros((len(queries), len(self.leaves) * CHUNK), np.float32)
        padded[:, : self.width] = queries
        size = max(PRODUCTS_PER_CALL // self.leaves.size, 1)
        room = len(self) + 8 * min(size, len(queries))
        places, squares = np.empty(room, np.int32), np.empty(room, np.float32)
        lengths = np.zeros(len(queries) + 1, np.int64)
        entries, distances, done = [places[:0]], [squares[:0]], 0
        while done < len(queries):
            part = slice(done, done + size)
            rows = lengths[1:][part]
            tree = self.leaves, self.tails, self.boxes
            done += kernel.shortlist(*tree, padded[part], tails[part], band, rows, places, squares)[0]
            used = rows.sum()
            entries.append(self.order[places[:used]])
            distances.append(np.sqrt(squares[:used]))
        return Matches(lengths.cumsum(), np.concatenate(entries), -np.concatenate(distances))


def _checked(points: Array, tails: Array | None) -> tuple[Array, Array]:
    points = np.asarray(points, np.float32)
    tails = (
        np.zeros(points.shape[:1], np.float32) if tails is None else np.ascontiguousarray(tails, np.float32)
    )
    if points.ndim != 2 or tails.shape != points.shape[:1]:
        raise InputError(
            f"expected rows of coordinates with one tail each, not {points.shape} and {tails.shape}"
        )
    if not all(-1e15 < values.min(initial=0) <= values.max(initial=0) < 1e15 for values in (points, tails)):
        raise InputError("coordinates must be finite and under 1e15")
    return points, tails


def _tree_order(points: Array) -> Array:
    """An order in which each run of FAN * 2^k points is a cell of a k-d tree."""
    order = np.arange(len(points), dtype=np.int32)
    half = FAN << ((len(points) - 1) // FAN).bit_length()
    while (half := half // 2) >= FAN:
        whole = len(order) - len(order) % (2 * half)
        for cells in (order[:whole].reshape(-1, 2 * half), order[None, whole:]):
            if cells.size > half:
                widest = points[cells[:, :: max(half // 32, 1)]].var(axis=1).argmax(axis=1)
                halves = points[cells, widest[:, None]].argpartition(half, axis=1)
                cells[:] = np.take_along_axis(cells, halves, axis=1)
    return order


def _boxes(leaves: Array) -> Array:
    """The children's boxes of every node, as kernels/exact.h lays them out, from (leaves, FAN, boxed)."""
    bounds = np.stack([leaves.min(axis=1), leaves.max(axis=1)], axis=2)
    levels: list[Array] = []
    while not levels or len(bounds) > 1:
        nodes = np.pad(bounds, ((0, -len(bounds) % FAN), (0, 0), (0, 0)), "edge").reshape(
            -1, FAN, *bounds.shape[1:]
        )
        levels.append(nodes.transpose(0, 2, 3, 1))
        bounds = np.stack([nodes[..., 0].min(axis=1), nodes[..., 1].max(axis=1)], axis=2)
    boxes = aligned((sum(map(len, levels)), *levels[0].shape[1:]), np.float32)
    return np.concatenate(levels, out=boxes)
