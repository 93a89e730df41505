"""A compiled Growing Neural Gas (Fritzke 1995) that compares by cosine.

For each signal, brought to length 1:

1. Find the two neurons with the highest cosine.
2. Age the winner's synapses, and add its squared distance from the signal to its error.
3. Move the winner and its neighbours towards the signal.
4. Join the two neurons with a synapse of age 0.
5. Remove synapses older than `max_age`, and neurons left without any.
6. After every `interval` signals, if there is room, insert a neuron halfway between the one with most
   error and its neighbour with most. It replaces their synapse. Both errors shrink by `split_decay`,
   and the new neuron takes the first one's.
7. Multiply every error by `error_decay`.
"""

from dataclasses import dataclass, fields

import numpy as np

from graphrec.api.parts import State, stored
from graphrec.arrays import Array
from graphrec.errors import InputError, ModelError
from graphrec.ranges import LARGEST, number, whole_number
from graphrec_ext import gas as kernel

MOST_WIDTH = kernel.MOST_WIDTH
PRODUCTS_PER_CALL = 2**31
"""Bounds one call of the kernel, so that Ctrl-C is quick."""


@dataclass
class GasRules:
    """The parameters of a gas. The defaults are Fritzke's."""

    neurons: int = 300
    """The most that it grows to."""
    winner_step: float = 0.2
    neighbour_step: float = 0.006
    max_age: int = 50
    interval: int = 100
    split_decay: float = 0.5
    error_decay: float = 0.995

    def __post_init__(self) -> None:
        whole_number("neurons", self.neurons, 2, kernel.MOST_NEURONS)
        whole_number("max_age", self.max_age, 1, 2**30 - 1)
        whole_number("interval", self.interval, 1, LARGEST)
        for name in ("winner_step", "neighbour_step", "split_decay", "error_decay"):
            number(name, getattr(self, name), 0, 1)


@dataclass(frozen=True)
class Gas:
    """Neurons and synapses. Learning returns a new gas, so threads may share one."""

    weights: Array
    """float32 (slots, width). A slot without a synapse holds no neuron."""
    errors: Array
    """float32 (slots,)."""
    ages: Array
    """int32 (slots, slots): the age of each synapse, or -1."""
    seen: int = 0
    """How many signals it has learned from."""

    @classmethod
    def between(cls, first: Array, second: Array) -> "Gas":
        """Two joined neurons, in the directions of two signals."""
        return cls(
            unit_rows(np.array([first, second], np.float32)),
            np.zeros(2, np.float32),
            -np.eye(2, dtype=np.int32),
        )

    @property
    def alive(self) -> Array:
        """bool (slots,): where there is a neuron."""
        return self.ages.max(axis=1) >= 0

    @property
    def neurons(self) -> Array:
        """float32 (N, width): each neuron's point."""
        return self.weights[self.alive]

    @property
    def synapses(self) -> Array:
        """(S, 2): pairs of rows of `neurons`."""
        return np.argwhere(np.triu(self.ages[np.ix_(self.alive, self.alive)] >= 0))

    def learn(self, signals: Array, rules: GasRules | None = None) -> "Gas":
        """The gas after the rows of `signals`, in order. It keeps the slots that it already has."""
        settings = {field.name: getattr(rules or GasRules(), field.name) for field in fields(GasRules)}
        signals = np.ascontiguousarray(signals, np.float32)
        if signals.shape[1:] != self.weights.shape[1:]:
            raise InputError(f"signals must be rows of {self.weights.shape[1]} values, not {signals.shape}")
        more = (0, max(settings.pop("neurons") - len(self.weights), 0))
        weights, errors = np.pad(self.weights, (more, (0, 0))), np.pad(self.errors, more)
        ages = np.pad(self.ages, more, constant_values=-1)
        size = max(PRODUCTS_PER_CALL // (weights.size + 2**12), 1)
        for start in range(0, len(signals), size):
            kernel.learn(weights, errors, ages, signals[start : start + size], self.seen + start, **settings)
        return Gas(weights, errors, ages, self.seen + len(signals))

    def state(self) -> State:
        """What `restore` takes."""
        pairs = np.argwhere(np.triu(self.ages >= 0)).astype(np.int32)
        ages = self.ages[tuple(pairs.T)]
        return {
            "weights": self.weights,
            "errors": self.errors,
            "pairs": pairs,
            "ages": ages,
            "seen": self.seen,
        }

    @classmethod
    def restore(cls, state: State, width: int) -> "Gas":
        """A saved gas, checked."""
        weights, seen = stored(state, "weights", np.float32, (None, width)), state.get("seen")
        slots = len(weights)
        first, second = stored(state, "pairs", np.int32, (None, 2), below=slots).T
        sound = 2 <= slots <= kernel.MOST_NEURONS and len(first) and (first < second).all()
        if not (sound and np.abs(weights).max() <= 2 and isinstance(seen, int) and 0 <= seen < 2**62):
            raise ModelError("the neural gas is damaged")
        ages = np.full((slots, slots), -1, np.int32)
        ages[first, second] = ages[second, first] = stored(state, "ages", np.int32, first.shape, below=2**30)
        return cls(weights, stored(state, "errors", np.float32, (slots,)), ages, seen)


def unit_rows(rows: Array) -> Array:
    """A copy with each row at length 1. A row of zeros stays as it is."""
    lengths = np.sqrt(np.einsum("...i,...i", rows, rows))[..., None]
    return rows / np.where(lengths > 0, lengths, 1)
