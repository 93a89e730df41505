"""`colour-parquet`: small colour parquets that turn with the image. The default preset's features."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.resources import files
from types import MappingProxyType

import numpy as np

from graphrec.api import Array, Calculator, Features, SettingError, View, hookimpl, number
from graphrec_ext.parquets import Code, turned_parquets

FLOOR = 0.015
"""A parquet with less energy is flat, and has no direction."""
SMALL_VIEW = 128 * 128
"""A smaller view of a query is sampled more densely: it is cheap, and shows the largest objects."""


@dataclass
class ColourParquet(Calculator):
    """A centre and a ring of eight nodes, each with a small jet and its colour.

    Args:
        radius: of the ring, in pixels.
        example_step, query_step: pixels between parquets.
        rival: an example is also learned in any other direction that is this share as strong as its
            strongest; 1 learns only that.
        learned: whether a parquet's 144 numbers are reduced to the code that `python -m training` learned.
    """

    radius: float = 7.5
    example_step: float = 7.0
    query_step: float = 8.0
    rival: float = 0.3
    learned: bool = True

    turns = True
    colour = True
    former = MappingProxyType({"learned": False})

    def __post_init__(self) -> None:
        for name, low, high in (
            ("radius", 1, 64),
            ("example_step", 2, 64),
            ("query_step", 2, 64),
            ("rival", 0.01, 1),
        ):
            number(f"colour-parquet: {name}", getattr(self, name), low, high)
        if not isinstance(self.learned, bool):
            raise SettingError("colour-parquet: learned must be true or false")

    def describe(self, view: View) -> Features:
        return self.describe_each([view])[0]

    def describe_each(self, views: Sequence[View]) -> tuple[Features, list[int]]:
        jobs = [
            (np.ascontiguousarray(view.planes), self._points(view), self.rival if view.is_example else 1)
            for view in views
        ]
        xy, angles, descriptors, counts = turned_parquets(
            jobs, self.radius, FLOOR, _code() if self.learned else None
        )
        return Features.of_nodes(xy, descriptors, angles), counts

    def _points(self, view: View) -> Array:
        _, height, width = view.planes.shape
        closer = min(1, max(0.5, (height * width / SMALL_VIEW) ** 0.25))
        step = self.example_step if view.is_example else self.query_step * closer
        points, pixels = _grid(height, width, step)
        return points if view.mask is None else points.compress(view.mask.take(pixels), axis=0)


@cache
def _code() -> Code:
    with (files(__package__) / "colour_parquet.npz").open("rb") as file, np.load(file) as arrays:
        return Code(arrays)


@lru_cache(64)
def _grid(height: int, width: int, step: float) -> tuple[Array, Array]:
    """Evenly spread points, and the flat index of each one's pixel."""
    columns, rows = (np.arange((side - 1) % step / 2, side - 0.6, step) for side in (width, height))
    points = np.empty((len(rows), len(columns), 2), np.float32)
    points[..., 0], points[..., 1] = columns, rows[:, None]
    return points.reshape(-1, 2), (np.rint(rows)[:, None] * width + np.rint(columns)).astype(np.intp).ravel()


@hookimpl
def graphrec_features() -> Mapping[str, type[Calculator]]:
    return {"colour-parquet": ColourParquet}
