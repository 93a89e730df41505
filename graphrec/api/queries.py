"""What passes between the stages for one image: the query, its lookups and its candidates."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from graphrec.api.frame_table import FrameTable
from graphrec.api.parts import Calculator, Memory
from graphrec.api.tables import Features, Matches, View
from graphrec.arrays import Array
from graphrec.detection import Difference, Graph, Label, Pose
from graphrec.inputs.images import Picture
from graphrec.lazy import kept
from graphrec.work import Work
from graphrec_ext.warp import Mipmap


@dataclass(frozen=True)
class Thresholds:
    """The lowest score that `detect` reports, for each label."""

    usual: float
    own: Mapping[Label, float] = field(default_factory=dict)
    """Of the labels that do not have the usual one."""

    def of(self, label: Label) -> float:
        return self.own.get(label, self.usual)

    @property
    def lowest(self) -> float:
        return min([self.usual, *self.own.values()])

    @property
    def highest(self) -> float:
        return max([self.usual, *self.own.values()])


@dataclass(frozen=True)
class Search:
    """The settings that change without learning again, with the preset's defaults filled in."""

    threshold: float = 0.5
    """Nothing is reported below it. Where labels have their own, it is the lowest."""
    rotation: float = 180.0
    scale: tuple[float, float] | None = None
    min_size: float | None = None
    transform: str = "perspective"
    theta: float | dict[str, float] | tuple[float, ...] = 0.9
    weighting: str = "entropy"
    by_label: Thresholds | None = None
    """Set where the keyword `threshold` is a mapping."""
    polarity: str = "same"

    @property
    def thresholds(self) -> Thresholds:
        return self.by_label or Thresholds(self.threshold)


@dataclass(frozen=True, eq=False)
class Query:
    """One image, and what is asked about it."""

    picture: Picture
    mask: Array | None
    """bool, the size of `picture.pixels`."""
    search: Search
    work: Work
    wanted: int | None
    """How many different labels a closed-set answer needs; None for `detect`, which wants all copies."""
    label_only: bool = False
    """Whether only the first candidate's label will be read, so that no score need be final."""

    @kept
    def mipmap(self) -> Mipmap:
        """The picture, ready to be resampled in the coordinates of the full-size image."""
        return Mipmap(self.picture.pixels, self.picture.matrix)


@dataclass(frozen=True, eq=False)
class Channel(ABC):
    """One calculator with its memories. The learned features are numbered in the order of their examples."""

    calculator: Calculator
    memories: tuple[Memory, ...]
    table: FrameTable

    @property
    def counts(self) -> Array:
        """int64: the number of features of each example."""
        return self.table.counts

    @kept
    def owners(self) -> Array:
        """int32: for each feature, the position of its example."""
        return np.arange(len(self.counts), dtype=np.int32).repeat(self.counts)

    @kept
    def frames(self) -> Array:
        """For each feature, its frame in the example as given (see `Lookup.frames`)."""
        return self.table.take(np.arange(len(self.table), dtype=np.int32))[1]

    def sources(self, memory: Memory, entries: Array) -> tuple[Array, Array]:
        """The `owners` and `frames` of the features behind some entries, without making those for all."""
        return self.table.take(entries if memory.holds_all else memory.origins().take(entries))

    @abstractmethod
    def describe(self, views: Sequence[View]) -> tuple[Features, Array]:
        """The features of some views, checked, and their frames."""

    @abstractmethod
    def features_of(self, example: int) -> Features:
        """An example's features, computed again from its stored picture, in the order learned."""

    @abstractmethod
    def observations(self, memory: int, work: Work) -> Matches:
        """What a memory matches to every learned feature."""


class Lookup(NamedTuple):
    """What a channel makes of a query's views."""

    channel: Channel
    features: Features
    """Empty unless a part needs `descriptors`."""
    frames: Array
    """float32 (F, 4): each feature's place (x, y) in the user's image, and the vector there that one
    pixel of its view along its own direction becomes."""
    matches: list[Matches]
    """For each memory."""
    matrix: Array
    """3 x 3, from the finest view to the image."""

    @property
    def zoom(self) -> float:
        """Pixels of the image to one of the finest view."""
        return abs(float(self.matrix[0, 0]))


@dataclass(slots=True)
class Candidate:
    """An example that may be in the image."""

    example: int
    """Its position in the gallery."""
    score: float
    """From 0 to 1. A verifier replaces the read-out's."""
    matrix: Array
    """3 x 3, from the example as given to the image."""
    votes: float = 0.0
    """The read-out's evidence, in its own units."""
    family: tuple[int, ...] = ()
    """The positions of other examples, nearly the same picture, for which it stands."""
    graph: Graph | None = None
    pose: Pose | None = None
    """Replaces the example's own, where it was interpolated between views."""
    outline: Array | None = None
    """Replaces the example's own, in the example as given, where some of that proved to be background."""
    rejected: str = ""
    """Why `detect` must not report it, whatever its score."""
    place: int | None = None
    """For a verifier that tells objects apart itself: candidates with one number show one object, and no
    others do. Without it, the selection goes by how their masks overlap."""
    differences: tuple[Difference, ...] = ()
    symmetry: int | None = None
    """Replaces the example's own, where the verifier has measured it more finely."""
