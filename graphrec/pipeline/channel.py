"""How a channel learns, forgets and looks up."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from graphrec.api import (
    Channel,
    Example,
    Features,
    FrameTable,
    Layout,
    Lookup,
    Matches,
    View,
    ViewMaker,
)
from graphrec.arrays import Array
from graphrec.config.recipe import Choice
from graphrec.errors import SettingError
from graphrec.lazy import Lazy
from graphrec.pipeline.checks import check_memory_contents, checked_features, checked_matches, checked_tables
from graphrec.work import Work
from graphrec_ext.frames import frames

_NO_FEATURES = Features.of_nodes(np.zeros((0, 2)), np.zeros((0, 1)))


@dataclass(frozen=True, eq=False)
class GrowingChannel(Channel):
    """Every change gives a new channel."""

    choice: Choice
    memory_choices: tuple[Choice, ...]
    views: ViewMaker
    examples: Sequence[Example] = ()
    layout: Layout | None = None
    fitted_on: int = 0
    """How many examples there were when it last learned afresh."""

    @classmethod
    def empty(cls, choice: Choice, memory_choices: tuple[Choice, ...], views: ViewMaker) -> Self:
        """A channel that has learned nothing."""
        parts = choice.make(), tuple(each.make() for each in memory_choices)
        channel = cls(*parts, FrameTable.of(np.zeros((0, 4), np.float32), []), choice, memory_choices, views)
        similarity = channel.calculator.similarity
        for each, memory in zip(memory_choices, channel.memories, strict=True):
            if similarity not in memory.similarities:
                raise SettingError(
                    f"{each} cannot search the features {choice.name!r}, which are compared by {similarity}"
                )
        return channel

    def __post_init__(self) -> None:
        for choice, memory in zip(self.memory_choices, self.memories, strict=True):
            if len(self.counts):
                check_memory_contents(memory, choice.name, len(self.table))

    def describe(self, views: Sequence[View]) -> tuple[Features, Array]:
        """Grey copies count only where colour does."""
        calculator, name = self.calculator, self.choice.name
        views = [view for view in views if calculator.colour or not view.is_grey_copy]
        if (together := calculator.describe_each(views)) is not None:
            features, counts = checked_tables(together, name, self.layout, len(views))
        else:
            tables = [checked_features(calculator.describe(view), name, self.layout) for view in views]
            features, counts = Features.join(tables), list(map(len, tables))
        matrices = [view.matrix for view in views]
        return features, frames(features.xy, features.members, features.angles, matrices, counts)

    def match(self, features: Features) -> list[Matches]:
        """Each memory's matches, checked."""
        return [
            checked_matches(memory.query(features), choice.name, len(features), memory.size())
            for choice, memory in zip(self.memory_choices, self.memories, strict=True)
        ]

    def look_up(self, views: Sequence[View], keep_descriptors: bool) -> Lookup:
        """Describe and match some views of a query."""
        features, placed = self.describe(views)
        kept = features if keep_descriptors else _NO_FEATURES
        return Lookup(self, kept, placed, self.match(features), views[0].matrix)

    def describe_example(self, example: Example) -> tuple[Features, Array]:
        """The features of all of an example's views, and their frames."""
        return self.describe(self.views.example_views(example, self.calculator.turns))

    def features_of(self, example: int) -> Features:
        return self.describe_example(self.examples[example])[0]

    def observations(self, memory: int, work: Work) -> Matches:
        if (known := self.memories[memory].observations()) is not None:
            return known
        matches = work.map(
            lambda n: self.match(self.features_of(n))[memory], range(len(self.examples)), "counting"
        )
        return Matches.join(list(matches))

    def afresh(self, examples: Sequence[Example], work: Work) -> Self:
        """A channel with new parts that knows exactly these examples."""
        channel = self.empty(self.choice, self.memory_choices, self.views)
        if not examples:
            return channel

        # One view stands for each example, taken in rotation so that a sample holds every kind.
        def view_of(position: int) -> View:
            views = self.views.example_views(examples[position], channel.calculator.turns)
            return views[position % len(views)]

        channel.calculator.fit(Lazy(view_of, range(len(examples))), work)
        first, _ = channel.describe([view_of(0)])
        layout = Layout(channel.calculator.similarity, first.members.shape[1], first.descriptors.shape[1])
        for memory in channel.memories:
            memory.begin(layout)
        return replace(channel, layout=layout, fitted_on=len(examples))._with(examples, work)

    def extended(self, examples: Sequence[Example], work: Work) -> Self:
        """A channel that knows `examples`, of which this one knows the first."""
        parts = (self.calculator, *self.memories)
        if not len(self.counts) or any(part.outgrown(self.fitted_on, len(examples)) for part in parts):
            return self.afresh(examples, work)
        return self._with(examples[len(self.counts) :], work)

    def reduced(self, examples: Sequence[Example], keep: Array, work: Work) -> Self:
        """A channel that knows only `examples`: those of this one where `keep` is true."""
        memories, kept = tuple(map(copy.copy, self.memories)), keep.repeat(self.counts)
        if not examples or not all(memory.remove(kept) for memory in memories):
            return self.afresh(examples, work)
        return replace(self, examples=examples, memories=memories, table=self.table.only(keep))

    def _with(self, added: Sequence[Example], work: Work) -> Self:
        placed: dict[int, FrameTable] = {}

        def describe(position: int) -> Features:
            features, exact = self.describe_example(added[position])
            placed[position] = FrameTable.of(exact, [len(exact)])
            return features

        positions = range(len(added))
        batches: Sequence[Features] = Lazy(describe, positions)
        if len(self.memories) > 1:
            batches = list(work.map(describe, positions, "describing"))
        memories = tuple(map(copy.copy, self.memories))
        for memory in memories:
            memory.add(batches, work)
        for position in positions:
            if position not in placed:
                describe(position)
        table = FrameTable.join([self.table, *(placed[position] for position in positions)])
        return replace(self, examples=(*self.examples, *added), memories=memories, table=table)


def joined(runs: Sequence[Lookup]) -> Lookup:
    """One channel's lookups of several runs of views, in order."""
    if len(runs) == 1:
        return runs[0]
    return runs[0]._replace(
        features=Features.join([run.features for run in runs]),
        frames=np.concatenate([run.frames for run in runs]),
        matches=list(map(Matches.join, zip(*(run.matches for run in runs), strict=True))),
    )
