"""Parquet graphs: small square grids of Gabor amplitudes (Westphal et al. 2006, sections 3 and 4.1)."""

from dataclasses import dataclass
from numbers import Integral
from typing import ClassVar

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from graphrec.api import Calculator, Features, SettingError, Similarity, View, hookimpl
from graphrec.api.gabor import ENERGY_FLOOR, GaborBank, check_positive, unit_amplitudes

MAX_SIZE = 15


@dataclass
class Parquet(Calculator):
    """A parquet at every place of the grid where a whole one fits, row by row (eqs. 2 and 6).

    A node is invalid outside the mask, and where its jet is shorter than `floor`.
    """

    similarity: ClassVar[Similarity] = "node-cosine"

    step: int = 10
    """The distance between nodes, in pixels."""
    offset: int = 4
    """The first node's distance from the top and left borders."""
    size: int = 3
    """The nodes along each side."""
    least: int | None = None
    """The valid nodes that a parquet needs. Default: the majority."""
    floor: float = ENERGY_FLOOR
    sigma: float = GaborBank.sigma
    k_max: float = GaborBank.k_max
    k_step: float = GaborBank.k_step
    scales: int = GaborBank.scales
    directions: int = GaborBank.directions

    def __post_init__(self) -> None:
        self.bank = GaborBank(self.sigma, self.k_max, self.k_step, self.scales, self.directions)
        check_positive(Integral, step=self.step, size=self.size)
        self.needed = self.size**2 // 2 + 1 if self.least is None else self.least
        check_positive(Integral, least=self.needed)
        if self.size > MAX_SIZE or self.needed > self.size**2:
            raise SettingError(f"size must be at most {MAX_SIZE}, and least at most size * size")
        if not isinstance(self.offset, int) or not 0 <= self.offset < 2**31:
            raise SettingError(f"offset must be a whole number from 0, not {self.offset!r}")
        if not isinstance(self.floor, int | float) or not 0 <= self.floor < 1:
            raise SettingError(f"floor must be from 0 to below 1, not {self.floor!r}")

    def describe(self, view: View) -> Features:
        amplitudes, valid = unit_amplitudes(self.bank.grid(view.grey, self.step, self.offset), self.floor)
        if view.mask is not None:
            valid &= view.mask[self.offset :: self.step, self.offset :: self.step]
        members = np.zeros((0, self.size**2), int)
        if min(valid.shape) >= self.size:
            grid = np.arange(valid.size).reshape(valid.shape)
            members = sliding_window_view(grid, (self.size, self.size)).reshape(-1, self.size**2)
            members = members[valid.take(members).sum(axis=1) >= self.needed]
        used, renumbered = np.unique(members, return_inverse=True)
        rows, columns = np.divmod(used, max(valid.shape[1], 1))
        xy = self.offset + self.step * np.stack([columns, rows], axis=1)
        return Features(
            xy.astype(np.float32), amplitudes[rows, columns], renumbered.astype(np.int32), valid.take(members)
        )


@hookimpl
def graphrec_features() -> dict[str, type[Calculator]]:
    return {"parquet": Parquet}
