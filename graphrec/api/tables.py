"""What passes between the stages: views, features and matches."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from graphrec.arrays import LUMA, Array
from graphrec_ext import ranges


@dataclass(frozen=True)
class View:
    """An image as a calculator sees it, after any crop, reduction and change of background."""

    planes: Array
    """float32 (1 or 3, height, width): luma from 0 to 1 and, in colour, red - luma and blue - luma."""
    mask: Array | None
    """bool (height, width), true on the object; None for all of the view."""
    matrix: Array
    """3 x 3, from this view back to the user's image."""
    is_example: bool
    """Whether it is being learned. Examples and queries may be sampled at different densities."""
    is_grey_copy: bool = False
    """Whether it is the grey copy of a colour view, made so that grey and colour images can meet."""

    def without_colour(self) -> "View":
        """Its grey copy."""
        return View(self.planes[:1], self.mask, self.matrix, self.is_example, True)

    @property
    def grey(self) -> Array:
        """float32 (height, width), from 0 to 1."""
        return self.planes[0]

    @property
    def rgb(self) -> Array:
        """float32 (height, width, 3), from 0 to 1."""
        if len(self.planes) == 1:
            return np.repeat(self.grey[..., None], 3, axis=2)
        luma, red, blue = self.planes
        green = -(LUMA[0] * red + LUMA[2] * blue) / LUMA[1]
        return np.stack([luma + red, luma + green, luma + blue], axis=2).clip(0, 1)


@dataclass(frozen=True)
class Features:
    """A table of N nodes, and F features that each point at V of them."""

    xy: Array
    """float32 (N, 2): each node's place in the view."""
    descriptors: Array
    """float32 (N, D)."""
    members: Array
    """int32 (F, V): rows of the node table. An invalid member still holds a row that exists."""
    valid: Array
    """bool (F, V)."""
    angles: Array | None = None
    """float32 (F,), for a calculator that turns each feature to a direction of its own: that
    direction, in radians from the x axis towards the y axis, as `arctan2(dy, dx)` gives it. That is
    clockwise on screen: the opposite of `Detection.angle`. None for upright features."""

    @classmethod
    def of_nodes(cls, xy: Array, descriptors: Array, angles: Array | None = None) -> "Features":
        """One feature for each node."""
        count = len(xy)
        return cls(
            np.ascontiguousarray(xy, np.float32),
            np.ascontiguousarray(descriptors, np.float32),
            np.arange(count, dtype=np.int32)[:, None],
            np.frombuffer(b"\1" * count, bool)[:, None],
            None if angles is None else np.ascontiguousarray(angles, np.float32),
        )

    @classmethod
    def join(cls, tables: Sequence["Features"]) -> "Features":
        """One table with the features of all, in order."""
        if len(tables) == 1:
            return tables[0]
        starts = accumulate((len(table.xy) for table in tables), initial=0)
        turned = [table.angles for table in tables if table.angles is not None]
        return cls(
            np.concatenate([table.xy for table in tables]),
            np.concatenate([table.descriptors for table in tables]),
            np.concatenate([table.members + start for table, start in zip(tables, starts, strict=False)]),
            np.concatenate([table.valid for table in tables]),
            np.concatenate(turned) if turned else None,
        )

    def __len__(self) -> int:
        return len(self.members)

    def centres(self) -> Array:
        """float32 (F, 2): the mean place of each feature's members."""
        if self.members.shape[1] == 1:
            return self.xy.take(self.members[:, 0], axis=0)
        return self.xy[self.members].mean(axis=1)

    def vectors(self) -> Array:
        """float32 (F, V * D): each feature's descriptors end to end, with zeros for invalid members."""
        if len(self) == len(self.xy) and ranges.one_each(self.members, self.valid):
            return self.descriptors
        rows = self.descriptors.take(self.members, axis=0)
        rows[~self.valid] = 0
        return rows.reshape(len(self), self.members.shape[1] * self.descriptors.shape[1])


@dataclass(frozen=True)
class Matches:
    """Sparse rows: feature i matches `entries[starts[i]:starts[i + 1]]`."""

    starts: Array
    """int64 (F + 1,)."""
    entries: Array
    """int32."""
    similarities: Array
    """float32, beside `entries`; higher is closer."""

    @classmethod
    def of_rows(cls, entries: Array, similarities: Array) -> "Matches":
        """From two (F, k) arrays: k matches for every feature."""
        count, width = entries.shape
        return cls(
            np.arange(count + 1, dtype=np.int64) * width,
            np.ascontiguousarray(entries, np.int32).ravel(),
            np.ascontiguousarray(similarities, np.float32).ravel(),
        )

    @classmethod
    def join(cls, parts: Sequence["Matches"]) -> "Matches":
        """The rows of all, in order."""
        if len(parts) == 1:
            return parts[0]
        lengths = np.concatenate([[0], *(np.diff(part.starts) for part in parts)])
        return cls(
            np.cumsum(lengths, dtype=np.int64),
            np.concatenate([part.entries for part in parts]),
            np.concatenate([part.similarities for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.starts) - 1

    def features(self) -> Array:
        """The row of each match."""
        return np.repeat(np.arange(len(self)), np.diff(self.starts))
