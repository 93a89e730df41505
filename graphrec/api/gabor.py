"""Gabor jets: the responses of a bank of filters at points of an image.

The filter with wave vector k is, in the frequency domain,

    H(w) = exp(-sigma^2 |w - k|^2 / 2k^2) - exp(-sigma^2 (|w|^2 + k^2) / 2k^2)

Filtering is convolution, with y downward. Beyond its border the image repeats its edge pixels.
"""

import math
import operator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from graphrec.arrays import LUMA, Array
from graphrec.errors import InputError, SettingError
from graphrec.inputs.images import read_image
from graphrec.ranges import LARGEST, number, positive, whole_number
from graphrec_ext.gabor import Fans, within

ENERGY_FLOOR = 1e-4
"""The length below which a jet has no direction. An edge of one grey level in 255 gives about 5e-4."""
MAX_RADIUS = 2048
MAX_FILTERS = 1024


@dataclass(frozen=True)
class GaborBank:
    """`scales * directions` filters. Filter `directions * scale + d` has the wave number
    `k_max / k_step**scale` and the angle `pi * d / directions`."""

    sigma: float = 2 * math.pi
    """The envelope's deviation, in radians of the wave."""
    k_max: float = math.pi / 2
    k_step: float = math.sqrt(2)
    scales: int = 5
    directions: int = 8
    reach: float = 4.0
    """Where the envelope is cut off, in deviations. At 4, jets are within 1e-3 of the uncut filter's."""

    def __post_init__(self) -> None:
        positive("sigma", self.sigma), positive("reach", self.reach), positive("k_max", self.k_max, math.pi)
        number("k_step", self.k_step, 1, LARGEST)
        (
            whole_number("scales", self.scales, 1, MAX_FILTERS),
            whole_number("directions", self.directions, 1, MAX_FILTERS),
        )
        if len(self) > MAX_FILTERS:
            raise SettingError(f"scales times directions must be at most {MAX_FILTERS}, not {len(self)}")
        finest = math.log(self.reach) + math.log(self.sigma) - math.log(self.k_max)
        if finest + (self.scales - 1) * math.log(self.k_step) > math.log(MAX_RADIUS):
            raise SettingError(f"the coarsest filter reaches past {MAX_RADIUS} px: lower sigma or scales")

    def __len__(self) -> int:
        return self.scales * self.directions

    @property
    def wave_numbers(self) -> Array:
        """(scales,): in radians per pixel, finest first."""
        return self.k_max / float(self.k_step) ** np.arange(self.scales)

    @property
    def wave_vectors(self) -> Array:
        """(filters, 2): each filter's (kx, ky). Moving a point by d adds k . d to the phase."""
        angles = np.pi * np.arange(self.directions) / self.directions
        return np.kron(self.wave_numbers[:, None], np.stack([np.cos(angles), np.sin(angles)], axis=1))

    def grid(self, grey: Array, step: int = 10, offset: int | tuple[int, int] = 4) -> Array:
        """complex64 (rows, columns, filters): the jets at `grey[offset::step, offset::step]`.
        The offset may be a pair (x, y)."""
        pair = offset if isinstance(offset, (tuple, list)) else (offset, offset)
        try:
            left, top = map(operator.index, pair)
            if not (0 <= left < 2**31 and 0 <= top < 2**31 and 0 < operator.index(step) < 2**31):
                raise ValueError
        except (TypeError, ValueError):
            raise SettingError(
                f"need a whole step from 1 and a whole offset from 0, not {step!r} and {offset!r}"
            ) from None
        fans, columns = _fans(self)
        return np.ascontiguousarray(fans.grid(grey, left, top, step)[..., columns])

    def at(self, grey: Array, points: Any) -> Array:
        """complex64 (N, filters): the jets at N points (x, y), inside the image or not.

        Between pixels, the four neighbours' jets are brought to the point's phase and mixed. That
        costs more than a whole pixel, and is accurate to about 1% with the default filters.
        """
        xy = _read_points(points)
        corner = np.floor(xy)
        rest = xy - corner
        if not rest.any():
            return self._at_pixels(grey, corner)
        steps = np.array([[0, 0], [1, 0], [0, 1], [1, 1]])
        shifts = rest[:, None] - steps
        around = self._at_pixels(grey, (corner[:, None] + steps).reshape(-1, 2)).reshape(len(xy), 4, -1)
        weights = (1 - np.abs(shifts)).prod(axis=2, keepdims=True) * np.exp(1j * shifts @ self.wave_vectors.T)
        return (around * weights).sum(axis=1).astype(np.complex64)

    def _at_pixels(self, grey: Array, xy: Array) -> Array:
        xs, ys = xy.T.astype(np.intp)
        order = np.lexsort((xs, ys))
        result = np.empty((len(xy), len(self)), np.complex64)
        fans, columns = _fans(self)
        result[order] = fans.at(grey, xs[order], ys[order])[:, columns]
        return result


