"""The contract of a memory that the `ridge` read-out can learn from."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from graphrec.api.parts import Memory
from graphrec.arrays import Array


@dataclass
class DenseMemory(Memory, ABC):
    """A memory whose `query` gives every feature its cosine with every entry, in the entries' order."""

    supplies = Memory.supplies - {"sparse matches"} | {"all cosines"}

    @abstractmethod
    def learned_rows(self, features: Array) -> Array:
        """float32 (features, entries): the same for learned features, by their numbers."""
