"""Bunch graphs and the scan that matches one against another (Westphal et al. 2006, section 6)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from graphrec.api.tables import Features
from graphrec.arrays import Array
from graphrec_ext import bunches


def spacing(xy: Array) -> float:
    """The usual distance from a node to its nearest neighbour, at least 1; infinite for a single place."""
    offsets = xy[:: -(-len(xy) // 15) or 1, None] - xy
    squares = np.einsum("ijk,ijk->ij", offsets, offsets)
    nearest = np.sort(squares.min(axis=1, where=squares > 0, initial=np.inf))
    return max(float(np.sqrt(nearest[len(nearest) // 2])), 1.0) if len(xy) else np.inf


def valid_nodes(features: Features, rows: Array | slice = slice(None)) -> Array:
    """bool for each node of the table: whether it is a valid member of one of these features (eq. 17)."""
    chosen = np.zeros(len(features.xy), bool)
    chosen[features.members[rows][features.valid[rows]]] = True
    return chosen


@dataclass(frozen=True, eq=False)
class BunchGraph:
    """Unit jets on a square grid. The jets in one cell are that node's bunch (eqs. 18 and 20)."""

    cells: Array
    """int32 (J, 2): each jet's column and row. Equal cells are neighbours."""
    jets: Array
    """float32 (J, D)."""
    origin: Array
    """(2,): the place of cell (0, 0)."""
    step: float
    size: int
    """The number of nodes."""

    @classmethod
    def of(cls, xy: Array, descriptors: Array, step: float) -> "BunchGraph":
        """From one or more descriptors of any width and length. Each goes to the nearest point of the
        grid through the first, so nodes need not lie on a grid."""
        cells = np.rint((xy - xy[0]) / step).astype(np.int32)
        keys = cells.view(np.int64).ravel()
        order = keys.argsort(kind="stable")
        keys, jets = keys[order], np.asarray(descriptors, np.float32)[order]
        jets /= np.maximum(np.sqrt(np.einsum("ij,ij->i", jets, jets)), 1e-18)[:, None]
        size = 1 + int(np.count_nonzero(keys[1:] != keys[:-1]))
        return cls(cells[order], jets, xy[0].astype(float), step, size)

    @classmethod
    def merge(cls, graphs: Sequence["BunchGraph"], translations: Sequence[Array]) -> "BunchGraph":
        """The bunch graph of several graphs, each moved by its translation (eq. 21)."""
        xy = [graph.places() + moved for graph, moved in zip(graphs, translations, strict=True)]
        return cls.of(np.concatenate(xy), np.concatenate([graph.jets for graph in graphs]), graphs[0].step)

    def places(self) -> Array:
        """(J, 2): where each jet lies."""
        return self.origin + self.step * self.cells

    def scan(self, image: "BunchGraph") -> "Scores":
        """Slide this model graph over an image graph of the same step (eq. 23)."""
        if image.step != self.step:
            raise ValueError(f"the graphs' steps differ: {self.step} and {image.step}")
        sums, first = bunches.scan(self.jets, self.cells, image.jets, image.cells)
        return Scores(sums / self.size, image.origin - self.origin + np.multiply(first, self.step), self.step)

    def similarities(self, image: "BunchGraph", translation: Array) -> tuple[Array, Array]:
        """Each node's place, and its bunch similarity (eq. 19) to the image under a translation."""
        moved = np.rint((self.origin + translation - image.origin) / self.step).astype(np.int32)
        firsts, values = bunches.compare(self.jets, self.cells + moved, image.jets, image.cells)
        return self.origin + self.step * self.cells[firsts], values


@dataclass(frozen=True, eq=False)
class Scores:
    """A similarity for every translation on a grid."""

    values: Array
    """float32 (rows, columns)."""
    origin: Array
    """(2,): the translation of `values[0, 0]`."""
    step: float

    def translations(self) -> Array:
        """(rows, columns, 2)."""
        return self.origin + self.step * np.indices(self.values.shape)[::-1].transpose(1, 2, 0)

    def at(self, translations: Array) -> Array:
        """The values at the grid's nearest points to translations (..., 2); 0 beyond it."""
        cells = np.rint((translations - self.origin) / self.step).astype(np.intp)
        inside = cells.clip(0, np.array(self.values.shape[::-1]) - 1)
        return self.values[inside[..., 1], inside[..., 0]] * (cells == inside).all(axis=-1)

    def peaks(self, least: float, apart: Array) -> list[tuple[float, Array]]:
        """(similarity, translation) of the best (eq. 24), and then of each next best that reaches
        `least` and is not within `apart` (x, y) of a better one."""
        values, found = self.values.copy(), list[tuple[float, Array]]()
        wide, high = (int(distance / self.step) for distance in apart)
        above = np.flatnonzero(values >= max(least, 1e-6))
        for index in (
            above[np.argsort(-values.take(above), kind="stable")] if len(above) else [values.argmax()]
        ):
            row, column = divmod(int(index), values.shape[1])
            if values[row, column] >= 0:
                found.append(
                    (
                        min(float(values[row, column]), 1.0),
                        self.origin + np.multiply((column, row), self.step),
                    )
                )
                values[max(row - high, 0) : row + high + 1, max(column - wide, 0) : column + wide + 1] = -1
        return found
