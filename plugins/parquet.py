"""Parquet graphs: small square grids of Gabor amplitudes (Westphal et al. 2006, sections 3 and 4.1)."""

from dataclasses import dataclass
from typing import ClassVar

from graphrec.api import Calculator, Features, Similarity, View, hookimpl, whole_number
from graphrec.api.gabor import unit_amplitudes

from .jet_grid import JetGrid, windows

MAX_SIZE = 15


@dataclass
class Parquet(JetGrid):
    """A parquet at every place of the grid where a whole one fits, row by row (eqs. 2 and 6)."""

    similarity: ClassVar[Similarity] = "node-cosine"

    size: int = 3
    """The nodes along each side."""
    least: int | None = None
    """The valid nodes that a parquet needs. Default: the majority."""

    def __post_init__(self) -> None:
        super().__post_init__()
        whole_number("size", self.size, 1, MAX_SIZE)
        self.needed = self.size**2 // 2 + 1 if self.least is None else self.least
        whole_number("least", self.needed, 1, self.size**2)

    def describe(self, view: View) -> Features:
        amplitudes, valid = self.nodes(view)
        members = windows(valid.shape, self.size)
        members = members[valid.take(members).sum(axis=1) >= self.needed]
        jets, energetic = unit_amplitudes(amplitudes, self.floor)
        # Only a model's nodes are marked as background (figure 13). Were an image's marked too, two
        # parquets on an outline could share a single node, and match by chance.
        return self.table(jets, valid if view.is_example else energetic, members)


@hookimpl
def graphrec_features() -> dict[str, type[Calculator]]:
    return {"parquet": Parquet}
