"""The example and the frame of each learned feature, in four bytes a feature."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from graphrec.arrays import Array
from graphrec.lazy import kept
from graphrec_ext import frames


@dataclass(frozen=True, eq=False)
class FrameTable:
    """Each of a frame's four numbers is rounded to one of 256 steps between the least and the greatest in its
    example. So a place is right to a 510th of the example's extent."""

    counts: Array
    """int64: the number of features of each example."""
    steps: Array
    """uint8 (features, 4)."""
    scales: Array
    """float32 (examples, 2, 4): each number's value at step 0, and what one step adds."""

    @classmethod
    def of(cls, exact: Array, counts: Sequence[int] | Array) -> "FrameTable":
        """From float32 (features, 4), with so many features for each example."""
        counts = np.asarray(counts, np.int64)
        return cls(counts, *frames.rounded(exact, counts))

    @classmethod
    def join(cls, tables: Sequence["FrameTable"]) -> "FrameTable":
        """One table with the examples of all, in order."""
        columns = zip(*((table.counts, table.steps, table.scales) for table in tables), strict=True)
        return cls(*map(np.concatenate, columns))

    def only(self, keep: Array) -> "FrameTable":
        """The table of the examples where `keep` is true."""
        steps = self.steps.view(np.uint32)[keep.repeat(self.counts), 0]  # far faster than by rows
        return FrameTable(self.counts[keep], steps.view(np.uint8).reshape(-1, 4), self.scales[keep])

    def __len__(self) -> int:
        return len(self.steps)

    def take(self, features: Array) -> tuple[Array, Array]:
        """For some features' int32 numbers: the position of each one's example, and its frame."""
        return frames.take(features, self._firsts, self.steps, self.scales)

    @kept
    def _firsts(self) -> Array:
        return (self.counts.cumsum() - self.counts).astype(np.int32)
