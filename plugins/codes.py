"""Population codes and recall by them (Donatti and Würtz 2009, eqs. 2 to 6).

With the unit neurons as the rows of W, the code of a unit feature u is 1 - W u (eq. 3). So two codes
lie |W (u - u')| apart, and any rotation of W u measures the same. Turned to the principal axes of the
learned codes, a few dozen coordinates hold nearly all of that distance. The index keeps those and the
length of the rest, which bounds the distance on both sides. Where the bounds leave several features,
eqs. 4 to 6 decide between them in float64. Nothing is approximate.
"""

from collections.abc import Iterator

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

    def __len__(self) -> int:
        return len(self.features)

    def nodes(self, rows: Array | slice, dtype: type) -> Array:
        """(rows, members, width of a node)."""
        nodes = self.features.descriptors.take(self.features.members[rows], axis=0).astype(dtype, copy=False)
        nodes[~self.features.valid[rows]] = 0
        return unit_rows(nodes) if self.by_node else nodes

    def take(self, rows: Array | slice, dtype: type = np.float32) -> Array:
        """(rows, width)."""
        return unit_rows(self.nodes(rows, dtype).reshape(-1, self.width))

    def compare(self, rows: Array, other: "Signals", other_rows: Array, dtype: type) -> Array:
        """The similarity of pairs: eq. 2, or the mean cosine of the nodes that are valid in both."""
        ours, theirs = self.nodes(rows, dtype), other.nodes(other_rows, dtype)
        if self.by_node:
            divisor = (self.features.valid[rows] & other.features.valid[other_rows]).sum(axis=1)
        else:
            divisor = np.sqrt(np.einsum("fvd,fvd->f", ours, ours)) * np.sqrt(
                np.einsum("fvd,fvd->f", theirs, theirs)
            )
        return np.einsum("fvd,fvd->f", ours, theirs) / np.where(divisor > 0, divisor, 1)


class Codes:
    """The codes of the learned features. Equal features make one entry, that of the first."""

    def __init__(self, neurons: Array, learned: Signals, work: Work) -> None:
        self.learned, self.neurons = learned, unit_rows(neurons.astype(np.float64))
        self._find_axes(learned.take(slice(None, None, len(learned) // 2048 + 1), np.float64))
        # Rounding moves a float32 code by about eps * |W| * sqrt(width). Two codes and the least
        # distance are each allowed several times that.
        self.slack = 8 * float(np.finfo(np.float32).eps) * (len(neurons) * learned.width) ** 0.5
        salt = np.random.default_rng(0).integers(0, 2**63, learned.width, np.uint64) * np.uint64(
            2
        ) + np.uint64(1)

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
        basis = np.linalg.qr(self.neurons, mode="r") if count > width else self.neurons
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
        heads, tails = self._encode(novel.take(run))
        near = self.index.nearest(heads, BAND + self.slack, tails)
        rows, best = run.start + np.arange(len(near)), near.entries[near.starts[:-1]]
        open_rows = np.flatnonzero(np.diff(near.starts) > 1)
        if len(open_rows):
            of = near.features()
            undecided = np.diff(near.starts)[of] > 1
            best[open_rows] = self._decide(novel, rows[of[undecided]], near.entries[undecided])
        similarities = novel.compare(rows, self.learned, self.origins[best], np.float32)
        return Matches.of_rows(best[:, None], similarities[:, None])

    def _decide(self, novel: Signals, rows: Array, entries: Array) -> Array:
        """Of pairs (row, entry) that are sorted by row, each row's best entry."""
        distances, similarities = map(np.concatenate, zip(*self._measure(novel, rows, entries), strict=True))
        _, starts, group = np.unique(rows, return_index=True, return_inverse=True)
        least = np.minimum.reduceat(distances, starts)  # eq. 5
        candidates = distances <= least[group] + BAND  # eq. 4
        return entries[np.lexsort((entries, -similarities, ~candidates, rows))[starts]]  # eq. 6

    def _measure(self, novel: Signals, rows: Array, entries: Array) -> Iterator[tuple[Array, Array]]:
        for run in runs(len(rows), novel.width + len(self.neurons)):
            ours, theirs = rows[run], self.origins[entries[run]]
            gaps = (
                novel.take(ours, np.float64) - self.learned.take(theirs, np.float64)
            ) @ self.neurons.T  # eq. 3
            yield (
                np.sqrt(np.einsum("fn,fn->f", gaps, gaps)),
                novel.compare(ours, self.learned, theirs, np.float64),
            )
