"""Masks as COCO gives them, by polygons or run lengths. They are drawn only when needed."""

from dataclasses import dataclass

import numpy as np

from graphrec.arrays import Array
from graphrec.errors import InputError
from graphrec.inputs.arrays import check_size


@dataclass(frozen=True)
class Outline:
    """The part of a photo that an object covers."""

    polygons: tuple[tuple[float, ...], ...] = ()
    """Each is x, y, x, y, ... with pixel corners on whole numbers."""
    runs: tuple[int, ...] | None = None
    """Or the lengths of background and object in turn, down the columns."""
    size: tuple[int, int] | None = None
    """The (width, height) of the photo that it was drawn on, if known."""

    def box(self) -> tuple[float, float, float, float] | None:
        """COCO's x, y, width and height round it; None if it is empty."""
        if self.runs is None:
            points = np.concatenate(self.polygons).reshape(-1, 2)
            (left, top), (right, bottom) = points.min(axis=0), points.max(axis=0)
        else:
            check_size(self.size or (0, 0))
            inside = self.draw(self.size or (0, 0))
            if not inside.any():
                return None
            (left, right), (top, bottom) = (
                np.flatnonzero(inside.any(axis))[[0, -1]] + (0, 1) for axis in (0, 1)
            )
        return float(left), float(top), float(right - left), float(bottom - top)

    def draw(self, size: tuple[int, int]) -> Array:
        """bool (height, width): the pixels whose centres are inside."""
        width, height = size
        if self.runs is not None:
            if min(self.runs, default=0) < 0 or sum(self.runs) != width * height:
                raise InputError(f"its run lengths do not cover {width} x {height} pixels")
            return np.repeat(np.arange(len(self.runs)) % 2 == 1, self.runs).reshape(width, height).T
        inside = np.zeros((height, width), bool)
        for polygon in self.polygons:
            _fill(inside, np.reshape(polygon, (-1, 2)) - 0.5)
        return inside


def _fill(inside: Array, points: Array) -> None:
    """The even-odd rule: each edge flips the pixels to its right. Pillow's polygons also take in
    every pixel that an edge touches, which moves the outline by half a pixel."""
    limits = inside.shape[::-1]
    (left, top), (right, bottom) = np.ceil([points.min(0), points.max(0)]).clip(0, limits).astype(int)
    flips = np.zeros((bottom - top, right - left + 1), bool)
    for (x0, y0), (x1, y1) in zip(points, np.roll(points, 1, axis=0), strict=True):
        rows = np.arange(*np.ceil(sorted((y0, y1))).clip(top, bottom).astype(int))
        if len(rows):
            columns = np.ceil(x0 + (rows - y0) / (y1 - y0) * (x1 - x0)).clip(left, right).astype(int)
            flips[rows - top, columns - left] ^= True
    inside[top:bottom, left:right] |= np.logical_xor.accumulate(flips, axis=1)[:, :-1]


def unpack_runs(text: str) -> tuple[int, ...]:
    """COCO's compressed run lengths: signed numbers in characters of 5 bits and a continuation bit,
    each after the third relative to the last but one."""
    runs: list[int] = []
    value = shift = 0
    for character in text:
        bits = ord(character) - ord("0")
        if not 0 <= bits < 64 or shift > 60:
            raise InputError("its run lengths are damaged")
        value |= (bits & 31) << shift
        shift += 5
        if not bits & 32:
            value -= (bits & 16) << shift - 4
            runs.append(value + runs[-2] if len(runs) > 2 else value)
            value = shift = 0
    return tuple(runs)
