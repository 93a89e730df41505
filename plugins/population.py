"""Population codes and recall by them (Donatti and Würtz 2009, eqs. 2 to 6).

With the unit neurons as the rows of W, the code of a unit feature u is 1 - W u (eq. 3). So two codes
lie |W (u - u')| apart, and any rotation of W u measures the same. Turned to the principal axes of the
learned codes, a few dozen coordinates hold nearly all of that distance. The index keeps those and the
length of the rest, which bounds the distance on both sides. Where the bounds leave several features,
eqs. 4 to 6 decide between them in float64. Nothing is approximate.
"""

import numpy as np

from graphrec.api import Array, Features, Matches, Similarity, Work
from graphrec.api.exact import ExactIndex
from graphrec.api.gas import unit_rows

BAND = 1e-5
"""Eq. 4: codes within this of the least distance are candidates."""
TAIL_SHARE = 5e-4
"""The share of the codes' variance that the index leaves to the tails. It affects only the speed."""
VALUES_AT_ONCE = 2**19


def runs(count: int, width: int) -> list[slice]:
    """`count` rows of `width` values, in runs that fit the cache."""
    size = max(VALUES_AT_ONCE // width, 16)
    return [slice(start, start + size) for start in range(0, count, size)]


class Signals:
    """Features as the unit vectors that the gas and the codes work on.

    Invalid nodes count as zeros. Under `node-cosine` each node is brought to length 1 first, so that the
    cosine of two whole features is their mean node cosine wherever the same nodes are valid.
    """

    def __init__(self, features: Features, similarity: Similarity) -> None:
        self.features, self.by_node = features, similarity == "node-cosine"
        self.width = features.members.shape[1] * features.descriptors.shape[1]
        self.valid = features.valid
        if self.by_node:  # a node of no length has no cosine
            self.valid = self.valid & np.any(features.descriptors, axis=1).take(features.members)

    def __len__(self) -> int:
        return len(self.features)

    def take(self, rows: Array | slice, dtype: type = np.float32) -> Array:
        """(rows, width)."""
        nodes: Array = self.features.descriptors.take(self.features.members[rows], axis=0)
        nodes = nodes.astype(dtype, copy=False)
        nodes[~self.valid[rows]] = 0
        return unit_rows((unit_rows(nodes) if self.by_node else nodes).reshape(-1, self.width))


class Codes:
    """The codes of the learned features. Equal features make one entry, that of the first."""

    def __init__(self, neurons: Array, learned: Signals, work: Work) -> None:
        self.learned, self.neurons = learned, unit_rows(neurons.astype(np.float64))
        self._find_axes(learned.take(slice(None, None, len(learned) // 2048 + 1), np.float64))
        # Rounding moves a float32 code by about eps * |W| * sqrt(width). Two codes and the least
        # distance are each allowed several times that.
        self.slack = 8 * float(np.finfo(np.float32).eps) * (len(neurons) * learned.width) ** 0.5
        salt = np.random.default_rng(0).integers(0, 2**63, learned.width, np.uint64) * 2 + 1

        def encode(rows: slice) -> tuple[Array, ...]:
            units = learned.take(rows)
            return *self._encode(units), np.einsum("fd,d->f", units.view(np.uint32), salt)

        parts = zip(*work.map(encode, runs(len(learned), learned.width), "coding"), strict=True)
        heads, tails, hashes = map(np.concatenate, parts)
        _, firsts, twins = np.unique(hashes, return_index=True, return_inverse=True)
        self.origins = np.sort(firsts).astype(np.int32)
        self.entry_of = np.searchsorted(self.origins, firsts[twins])
        self.index = ExactIndex(heads[self.origins], tails[self.origins])

    def _find_axes(self, sample: Array) -> None:
        """A map from centred unit features to rotated codes, and how many of its coordinates to keep."""
        count, width = self.neurons.shape
        self.basis = basis = np.linalg.qr(self.neurons).R if count > width else self.neurons
        mean = sample.mean(axis=0)
        codes = (sample - mean) @ basis.T
        variances, axes = np.linalg.eigh(codes.T @ codes)
        self.mean = mean.astype(np.float32)
        self.axes = np.ascontiguousarray(basis.T @ axes[:, ::-1], np.float32)
        needed = int((variances.cumsum() > TAIL_SHARE * variances.sum()).sum())
        self.head = min(max(-(-needed // 8) * 8, 16), len(variances))

    def _encode(self, units: Array) -> tuple[Array, Array]:
        codes = (units - self.mean) @ self.axes
        rest = codes[:, self.head :]
        return codes[:, : self.head].copy(), np.sqrt(np.einsum("fd,fd->f", rest, rest))

    def recall(self, novel: Signals) -> Matches:
        """The best matching entry of each novel feature."""
        return Matches.join([self._recall(novel, rows) for rows in runs(len(novel), novel.width)])

    def _recall(self, novel: Signals, run: slice) -> Matches:
        units, valid = novel.take(run, np.float64), novel.valid[run]
        heads, tails = self._encode(units.astype(np.float32))
        near = self.index.nearest(heads, BAND + self.slack, tails)
        rows, starts = near.features(), near.starts[:-1]
        rivalled = (near.starts[1:] - starts > 1)[rows]
        distances, similarities = np.zeros((2, len(rows)))
        for pairs in runs(len(rows), novel.width + len(self.basis)):
            origins = self.origins[near.entries[pairs]]
            ours, theirs = units[rows[pairs]], self.learned.take(origins, np.float64)
            similarities[pairs] = np.einsum("fd,fd->f", ours, theirs)  # eq. 2
            if novel.by_node:
                similarities[pairs] *= _to_node_cosine(valid[rows[pairs]], self.learned.valid[origins])
            gaps = (ours - theirs)[rivalled[pairs]] @ self.basis.T  # eq. 3
            distances[pairs][rivalled[pairs]] = np.sqrt(np.einsum("fn,fn->f", gaps, gaps))
        least = np.minimum.reduceat(distances, starts)  # eq. 5
        candidates = distances <= least[rows] + BAND  # eq. 4
        best = np.lexsort((near.entries, -similarities, ~candidates, rows))[starts]  # eq. 6
        return Matches.of_rows(near.entries[best, None], similarities[best, None])


def _to_node_cosine(ours: Array, theirs: Array) -> Array:
    """For pairs of validity flags, the factor from the cosine of two signals to their mean node cosine."""
    return np.sqrt(ours.sum(axis=1) * theirs.sum(axis=1)) / np.maximum((ours & theirs).sum(axis=1), 1)
