"""The Neural Map: a neural gas, and recall by population codes (Donatti and Würtz 2009, section 3)."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import ClassVar

import numpy as np

from graphrec.api import (
    Array,
    Features,
    Layout,
    Matches,
    Memory,
    ModelError,
    SettingError,
    Similarity,
    State,
    Work,
    hookimpl,
    positive,
    stored,
)
from graphrec.api.gas import MOST_WIDTH, Gas, GasRules
from graphrec.api.threshold import TOLERANCE

from .population import Codes, Signals

VALUES_PER_LESSON = 2**21
"""The gas gets its signals this many values at a time."""
MOST_GROWTH = 500_000
"""The most steps that are taken only so that the gas grows."""
MOST_EPOCHS = 100


@dataclass
class NeuralMap(GasRules, Memory):
    """Keeps every feature, and recalls the one whose population code is nearest.

    Each `add` goes on teaching the same gas, then codes all features again. Removing rebuilds the gas.
    """

    similarities: ClassVar[tuple[Similarity, ...]] = ("node-cosine", "cosine")

    epochs: float = 1.0
    """How often the gas sees each new feature; more, if it needs them to grow to `neurons`."""
    threshold: float | None = None
    """The least similarity of a match, which keeps clutter from voting. The paper has none."""

    def __post_init__(self) -> None:
        super().__post_init__()
        positive("epochs", self.epochs, MOST_EPOCHS)
        if self.threshold is not None:
            positive("the similarity threshold", self.threshold, 1)
        self.gas: Gas | None = None
        self._codes: Codes | None = None

    def begin(self, layout: Layout) -> None:
        super().begin(layout)
        if layout.members * layout.width > MOST_WIDTH:
            raise SettingError(f"the memory 'neural-map' takes features of up to {MOST_WIDTH} values")

    def add(self, batches: Sequence[Features], work: Work) -> None:
        known = [self._codes.learned.features] if self._codes else []
        tables = [table for table in work.map(lambda table: table, batches, "describing") if len(table)]
        if tables:
            signals = Signals(Features.join([*known, *tables]), self.layout.similarity)
            del tables
            self.gas = self._taught(signals, sum(map(len, known)), work)
            self._codes = Codes(self.gas.neurons, signals, work)

    def _taught(self, signals: Signals, old: int, work: Work) -> Gas:
        """The gas after the new features, mixed with as many old ones against forgetting."""
        rng, new = np.random.default_rng([work.seed, old]), np.arange(old, len(signals))
        gas = self.gas or Gas.between(*signals.take(rng.choice(new, 2, replace=len(new) < 2)))
        rules = GasRules(**{field.name: getattr(self, field.name) for field in fields(GasRules)})
        rules.neurons = max(min(self.neurons, len(signals)), 2)
        rows = rng.permutation(np.concatenate([new, rng.choice(old, min(old, len(new)), replace=False)]))
        growth = min((rules.neurons - len(gas.neurons)) * self.interval, MOST_GROWTH)
        steps = max(round(self.epochs * len(rows)), growth)
        size = max(VALUES_PER_LESSON // signals.width, 1024)
        for start in Work(progress=work.progress).map(int, range(0, steps, size), "growing the gas"):
            lesson = rows[np.arange(start, min(start + size, steps)) % len(rows)]
            gas = gas.learn(signals.take(lesson), rules)
        return gas

    def code(self, features: Features) -> Array:
        """(F, neurons): the population code of each feature (eq. 3)."""
        assert self._codes, "nothing has been learned"
        return (
            1
            - Signals(features, self.layout.similarity).take(slice(None), np.float64) @ self._codes.neurons.T
        )

    def query(self, features: Features) -> Matches:
        if self._codes is None or not len(features):
            return Matches.of_rows(*np.zeros((2, len(features), 0)))
        best = self._codes.recall(Signals(features, self.layout.similarity))
        if self.threshold is None:
            return best
        close = best.similarities >= self.threshold - TOLERANCE
        return Matches(np.append(0, close.cumsum()), best.entries[close], best.similarities[close])

    def origins(self) -> Array:
        return self._codes.origins if self._codes else np.zeros(0, np.int32)

    def observations(self) -> Matches:
        entries = self._codes.entry_of if self._codes else np.zeros(0)
        return Matches.of_rows(entries[:, None], np.ones((len(entries), 1)))

    def state(self) -> State:
        if self.gas is None or self._codes is None:
            return {}
        table = self._codes.learned.features
        return {
            "gas": self.gas.state(),
            "descriptors": table.descriptors,
            "members": table.members,
            "valid": table.valid,
        }

    def restore(self, state: State) -> None:
        if not state:
            return
        nodes = stored(state, "descriptors", np.float32, (None, self.layout.width))
        members = stored(state, "members", np.int32, (None, self.layout.members), below=len(nodes))
        if not len(members) or not isinstance(state.get("gas"), dict):
            raise ModelError("the neural map has no features, or no gas")
        table = Features(
            np.zeros((len(nodes), 2), np.float32), nodes, members, stored(state, "valid", bool, members.shape)
        )
        signals = Signals(table, self.layout.similarity)
        self.gas = Gas.restore(state["gas"], signals.width)
        self._codes = Codes(self.gas.neurons, signals, Work())


@hookimpl
def graphrec_memories() -> dict[str, type[Memory]]:
    return {"neural-map": NeuralMap}
