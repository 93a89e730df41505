"""The contracts of view makers, read-outs and verifiers.

Each is given what it needs and returns what it made. Whatever answers a query is called from several
threads at once, and changes neither the part nor its arguments.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

from graphrec.api.examples import Cutout, Example, Gallery
from graphrec.api.parts import Part, State
from graphrec.api.queries import Candidate, Channel, Lookup, Query, Search
from graphrec.api.tables import View
from graphrec.arrays import Array
from graphrec.inputs.images import Picture
from graphrec.work import Work


@dataclass
class Stage(Part):
    """A part that a model has one of, and that sees all the examples."""

    honours: ClassVar[frozenset[str]] = frozenset()
    """The fields of `Search` that it obeys. Setting one that no stage obeys is an error."""

    def learn(self, examples: Gallery, channels: Sequence[Channel], work: Work) -> None:
        """Catch up after examples were added or forgotten. The channels already have."""

    def reopen(self, state: State, examples: Gallery, channels: Sequence[Channel]) -> None:
        """Called on loading. Override it where the state makes learning again needless."""
        self.learn(examples, channels, Work())
        self.restore(state)


@dataclass
class ViewMaker(Stage, ABC):
    """Crops examples and makes views: it owns resizing, background, turns and the pyramid."""

    def begin(self, reach: Search) -> None:
        """Called once, with the widest search that the model will have to serve."""

    @abstractmethod
    def crop(self, picture: Picture, mask: Array | None, find_background: bool) -> Cutout:
        """An example at working size, in arrays of its own. Raise InputError if it holds nothing to learn."""

    @abstractmethod
    def example_views(self, example: Example, turns: bool) -> list[View]:
        """The views to learn, whatever `learn` has seen. `turns` is the calculator's."""

    @abstractmethod
    def query_views(self, query: Query) -> Sequence[Sequence[View]]:
        """The views to search, finest first, in runs that are each one worker's task. A grey copy
        follows its view in the same run."""

    def smallest_sought(self, search: Search, size: tuple[int, int]) -> float | None:
        """The length of the smallest object that is sought in an image of this (width, height), if the
        search has such a bound."""
        return None

    def reduction(self, search: Search, size: tuple[int, int]) -> float:
        """The factor by which a query of this (width, height) may be reduced while it is decoded."""
        return 1.0


class Saliencies(NamedTuple):
    """By the name of each partitioning."""

    values: dict[str, dict[Any, float]]
    """The saliency of each category."""
    salient: dict[str, list[Any]]
    """The categories within theta of the most salient, best first."""


@dataclass
class Readout(Stage, ABC):
    """Proposes candidates: from the lookups, or, if it does not need `matches`, from the pixels."""

    supplies = frozenset({"places"})
    needs = frozenset({"matches"})

    @abstractmethod
    def propose(self, examples: Gallery, query: Query, lookups: Sequence[Lookup]) -> Sequence[Candidate]:
        """Best first; in a closed set, of `query.wanted` labels if possible. Each channel has a lookup."""

    def saliencies(self, examples: Gallery, query: Query, lookups: Sequence[Lookup]) -> Saliencies | None:
        """For `Recognizer.saliencies`, if the read-out has any."""
        return None


@dataclass
class Verifier(Stage, ABC):
    """Places and scores the candidates."""

    supplies = frozenset({"rotation", "scale"})

    @abstractmethod
    def verify(
        self, examples: Gallery, query: Query, lookups: Sequence[Lookup], candidates: Sequence[Candidate]
    ) -> list[Candidate]:
        """New candidates with their final scores, best first. It is given one at least."""

    def refine(
        self, examples: Gallery, query: Query, candidate: Candidate, proposed: Sequence[Candidate]
    ) -> Candidate:
        """Add what only a reported answer needs, such as its exact place and pose. Its score stays."""
        return candidate
