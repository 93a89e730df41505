"""The preselection network of Westphal et al. 2006: a sparse perceptron from entries to categories."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from graphrec.api import Array


def spans(starts: Array, rows: Array) -> tuple[Array, Array]:
    """The positions `starts[row]:starts[row + 1]` of these rows, end to end, and each row's length."""
    first = starts[rows]
    lengths = starts[rows + 1] - first
    return np.arange(lengths.sum()) + (first - lengths.cumsum() + lengths).repeat(lengths), lengths


@dataclass(frozen=True, eq=False)
class Network:
    """Entry t was observed `counts[starts[t]:starts[t + 1]]` times in the `categories` beside them."""

    starts: Array
    categories: Array
    counts: Array
    size: int
    """The number of categories."""

    @classmethod
    def of_observations(cls, entries: Array, categories: Array, shape: tuple[int, int]) -> "Network":
        """From the entry and the category of each observation. `shape` is (entries, categories)."""
        kind = np.int32 if shape[0] * shape[1] < 2**31 else np.int64
        keys, counts = np.unique(entries.astype(kind) * shape[1] + categories, return_counts=True)
        starts = np.searchsorted(keys, np.arange(shape[0] + 1, dtype=kind) * shape[1]).astype(np.int64)
        return cls(starts, (keys % shape[1]).astype(np.int32), counts.astype(np.int32), shape[1])

    def _entries(self) -> Array:
        return np.arange(len(self.starts) - 1, dtype=np.int32).repeat(np.diff(self.starts))

    def merged(self, category_of: Array, size: int) -> "Network":
        """The network of a coarser partitioning, given the new category of each present one."""
        entries, categories = self._entries(), category_of.astype(np.int32)[self.categories]
        return Network.of_observations(
            entries.repeat(self.counts), categories.repeat(self.counts), (len(self.starts) - 1, size)
        )

    @cached_property
    def information(self) -> Array:
        """Each entry's measure of information (eq. 9)."""
        entries, length = self._entries(), len(self.starts) - 1
        probabilities = self.counts / np.bincount(entries, self.counts, length)[entries]  # eq. 10
        information = np.log(self.size) + np.bincount(entries, probabilities * np.log(probabilities), length)
        return np.where(information > 1e-12, information, 0)

    def saliencies(self, found: Array, weights: Array) -> Array:
        """For each category, the summed weights of the found entries observed in it (eqs. 11 and 12)."""
        positions, lengths = spans(self.starts, found)
        return np.bincount(self.categories[positions], weights.repeat(lengths), self.size).astype(float)
