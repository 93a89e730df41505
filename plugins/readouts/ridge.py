"""Kernel ridge regression from a feature's cosines with the landmarks to its label.

The kernel is k = exp(sharpness * (cosine - 1) / spread), where the spread is the lower quartile of
1 - cosine among the landmarks. With K the kernel between features and landmarks, L that among the
landmarks and Y a 1 at each feature's label, the weights W solve

    (K'K + penalty * L) W = K'Y.

This is Nyström's low-rank form. It takes time in features * landmarks^2, and K never exists whole.
When every feature is a landmark it reduces to the exact (L + penalty * I) W = Y.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from graphrec.api import (
    Array,
    Candidate,
    Channel,
    Gallery,
    Lookup,
    ModelError,
    Query,
    Readout,
    SettingError,
    State,
    Work,
    number,
    stored,
)
from graphrec.api.dense import DenseMemory
from graphrec.detection import ALTERNATIVES

ROWS = 1536
"""The features that are worked on at once."""
SPREADS = (0.01, 0.2)
"""The least spread, and the most. A few landmarks say little about it."""
JITTER = 0.01
"""Added to the diagonal of L in the low-rank form, where landmarks may repeat."""


@dataclass
class Ridge(Readout):
    """Names the one object that an image shows. A score is the regression's output, squashed to (0, 1)."""

    penalty: float = 0.01
    sharpness: float = 1.2

    supplies = frozenset()  # a place is only that of one feature
    needs = Readout.needs | {"all cosines"}

    def __post_init__(self) -> None:
        number("penalty", self.penalty, 1e-4, 1e4)
        number("sharpness", self.sharpness, 1e-2, 1e2)

    def learn(self, examples: Gallery, channels: Sequence[Channel], work: Work) -> None:
        if len(channels[0].memories) > 1:
            raise SettingError("the read-out 'ridge' needs one memory such as 'landmarks', not several")
        self._fits = [self._fit(examples, channel, work) for channel in channels]

    def _kernel(self, cosines: Array, spread: float) -> Array:
        return np.exp(np.minimum(cosines - 1, 0) * np.float32(self.sharpness / spread))

    def _fit(self, examples: Gallery, channel: Channel, work: Work) -> tuple[float, Array]:
        """The spread, and the weights (landmarks, labels)."""
        memory, labels = channel.memories[0], examples.label_of[channel.owners]
        assert isinstance(memory, DenseMemory)
        origins = memory.origins()
        if not len(origins):
            return SPREADS[1], np.zeros((0, len(examples.labels)), np.float32)
        among = np.concatenate(list(work.map(memory.learned_rows, _runs(origins))))
        sample = among[:: len(among) // 256 + 1, :: len(among) // 256 + 1]
        others = 1 - sample[~np.eye(len(sample), dtype=bool)]
        spread = float(np.clip(np.quantile(others, 0.25) if len(others) else 1, *SPREADS))
        system, diagonal = self._kernel(among, spread).astype(float), np.diag_indices(len(origins))
        wanted = np.zeros((len(origins), len(examples.labels)))
        del among, sample
        if len(origins) == len(labels):
            system[diagonal] += self.penalty
            wanted[np.arange(len(origins)), labels[origins]] = 1
        else:
            system[diagonal] += JITTER
            system *= self.penalty
            runs, product = _runs(np.argsort(labels, kind="stable")), np.empty_like(system)
            kernels = work.map(
                lambda rows: self._kernel(memory.learned_rows(rows), spread), runs, "fitting the ridge"
            )
            for rows, kernel in zip(runs, kernels, strict=True):
                kernel = kernel.astype(float)  # K'K squares the condition number
                system += np.matmul(kernel.T, kernel, out=product)
                present, starts = np.unique(labels[rows], return_index=True)
                wanted[:, present] += np.add.reduceat(kernel, starts).T
        return spread, np.linalg.solve(system, wanted).astype(np.float32)

    def state(self) -> State:
        return {
            "spreads": np.array([fit[0] for fit in self._fits]),
            "weights": {str(n): fit[1] for n, fit in enumerate(self._fits)},
        }

    def reopen(self, state: State, examples: Gallery, channels: Sequence[Channel]) -> None:
        spreads, weights = stored(state, "spreads", np.float64, (len(channels),)), state.get("weights")
        if not isinstance(weights, dict) or spreads.min() < SPREADS[0]:
            raise ModelError("the ridge's weights are damaged")
        shapes = [(len(channel.memories[0].origins()), len(examples.labels)) for channel in channels]
        self._fits = [
            (float(spreads[n]), stored(weights, str(n), np.float32, shape)) for n, shape in enumerate(shapes)
        ]

    def propose(self, examples: Gallery, query: Query, lookups: Sequence[Lookup]) -> list[Candidate]:
        outputs, seen = [], []
        for index, (spread, weights) in enumerate(self._fits):
            matches = lookups[index].matches[0]
            if len(matches.entries):
                cosines = matches.similarities.reshape(len(matches), -1)
                outputs.append(self._kernel(cosines, spread).mean(axis=0) @ weights)
                seen.append((index, cosines))
        if not outputs:
            return []
        output, (index, cosines) = np.mean(outputs, axis=0, dtype=float), seen[0]
        channel, closest = lookups[index].channel, cosines.max(axis=0)
        frames, origins = lookups[index].frames, channel.memories[0].origins()
        landmark_labels = examples.label_of[channel.owners[origins]]
        found: list[Candidate] = []
        for label in np.argsort(-output, kind="stable"):
            if (ours := np.flatnonzero(landmark_labels == label)).size:
                landmark = ours[closest[ours].argmax()]
                feature, row = origins[landmark], int(cosines[:, landmark].argmax())
            elif (ours := np.flatnonzero((examples.label_of == label)[channel.owners])).size:
                feature, row = ours[0], 0
            else:
                continue
            score = 0.5 + 0.5 * np.tanh(4 * output[label] - 2)
            matrix, rejected = _between(channel.frames[feature], frames[row]), "outscored" if found else ""
            found.append(
                Candidate(int(channel.owners[feature]), score, matrix, output[label], rejected=rejected)
            )
            if len(found) > max(query.wanted or 0, ALTERNATIVES):
                break
        return found


def _runs(rows: Array) -> list[Array]:
    return np.split(rows, range(ROWS, len(rows), ROWS))


def _between(source: Array, target: Array) -> Array:
    """The similarity that takes one feature's frame to another's."""
    (place, along), (new_place, new_along) = (frame.astype(float).view(complex) for frame in (source, target))
    turn = new_along / (along or 1)
    shift = new_place - turn * place
    return np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag], [0, 0, 1]])
