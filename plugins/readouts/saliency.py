"""Preselection by saliency (Westphal et al. 2006, section 5): a weighted vote that ignores position.

The partitionings are the examples' categories or, without any, one category for each example.
A mapping of thetas may also name `example` and `label`, to add those partitionings. A single theta adds
`example` where the categories are too coarse to tell the labels apart, which the scan alone does badly.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from graphrec import geometry
from graphrec.api import (
    Array,
    Candidate,
    Channel,
    Gallery,
    Lookup,
    ModelError,
    Query,
    Readout,
    Saliencies,
    Search,
    SettingError,
    State,
    Work,
    stored,
)

from .network import Network

NOT_SALIENT = "not salient"
"""Marks the candidates that only make up the number of labels asked for."""


@dataclass(frozen=True)
class Partitioning:
    """Eq. 1, with its part of the network."""

    names: list[Any]
    category_of: Array
    """For each example, a position in `names`."""
    network: Network


class Vote(NamedTuple):
    """An image's saliencies in one partitioning, by category."""

    name: str
    partitioning: Partitioning
    saliencies: Array
    values: Array
    """The same, or plain counts where no entry tells the categories apart."""
    is_salient: Array
    total: float


@dataclass
class Saliency(Readout):
    """The candidates are the examples that lie in a salient category of every partitioning (eq. 14).

    Where no example does, partitionings are dropped, the coarsest first, until one does.
    """

    supplies = frozenset()  # every candidate lies in the middle
    needs = Readout.needs | {"local features", "sparse matches"}
    honours = frozenset({"theta", "weighting"})

    def learn(self, examples: Gallery, channels: Sequence[Channel], work: Work) -> None:
        entries, owners, first = [], [], 0
        for channel in channels:
            for index, memory in enumerate(channel.memories):
                seen = channel.observations(index, work)
                entries.append(first + seen.entries)
                owners.append(channel.owners.repeat(np.diff(seen.starts)))
                first += len(memory.origins())
        shape = first, len(examples)
        self._adopt(examples, Network.of_observations(np.concatenate(entries), np.concatenate(owners), shape))

    def _adopt(self, examples: Gallery, network: Network) -> None:
        self._by_example = network
        self._partitionings: dict[str, Partitioning] = {}
        groups = {(*example.categories.values(), example.label) for example in examples}
        tell_labels = examples.partitionings and len(groups) == len({group[:-1] for group in groups})
        self._usual = examples.partitionings if tell_labels else (*examples.partitionings, "example")
        for name in self._usual:
            self._partitioning(examples, name)  # so that no query waits for it

    def state(self) -> State:
        rows = self._by_example.counts
        return {
            "starts": rows.indptr.astype(np.int64),
            "examples": rows.indices.astype(np.int32),
            "counts": rows.data,
        }

    def reopen(self, state: State, examples: Gallery, channels: Sequence[Channel]) -> None:
        entries = sum(len(memory.origins()) for channel in channels for memory in channel.memories)
        owners = stored(state, "examples", np.int32, (None,), below=len(examples))
        starts = stored(state, "starts", np.int64, (entries + 1,), below=len(owners) + 1)
        counts = stored(state, "counts", np.int32, owners.shape)
        most = np.sum([channel.counts for channel in channels], axis=0)
        rising = not starts[0] and starts[-1] == len(owners) and (np.diff(starts) >= 0).all()
        if not rising or counts.min(initial=1) < 1 or (counts > most[owners]).any():
            raise ModelError("the preselection network's counts are impossible")
        self._adopt(
            examples, Network((counts.copy(), owners.copy(), starts.copy()), (entries, len(examples)))
        )

    def _partitioning(self, examples: Gallery, name: str) -> Partitioning:
        if name not in self._partitionings:
            if name in examples.partitionings:
                values = [example.categories.get(name) for example in examples]
            else:
                values = [example.id if name == "example" else example.label for example in examples]
            positions = {value: position for position, value in enumerate(dict.fromkeys(values))}
            category_of, network = np.array([positions[value] for value in values]), self._by_example
            if len(positions) < len(values):
                network = network.merged(category_of, len(positions))
            self._partitionings[name] = Partitioning(list(positions), category_of, network)
        return self._partitionings[name]

    def _vote(self, examples: Gallery, query: Query, lookups: Sequence[Lookup]) -> Iterator[Vote]:
        found = _found_entries(lookups)
        for name, theta in _thetas(examples, query.search.theta, self._usual).items():
            partitioning = self._partitioning(examples, name)
            network = partitioning.network
            weights = (
                network.information[found] if query.search.weighting == "entropy" else np.ones(len(found))
            )
            values = saliencies = network.saliencies(found, weights)
            if not weights.any():  # nothing tells the categories apart, as when there is only one
                values = network.saliencies(found, weights := np.ones(len(found)))
            is_salient = (values >= theta * values.max()) & (values > 0)  # eq. 13
            yield Vote(name, partitioning, saliencies, values, is_salient, max(weights.sum(), 1e-300))

    def saliencies(self, examples: Gallery, query: Query, lookups: Sequence[Lookup]) -> Saliencies:
        result = Saliencies({}, {})
        for vote in self._vote(examples, query, lookups):
            names, order = vote.partitioning.names, np.argsort(-vote.values, kind="stable")
            result.values[vote.name] = dict(zip(names, vote.saliencies.tolist(), strict=True))
            result.values[vote.name].pop(None, None)  # the counter-examples' category
            result.salient[vote.name] = [
                names[c] for c in order if vote.is_salient[c] and names[c] is not None
            ]
        return result

    def propose(self, examples: Gallery, query: Query, lookups: Sequence[Lookup]) -> list[Candidate]:
        selected, shares = [], []
        for vote in self._vote(examples, query, lookups):
            selected.append(vote.is_salient[vote.partitioning.category_of])
            votes = vote.values[vote.partitioning.category_of]
            shares.append(votes / vote.total)
        while not (members := np.logical_and.reduce(selected)).any() and len(selected) > 1:
            del selected[0]
        scores = np.minimum(np.mean(shares, axis=0), 1)
        extra = _runners_up(examples, scores, members, query.wanted or 0)
        middle = (np.array(query.picture.size) - 1) / 2
        return [
            Candidate(
                example,
                float(scores[example]),
                geometry.shift(*(middle - examples[example].cutout.center)),
                float(votes[example]),
                rejected=reason,
            )
            for some, reason in ((np.flatnonzero(members), ""), (extra, NOT_SALIENT))
            for example in some[np.argsort(-scores[some], kind="stable")].tolist()
        ]


