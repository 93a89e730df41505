"""Arrays of samples: checked for shape and size, and brought from any type and depth to 8 bits."""

from functools import reduce
from typing import Any

import numpy as np

from graphrec.arrays import Array
from graphrec.errors import InputError

MAX_PIXELS = 200_000_000
DEPTHS = (8, 10, 12, 14, 16)
"""The bits that cameras fill of a wider integer."""
FLOAT_RANGE = (-0.25, 1.5)
"""Sharpening and interpolation overshoot 0 to 1. Beyond this, the floats are in other units."""
HOT_SHARE, HOT_SIDE = 0.005, 5
"""A sensor's faults are at most this share of its pixels, and fill no square of this side."""
BAND = 1 << 20
"""Samples converted at a time, so that a large image needs no large temporary."""


def check_size(size: tuple[int, int]) -> None:
    """Refuse a (width, height) that is empty or past the limit."""
    width, height = size
    if width * height > MAX_PIXELS:
        raise InputError(f"{width} x {height} pixels is above the limit of {MAX_PIXELS // 10**6} megapixels")
    if width < 1 or height < 1:
        raise InputError(f"it has no pixels ({width} x {height})")


def as_samples(value: Any) -> Array:
    """An array as (height, width, 1 to 4), without a copy."""
    try:
        values = np.asarray(value)
    except (TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"it cannot be made into an array ({error})") from error
    if values.dtype.kind not in "buif" or values.ndim == 0:
        got = (
            f"an array of {values.dtype}"
            if values.ndim
            else "None"
            if value is None
            else type(value).__name__
        )
        raise InputError(f"expected a path, a file, a PIL image or an array of numbers, not {got}")
    if values.ndim == 2:
        values = values[..., None]
    if values.ndim != 3 or not 1 <= values.shape[2] <= 4:
        hint = "; put the channels last" if values.ndim == 3 and len(values) <= 4 else ""
        raise InputError(f"its shape is {values.shape}, not (height, width) or (height, width, 1 to 4){hint}")
    check_size((values.shape[1], values.shape[0]))
    return values


def bands(values: Array) -> list[slice]:
    """Runs of rows that cover an image."""
    rows = max(1, BAND // values[0].size)
    return [slice(top, top + rows) for top in range(0, len(values), rows)]


def finite_range(values: Array) -> tuple[float, float]:
    """The lowest and highest sample."""
    low, high = float(values.min()), float(values.max())
    if not np.isfinite([low, high]).all():
        raise InputError("it holds NaN or infinite values")
    return low, high


def _stays_below(values: Array, limit: float) -> bool:
    """Whether only hot pixels, or a hot row or column, reach the limit."""
    allowed = HOT_SHARE * values.shape[0] * values.shape[1]
    for band in bands(values):
        over = values[band.start : band.stop + HOT_SIDE - 1] >= np.float64(limit)
        hot = reduce(np.logical_or, np.moveaxis(over, 2, 0))
        allowed -= np.count_nonzero(hot[: band.stop - band.start])
        for _ in range(HOT_SIDE - 1):
            hot = hot[1:, 1:] & hot[1:, :-1] & hot[:-1, 1:] & hot[:-1, :-1]
        if allowed < 0 or hot.any():
            return False
    return True


def _bits(values: Array, high: float) -> int:
    """The depth of the samples, judged by the brightest unless they were plainly widened from 8 bits."""
    bits = next((bits for bits in DEPTHS if high < 1 << bits or _stays_below(values, 1 << bits)), 32)
    if bits < 16 and high > 255:
        levels = np.flatnonzero(sum(_histogram(values[band]) for band in bands(values)))
        levels = levels[levels < 1 << bits]
        if not (levels % 257).any() or not (levels % 256).any():
            return 16
    return bits


def _histogram(values: Array) -> Array:
    return np.bincount(values.clip(0, np.float32(65535)).astype(np.uint16).ravel(), minlength=1 << 16)


def _scaled(values: Array, factor: float, offset: float) -> Array:
    result = np.empty(values.shape, np.uint8)
    for band in bands(values):
        result[band] = (values[band].astype(np.float32) * factor + offset).clip(0, 255)
    return result


def _colour(values: Array, counts: bool) -> Array:
    low, high = finite_range(values)
    fractions = values.dtype.kind in "bf" and FLOAT_RANGE[0] <= low
    if fractions and (high <= FLOAT_RANGE[1] or (counts and _stays_below(values, FLOAT_RANGE[1]))):
        return _scaled(values, 255, 0.5)
    if values.dtype.kind == "f" and not counts:
        hint = "; divide by 255, or convert to uint8" if low >= 0 and high < 256 else ""
        raise InputError(f"floats must run from 0 to 1, but these run from {low:g} to {high:g}{hint}")
    if low < (FLOAT_RANGE[0] * high if values.dtype.kind == "f" else 0) or high >= 1 << 32:
        raise InputError(f"its values, from {low:g} to {high:g}, are no brightnesses; scale them to 0 to 255")
    step = 1 / (1 << _bits(values, high) - 8)
    return _scaled(values, step, step / 2)


def to_bytes(values: Array, counts: bool = False) -> Array:
    """(height, width, 1 to 4) as uint8. With `counts`, floats above 1 are read as integers would be,
    as in the float files of scientific programs."""
    if values.dtype == np.uint8:
        return values
    if values.shape[2] in (1, 3):
        return _colour(values, counts)
    alpha = values[..., -1:]
    opaque = finite_range(alpha)[1]
    if opaque <= 0:
        return _colour(values[..., :-1], counts)
    alpha = _scaled(alpha, 255 / opaque, 0.5)
    visible = np.where(alpha > 0, values[..., :-1], values.dtype.type(0))
    return np.concatenate([_colour(visible, counts), alpha], axis=2)
