"""The contracts of calculators and memories, and what all five kinds of part share.

A part is a dataclass. Its fields are its parameters, which must survive JSON; whatever it learns
goes in other attributes, set up in `__post_init__`. The recogniser changes a shallow copy of a part
and keeps the copy only on success, so a part binds new arrays and never writes into the old ones.
That is what lets other threads go on searching, and a failed `partial_fit` change nothing.
"""

import dataclasses
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np

from graphrec.api.tables import Features, Matches, View
from graphrec.arrays import Array
from graphrec.errors import ModelError
from graphrec.work import Work

Similarity = Literal["node-cosine", "cosine", "distance"]
"""The mean cosine of the nodes valid in both (model graphs, eq. 4); one cosine over the whole
feature (Neural Map, eq. 2); or the Euclidean distance."""

State = Mapping[str, Any]
"""Names for NumPy arrays, JSON values and further states."""


@dataclass
class Part:
    """A replaceable stage of the pipeline."""

    version: ClassVar[int] = 1
    """Raise it when what an older version saved would be misread."""
    former: ClassVar[Mapping[str, Any]] = {}
    """For each parameter that was added later, the value that models saved without it were made with."""
    supplies: ClassVar[frozenset[str]] = frozenset()
    """Words for what it offers the other parts. With `rotation` and `scale` it says that it can deal with
    turned and with resized objects."""
    needs: ClassVar[frozenset[str]] = frozenset()
    """Words that another part must supply, or the model is refused. A read-out or verifier with `matches`
    gets lookups; with `descriptors`, they keep the query's features too."""

    def parameters(self) -> dict[str, Any]:
        """The keywords that make this part again."""
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self) if field.init}

    def state(self) -> State:
        """What was learned, for saving and for shipping to other processes."""
        return {}

    def restore(self, state: State) -> None:
        """Take `state` back. It comes from a file, so check it (see `stored`); its arrays are read-only."""

    def outgrown(self, before: int, now: int) -> bool:
        """Whether what was fitted on `before` examples should be fitted again, now that there are
        `now`. If so, the recogniser learns all of its examples afresh."""
        return False


@dataclass
class Calculator(Part, ABC):
    """Turns a view into features."""

    supplies = frozenset({"local features"})
    similarity: ClassVar[Similarity] = "cosine"
    turns: ClassVar[bool] = False
    """Whether it gives each feature an angle. If not, examples are learned at several turns where
    the preset searches rotation."""

    colour: ClassVar[bool] = False
    """Whether its descriptors depend on colour. If so, the default preset also shows it grey copies
    of colour views, so that grey and colour images can meet."""
    conclusive: ClassVar[float | None] = None
    """For features that see what the `elastic` verifier cannot, such as a negative: the mean cosine
    between an example's features and the image's, place by place, that is enough for a score of a half."""

    def fit(self, views: Sequence[View], work: Work) -> None:
        """Fit any state on the examples' views, which are made on demand: take a sample."""

    @abstractmethod
    def describe(self, view: View) -> Features:
        """The view's features; perhaps none. Called from several threads at once."""

    def describe_each(self, views: Sequence[View]) -> tuple[Features, list[int]] | None:
        """What `describe` gives for each of some views, joined, and the number of features of each.
        Worth having where one compiled call can do them all. With None, `describe` is called."""
        return None


@dataclass(frozen=True)
class Layout:
    """What a memory is told about its calculator's features."""

    similarity: Similarity
    members: int
    width: int


@dataclass
class Memory(Part, ABC):
    """Holds features, numbered in the order added, and finds the entries that match new ones."""

    similarities: ClassVar[tuple[Similarity, ...]] = ("node-cosine", "cosine", "distance")
    """The similarities that it can search by."""
    holds_all: ClassVar[bool] = False
    """Whether entry n is always feature n. With that and a `size` of its own, a search needs no `origins`."""
    supplies = frozenset({"matches", "sparse matches", "rotation", "scale"})

    def begin(self, layout: Layout) -> None:
        """Called once, before `add` or `restore`."""
        self.layout = layout

    @abstractmethod
    def add(self, batches: Sequence[Features], work: Work) -> None:
        """Learn one table of features for each new example.

        The tables are computed on demand, so go through them once: in a loop, or on all workers
        with `work.map(function, batches)`.
        """

    def remove(self, keep: Array) -> bool:
        """Drop the features where `keep` is false and number the rest from 0 again.

        Return False to have the memory rebuilt from the remaining examples instead.
        """
        return False

    @abstractmethod
    def query(self, features: Features) -> Matches:
        """A row of matches for each feature. Called from several threads at once."""

    @abstractmethod
    def origins(self) -> Array:
        """int32: for each entry, the number of the feature that it came from. Must be cheap."""

    def size(self) -> int:
        """The number of entries."""
        return len(self.origins())

    def observations(self) -> Matches | None:
        """What `query` gives for every learned feature, if the memory already knows."""
        return None


def stored(
    state: State, name: str, dtype: Any, shape: Sequence[int | None], below: int | None = None
) -> Array:
    """An array of a saved state, checked: its type and shape (None is any length), that floats are
    finite and, with `below`, that every value is an index under it."""
    array = state.get(name)
    if not (
        isinstance(array, np.ndarray)
        and array.dtype == dtype
        and array.ndim == len(shape)
        and all(want in (None, got) for want, got in zip(shape, array.shape, strict=True))
    ):
        raise ModelError(f"{name!r} is missing, or is not {np.dtype(dtype).name} of shape {tuple(shape)}")
    if array.size and (below is not None or array.dtype.kind == "f"):
        low, high = array.min(), array.max()
        if not (np.isfinite(low) and np.isfinite(high)) or (below is not None and (low < 0 or high >= below)):
            raise ModelError(f"{name!r} holds values out of range")
    return array
