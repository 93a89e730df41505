"""One calculator with its memories, and where each learned feature came from."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from graphrec.arrays import Array
from graphrec.config.recipe import Choice
from graphrec.errors import SettingError
from graphrec.lazy import Lazy
from graphrec.pipeline.checks import check_memory_contents, checked_features, checked_matches, checked_tables
from graphrec.pipeline.examples import Example
from graphrec.pipeline.parts import Calculator, Layout, Memory
from graphrec.pipeline.stages import Framing
from graphrec.pipeline.tables import Features, Lookup, Matches, View
from graphrec.work import Work
from graphrec_ext.frames import frames

_NO_FEATURES = Features.of_nodes(np.zeros((0, 2)), np.zeros((0, 1)))


@dataclass(frozen=True, eq=False)
class Channel:
    """Features are numbered in the order of their examples. Every change gives a new channel."""

    choice: Choice
    memory_choices: tuple[Choice, ...]
    calculator: Calculator
    memories: tuple[Memory, ...]
    layout: Layout | None = None
    fitted_on: int = 0
    """How many examples there were when it last learned afresh."""
    counts: Array = field(default_factory=lambda: np.zeros(0, np.int64))
    """The number of features of each example."""
    owners: Array = field(default_factory=lambda: np.zeros(0, np.int32))
    """For each feature, the position of its example."""
    frames: Array = field(default_factory=lambda: np.zeros((0, 4), np.float32))
    """For each feature, its frame in the example as given (see `Lookup.frames`)."""

    @classmethod
    def empty(cls, choice: Choice, memory_choices: tuple[Choice, ...]) -> "Channel":
        """A channel that has learned nothing."""
        channel = cls(choice, memory_choices, choice.make(), tuple(each.make() for each in memory_choices))
        similarity = channel.calculator.similarity
        for each, memory in zip(memory_choices, channel.memories, strict=True):
            if similarity not in memory.similarities:
                raise SettingError(
                    f"the memory {each.name!r} cannot search the features {choice.name!r}, "
                    f"which are compared by {similarity}"
                )
        return channel

    def __post_init__(self) -> None:
        for choice, memory in zip(self.memory_choices, self.memories, strict=True):
            if len(self.counts):
                check_memory_contents(memory, choice.name, len(self.owners))

    def describe(self, views: Sequence[View]) -> tuple[Features, Array]:
        """The features of some views, checked, and their frames. Grey twins count only where colour does."""
        calculator, name = self.calculator, self.choice.name
        views = [view for view in views if calculator.colour or not view.is_twin]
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
            checked_matches(memory.query(features), choice.name, len(features), len(memory.origins()))
            for choice, memory in zip(self.memory_choices, self.memories, strict=True)
        ]

    def look_up(self, views: Sequence[View], keep_descriptors: bool) -> Lookup:
        """Describe and match some views of a query."""
        features, placed = self.describe(views)
        return Lookup(features if keep_descriptors else _NO_FEATURES, placed, self.match(features))

    def describe_example(self, framing: Framing, example: Example) -> tuple[Features, Array]:
        """The features of all of an example's views, and their frames."""
        return self.describe(framing.example_views(example, self.calculator.turns))

    def afresh(self, framing: Framing, examples: Sequence[Example], work: Work) -> "Channel":
        """A channel with new parts that knows exactly these examples."""
        channel = Channel.empty(self.choice, self.memory_choices)
        if not examples:
            return channel

        # One view stands for each example, taken in rotation so that a sample holds every kind.
        def view_of(position: int) -> View:
            views = framing.example_views(examples[position], channel.calculator.turns)
            return views[position % len(views)]

        channel.calculator.fit(Lazy(view_of, range(len(examples))), work)
        first, _ = channel.describe([view_of(0)])
        layout = Layout(channel.calculator.similarity, first.members.shape[1], first.descriptors.shape[1])
        for memory in channel.memories:
            memory.begin(layout)
        return replace(channel, layout=layout, fitted_on=len(examples))._with(framing, examples, work)

    def extended(self, framing: Framing, examples: Sequence[Example], work: Work) -> "Channel":
        """A channel that knows `examples`, of which this one knows the first."""
        parts = (self.calculator, *self.memories)
        if not len(self.counts) or any(part.outgrown(self.fitted_on, len(examples)) for part in parts):
            return self.afresh(framing, examples, work)
        return self._with(framing, examples[len(self.counts) :], work)

    def reduced(self, framing: Framing, examples: Sequence[Example], keep: Array, work: Work) -> "Channel":
        """A channel that knows only `examples`: those of this one where `keep` is true."""
        memories, kept = tuple(map(copy.copy, self.memories)), keep.repeat(self.counts)
        if not examples or not all(memory.remove(kept) for memory in memories):
            return self.afresh(framing, examples, work)
        counts = self.counts[keep]
        owners = np.arange(len(counts), dtype=np.int32).repeat(counts)
        return replace(
            self, memories=memories, counts=counts, owners=owners, frames=self.frames.compress(kept, axis=0)
        )

    def _with(self, framing: Framing, added: Sequence[Example], work: Work) -> "Channel":
        placed: dict[int, Array] = {}

        def describe(position: int) -> Features:
            features, placed[position] = self.describe_example(framing, added[position])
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
        counts = np.array([len(placed[position]) for position in positions], np.int64)
        owners = np.arange(len(self.counts), len(self.counts) + len(added), dtype=np.int32).repeat(counts)
        return replace(
            self,
            memories=memories,
            counts=np.concatenate([self.counts, counts]),
            owners=np.concatenate([self.owners, owners]),
            frames=np.concatenate([self.frames, *(placed[position] for position in positions)]),
        )
