"""Exact search for every entry whose similarity to a feature reaches a threshold (eq. 5).

Short byte codes rule out nearly all pairs, long ones most of the rest, and the survivors are compared
in float32. The codes only ever bound the similarity from above, so the matches are brute force's.
"""

import copy

import numpy as np

from graphrec.api.parts import Similarity
from graphrec.api.tables import Features, Matches
from graphrec.api.threshold.codes import EXTRA_BYTES, Coder, Units, principal_axes
from graphrec.arrays import Array
from graphrec.errors import SettingError
from graphrec.ranges import positive
from graphrec.work import checkpoint
from graphrec_ext import threshold as kernels

TOLERANCE = 1e-6
"""A similarity this far under the threshold still matches, so that a feature matches itself at 1."""
MAX_MEMBERS = 16384
"""More could overflow a 32-bit score."""
SAMPLE = 640
VALUES_AT_ONCE = 1 << 21
SURVIVOR_COST = 8000
"""What a pair that passes the short code costs, as the bytes of short code that take as long."""


def subset(features: Features, rows: Array | slice) -> Features:
    """Some of the features, over the same node table."""
    return Features(features.xy, features.descriptors, features.members[rows], features.valid[rows])


class ThresholdIndex:
    """Entries chosen from one table of features, which is kept by reference.

    `search` may run on several threads at once, but not during `add`. The similarity is "node-cosine"
    or "cosine". A node of zero length has no direction and counts as invalid.
    """

    def __init__(self, features: Features, threshold: float, similarity: Similarity = "node-cosine") -> None:
        positive("the similarity threshold", threshold, 1)
        if similarity not in ("node-cosine", "cosine"):
            raise SettingError(f"a threshold search needs a cosine similarity, not {similarity!r}")
        self.features, self.threshold, self.by_node = features, threshold, similarity == "node-cosine"
        if self.by_node and features.members.shape[1] > MAX_MEMBERS:
            raise SettingError(f"a threshold search takes features of at most {MAX_MEMBERS} nodes")
        rows = np.linspace(0, len(features) - 1, min(SAMPLE, len(features))).astype(int)
        self.coarse, self.fine = self._coders(self._prepare(subset(features, rows))[0])
        self._clear()

    def _coders(self, sample: Units) -> tuple[Coder, Coder]:
        """The short code that makes the sample quickest to search, and one about three times as long."""
        mean, axes = principal_axes(sample.nodes)
        members, best = sample.members.shape[1], np.inf
        most = min(len(axes), 4 * MAX_MEMBERS // members - EXTRA_BYTES)
        for count in np.unique(np.minimum([1, 3, 5, 7, 9, 13, 17, 21, 29, 41, 61, 93, 157, 253], most)):
            coder = Coder(sample, mean, axes[:count], self.threshold, 4)
            if coder.size >= best:
                break
            cost = coder.size + SURVIVOR_COST * coder.passing(sample)
            if cost < best:
                coarse, best = coder, cost
        size = -(-5 * coarse.size // (2 * kernels.LINE)) * kernels.LINE
        count = min(size // members - EXTRA_BYTES, most)
        return coarse, Coder(sample, mean, axes[:count], self.threshold, kernels.LINE)

    def _clear(self) -> None:
        members = self.features.members.shape[1]
        self._count = 0
        self._tiles = np.zeros((0, self.coarse.size // 4, kernels.TILE, 4), np.int8)
        self._codes = np.zeros((0, self.fine.size), np.int8)
        self._tile_offsets, self._code_offsets = np.zeros(0, np.int32), np.zeros(0, np.int32)
        self._members, self._weights = np.zeros((0, members), np.int32), np.zeros((0, members), np.float32)

    def __len__(self) -> int:
        return self._count

    def emptied(self) -> "ThresholdIndex":
        """An index over the same features with no entries, made without fitting codes again."""
        other = copy.copy(self)
        other._clear()
        return other

    def _prepare(self, features: Features) -> tuple[Units, Array]:
        """The features as unit nodes, and the weights that give their members those lengths."""
        if self.by_node:
            used, members = np.unique(features.members, return_inverse=True)
            nodes, valid = features.descriptors.take(used, axis=0), features.valid
        else:
            nodes, members, valid = features.vectors(), np.arange(len(features))[:, None], np.array(True)
        lengths = np.sqrt(np.einsum("ij,ij->i", nodes, nodes, dtype=float))
        scales = (1 / np.where((lengths > 1e-18) & (lengths < 1e18), lengths, np.inf)).astype(np.float32)
        nodes = nodes * scales[:, None]
        weights = scales[members]
        return Units(nodes, np.where(valid & (weights > 0), members, len(nodes))), weights * features.valid

    def _batch(self, features: Features) -> int:
        values = features.members.shape[1] * features.descriptors.shape[1]
        return max(1, VALUES_AT_ONCE // max(values, 1))

    def add(self, rows: Array) -> None:
        """Make entries of these rows of the table. Entries are numbered in the order added."""
        self._reserve(self._count + len(rows))
        step = self._batch(self.features)
        for first in range(0, len(rows), step):
            batch = subset(self.features, rows[first : first + step])
            units, weights = self._prepare(batch)
            new = np.arange(self._count, self._count + len(batch))
            short, self._tile_offsets[new] = self.coarse.entries(units)
            self._tiles.view(np.int32)[new // kernels.TILE, :, new % kernels.TILE, 0] = short.view(np.int32)
            self._codes[new], self._code_offsets[new] = self.fine.entries(units)
            self._members[new], self._weights[new] = batch.members, weights
            self._count += len(batch)

    def _reserve(self, count: int) -> None:
        if count > len(self._codes):
            tiles = -(-max(count, len(self._codes) * 3 // 2) // kernels.TILE)
            self._tiles = _grown(self._tiles, tiles)
            for name in ("_codes", "_tile_offsets", "_code_offsets", "_members", "_weights"):
                setattr(self, name, _grown(getattr(self, name), tiles * kernels.TILE))

    def search(self, features: Features, first: int = 0) -> Matches:
        """Each feature's matches among the entries from `first` on, in the entries' order."""
        step = min(self._batch(features), kernels.MAX_QUERIES)
        starts = range(0, len(features), step)
        if not starts or first >= self._count:
            return Matches.of_rows(*np.zeros((2, len(features), 0)))
        return Matches.join([self._search(subset(features, slice(at, at + step)), first) for at in starts])

    def _search(self, features: Features, first: int) -> Matches:
        units, weights = self._prepare(features)
        short, long = self.coarse.queries(units), self.fine.queries(units)
        queries = kernels.Table(features.descriptors, features.members, weights)
        entries = kernels.Table(self.features.descriptors, self._members, self._weights)
        tile, stop = first // kernels.TILE, -(-self._count // kernels.TILE)
        tiles, offsets = self._tiles[:stop], self._tile_offsets[: stop * kernels.TILE]
        found, values = [], []
        most = 64 * self._batch(features)
        while tile < stop:
            pairs, tile = kernels.bound(tiles, offsets, tile, short)
            pairs = pairs[: kernels.refine(self._codes, self._code_offsets, long, pairs)]
            for some in (pairs[at : at + most] for at in range(0, len(pairs) or 1, most)):
                checkpoint()
                similarities = kernels.compare(queries, entries, self.by_node, some)
                keep = (similarities >= max(self.threshold - TOLERANCE, 1e-30)) & (some[:, 1] >= first)
                found.append(some[keep])
                values.append(similarities[keep])
        rows, columns = np.concatenate(found).T
        order = np.argsort(rows.astype(np.int16), kind="stable")
        starts = np.searchsorted(rows[order], np.arange(len(features) + 1)).astype(np.int64)
        return Matches(starts, columns[order], np.concatenate(values)[order].clip(None, 1))

    def leaders(self, rows: Array) -> Array:
        """Those of these rows that match no earlier one so chosen: algorithm 1 within one batch."""
        batch = self.emptied()
        batch.add(rows)
        matches = batch.search(subset(self.features, rows))
        pairs = np.stack([matches.features(), matches.entries], axis=1, dtype=np.int32)
        return rows[kernels.leaders(pairs, len(rows))]


def _grown(array: Array, length: int) -> Array:
    """A longer copy, padded with zeros, that starts on a cache line."""
    shape = (length, *array.shape[1:])
    size = int(np.prod(shape)) * array.itemsize
    room = np.zeros(size + kernels.LINE, np.uint8)
    start = -room.ctypes.data % kernels.LINE
    grown = room[start : start + size].view(array.dtype).reshape(shape)
    grown[: len(array)] = array
    return grown
