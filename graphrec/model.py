"""The pipeline, and all that it has learned.

    image -> views -> calculators -> memories -> read-out -> verifier -> selection

A model never changes: learning and forgetting give a new one that shares what it can.
"""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .channel import Channel, Lookup
from .detection import Label
from .errors import InputError
from .examples import Example
from .recipe import Recipe
from .stages import Candidate, Framing, Query, Readout, Search, Stage, Verifier
from .tables import Array, Features, Matches
from .work import Work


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

    @cached_property
    def labels(self) -> list[Label]:
        """The different labels, sorted; numbers come before text."""
        return sorted({example.label for example in self.examples}, key=lambda x: (isinstance(x, str), x))

    @cached_property
    def label_of(self) -> Array:
        """int32: for each example, the position of its label in `labels`."""
        positions = {label: position for position, label in enumerate(self.labels)}
        return np.array([positions[example.label] for example in self.examples], np.int32)

    @property
    def partitionings(self) -> tuple[str, ...]:
        """The names under which every example has a category, coarse to fine."""
        return tuple(self.examples[0].categories) if self.examples else ()

    def extended(self, added: Sequence[Example], work: Work) -> "Model":
        """A model that also knows these examples."""
        if not added:
            return self
        examples = (*self.examples, *added)
        channels = tuple(channel.extended(self.framing, examples, work) for channel in self.channels)
        model = replace(self, channels=channels, examples=examples, next_id=added[-1].id + 1)
        features = np.bincount(model.label_of, sum(channel.counts for channel in channels))
        for example, label in zip(added, model.label_of[len(self.examples) :], strict=True):
            if not features[label]:
                raise InputError(
                    f"{example.source or f'the example of {example.label!r}'}: it gives no features, "
                    "being too small or too plain for this preset"
                )
        return model._caught_up(work)

    def reduced(self, keep: Array, work: Work) -> "Model":
        """A model that knows only the examples where `keep` is true."""
        examples = tuple(example for example, kept in zip(self.examples, keep, strict=True) if kept)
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

    def propose(self, query: Query) -> list[Candidate]:
        """Run a query as far as the read-out, filling in its views, features and matches."""
        query.views = self.framing.query_views(self, query)
        keep = any(stage.reads_descriptors for stage in self.stages)
        zooms: list[float] = []

        def look_up(run: slice) -> list[Lookup]:
            views = list(query.views[run])
            zooms.extend(abs(float(view.matrix[0, 0])) for view in views)
            return [channel.look_up(views, keep) for channel in self.channels]

        # The last views are the smallest, and are quicker matched together.
        alone = max(0, len(query.views) - 3)
        runs = [*(slice(n, n + 1) for n in range(alone)), slice(alone, None)] if query.views else []
        results = list(query.work.map(look_up, runs))
        query.finest_zoom = min(zooms, default=1.0)
        for number, channel in enumerate(self.channels):
            found = [result[number] for result in results]
            query.features.append([table for each in found for table in each.features])
            query.frames.append([table for each in found for table in each.frames])
            query.matches.append(
                [[rows for each in found for rows in each.matches[m]] for m in range(len(channel.memories))]
            )
        return self.readout.candidates(self, query) if query.views else []

    def verify(self, query: Query, candidates: list[Candidate]) -> list[Candidate]:
        """The candidates with their final scores, best first."""
        return self.verifier.verify(self, query, candidates) if self.verifier and candidates else candidates
