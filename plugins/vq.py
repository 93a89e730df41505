"""The visual dictionary: vector quantisation by a similarity threshold (Westphal et al. 2006, algorithm 1).

A feature becomes an entry unless it matches an earlier entry. Features are searched a batch at a time,
and those that match nothing are then decided among themselves in order, which gives the same entries.
The observations need each feature against the final dictionary. An entry matches itself and no other,
so only the other features are searched again, and only among the entries that came after their batch.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar
from weakref import WeakValueDictionary

import numpy as np
from xxhash import xxh3_128

from graphrec.api import (
    Array,
    Features,
    Matches,
    Memory,
    ModelError,
    Similarity,
    State,
    Work,
    hookimpl,
    positive,
    stored,
)
from graphrec.api.threshold import ThresholdIndex, subset

SHARE = 384
"""The features that one worker searches at a time."""
Found = tuple[Array, Array, Array]
"""Matches as parallel arrays: feature, entry and similarity."""
_TABLES: WeakValueDictionary[bytes, Features] = WeakValueDictionary()


@dataclass
class Dictionary(Memory):
    """Keeps the features that match no earlier entry; a query gives all entries that match (eq. 5)."""

    similarities: ClassVar[tuple[Similarity, ...]] = ("node-cosine", "cosine")
    supplies = Memory.supplies - {"rotation"}  # an entry keeps only the first of the turns that it stands for

    threshold: float = 0.9
    """The least similarity of a match."""

    def __post_init__(self) -> None:
        positive("the similarity threshold", self.threshold, 1)
        self._index: ThresholdIndex | None = None
        self._origins: Array = np.zeros(0, np.int32)
        self._observations = Matches.of_rows(*np.zeros((2, 0, 0)))

    def add(self, batches: Sequence[Features], work: Work) -> None:
        tables = [] if self._index is None else [self._index.features]
        tables += work.map(lambda table: table, batches, "describing")
        if not tables:
            return
        features, known = _joined(tables), self._observations
        del tables
        index = ThresholdIndex(features, self.threshold, self.layout.similarity)
        index.add(self._origins)
        origins, found = [self._origins], [(known.features(), known.entries, known.similarities)]
        again = [
            (rows, len(index)) for rows in _split(np.setdiff1d(np.arange(len(known)), self._origins), SHARE)
        ]
        batches_of_rows = _split(np.arange(len(known), len(features)), SHARE * min(work.workers, 16))
        for rows in Work(progress=work.progress).map(lambda rows: rows, batches_of_rows, "learning"):
            earlier = list(work.map(lambda share: _search(index, share, 0), _split(rows, SHARE)))
            unmatched = np.setdiff1d(rows, np.concatenate([each[0] for each in earlier]))
            leaders = index.leaders(unmatched)
            again += [(share, len(index)) for share in _split(np.setdiff1d(rows, leaders), SHARE)]
            found += [*earlier, (leaders, len(index) + np.arange(len(leaders)), np.ones(len(leaders)))]
            origins.append(leaders)
            index.add(leaders)
        found += work.map(lambda job: _search(index, *job), again, "counting")
        self._index, self._origins = index, np.concatenate(origins, dtype=np.int32)
        self._observations = _by_feature(found, len(features))

    def query(self, features: Features) -> Matches:
        if self._index is None:
            return Matches.of_rows(*np.zeros((2, len(features), 0)))
        return self._index.search(features)

    def origins(self) -> Array:
        return self._origins

    def observations(self) -> Matches:
        return self._observations

    def state(self) -> State:
        if self._index is None:
            return {}
        features, seen = self._index.features, self._observations
        return {
            "xy": features.xy,
            "descriptors": features.descriptors,
            "members": features.members,
            "valid": features.valid,
            "origins": self._origins,
            "starts": seen.starts,
            "entries": seen.entries,
            "similarities": seen.similarities,
        }

    def restore(self, state: State) -> None:
        if not state:
            return
        nodes = stored(state, "descriptors", np.float32, (None, self.layout.width))
        members = stored(state, "members", np.int32, (None, self.layout.members), below=len(nodes))
        xy, valid = (
            stored(state, "xy", np.float32, (len(nodes), 2)),
            stored(state, "valid", bool, members.shape),
        )
        origins = stored(state, "origins", np.int32, (None,), below=len(members))
        entries = stored(state, "entries", np.int32, (None,), below=len(origins))
        starts = stored(state, "starts", np.int64, (len(members) + 1,), below=len(entries) + 1)
        if (
            starts[0]
            or starts[-1] != len(entries)
            or (np.diff(starts) < 0).any()
            or (np.diff(origins) < 1).any()
        ):
            raise ModelError("the dictionary's entries or observations are out of order")
        self._observations = Matches(
            starts, entries, stored(state, "similarities", np.float32, entries.shape)
        )
        self._index = ThresholdIndex(
            Features(xy, nodes, members, valid), self.threshold, self.layout.similarity
        )
        self._index.add(origins)
        self._origins = origins


def _joined(tables: list[Features]) -> Features:
    """One table of all. The dictionaries of one calculator get the same features, and share one copy."""
    digest = xxh3_128()
    for table in tables:
        for array in (table.xy, table.descriptors, table.members, table.valid):
            digest.update(repr(array.shape).encode())
            digest.update(np.ascontiguousarray(array).data)
    joined = _TABLES.get(digest.digest())
    if joined is None:
        joined = _TABLES[digest.digest()] = Features.join(tables)
    return joined


def _split(rows: Array, size: int) -> list[Array]:
    return [rows[start : start + size] for start in range(0, len(rows), size)]


def _search(index: ThresholdIndex, rows: Array, first: int) -> Found:
    matches = index.search(subset(index.features, rows), first)
    return rows[matches.features()], matches.entries, matches.similarities


def _by_feature(found: list[Found], count: int) -> Matches:
    """Later searches found later entries, so a stable sort leaves each row in the entries' order."""
    rows, entries, similarities = zip(*found, strict=True)
    features = np.concatenate(rows, dtype=np.int32)
    order = np.argsort(features, kind="stable")
    return Matches(
        np.searchsorted(features[order], np.arange(count + 1, dtype=np.int32)).astype(np.int64),
        np.concatenate(entries, dtype=np.int32)[order],
        np.concatenate(similarities, dtype=np.float32)[order],
    )


@hookimpl
def graphrec_memories() -> dict[str, type[Memory]]:
    return {"vq": Dictionary}
