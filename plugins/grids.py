"""Grid, Square and Node features (Donatti and Würtz 2009, section 2.2 and eq. 1).

Each joins the amplitudes of some jets end to end, and is compared by one cosine over the whole (eq. 2).
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from graphrec.api import (
    Calculator,
    Features,
    ModelError,
    SettingError,
    State,
    View,
    Work,
    hookimpl,
    stored,
    whole_number,
)

from .jet_grid import JetGrid, windows

FIVE_JETS = {"diagonal": [0, 2, 4, 6, 8], "nearest": [1, 3, 4, 5, 7]}
"""The centre of a 3 x 3 window and four of its neighbours."""
MOST_JETS = 1024
DEFAULT_MOST_JETS = 256


@dataclass
class Node(JetGrid):
    """Each valid jet by itself."""

    def describe(self, view: View) -> Features:
        amplitudes, valid = self.nodes(view)
        return self.table(amplitudes, valid, np.flatnonzero(valid)[:, None])


@dataclass
class Square(JetGrid):
    """Five jets: each node with four of its neighbours, where all are valid."""

    former: ClassVar[Mapping[str, Any]] = {"neighbours": "nearest"}

    neighbours: str = "diagonal"
    """`diagonal`, the corners of a square round the node, or `nearest`, a cross."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.neighbours, str) or self.neighbours not in FIVE_JETS:
            raise SettingError(f"neighbours must be {' or '.join(FIVE_JETS)}, not {self.neighbours!r}")

    def describe(self, view: View) -> Features:
        amplitudes, valid = self.nodes(view)
        members = windows(valid.shape, 3)[:, FIVE_JETS[self.neighbours]]
        return self.table(amplitudes, valid, members[valid.take(members).all(axis=1)])


@dataclass
class Grid(JetGrid):
    """One feature for the whole view: its valid jets row by row, thinned at random to a common number.

    The jets are cut into that many runs and one of each run is kept, so that the same part of two
    features covers about the same part of their objects. A view with too few has its jets spread over
    the feature likewise, and the gaps are invalid.
    """

    size: int | None = None
    """The jets in a feature. Default: the fewest that an example of the first fit has, up to 256."""

    supplies = frozenset()  # one feature stands for the whole object

    def __post_init__(self) -> None:
        super().__post_init__()
        whole_number("size", 1 if self.size is None else self.size, 1, MOST_JETS)
        self._draws = np.zeros(0)

    def fit(self, views: Sequence[View], work: Work) -> None:
        size = self.size
        if size is None:
            counts = work.map(lambda view: int(self.nodes(view)[1].sum()), views, "counting jets")
            size = min(min(filter(None, counts), default=1), DEFAULT_MOST_JETS)
        self._draws = np.random.default_rng(work.seed).random(size)

    def describe(self, view: View) -> Features:
        amplitudes, valid = self.nodes(view)
        nodes, size = np.flatnonzero(valid), len(self._draws)
        if not len(nodes):
            return self.table(amplitudes, valid, np.zeros((0, size), int))
        edges = np.arange(size + 1) * len(nodes) // size
        runs = np.diff(edges)
        table = self.table(amplitudes, valid, nodes[edges[:-1] + (self._draws * runs).astype(int)][None])
        return Features(table.xy, table.descriptors, table.members, runs[None] > 0)

    def state(self) -> State:
        return {"draws": self._draws}

    def restore(self, state: State) -> None:
        self._draws = stored(state, "draws", np.float64, (self.size,))
        if not (0 < len(self._draws) <= MOST_JETS and 0 <= self._draws.min() <= self._draws.max() < 1):
            raise ModelError("the grid's random choice of jets is damaged")


@hookimpl
def graphrec_features() -> dict[str, type[Calculator]]:
    return {"grid": Grid, "square": Square, "node": Node}