def _found_entries(lookups: Sequence[Lookup]) -> Array:
    """The entries whose position-invariant detector fires (eq. 7), numbered through all memories."""
    found, first = [np.zeros(0, np.int32)], 0
    for lookup in lookups:
        for memory, matches in zip(lookup.channel.memories, lookup.matches, strict=True):
            found.append(first + matches.entries)
            first += len(memory.origins())
    entries = np.sort(np.concatenate(found))
    return entries[np.diff(entries, prepend=-1) > 0]


def _thetas(examples: Gallery, theta: Any, usual: tuple[str, ...]) -> dict[str, float]:
    """The partitionings in use, coarse to fine, each with its theta."""
    names = examples.partitionings or ("example",)
    if isinstance(theta, Mapping):
        known = dict.fromkeys((*examples.partitionings, "label", "example"))
        for name in theta.keys() - known:
            raise SettingError(f"theta names the partitioning {name!r}; the model has {', '.join(known)}")
        return {name: theta.get(name, Search.theta) for name in known if name in names or name in theta}
    if not isinstance(theta, tuple):
        return dict.fromkeys(usual, theta)
    if len(theta) != len(names):
        raise SettingError(
            f"theta needs one value for each partitioning ({', '.join(names)}), not {len(theta)}"
        )
    return dict(zip(names, theta, strict=True))


def _runners_up(examples: Gallery, scores: Array, members: Array, wanted: int) -> Array:
    """The most salient examples of further labels, where the candidates have fewer than `wanted`."""
    present = np.unique(examples.label_of[members])
    if len(present) >= wanted:
        return np.zeros(0, int)
    best = np.zeros(len(examples.labels))
    np.maximum.at(best, examples.label_of, scores)
    best[present] = 0
    best[np.argsort(-best, kind="stable")[wanted - len(present) :]] = 0
    return np.flatnonzero((scores == best[examples.label_of]) & (scores > 0))
