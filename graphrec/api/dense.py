"""The contract of a memory that the `ridge` read-out can learn from."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from graphrec.arrays import Array
from graphrec.pipeline.parts import Memory


@dataclass
class DenseMemory(Memory, ABC):
    """A memory whose `query` gives every feature its cosine with every entry, in the entries' order."""

    @abstractmethod
    def learned_rows(self, features: Array) -> Array:
        """float32 (features, entries): the same for learned features, by their numbers."""
