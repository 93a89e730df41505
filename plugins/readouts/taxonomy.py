"""Coarse-to-fine voting over a taxonomy (Donatti and Würtz 2009, section 4.1).

The levels are the examples' categories, in order, and then the label. Each feature has one vote, for
the example that its match came from. At each level the branch with most votes is followed. When the
second comes within `margin` of it, both are, and the next level decides between all of their children.

A memory with a threshold may match nothing in an image. `detect` then finds nothing. A closed-set answer
must still name a label, so each feature votes through its most similar entry, found by brute force.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from graphrec import geometry
from graphrec.api import (
    Array,
    Candidate,
    Channel,
    Features,
    Gallery,
    Lookup,
    Matches,
    Memory,
    Query,
    Readout,
    Work,
    number,
)
from graphrec.api.gas import unit_rows
from graphrec.detection import ALTERNATIVES


class Ballot:
    """Whom the entries of one memory vote for.

    An entry that stands for several learned features, as a dictionary's does, shares its vote among
    their examples.
    """

    def __init__(self, channel: Channel, memory: Memory) -> None:
        origins, seen = memory.origins(), memory.observations()
        entries, features = (
            (np.arange(len(origins)), origins) if seen is None else (seen.entries, seen.features())
        )
        self.examples = channel.owners[features[np.argsort(entries, kind="stable")]]
        self.sizes = np.bincount(entries, minlength=len(origins))
        self.starts = self.sizes.cumsum() - self.sizes
        self.count, self.origins = len(channel.counts), origins
        self._units: Array | None = None

    def closest(self, features: Features, channel: Channel) -> Matches:
        """Each feature's most similar entry by eq. 2, however little that is."""
        if not (len(features) and len(self.origins)):
            return Matches.of_rows(*np.zeros((2, len(features), 0)))
        if self._units is None:
            learned = Features.join([channel.features_of(example) for example in range(self.count)])
            entries = replace(
                learned, members=learned.members[self.origins], valid=learned.valid[self.origins]
            )
            self._units = unit_rows(entries.vectors())
        best = np.array([[(self._units @ vector).argmax()] for vector in features.vectors()])
        return Matches.of_rows(best, np.ones(best.shape))

    def cast(self, matches: Matches) -> Array:
        """The votes for each example. A feature votes through its most similar entry."""
        entries, lengths = matches.entries, np.diff(matches.starts)
        if lengths.max(initial=0) > 1:
            entries = entries[
                np.lexsort((-matches.similarities, matches.features()))[matches.starts[:-1][lengths > 0]]
            ]
        sizes = self.sizes[entries]
        places = np.arange(sizes.sum()) + (self.starts[entries] - sizes.cumsum() + sizes).repeat(sizes)
        return np.bincount(self.examples[places], 1 / sizes.repeat(sizes), self.count)


@dataclass
class Taxonomy(Readout):
    """Names the one object that an image shows. A score is the label's share of the votes."""

    margin: float = 0.3
    """The second branch is followed too when (first - second) / first is below this."""

    supplies = frozenset()  # a place is only the mean of all the features
    needs = Readout.needs | {"descriptors"}

    def __post_init__(self) -> None:
        number("margin", self.margin, 0, 1)

    def learn(self, examples: Gallery, channels: Sequence[Channel], work: Work) -> None:
        self._ballots = [[Ballot(channel, memory) for memory in channel.memories] for channel in channels]
        self._branches = branches_of(
            [(*map(each.categories.get, examples.partitionings), each.label) for each in examples]
        )
        owners = np.concatenate([channel.owners for channel in channels])
        places = np.concatenate([channel.frames[:, :2] for channel in channels])
        sums = [np.bincount(owners, axis, len(examples)) for axis in (*places.T, None)]
        self._centres = np.stack(sums[:2], axis=1) / np.maximum(sums[2], 1)[:, None]

    def propose(self, examples: Gallery, query: Query, lookups: Sequence[Lookup]) -> list[Candidate]:
        votes = np.zeros(len(examples))
        for ballots, lookup in zip(self._ballots, lookups, strict=True):
            for ballot, matches in zip(ballots, lookup.matches, strict=True):
                votes += ballot.cast(matches)
        if query.wanted and not votes.any():
            for lookup, (ballot, *_) in zip(lookups, self._ballots, strict=True):
                votes += ballot.cast(ballot.closest(lookup.features, lookup.channel))
        if not (total := votes.sum()):
            return []
        centre = np.concatenate([lookup.frames for lookup in lookups])[:, :2].mean(axis=0)
        found: dict[int, Candidate] = {}
        score = np.inf
        for example, count in zip(*descend(self._branches, votes, self.margin), strict=True):
            if examples.label_of[example] not in found:
                # A label with more votes may lie in a branch that lost. It still scores below the winner.
                score = min(count / total, score * (1 - 1e-6))
                matrix = geometry.shift(*(centre - self._centres[example]))
                rejected = "outvoted" if found else ""
                found[examples.label_of[example]] = Candidate(
                    int(example), score, matrix, count, rejected=rejected
                )
                if len(found) > max(query.wanted or 0, ALTERNATIVES):
                    break
        return list(found.values())


def branches_of(paths: list[tuple[object, ...]]) -> Array:
    """(levels, examples): a number for the branch that each example is on, at each level."""
    levels = []
    for depth in range(1, len(paths[0]) + 1):
        numbers: dict[tuple[object, ...], int] = {}
        levels.append([numbers.setdefault(path[:depth], len(numbers)) for path in paths])
    return np.array(levels)


def descend(branches: Array, votes: Array, margin: float) -> tuple[Array, Array]:
    """The examples that have votes, best first, and the votes of each one's leaf.

    Examples rank by how far down their branch was followed, then by their leaf's votes, then by their own.
    """
    examples = np.flatnonzero(votes)
    votes, depth = votes[examples], np.zeros(len(examples), int)
    for level, branch in enumerate(branches[:, examples]):
        followed = depth == level
        counts = np.bincount(branch[followed], votes[followed], branch.max() + 2)
        first, second = np.argsort(-counts, kind="stable")[:2]
        close = counts[first] - counts[second] < margin * counts[first]
        depth += (branch == first) | (close & (branch == second))
    leaves = np.bincount(branch, votes)[branch]
    order = np.lexsort((-votes, branch, -leaves, -depth))
    return examples[order], leaves[order]
