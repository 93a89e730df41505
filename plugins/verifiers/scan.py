"""Verification by graph matching (Westphal et al. 2006, section 6).

A candidate's model graph is made of its features that became entries and were matched, and its image
graph of the image's features that matched them. The model graph slides over the image graph.
The nodes carry the calculator's own descriptors, so this works with any calculator and memory.
With several calculators, a candidate has a pair of graphs for each, and they move together.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial

import numpy as np

from graphrec import geometry, ranges
from graphrec.api import (
    Array,
    Candidate,
    Channel,
    Features,
    Gallery,
    Graph,
    Lookup,
    ModelError,
    Query,
    Verifier,
    Work,
)
from graphrec.api.matching import BunchGraph, Scores, spacing, valid_nodes

from ..readouts.saliency import NOT_SALIENT

Pair = tuple[BunchGraph, BunchGraph]
"""A model graph and its image graph."""
CLOSE = 0.95
"""The similarity from which a node counts as covered although it is not in the model graph."""
FAINTEST = 0.1
"""No further copy scores less."""
EVERY = slice(None)


@dataclass(frozen=True)
class _Described:
    features: Features
    step: float
    nodes: int
    """How many of its nodes are valid."""


def _describe(channels: Sequence[Channel], examples: Gallery, channel: int, example: int) -> _Described:
    features = channels[channel].features_of(example)
    if len(features) != channels[channel].counts[example]:
        raise ModelError(
            f"example {examples[example].id} no longer gives the features that were learned: fit again"
        )
    return _Described(features, spacing(features.xy), int(valid_nodes(features).sum()))


class _Correspondences:
    """One channel's table of matching features (eq. 8), ordered by the example that each entry came from."""

    def __init__(self, lookup: Lookup) -> None:
        channel, self.features, _, matches, self.to_image = lookup
        self.step = spacing(self.features.xy)
        learned = np.concatenate(
            [memory.origins()[each.entries] for memory, each in zip(channel.memories, matches, strict=True)]
        )
        order = learned.argsort()
        self.learned, self.seen = learned[order], np.concatenate([each.features() for each in matches])[order]
        self.firsts = np.concatenate([[0], channel.counts.cumsum()])

    def of(self, example: int) -> tuple[Array, Array]:
        """Eq. 15: rows of the example's features, and beside them rows of the image's."""
        low, high = self.learned.searchsorted(self.firsts[example : example + 2].astype(self.learned.dtype))
        return self.learned[low:high] - self.firsts[example], self.seen[low:high]

    def graphs(self, own: _Described, learned: Array | slice, seen: Array | slice) -> Pair | None:
        """Eqs. 17 to 20, from rows of an example's features and of the image's."""
        step, graphs = min(own.step, self.step, 2.0**16), []
        for features, rows in ((own.features, learned), (self.features, seen)):
            nodes = valid_nodes(features, rows)
            if not nodes.any():
                return None
            graphs.append(BunchGraph.of(features.xy[nodes], features.descriptors[nodes], step))
        return graphs[0], graphs[1]


