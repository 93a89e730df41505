"""`nearest`: each feature's approximate nearest neighbours. The default preset's memory."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from types import MappingProxyType

import numpy as np

from graphrec.api import (
    Array,
    Features,
    Matches,
    Memory,
    ModelError,
    SettingError,
    State,
    Work,
    hookimpl,
    whole_number,
)
from graphrec_ext.lists import Lists, narrow, search, widen

from .inverted_lists import Projection, Quantizer, in_runs, lists_state, matches_of, restore_lists

SAMPLE_EXAMPLES, SAMPLE_FEATURES = 64, 16_000
"""The projection is fitted on at most so many of each."""
MANY_FEATURES = 100_000
"""From here on, codes have 4 bits a number unless `bits` is set. With fewer that would save under 2.4 MB."""


@dataclass
class Nearest(Memory):
    """Every feature is an entry: a short code in the list of its nearest leaf.

    Features are compared by the cosine of their codes. New
    entries wait in a small second set of lists, so that adding costs about what is added.
    """

    neighbours: int = 6
    dimensions: int = 48
    list_size: int = 128
    branches: int = 6
    probes: int = 8
    bits: int | None = None

    former = MappingProxyType({"bits": 8})
    holds_all = True
    similarities = ("node-cosine", "cosine")

    def __post_init__(self) -> None:
        for name, low, high in (
            ("neighbours", 2, 16),
            ("dimensions", 16, 256),
            ("list_size", 16, 2**30),
            ("branches", 1, 16),
            ("probes", 1, 16),
        ):
            whole_number(f"nearest: {name}", getattr(self, name), low, high)
        if self.dimensions % 16:
            raise SettingError(f"nearest: dimensions must be a multiple of 16, not {self.dimensions}")
        if self.bits is not None and whole_number("nearest: bits", self.bits, 4, 8) % 4:
            raise SettingError(f"nearest: bits must be 4 or 8, not {self.bits}")
        self.segments: tuple[Lists, ...] = ()
        self.count, self.entry_bits = 0, 8

    def outgrown(self, before: int, now: int) -> bool:
        return now >= 2 * before or not self.segments

    def add(self, batches: Sequence[Features], work: Work) -> None:
        entries = self._encoded(batches, work)
        if not len(entries):
            return

        def codes_of(rows: Array | slice) -> Array:
            return widen(entries[rows]) if self.entry_bits == 4 else entries[rows]

        if not self.segments:
            self.quantizer = Quantizer.fit(codes_of, len(entries), len(entries) // self.list_size, work)
        levels = self.quantizer.levels(2, 1)
        list_ids = in_runs(lambda run: search(levels, codes_of(run))[0][:, 0].clip(0), len(entries), work)
        ids = np.arange(self.count, self.count + len(entries), dtype=np.int32)
        self.count += len(entries)
        segments = (
            *self.segments,
            Lists.pack(entries, ids, list_ids, self.quantizer.leaves, self.entry_bits),
        )
        if len(segments) == 3:
            segments = (segments[0], Lists.merged(segments[1:]))
        small = len(segments) == 2 and 8 * np.count_nonzero(segments[1].ids >= 0) < self.count
        self.segments = segments if small or len(segments) == 1 else (Lists.merged(segments),)

    def _encoded(self, batches: Sequence[Features], work: Work) -> Array:
        """Every feature's code, as the lists hold it. The first call fits the projection and the bits."""
        sampled: dict[int, Features] = {}
        if not self.segments:
            spread = np.unique(np.linspace(0, len(batches) - 1, SAMPLE_EXAMPLES).astype(int)).tolist()
            sampled = dict(zip(spread, work.map(batches.__getitem__, spread), strict=True))
            seen = sum(map(len, sampled.values()))
            self.entry_bits = self.bits or (4 if seen * len(batches) >= MANY_FEATURES * len(spread) else 8)
            every = seen // SAMPLE_FEATURES + 1
            sample = np.concatenate([features.vectors()[::every] for features in sampled.values()])
            projection = Projection.fit(sample, self.dimensions)
            self.projection = projection.evened() if self.entry_bits == 4 else projection

        def encode(index: int) -> bytes:
            codes = self.projection((sampled.pop(index) if index in sampled else batches[index]).vectors())
            return (narrow(codes) if self.entry_bits == 4 else codes).tobytes()

        joined = bytearray()  # it grows in place, where joining arrays would need twice the memory
        for part in work.map(encode, range(len(batches)), "learning"):
            joined += part
        return np.frombuffer(joined, np.int8).reshape(-1, len(self.projection.offset) * self.entry_bits // 8)

    def remove(self, keep: Array) -> bool:
        left = int(np.count_nonzero(keep))
        if 2 * left < len(keep) or not self.segments:
            return False
        new_ids = np.full(len(keep), -1, np.int32)
        new_ids[keep] = np.arange(left, dtype=np.int32)
        self.segments, self.count = (Lists.merged(self.segments, new_ids),), left
        return True

    def query(self, features: Features) -> Matches:
        if not self.segments:
            return Matches.of_rows(np.zeros((len(features), 0)), np.zeros((len(features), 0)))
        levels = [*self.quantizer.levels(self.branches, self.probes), (self.segments, self.neighbours)]
        return matches_of(*search(levels, self.projection(features.vectors())))

    def origins(self) -> Array:
        return np.arange(self.count, dtype=np.int32)

    def size(self) -> int:
        return self.count

    def state(self) -> State:
        if not self.segments:
            return {}
        lists = (self.quantizer.coarse, self.quantizer.fine, *self.segments)
        return {
            "projection": self.projection.state(),
            "bits": self.entry_bits,
            "lists": list(map(lists_state, lists)),
        }

    def restore(self, state: State) -> None:
        if not state:
            return
        self.projection = Projection.restore(state["projection"], self.layout.members * self.layout.width)
        if len(state["lists"]) not in (3, 4):
            raise ModelError("nearest: its lists are incomplete")
        width, self.entry_bits = len(self.projection.offset), state.get("bits", 8)
        if type(self.entry_bits) is not int:
            raise ModelError("nearest: its bits are not a whole number")
        self.quantizer = Quantizer(*(restore_lists(each, width) for each in state["lists"][:2]))
        self.segments = tuple(restore_lists(each, width, self.entry_bits) for each in state["lists"][2:])
        self.count = sum(int(np.count_nonzero(each.ids >= 0)) for each in self.segments)
        if any(
            len(each.starts) != self.quantizer.leaves + 1 or each.ids.max(initial=-1) >= self.count
            for each in self.segments
        ):
            raise ModelError("nearest: its lists do not fit together")


@hookimpl
def graphrec_memories() -> Mapping[str, type[Memory]]:
    return {"nearest": Nearest}
