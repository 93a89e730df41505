"""A memory that compares every feature with a bounded number of landmarks.

The landmarks are learned features: all of them while they fit, and otherwise a seeded choice. That is
drawn in rounds, each feature with odds that grow with its distance from those chosen so far, so that a
rare kind of object gets landmarks too. A query costs the same however much was learned.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from graphrec.api import Array, Features, Matches, Similarity, State, Work, hookimpl, stored, whole_number
from graphrec.api.dense import DenseMemory

from .population import Signals, runs

MOST_LANDMARKS = 8192
ROUNDS = 8


@dataclass
class Landmarks(DenseMemory):
    """Keeps every feature at half precision. Each change chooses the landmarks again."""

    similarities: ClassVar[tuple[Similarity, ...]] = ("node-cosine", "cosine")

    count: int = 3072
    """The most landmarks. Learning takes time in its square, and a query in proportion to it."""

    def __post_init__(self) -> None:
        whole_number("count", self.count, 1, MOST_LANDMARKS)
        self._use(np.zeros((0, 0), np.float16), np.zeros(0, np.int32))

    def _use(self, learned: Array, origins: Array) -> None:
        self._learned, self._origins, self._landmarks = learned, origins, learned[origins].astype(np.float32)

    def _units(self, features: Features) -> Array:
        return Signals(features, self.layout.similarity).take(slice(None))

    def add(self, batches: Sequence[Features], work: Work) -> None:
        tables = [self._learned] if len(self._learned) else []
        tables += work.map(lambda table: self._units(table).astype(np.float16), batches, "describing")
        if tables:
            learned = np.concatenate(tables)
            del tables
            self._use(learned, _spread(learned, self.count, work))

    def query(self, features: Features) -> Matches:
        count = len(self._origins)
        cosines = self._units(features) @ self._landmarks.T if count else np.zeros((len(features), 0))
        return Matches.of_rows(np.broadcast_to(np.arange(count, dtype=np.int32), cosines.shape), cosines)

    def learned_rows(self, features: Array) -> Array:
        return self._learned[features].astype(np.float32) @ self._landmarks.T

    def origins(self) -> Array:
        return self._origins

    def state(self) -> State:
        return {"learned": self._learned, "origins": self._origins} if len(self._learned) else {}

    def restore(self, state: State) -> None:
        if state:
            learned = stored(state, "learned", np.float16, (None, self.layout.members * self.layout.width))
            self._use(
                learned, stored(state, "origins", np.int32, (min(len(learned), self.count),), len(learned))
            )


def _spread(units: Array, count: int, work: Work) -> Array:
    """The numbers of `count` rows, in order."""
    if len(units) <= count:
        return np.arange(len(units), dtype=np.int32)
    rng, chosen, gaps = np.random.default_rng(work.seed), np.zeros(len(units), bool), np.ones(len(units))
    for size in filter(None, np.diff(np.linspace(0, count, ROUNDS + 1).astype(int))):
        odds = np.where(chosen, 0, gaps.clip(1e-9))
        fresh = rng.choice(len(units), size, replace=False, p=odds / odds.sum())
        chosen[fresh] = True
        if chosen.sum() < count:
            gaps = np.minimum(gaps, _gaps(units, units[fresh].astype(np.float32), work))
    return np.flatnonzero(chosen).astype(np.int32)


def _gaps(units: Array, landmarks: Array, work: Work) -> Array:
    """One minus each row's highest cosine with a landmark."""

    def nearest(run: slice) -> Array:
        return (units[run].astype(np.float32) @ landmarks.T).max(axis=1)

    return 1 - np.concatenate(list(work.map(nearest, runs(*units.shape), "choosing landmarks")))


@hookimpl
def graphrec_memories() -> dict[str, type[DenseMemory]]:
    return {"landmarks": Landmarks}
