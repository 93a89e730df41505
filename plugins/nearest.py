"""`nearest`: each feature's approximate nearest neighbours. The default preset's memory."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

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
from graphrec_ext.lists import Lists, search

from .inverted_lists import Projection, Quantizer, lists_state, matches_of, merged, restore_lists

SAMPLE_EXAMPLES, SAMPLE_FEATURES = 64, 16_000
"""The projection is fitted on at most so many of each."""
RUN = 65_536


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
        self.segments: tuple[Lists, ...] = ()
        self.numbers = np.zeros(0, np.int32)

    def outgrown(self, before: int, now: int) -> bool:
        return now >= 2 * before or not self.segments

    def add(self, batches: Sequence[Features], work: Work) -> None:
        sampled: dict[int, Features] = {}
        if not self.segments:
            spread = np.unique(np.linspace(0, len(batches) - 1, SAMPLE_EXAMPLES).astype(int)).tolist()
            sampled = dict(zip(spread, work.map(batches.__getitem__, spread), strict=True))
            every = sum(map(len, sampled.values())) // SAMPLE_FEATURES + 1
            sample = np.concatenate([features.vectors()[::every] for features in sampled.values()])
            self.projection = Projection.fit(sample, self.dimensions)

        def encode(index: int) -> Array:
            return self.projection((sampled.pop(index) if index in sampled else batches[index]).vectors())

        codes = np.concatenate(list(work.map(encode, range(len(batches)), "learning")))
        if not len(codes):
            return
        if not self.segments:
            self.quantizer = Quantizer.fit(codes, len(codes) // self.list_size, work.seed)
        levels = self.quantizer.levels(2, 1)
        runs = work.map(lambda at: search(levels, codes[at : at + RUN])[0], range(0, len(codes), RUN))
        list_ids, known = np.concatenate(list(runs))[:, 0].clip(0), len(self.numbers)
        self.numbers = np.arange(known + len(codes), dtype=np.int32)
        segments = (*self.segments, Lists.pack(codes, self.numbers[known:], list_ids, self.quantizer.leaves))
        if len(segments) == 3:
            segments = (segments[0], merged(segments[1:]))
        small = len(segments) == 2 and 8 * np.count_nonzero(segments[1].ids >= 0) < len(self.numbers)
        self.segments = segments if small or len(segments) == 1 else (merged(segments),)

    def remove(self, keep: Array) -> bool:
        if 2 * np.count_nonzero(keep) < len(keep) or not self.segments:
            return False
        self.segments = (
            merged(self.segments, np.where(keep, np.cumsum(keep, dtype=np.int32) - 1, np.int32(-1))),
        )
        self.numbers = self.numbers[: np.count_nonzero(keep)]
        return True

    def query(self, features: Features) -> Matches:
        if not self.segments:
            return Matches.of_rows(np.zeros((len(features), 0)), np.zeros((len(features), 0)))
        levels = [*self.quantizer.levels(self.branches, self.probes), (self.segments, self.neighbours)]
        return matches_of(*search(levels, self.projection(features.vectors())))

    def origins(self) -> Array:
        return self.numbers

    def state(self) -> State:
        if not self.segments:
            return {}
        lists = (self.quantizer.coarse, self.quantizer.fine, *self.segments)
        return {"projection": self.projection.state(), "lists": list(map(lists_state, lists))}

    def restore(self, state: State) -> None:
        if not state:
            return
        self.projection = Projection.restore(state["projection"], self.layout.members * self.layout.width)
        if len(state["lists"]) not in (3, 4):
            raise ModelError("nearest: its lists are incomplete")
        coarse, fine, *segments = (
            restore_lists(each, len(self.projection.offset), 2**31) for each in state["lists"]
        )
        self.quantizer, self.segments = Quantizer(coarse, fine), tuple(segments)
        self.numbers = np.arange(sum(np.count_nonzero(each.ids >= 0) for each in segments), dtype=np.int32)
        if any(
            len(each.starts) != self.quantizer.leaves + 1 or each.ids.max(initial=-1) >= len(self.numbers)
            for each in segments
        ):
            raise ModelError("nearest: its lists do not fit together")


@hookimpl
def graphrec_memories() -> Mapping[str, type[Memory]]:
    return {"nearest": Nearest}
