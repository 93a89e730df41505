"""Preselection by saliency (Westphal et al. 2006, section 5): a weighted vote that ignores position.

The partitionings are the examples' categories or, without any, one category for each example.
A mapping of thetas may also name `example` and `label`, to add those partitionings. A single theta adds
`example` where the categories are too coarse to tell the labels apart, which the scan alone does badly.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from graphrec import geometry
from graphrec.arrays import Array
from graphrec.errors import ModelError, SettingError
from graphrec.pipeline.parts import State, stored
from graphrec.pipeline.readouts.network import Network
from graphrec.pipeline.stages import Candidate, Query, Readout, Search
from graphrec.work import Work

if TYPE_CHECKING:
    from graphrec.pipeline.model import Model

NOT_SALIENT = "not salient"
"""Marks the candidates that only make up the number of labels asked for."""


@dataclass(frozen=True)
class Partitioning:
    """Eq. 1, with its part of the network."""

    names: list[Any]
    category_of: Array
    """For each example, a position in `names`."""
    network: Network


@dataclass
class Saliency(Readout):
    """The candidates are the examples that lie in a salient category of every partitioning (eq. 14).

    Where no example does, partitionings are dropped, the coarsest first, until one does.
    """

    honours: ClassVar[frozenset[str]] = frozenset({"theta", "weighting"})

    def learn(self, model: "Model", work: Work) -> None:
        entries, examples, first = [], [], 0
        for number, channel in enumerate(model.channels):
            for index, memory in enumerate(channel.memories):
                seen = model.observations(number, index, work)
                entries.append(first + seen.entries)
                examples.append(channel.owners.repeat(np.diff(seen.starts)))
                first += len(memory.origins())
        shape = first, len(model.examples)
        self._adopt(model, Network.of_observations(np.concatenate(entries), np.concatenate(examples), shape))

    def _adopt(self, model: "Model", network: Network) -> None:
        self._by_example = network
        self._partitionings: dict[str, Partitioning] = {}
        groups = {(*example.categories.values(), example.label) for example in model.examples}
        tell_labels = model.partitionings and len(groups) == len({group[:-1] for group in groups})
        self._usual = model.partitionings if tell_labels else (*model.partitionings, "example")
        for name in self._usual:
            self._partitioning(model, name).network.information  # noqa: B018 - so that no query waits for it

    def state(self) -> State:
        network = self._by_example
        return {"starts": network.starts, "examples": network.categories, "counts": network.counts}

    def reopen(self, state: State, model: "Model") -> None:
        entries = sum(len(memory.origins()) for channel in model.channels for memory in channel.memories)
        examples = stored(state, "examples", np.int32, (None,), below=len(model.examples))
        starts = stored(state, "starts", np.int64, (entries + 1,), below=len(examples) + 1)
        counts = stored(state, "counts", np.int32, examples.shape)
        most = np.sum([channel.counts for channel in model.channels], axis=0)
        rising = not starts[0] and starts[-1] == len(examples) and (np.diff(starts) >= 0).all()
        if not rising or counts.min(initial=1) < 1 or (counts > most[examples]).any():
            raise ModelError("the preselection network's counts are impossible")
        self._adopt(model, Network(starts, examples, counts, len(model.examples)))

    def _partitioning(self, model: "Model", name: str) -> Partitioning:
        if name not in self._partitionings:
            if name in model.partitionings:
                values = [example.categories.get(name) for example in model.examples]
            else:
                values = [example.id if name == "example" else example.label for example in model.examples]
            positions = {value: position for position, value in enumerate(dict.fromkeys(values))}
            category_of, network = np.array([positions[value] for value in values]), self._by_example
            if len(positions) < len(values):
                network = network.merged(category_of, len(positions))
            self._partitionings[name] = Partitioning(list(positions), category_of, network)
        return self._partitionings[name]

    def candidates(self, model: "Model", query: Query) -> list[Candidate]:
        found = _found_entries(model, query)
        saliencies, salient, selected, shares = {}, {}, [], []
        for name, theta in _thetas(model, query.search.theta, self._usual).items():
            partitioning = self._partitioning(model, name)
            network, names = partitioning.network, partitioning.names
            weights = (
                network.information[found] if query.search.weighting == "entropy" else np.ones(len(found))
            )
            values = network.saliencies(found, weights)
            if not query.label_only:
                saliencies[name] = dict(zip(names, values.tolist(), strict=True))
                saliencies[name].pop(None, None)  # the counter-examples' category
            if not weights.any():  # nothing tells the categories apart, as when there is only one
                values = network.saliencies(found, weights := np.ones(len(found)))
            is_salient = (values >= theta * values.max()) & (values > 0)  # eq. 13
            chosen = np.flatnonzero(is_salient)
            chosen = chosen[np.argsort(-values[chosen], kind="stable")]
            salient[name] = [names[c] for c in chosen if names[c] is not None]
            selected.append(is_salient[partitioning.category_of])
            votes = values[partitioning.category_of]
            shares.append(votes / max(weights.sum(), 1e-300))
        query.notes.update(saliencies=saliencies, salient=salient)

        while not (members := np.logical_and.reduce(selected)).any() and len(selected) > 1:
            del selected[0]
        scores = np.minimum(np.mean(shares, axis=0), 1)
        extra = _runners_up(model, scores, members, query.wanted or 0)
        middle = (np.array(query.picture.size) - 1) / 2
        return [
            Candidate(
                example,
                float(scores[example]),
                geometry.shift(*(middle - model.examples[example].cutout.center)),
                float(votes[example]),
                rejected=reason,
            )
            for examples, reason in ((np.flatnonzero(members), ""), (extra, NOT_SALIENT))
            for example in examples[np.argsort(-scores[examples], kind="stable")].tolist()
        ]


def _found_entries(model: "Model", query: Query) -> Array:
    """The entries whose position-invariant detector fires (eq. 7), numbered through all memories."""
    found, first = [], 0
    for channel, lookup in zip(model.channels, query.lookups, strict=True):
        for memory, matches in zip(channel.memories, lookup.matches, strict=True):
            found.append(first + matches.entries)
            first += len(memory.origins())
    entries = np.sort(np.concatenate(found))
    return entries[np.diff(entries, prepend=-1) > 0]


def _thetas(model: "Model", theta: Any, usual: tuple[str, ...]) -> dict[str, float]:
    """The partitionings in use, coarse to fine, each with its theta."""
    names = model.partitionings or ("example",)
    if isinstance(theta, Mapping):
        known = dict.fromkeys((*model.partitionings, "label", "example"))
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


def _runners_up(model: "Model", scores: Array, members: Array, wanted: int) -> Array:
    """The most salient examples of further labels, where the candidates have fewer than `wanted`."""
    present = np.unique(model.label_of[members])
    if len(present) >= wanted:
        return np.zeros(0, int)
    best = np.zeros(len(model.labels))
    np.maximum.at(best, model.label_of, scores)
    best[present] = 0
    best[np.argsort(-best, kind="stable")[wanted - len(present) :]] = 0
    return np.flatnonzero((scores == best[model.label_of]) & (scores > 0))