def _read_points(points: Any) -> Array:
    try:
        xy = np.asarray(points, float)
    except (TypeError, ValueError) as error:
        raise InputError(f"points must be a list of (x, y): {error}") from error
    if xy.size and (xy.ndim != 2 or xy.shape[1] != 2 or not np.isfinite(xy).all()):
        raise InputError("points must be a list of finite (x, y)")
    return xy.reshape(-1, 2).clip(-(2**30), 2**30)


@lru_cache(maxsize=32)
def _fans(bank: GaborBank) -> tuple[Fans, Array | slice]:
    """The kernel's tables, and which of its outputs is each filter."""
    count, half = bank.directions, bank.directions // 2
    # A fan takes three mirrored pairs. The vertical wave, its own mirror image, has the single place.
    paired = [*range(1, (count + 1) // 2)]
    threes = [[*paired[start : start + 3], 0, 0, 0][:3] for start in range(0, len(paired) or 1, 3)]
    layout = np.array([[0, *three, half, *(-d % count for d in three[::-1])] for three in threes])
    vectors = bank.wave_vectors.reshape(bank.scales, count, 2)
    tables = [
        _fan(vectors[scale, directions], bank.sigma / k, bank.reach)
        for scale, k in enumerate(bank.wave_numbers)
        for directions in layout
    ]
    down, across, dc = zip(*tables, strict=True)
    fans = Fans([len(taps) - 1 for taps in down], np.concatenate(down), np.concatenate(across), np.stack(dc))
    columns = np.unique(layout, return_index=True)[1] + layout.size * np.arange(bank.scales)[:, None]
    return fans, slice(None) if count == 8 else columns.ravel()


def _fan(vectors: Array, deviation: float, reach: float) -> tuple[Array, Array, Array]:
    """The tables of eight filters with one envelope, as kernels/gabor.h lays them out."""
    taps = np.arange(math.ceil(reach * deviation - 1e-9) + 1)
    envelope = np.exp(-0.5 * (taps / deviation) ** 2) / (math.sqrt(2 * math.pi) * deviation)
    envelope[0] /= 2
    along_x, along_y = (envelope[:, None] * np.exp(1j * np.outer(taps, k)) for k in vectors.T)
    down = np.column_stack([envelope, along_y[:, 1:5].copy().view(float)])
    across = np.stack([np.kron(along_x.real, [1, 1]), np.kron(along_x.imag, [1, -1])], axis=1)
    across[:, 0, 1], across[:, 1, 1] = envelope, 0
    # This is exp(-sigma^2 / 2) but for the cut, and makes the cut filter sum to zero.
    dc = along_x.real.sum(axis=0) * along_y.real.sum(axis=0) / envelope.sum() ** 2
    return down, across, np.kron(dc, [1, 0])


def unit_amplitudes(jets: Array, floor: float = ENERGY_FLOOR) -> tuple[Array, Array]:
    """Each jet's amplitudes at length 1, so that a dot product is the similarity of eq. 3, and whether
    the jet is longer than `floor`. One that is not has no direction, and gives zeros."""
    amplitudes = np.abs(jets)
    lengths = np.sqrt(np.einsum("...i,...i", amplitudes, amplitudes))
    alive = lengths > floor
    amplitudes /= np.where(alive, lengths, np.float32(np.inf))[..., None]
    return amplitudes, alive


def _read_grey(image: Any) -> Array:
    """float32 luma. Floats in their usual range skip `read_image`, which would round them to 8 bits."""
    is_float = isinstance(image, np.ndarray) and image.dtype.kind == "f" and image.size and image.ndim > 1
    pixels: Any = (
        np.asarray(image, np.float32, "C") if is_float and image.shape[2:] in ((), (1,), (3,)) else None
    )
    if pixels is None or not within(pixels.reshape(len(pixels), -1), -0.5, 1.5):
        pixels = read_image(image).pixels / np.float32(255)
    return (
        pixels @ np.array(LUMA, np.float32) if pixels.shape[2:] == (3,) else pixels.reshape(pixels.shape[:2])
    )


_DEFAULT_BANK = GaborBank()


def jets(
    image: Any, step: int = 10, offset: int | tuple[int, int] = 4, points: Any = None, **bank: Any
) -> Array:
    """The Gabor jets of an image's luma, which runs from 0 to 1.

    The result is complex64: (rows, columns, 40) on the grid that starts at `offset`, or (N, 40) at N
    `points` (x, y). Further keywords are those of `GaborBank`.
    """
    filters, grey = GaborBank(**bank) if bank else _DEFAULT_BANK, _read_grey(image)
    return filters.grid(grey, step, offset) if points is None else filters.at(grey, points)
