"""Byte codes whose dot product is positive for every pair of features that reaches a threshold.

Nodes are unit vectors (under "cosine", a whole feature is one node), so two features match when

    sum over their shared nodes of d^2 - r^2 <= 0,    with d = |u - u'| and r^2 = 2 (1 - threshold).

A node's code z is its first m principal components and the length of the rest, clipped and rounded.
Projecting and clipping only shorten d. Rounding moves a query's node by e and an entry's, on a grid
twice as fine, by e'. So for any t > 0,

    |z - z'|^2 <= (d + e + e')^2 <= (1 + t) d^2 + (1 + 1/t) (1.5 e^2 + 3 e'^2)

and a match has sum (z . z' - h - h') >= 0, where h = |z|^2 / 2 - (1 + t) r^2 / 4 less half of that node's
rounding term. Two more bytes per node carry -h, rounded up, and the flag that selects the other side's.
An invalid node is all zeros. The bound is **exact** whatever the basis; a good one only makes it tight.
"""

from dataclasses import dataclass

import numpy as np

from graphrec.arrays import Array

EXTRA_BYTES = 3
"""In a node's code, beside its components: the length of the rest, -h, and the flag."""
MAX_COMPONENTS = 253
QUERY_LIMIT, ENTRY_LIMIT = 63, 127
QUERY_ZERO = 64
"""The kernels multiply unsigned by signed bytes, so queries are shifted into 0 to 127."""


@dataclass(frozen=True)
class Units:
    """Features as rows of a table of unit vectors. An invalid member is the row after the last."""

    nodes: Array
    members: Array


def principal_axes(nodes: Array) -> tuple[Array, Array]:
    """The nodes' mean, and up to MAX_COMPONENTS orthonormal rows in order of their variance."""
    mean = nodes.sum(axis=0) / max(len(nodes), 1)
    centred = np.asarray(nodes - mean, float)
    if len(centred) >= len(mean) or not len(centred):
        axes = np.linalg.eigh(centred.T @ centred)[1][:, ::-1] if len(centred) else np.eye(len(mean), 1)
    else:  # wide nodes: work in the span of the sample
        mixtures = np.linalg.eigh(centred @ centred.T)[1][:, ::-1]
        axes = np.linalg.qr(centred.T @ mixtures[:, :MAX_COMPONENTS])[0]
    return mean, np.ascontiguousarray(axes[:, :MAX_COMPONENTS].T, np.float32)


class Coder:
    """Codes of one length: `len(axes) + EXTRA_BYTES` per node, in rows padded to `multiple` bytes."""

    def __init__(self, sample: Units, mean: Array, axes: Array, threshold: float, multiple: int) -> None:
        self.mean, self.axes = mean, axes
        self.used = sample.members.shape[1] * (len(axes) + EXTRA_BYTES)
        self.size = -(-self.used // multiple) * multiple
        radius = float(np.sqrt(2 * (1 - threshold) + 2e-5)) + 1e-3  # with room for float32's errors
        spread = self._project(sample.nodes) if len(sample.nodes) else np.zeros((1, len(axes) + 1))
        self.centre = spread.mean(axis=0).astype(np.float32)
        spread = spread - self.centre
        # The step must let most components and most h fit in a byte, and every negative h.
        widest, longest = np.quantile(
            [np.abs(spread).max(axis=1), np.linalg.norm(spread, axis=1)], 0.98, axis=1
        )
        self.step = float(max(widest / QUERY_LIMIT, longest / 95, radius / 64))
        self.slack = 0.43 * np.sqrt(len(axes) + 1) * self.step / radius  # t, at its best for typical errors
        self.budget = (1 + self.slack) * (radius / self.step) ** 2 / 2

    def _project(self, nodes: Array) -> Array:
        centred = nodes - self.mean
        components = centred @ self.axes.T
        centred -= components @ self.axes
        return np.column_stack([components, np.sqrt(np.einsum("ij,ij->i", centred, centred))])

    def _rows(self, units: Units, is_entry: bool) -> Array:
        """int8 (features, size). Lengths are in steps here, and scores in units of step^2 / 2."""
        fineness, weight = (2, 3.0) if is_entry else (1, 1.5)
        exact = ((self._project(units.nodes) - self.centre) / self.step).clip(-QUERY_LIMIT, QUERY_LIMIT)
        whole = np.rint(fineness * exact)
        code = whole / fineness
        exact -= code
        rounding = (1 + 1 / self.slack) * weight * np.einsum("ij,ij->i", exact, exact)
        h = np.einsum("ij,ij->i", code, code) - rounding - self.budget
        own, other = (ENTRY_LIMIT, QUERY_LIMIT) if is_entry else (QUERY_LIMIT, ENTRY_LIMIT)
        table = np.zeros((len(whole) + 1, whole.shape[1] + 2), np.int8)
        table[:-1, :-2] = whole
        table[:-1, -1 if is_entry else -2] = np.maximum(np.ceil((1 - h) / other), -own)
        table[:-1, -2 if is_entry else -1] = own
        rows = np.zeros((len(units.members), self.size), np.int8)
        rows[:, : self.used] = table.take(units.members, axis=0).reshape(-1, self.used)
        return rows

    def queries(self, units: Units) -> Array:
        """uint8 (features, size)."""
        return self._rows(units, False).view(np.uint8) + np.uint8(QUERY_ZERO)

    def entries(self, units: Units) -> tuple[Array, Array]:
        """int8 (features, size), and the int32 that cancels the queries' shift in each row's score."""
        rows = self._rows(units, True)
        return rows, -QUERY_ZERO * rows.sum(axis=1, dtype=np.int32)

    def passing(self, units: Units) -> float:
        """The share of the pairs of different features that the bound lets through."""
        scores = self._rows(units, False).astype(np.float32) @ self._rows(units, True).astype(np.float32).T
        np.fill_diagonal(scores, 0)
        return np.count_nonzero(scores > 0) / max(scores.size, 1)
