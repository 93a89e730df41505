"""The pipeline, and all that it has learned.

    image -> view maker -> calculators -> memories -> read-out -> verifier -> selection

A model never changes: learning and forgetting give a new one that shares what it can.
"""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Protocol

import numpy as np

from graphrec.api import (
    Candidate,
    Example,
    Gallery,
    Lookup,
    Query,
    Readout,
    Search,
    Stage,
    Verifier,
    View,
    ViewMaker,
)
from graphrec.arrays import Array
from graphrec.config.recipe import Choice, Recipe
from graphrec.config.registry import KINDS
from graphrec.errors import BadExamplesError
from graphrec.pipeline.channel import GrowingChannel, joined
from graphrec.pipeline.checks import checked_candidates
from graphrec.work import Work


@dataclass(frozen=True, eq=False)
class Model:
    """The parts, and the examples that they know."""

    recipe: Recipe
    reach: Search
    """The search settings that it was learned with: the widest rotation and scale that it serves."""
    views: ViewMaker
    channels: tuple[GrowingChannel, ...]
    readout: Readout
    verifier: Verifier | None
    examples: Gallery = field(default_factory=Gallery)
    next_id: int = 0

    @classmethod
    def empty(cls, recipe: Recipe, reach: Search) -> "Model":
        """A model that has learned nothing."""
        views, verifier = recipe.views.make(), recipe.verifier.make() if recipe.verifier else None
        views.begin(reach)
        channels = tuple(GrowingChannel.empty(choice, recipe.memory, views) for choice in recipe.features)
        return cls(recipe, reach, views, channels, recipe.readout.make(), verifier)

    @property
    def stages(self) -> list[Stage]:
        return [stage for stage in (self.views, self.readout, self.verifier) if stage is not None]

    @property
    def inspects(self) -> bool:
        """Whether its detections can have differences."""
        return any("differences" in stage.supplies for stage in self.stages)

    def extended(self, added: Sequence[Example], work: Work) -> "Model":
        """A model that also knows these examples."""
        if not added:
            return self
        examples = Gallery((*self.examples, *added))
        channels = tuple(channel.extended(examples, work) for channel in self.channels)
        model = replace(self, channels=channels, examples=examples, next_id=added[-1].id + 1)
        counts = sum(channel.counts for channel in channels) if channels else None
        features = np.bincount(examples.label_of, counts)
        if faults := {
            row: f"{added[row].source or f'the picture given as {added[row].quoted}'}: it gives no features, "
            "being too small or too plain for this preset"
            for row in np.flatnonzero(features[examples.label_of[len(self.examples) :]] == 0).tolist()
        }:
            raise BadExamplesError.of(faults)
        return model._caught_up(work)

    def reduced(self, keep: Array, work: Work) -> "Model":
        """A model that knows only the examples where `keep` is true."""
        examples = Gallery(compress(self.examples, keep))
        if not examples:
            return replace(Model.empty(self.recipe, self.reach), next_id=self.next_id)
        channels = tuple(channel.reduced(examples, keep, work) for channel in self.channels)
        return replace(self, channels=channels, examples=examples)._caught_up(work)

    def _caught_up(self, work: Work) -> "Model":
        views, readout, verifier = copy.copy(self.views), copy.copy(self.readout), copy.copy(self.verifier)
        model = replace(self, views=views, readout=readout, verifier=verifier)
        for stage in model.stages:
            stage.learn(self.examples, self.channels, work)
        return model

    def look_up(self, query: Query) -> list[Lookup]:
        """For each channel, what it makes of the query's views. Empty if there are none."""
        runs = self.views.query_views(query) if self.channels else ()
        descriptors = any("descriptors" in stage.needs for stage in self.stages)

        def look_up(views: Sequence[View]) -> list[Lookup]:
            return [channel.look_up(views, descriptors) for channel in self.channels]

        return list(map(joined, zip(*query.work.map(look_up, runs), strict=True)))

    def propose(self, query: Query, lookups: Sequence[Lookup]) -> Sequence[Candidate]:
        """The read-out's candidates, best first."""
        if self.channels and not lookups:
            return []
        return self._checked(self.recipe.readout, self.readout.propose(self.examples, query, lookups))

    def verify(
        self, query: Query, lookups: Sequence[Lookup], proposed: Sequence[Candidate]
    ) -> list[Candidate]:
        """The candidates with their final scores, best first."""
        if self.verifier and proposed:
            proposed = self._checked(
                self.recipe.verifier, self.verifier.verify(self.examples, query, lookups, proposed)
            )
        return list(proposed)

    def refine(self, query: Query, found: Candidate, proposed: Sequence[Candidate]) -> Candidate:
        """A verified candidate, as it is reported."""
        if self.verifier is None:
            return found
        return self._checked(
            self.recipe.verifier, [self.verifier.refine(self.examples, query, found, proposed)]
        )[0]

    def _checked(self, choice: Choice | None, candidates: Sequence[Candidate]) -> Sequence[Candidate]:
        """The tests check the built-in parts, which make most of their candidates only on demand."""
        if choice is None or choice.offer.package == "graphrec":
            return candidates
        return checked_candidates(candidates, KINDS[choice.kind].noun, choice.name, len(self.examples))


class Fitted(Protocol):
    """Whatever holds a model, as a recogniser does."""

    @property
    def model_(self) -> Model: ...
