"""Exact copies. What correlation finds upright, at the example's own size, is there whatever the judge
makes of it: a tight crop of its own picture, say, or bare stripes."""

import math
from collections.abc import Sequence

import numpy as np

from graphrec import geometry
from graphrec.api import Array, Cutout
from graphrec_ext.warp import Mipmap

from . import shapes

NEAR_SIZE = 0.15
"""A map within this share of the example's size is tried as a pure shift."""
LONGEST, REACH = 48, 3
"""The search starts at this length, and goes so many of its pixels each way."""
PROMISING, EXACT = 0.6, 0.97
"""Correlations: to go on to full detail, and to be a copy."""
COARSE_SIDE, PEAKS = 14, 3
"""A whole image is correlated with the root of the example's area this long, and gives so many places."""
LEAST_CONTRAST, SAME_COLOUR = 0.04, 0.08
"""The least spread of a copy, and how far its mean colour may be from the example's, if white is 1."""


def exact_copy(
    image: Mipmap, size: tuple[int, int], cutout: Cutout, maps: Sequence[Array], colour: bool
) -> Array | None:
    """The shift, near one of these maps, at which an image of this size is a copy of the example."""
    near = (each for each in maps if abs(geometry.turn_and_scale(each, cutout.center)[1] - 1) < NEAR_SIZE)
    shifts = [geometry.apply(each, cutout.center[None])[0] - cutout.center for each in near]
    low, high = np.reshape(cutout.bounds, (2, 2))
    if np.all(np.abs(size - (high - low)) < NEAR_SIZE * cutout.size):  # there is room for no other place
        shifts.append((size - low - high - 1) / 2)
    copies = (
        _copy_near(image, cutout, np.array(each, float), colour)
        for each in dict.fromkeys(map(tuple, np.rint(shifts)))
    )
    return next((each for each in copies if each is not None), None)


def likeliest_shifts(image: Mipmap, size: tuple[int, int], cutout: Cutout) -> list[Array]:
    """Maps to the few places in a whole image where the upright example correlates best."""
    from scipy import fft

    left, top = cutout.bounds[:2]
    zoom = max(2, round(math.sqrt(cutout.area) / COARSE_SIDE))
    frame, height, width = _window(cutout, zoom)
    shape = [fft.next_fast_len(math.ceil(each / zoom), True) for each in size[::-1]]
    inside, own = (
        np.float32(cutout.cover(frame, height, width) > 0.5),
        cutout.warp(frame, height, width, False)[0],
    )
    if height > shape[0] or width > shape[1] or not inside.any():
        return []
    pattern = inside * (own - own[inside > 0].mean())
    seen = image.warp(geometry.stretch(zoom, zoom), shape[0], shape[1], False)[0]
    seen -= seen.mean()
    plain, squared, window, wanted = (fft.rfft2(each, shape) for each in (seen, seen * seen, inside, pattern))
    sums, squares, products = (
        fft.irfft2(a * b.conj(), shape) for a, b in ((plain, window), (squared, window), (plain, wanted))
    )
    variances = np.maximum(squares - sums * sums / inside.sum(), inside.sum() * (LEAST_CONTRAST / 2) ** 2)
    correlations = products / np.sqrt(variances * np.vdot(pattern, pattern) + 1e-9)
    maps: list[Array] = []
    while len(maps) < PEAKS and correlations.max() > PROMISING:
        y, x = divmod(int(correlations.argmax()), shape[1])
        maps.append(geometry.shift(zoom * x - round(left), zoom * y - round(top)))
        correlations[max(0, y - 1) : y + 2, max(0, x - 1) : x + 2] = 0
    return maps


def _window(cutout: Cutout, zoom: int) -> tuple[Array, int, int]:
    """A view of the example's bounds: its matrix to the example as given, its height and its width."""
    left, top, right, bottom = cutout.bounds
    frame = geometry.shift(round(left), round(top)) @ geometry.stretch(zoom, zoom)
    return frame, math.ceil((bottom - top + 1) / zoom), math.ceil((right - left + 1) / zoom)


def _copy_near(image: Mipmap, cutout: Cutout, shift: Array, colour: bool) -> Array | None:
    finest = max(1, round(cutout.matrix[0, 0]))
    for zoom in sorted({max(finest, round(cutout.size / LONGEST)), finest}, reverse=True):
        step, correlation = _best_step(image, cutout, shift, zoom, colour)
        shift += zoom * step
        if correlation < PROMISING:
            return None
    return geometry.shift(*shift) if correlation > EXACT else None


def _best_step(image: Mipmap, cutout: Cutout, shift: Array, zoom: int, colour: bool) -> tuple[Array, float]:
    frame, height, width = _window(cutout, zoom)
    own, cover = cutout.warp(frame, height, width, colour), cutout.cover(frame, height, width)
    around = geometry.shift(*shift) @ frame @ geometry.shift(-REACH, -REACH)
    seen = image.warp(around, height + 2 * REACH, width + 2 * REACH, len(own) == 3)
    # A plain part is its mask, and may lie on a ground of either polarity.
    is_plain = shapes.is_plain_part(cutout)
    inside, pattern = (np.ones_like(cover), cover) if is_plain else (np.float32(cover > 0.9), own[0])
    count = inside.sum() + 1e-6
    pattern = inside * (pattern - np.vdot(inside, pattern) / count)
    windows = np.lib.stride_tricks.sliding_window_view(seen[0] - seen[0].mean(), (height, width)).reshape(
        -1, height * width
    )
    variances = np.square(windows) @ inside.ravel() - np.square(windows @ inside.ravel()) / count
    correlations = windows @ pattern.ravel() / np.sqrt(np.abs(variances) * np.vdot(pattern, pattern) + 1e-9)
    best = int((np.abs(correlations) if is_plain else correlations).argmax())
    y, x = divmod(best, 2 * REACH + 1)
    change = (
        (seen[:, y : y + height, x : x + width] - own).reshape(len(own), -1)
        @ cover.ravel()
        / (cover.sum() + 1e-6)
    )
    is_alike = np.abs(change).max() < SAME_COLOUR and variances[best] > count * LEAST_CONTRAST**2
    correlation = abs(correlations[best]) if is_plain else correlations[best]
    return np.array([x - REACH, y - REACH]), float(correlation) * is_alike
