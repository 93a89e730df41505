"""What the papers' calculators share: Gabor amplitudes on a regular grid."""

from abc import ABC
from dataclasses import dataclass

import numpy as np

from graphrec.api import Array, Calculator, Features, View, number, whole_number
from graphrec.api.gabor import ENERGY_FLOOR, GaborBank
from graphrec.ranges import LARGEST


@dataclass
class JetGrid(Calculator, ABC):
    """A calculator whose features are groups of nodes of one grid."""

    step: int = 10
    """The distance between nodes, in pixels."""
    offset: int = 4
    """The first node's distance from the top and left borders."""
    floor: float = ENERGY_FLOOR
    """A jet that is no longer than this has no direction, so its node is invalid."""
    sigma: float = GaborBank.sigma
    k_max: float = GaborBank.k_max
    k_step: float = GaborBank.k_step
    scales: int = GaborBank.scales
    directions: int = GaborBank.directions

    def __post_init__(self) -> None:
        self.bank = GaborBank(self.sigma, self.k_max, self.k_step, self.scales, self.directions)
        whole_number("step", self.step, 1, LARGEST)
        whole_number("offset", self.offset, 0, LARGEST)
        number("floor", self.floor, 0, 1 - 1e-9)

    def nodes(self, view: View) -> tuple[Array, Array]:
        """The amplitudes (rows, columns, filters), and which nodes are in the mask and above the floor."""
        amplitudes = np.abs(self.bank.grid(view.grey, self.step, self.offset))
        valid = np.einsum("...i,...i", amplitudes, amplitudes) > self.floor**2
        if view.mask is not None:
            valid &= view.mask[self.offset :: self.step, self.offset :: self.step]
        return amplitudes, valid

    def table(self, descriptors: Array, valid: Array, members: Array) -> Features:
        """Features from rows of node numbers, counted row by row. Unused nodes are left out."""
        used = np.zeros(valid.size, bool)
        used[members] = True
        rows, columns = np.nonzero(used.reshape(valid.shape))
        xy = self.offset + self.step * np.stack([columns, rows], axis=1, dtype=np.float32)
        renumbered = used.cumsum(dtype=np.int32) - 1
        return Features(xy, descriptors[rows, columns], renumbered.take(members), valid.take(members))


def windows(shape: tuple[int, ...], size: int) -> Array:
    """(F, size * size): the node numbers of each square window that fits a grid of this shape, row by row."""

    def numbers(rows: int, columns: int) -> Array:
        return (np.arange(rows)[:, None] * shape[1] + np.arange(columns)).ravel()

    return numbers(shape[0] - size + 1, shape[1] - size + 1)[:, None] + numbers(size, size)
