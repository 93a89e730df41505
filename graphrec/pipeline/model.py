"""The pipeline, and all that it has learned.

    image -> views -> calculators -> memories -> read-out -> verifier -> selection

A model never changes: learning and forgetting give a new one that shares what it can.
"""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from graphrec.arrays import Array
from graphrec.config.recipe import Recipe
from graphrec.detection import Label
from graphrec.errors import BadExamplesError
from graphrec.lazy import kept
from graphrec.pipeline.channel import Channel
from graphrec.pipeline.examples import Example
from graphrec.pipeline.stages import Candidate, Framing, Query, Readout, Search, Stage, Verifier
from graphrec.pipeline.tables import Features, Lookup, Matches
from graphrec.work import Work


@dataclass(frozen=True, eq=False)
class Model:
    """Stages refer to an example by its position in `examples`."""

    recipe: Recipe
    reach: Search
    """The search settings that it was learned with: the widest rotation and scale that it serves."""
    framing: Framing
    channels: tuple[Channel, ...]
    readout: Readout
    verifier: Verifier | None
    examples: tuple[Example, ...] = ()
    next_id: int = 0

    @classmethod
    def empty(cls, recipe: Recipe, reach: Search) -> "Model":
        """A model that has learned nothing. Refuses parts that cannot work together."""
        channels = tuple(Channel.empty(choice, recipe.memory) for choice in recipe.features)
        verifier = recipe.verifier.make() if recipe.verifier else None
        model = cls(recipe, reach, recipe.views.make(), channels, recipe.readout.make(), verifier)
        model.framing.limit(reach)
        for stage in model.stages:
            stage.check(model)
        return model

    @property
    def stages(self) -> list[Stage]:
        return [stage for stage in (self.framing, self.readout, self.verifier) if stage is not None]

    @kept
    def classes(self) -> list[Label]:
        """The labels that can be answers, sorted; numbers come before text."""
        named = {example.label for example in self.examples if example.label is not None}
        return sorted(named, key=lambda x: (isinstance(x, str), x))

    @kept
    def counter_examples(self) -> int:
        """How many examples have the label None."""
        return sum(example.label is None for example in self.examples)

    @kept
    def labels(self) -> list[Label | None]:
        """All that compete: the classes, then None if there are counter-examples. Up to the selection,
        None is a label like any other."""
        return [*self.classes, None] if self.counter_examples else [*self.classes]

    @kept
    def label_of(self) -> Array:
        """int32: for each example, the position of its label in `labels`."""
        positions = {label: position for position, label in enumerate(self.labels)}
        return np.array([positions[example.label] for example in self.examples], np.int32)

    @kept
    def examples_per_label(self) -> Array:
        """In the order of `labels`."""
        return np.bincount(self.label_of)

    @kept
    def any_grey(self) -> bool:
        """Whether some example has no colour."""
        return any(example.cutout.pixels.shape[2] == 1 for example in self.examples)

    @property
    def partitionings(self) -> tuple[str, ...]:
        """The names under which every labelled example has a category, coarse to fine."""
        return next((tuple(each.categories) for each in self.examples if each.label is not None), ())

    def extended(self, added: Sequence[Example], work: Work) -> "Model":
        """A model that also knows these examples."""
        if not added:
            return self
        examples = (*self.examples, *added)
        channels = tuple(channel.extended(self.framing, examples, work) for channel in self.channels)
        model = replace(self, channels=channels, examples=examples, next_id=added[-1].id + 1)
        features = np.bincount(model.label_of, sum(channel.counts for channel in channels))
        if faults := {
            row: f"{added[row].source or f'the picture given as {added[row].quoted}'}: it gives no features, "
            "being too small or too plain for this preset"
            for row in np.flatnonzero(features[model.label_of[len(self.examples) :]] == 0).tolist()
        }:
            raise BadExamplesError.of(faults)
        return model._caught_up(work)

    def reduced(self, keep: Array, work: Work) -> "Model":
        """A model that knows only the examples where `keep` is true."""
        examples = tuple(compress(self.examples, keep))
        if not examples:
            return replace(Model.empty(self.recipe, self.reach), next_id=self.next_id)
        channels = tuple(channel.reduced(self.framing, examples, keep, work) for channel in self.channels)
        return replace(self, channels=channels, examples=examples)._caught_up(work)

    def _caught_up(self, work: Work) -> "Model":
        framing, readout, verifier = (
            copy.copy(self.framing),
            copy.copy(self.readout),
            copy.copy(self.verifier),
        )
        model = replace(self, framing=framing, readout=readout, verifier=verifier)
        for stage in model.stages:
            stage.learn(model, work)
        return model

    def features_of(self, channel: int, example: int) -> Features:
        """An example's features, computed again from its stored picture, in the order learned."""
        return self.channels[channel].describe_example(self.framing, self.examples[example])[0]

    def observations(self, channel: int, memory: int, work: Work) -> Matches:
        """What a memory matches to every learned feature."""
        known = self.channels[channel].memories[memory].observations()
        if known is not None:
            return known

        def match(example: int) -> Matches:
            return self.channels[channel].match(self.features_of(channel, example))[memory]

        return Matches.join(list(work.map(match, range(len(self.examples)), "counting")))

    def propose(self, query: Query) -> Sequence[Candidate]:
        """Run a query as far as the read-out, filling in its views and lookups."""
        query.views = self.framing.query_views(self, query)
        if not query.views:
            return []

        def look_up(run: int) -> list[Lookup]:
            views = query.views[run]
            if not run:
                query.finest_zoom = abs(float(views[0].matrix[0, 0]))
            return [channel.look_up(views, self._keeps_descriptors) for channel in self.channels]

        by_run = query.work.map(look_up, range(len(query.views)))
        query.lookups = list(map(Lookup.join, zip(*by_run, strict=True)))
        return self.readout.candidates(self, query)

    def verify(self, query: Query, candidates: Sequence[Candidate]) -> list[Candidate]:
        """The candidates with their final scores, best first."""
        if self.verifier and candidates:
            return self.verifier.verify(self, query, candidates)
        return list(candidates)

    def ranked(self, query: Query) -> list[Candidate]:
        """Closed set: the verified candidates that can be answers, best first."""
        if self.counter_examples and query.wanted:  # they may take one of the leading places
            query.wanted, query.label_only = query.wanted + 1, False
        found = self.verify(query, self.propose(query))
        return [each for each in found if self.examples[each.example].label is not None]

    @kept
    def _keeps_descriptors(self) -> bool:
        return any(stage.reads_descriptors for stage in self.stages)
