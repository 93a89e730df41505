"""One feature for a whole object: its texture, outline and colour in a few coarse cells.

Texture and outline are Gabor amplitudes of the luma and of the mask, averaged over each cell and
flattened by a root. Colour is each cell's chromaticity.

The kind of an object seldom depends on which way it faces. So each cell is paired with its mirror
image, and the feature holds their sum and the size of their difference, which mirroring leaves alone.
The signed difference is added at a small weight, so that left and right can still be learned.
"""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import ClassVar

import numpy as np

from graphrec.api import Array, Calculator, Features, SettingError, View, hookimpl, number, whole_number
from graphrec.api.gabor import ENERGY_FLOOR, GaborBank
from graphrec.api.gas import unit_rows

JETS = 3
"""Along each side of a cell."""
DARK = 0.1
"""Added to the luma under the chromaticity, which is otherwise noise in the dark."""


@dataclass
class ShapeGrid(Calculator):
    """Meant for small, centred views. A view without a mask has no outline."""

    colour: ClassVar[bool] = True
    supplies = frozenset()
    needs = frozenset({"centred views"})

    cells: int = 4
    """Along each side of the view; even."""
    sigma: float = math.pi
    scales: int = 4
    outline: float = 1.0
    """The weight of the outline, beside the texture's 1."""
    chroma: float = 0.3
    """The weight of the colour."""
    handedness: float | None = 0.3
    """The weight of what tells an object from its mirror image. None pairs no cells."""

    def __post_init__(self) -> None:
        self.bank = GaborBank(self.sigma, scales=self.scales)
        whole_number("cells", self.cells, 2, 16)
        if self.cells % 2:
            raise SettingError(f"cells must be even, not {self.cells}")
        for name in ("outline", "chroma", "handedness"):
            weight = getattr(self, name)
            if name != "handedness" or weight is not None:
                number(name, weight, 0, 100)

    def describe(self, view: View) -> Features:
        height, width = view.grey.shape
        texture, colour = self._amplitudes(view.grey), self._chromaticity(view.planes)
        outline = (
            np.zeros_like(texture) if view.mask is None else self._amplitudes(view.mask.astype(np.float32))
        )
        parts = (texture, 1), (outline, self.outline), (colour, self.chroma)
        cells = np.dstack([weight * unit_rows(part.ravel()).reshape(part.shape) for part, weight in parts])
        if self.handedness is not None:
            turned = np.arange(2 * len(self.bank)).reshape(-1, 8)[:, -np.arange(8)]
            mirrored = cells[:, ::-1].take(np.append(turned, turned.size + np.arange(3)), axis=2)
            left, right = cells[:, : self.cells // 2], mirrored[:, : self.cells // 2]
            cells = np.stack([left + right, np.abs(left - right), self.handedness * (left - right)])
        count = int((texture.any() or outline.any()) and (view.mask is None or view.mask.any()))
        return Features.of_nodes(
            np.array([[width - 1, height - 1]])[:count] / 2, cells.reshape(1, -1)[:count]
        )

    def _amplitudes(self, plane: Array) -> Array:
        """(cells, cells, filters); zeros for a plane without structure."""
        jets = self.bank.at(plane, _points(*plane.shape, self.cells * JETS))
        means = np.abs(jets).reshape(self.cells, JETS, self.cells, JETS, -1).sum(axis=1).sum(axis=2) / JETS**2
        return np.sqrt(means) * (means.max() > ENERGY_FLOOR)

    def _chromaticity(self, planes: Array) -> Array:
        """(cells, cells, 3). The last value is 1, so that a grey object has a direction too."""
        cells = np.ones((self.cells, self.cells, 3), np.float32)
        means = _shares(planes.shape[1], self.cells) @ planes @ _shares(planes.shape[2], self.cells).T
        cells[..., :2] = np.moveaxis(means[1:] / (np.abs(means[0]) + DARK), 0, 2) if len(planes) == 3 else 0
        return cells


@lru_cache(maxsize=8)
def _points(height: int, width: int, count: int) -> Array:
    """A grid of count x count pixels that is spread evenly over an image."""
    spread = (np.arange(count) + 0.5) / count
    return np.stack(
        np.meshgrid(np.rint(spread * (width - 1)), np.rint(spread * (height - 1))), axis=2
    ).reshape(-1, 2)


@lru_cache(maxsize=8)
def _shares(length: int, cells: int) -> Array:
    """(cells, length): the share of each cell that each pixel covers."""
    edges = np.linspace(0, length, cells + 1, dtype=np.float32)[:, None]
    return np.diff((edges - np.arange(length, dtype=np.float32)).clip(0, 1), axis=0) * (cells / length)


@hookimpl
def graphrec_features() -> dict[str, type[Calculator]]:
    return {"shape-grid": ShapeGrid}