@dataclass
class Scan(Verifier):
    """A candidate's score is its model graph's best mean bunch similarity over all translations (eq. 24)."""

    bunch: int = 1
    """How many of a label's best candidates form a bunch graph (eq. 21), whose score the best one takes."""
    cover: float = 0.3
    """`detect` ignores a placement where less than this share of the example's nodes match."""
    cache: int = 256
    """How many examples' features are kept between queries. The others are computed again."""

    supplies = frozenset()  # it only translates
    needs = frozenset({"matches", "descriptors", "whole views"})

    def __post_init__(self) -> None:
        ranges.whole_number("bunch", self.bunch, 1)
        ranges.number("cover", self.cover, 0, 1)
        ranges.whole_number("cache", self.cache, 0)

    def learn(self, examples: Gallery, channels: Sequence[Channel], work: Work) -> None:
        describe = partial(_describe, channels, examples)
        self._described = lru_cache(self.cache * len(channels))(describe)

    def verify(
        self, examples: Gallery, query: Query, lookups: Sequence[Lookup], candidates: Sequence[Candidate]
    ) -> list[Candidate]:
        tables = list(map(_Correspondences, lookups))
        placed = [
            each for candidate in candidates for each in self._place(examples, query, tables, candidate)
        ]
        placed.sort(key=lambda each: -each.score)  # eq. 25; a tie goes to the more salient
        if self.bunch > 1:
            self._merge_leaders(examples, tables, placed)
        _demote_runners_up(examples, candidates, placed)
        return sorted(placed, key=lambda each: (-each.score, each.rejected == NOT_SALIENT))

    def _graphs(self, tables: list[_Correspondences], example: int) -> dict[int, Pair]:
        """By channel, where the example has corresponding features."""
        pairs = {}
        for number, table in enumerate(tables):
            learned, seen = table.of(example)
            if len(learned) and (pair := table.graphs(self._described(number, example), learned, seen)):
                pairs[number] = pair
        return pairs

    def _whole_graphs(self, tables: list[_Correspondences], example: int) -> list[Pair]:
        """Of all the example's and the image's nodes. An example that repeats itself or an earlier one
        has few entries, so its model graph alone would never cover it."""
        pairs = (
            table.graphs(self._described(number, example), EVERY, EVERY)
            for number, table in enumerate(tables)
        )
        return [pair for pair in pairs if pair]

    def _place(
        self, examples: Gallery, query: Query, tables: list[_Correspondences], candidate: Candidate
    ) -> list[Candidate]:
        """The candidate at its best translation and, for `detect`, at each further copy."""
        pairs = list(self._graphs(tables, candidate.example).values())
        if not pairs:
            return [
                replace(candidate, score=0.0, rejected=candidate.rejected or "none of its own entries match")
            ]
        cutout = examples[candidate.example].cutout
        nodes = sum(self._described(number, candidate.example).nodes for number in range(len(tables)))
        least, apart = np.inf, np.zeros(2)
        if query.wanted is None:
            least, apart = max(query.search.threshold, FAINTEST), np.ptp(cutout.outline, axis=0) / 2
        to_image, from_example = tables[0].to_image, np.linalg.inv(cutout.matrix)
        copies: list[Candidate] = []
        whole: list[Pair] = []
        claimed: set[complex] = set()
        for score, translation in _scores(pairs).peaks(least, apart):
            xy, similarities = _nodes(pairs, translation)
            places = np.rint((xy + translation) @ (1, 1j)).tolist()
            if copies:  # a graph that lies half on a copy scores well, so each image node serves only one
                similarities[[place in claimed for place in places]] = 0
                if (score := float(similarities.mean())) < FAINTEST:
                    continue
            claimed.update(places)
            graph = Graph(
                geometry.apply(to_image, xy + translation), geometry.apply(cutout.matrix, xy), similarities
            )
            covered = similarities.sum() / nodes
            if covered < self.cover and query.wanted is None and score >= least:
                whole = whole or self._whole_graphs(tables, candidate.example)
                covered = max(covered, (_nodes(whole, translation)[1] >= CLOSE).sum() / nodes)
            reason = f"only {covered:.0%} of the example matches" if covered < self.cover else ""
            matrix = to_image @ geometry.shift(*translation) @ from_example
            copies.append(
                replace(
                    candidate, score=score, matrix=matrix, graph=graph, rejected=candidate.rejected or reason
                )
            )
        return copies

    def _merge_leaders(
        self, examples: Gallery, tables: list[_Correspondences], placed: list[Candidate]
    ) -> None:
        """Give the best candidate of each label the bunch graph of its best few at that place."""
        from_image = np.linalg.inv(tables[0].to_image)
        groups: dict[int, list[Candidate]] = {}
        for each in placed:
            if each.graph is not None:
                groups.setdefault(examples.label_of[each.example], []).append(each)
        for leader, *others in groups.values():
            cutout, centre = examples[leader.example].cutout, _centre(examples, leader)
            near = [
                each for each in others if np.abs(_centre(examples, each) - centre).max() < cutout.size / 2
            ]
            group = [leader, *near][: self.bunch]
            graphs = [self._graphs(tables, each.example) for each in group]
            moves = [
                (from_image @ each.matrix @ examples[each.example].cutout.matrix)[:2, 2] for each in group
            ]
            pairs = []
            for number in sorted(set().union(*graphs)):
                present = [
                    (*by[number], move) for by, move in zip(graphs, moves, strict=True) if number in by
                ]
                own, seen, moved = zip(*present, strict=True)
                pairs.append(
                    (BunchGraph.merge(own, moved), BunchGraph.merge(seen, [np.zeros(2)] * len(seen)))
                )
            xy, similarities = _nodes(pairs, np.zeros(2))
            leader.score = float(similarities.mean())
            leader.graph = Graph(
                geometry.apply(tables[0].to_image, xy),
                geometry.apply(cutout.matrix, xy - moves[0]),
                similarities,
            )
            for each in near:
                each.score = min(each.score, leader.score)


def _centre(examples: Gallery, candidate: Candidate) -> Array:
    return geometry.apply(candidate.matrix, examples[candidate.example].cutout.center[None])[0]


def _scores(pairs: list[Pair]) -> Scores:
    """Eq. 23 over the nodes of all the graphs, on the translations of the largest."""
    if len(pairs) == 1:
        return pairs[0][0].scan(pairs[0][1])
    maps, sizes = [graph.scan(image) for graph, image in pairs], [graph.size for graph, _ in pairs]
    largest = maps[int(np.argmax(sizes))]
    return replace(largest, values=np.average([each.at(largest.translations()) for each in maps], 0, sizes))


def _nodes(pairs: list[Pair], translation: Array) -> tuple[Array, Array]:
    """The places and similarities of all the model graphs' nodes."""
    places, values = zip(*(graph.similarities(image, translation) for graph, image in pairs), strict=True)
    return np.concatenate(places), np.concatenate(values)


def _demote_runners_up(examples: Gallery, proposed: Sequence[Candidate], placed: list[Candidate]) -> None:
    """Put the labels that were not salient behind those that were, so that asking for more labels
    never changes the first. Among themselves they go by score times saliency."""
    shares = {
        each.example: each.score / proposed[0].score for each in proposed if each.rejected == NOT_SALIENT
    }
    if shares:
        best: dict[int, float] = {}
        for each in placed:
            if each.example not in shares:
                label = examples.label_of[each.example]
                best[label] = max(best.get(label, 0.0), each.score)
        for each in placed:
            if each.example in shares:
                each.score *= min(shares[each.example], 1.0) * min(best.values(), default=1.0)
