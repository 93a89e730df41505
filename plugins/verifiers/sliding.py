"""Slender objects, such as needles and pencils. Their features look alike all along, so the vote finds
their axis but not their ends. A strip of the image along that axis is correlated with the example at
every shift, at several sizes, and both ways round."""

import math
from collections.abc import Callable

import numpy as np

from graphrec import geometry
from graphrec.api import Array, Cutout
from graphrec_ext.warp import Mipmap

from . import judge

SLENDER, SLENDER_IF_PLAIN = 3.5, 2.2
"""The least ratio of the sides of the judge's frame."""
ALONG, ACROSS = 64, 16
"""Samples to the frame's length and to its width."""
FACTORS = [sign * 2 ** (step / 16) for sign in (-1, 1) for step in range(-10, 8)]
"""Of length, which the ends fix far better than the width does; a negative one is also a half turn."""
ROWS, COLUMNS = ACROSS, 2 * math.ceil(ALONG * FACTORS[-1] / 2)
"""Of a window that holds the largest."""
MIDDLE, FINER = ALONG // 2, 4
"""The axis is mended from so many samples about the middle, with so many more across."""
REACH = ALONG // 2
"""The furthest shift either way."""


def is_slender(cutout: Cutout) -> bool:
    return axes_of(cutout) is not None


def axes_of(cutout: Cutout) -> Array | None:
    """3 x 3, from samples about the middle, with x along the axis, to the example as given."""
    if "axes" not in cutout.derived:
        square = judge.square_of(cutout)
        least = SLENDER_IF_PLAIN if cutout.plainness == 1 else SLENDER
        wide, tall = np.hypot(*square[:2, :2])
        axes = square @ geometry.turn(90 * (tall > wide)) @ np.diag([1 / ALONG, 1 / ACROSS, 1])
        cutout.derived["axes"] = axes if max(wide / tall, tall / wide) > least else None
    return cutout.derived["axes"]


def _templates(cutout: Cutout, axes: Array) -> tuple[Array, Array]:
    """For each factor: the example in a window, with a mean of 0 and a norm of 1; and its extent."""
    if "strips" not in cutout.derived:
        x = np.tile(np.abs(np.arange(COLUMNS) - (COLUMNS - 1) / 2), ROWS)
        inside = np.array([x < ALONG * abs(each) / 2 for each in FACTORS], np.float32)
        maps = (
            axes @ np.diag([1 / each, np.sign(each), 1]) @ geometry.shift((1 - COLUMNS) / 2, (1 - ROWS) / 2)
            for each in FACTORS
        )
        pictures = np.array([cutout.warp(each, ROWS, COLUMNS, False)[0] for each in maps])
        pictures = pictures.reshape(inside.shape)
        pictures = inside * (
            pictures - (inside * pictures).sum(axis=1, keepdims=True) / inside.sum(axis=1, keepdims=True)
        )
        cutout.derived["strips"] = pictures / (np.linalg.norm(pictures, axis=1, keepdims=True) + 1e-6), inside
    return cutout.derived["strips"]


def _along(image: Mipmap, cutout: Cutout, axes: Array, matrix: Array) -> Array:
    (pictures, inside), length = _templates(cutout, axes), COLUMNS + 2 * REACH
    strip = image.warp(matrix @ axes @ geometry.shift((1 - length) / 2, (1 - ROWS) / 2), ROWS, length, False)[
        0
    ]
    windows = np.lib.stride_tricks.sliding_window_view(strip - strip.mean(), (ROWS, COLUMNS)).reshape(
        2 * REACH + 1, -1
    )
    variances = np.square(windows) @ inside.T - np.square(windows @ inside.T) / inside.sum(axis=1)
    correlations = windows @ pictures.T / np.sqrt(np.abs(variances) + 1e-3)
    shift, best = divmod(int(_signless(correlations, cutout).argmax()), len(inside))
    before, peak, after = np.abs(correlations[:, best]).take([shift - 1, shift, shift + 1], mode="clip")
    factor, between = (
        FACTORS[best],
        np.clip((after - before) / (4 * peak - 2 * (before + after) + 1e-9), -0.5, 0.5),
    )
    return (
        matrix
        @ axes
        @ np.array([[factor, 0, shift + between - REACH], [0, factor, 0], [0, 0, 1]])
        @ np.linalg.inv(axes)
    )


def _across(image: Mipmap, cutout: Cutout, axes: Array, matrix: Array) -> Array:
    """Each half's mean profile gives its offset; the two give a shift and a turn."""

    def profiles(warp: Callable[..., Array], matrix: Array, rows: int) -> Array:
        fine = matrix @ axes @ np.diag([1, 1 / FINER, 1]) @ geometry.shift((1 - MIDDLE) / 2, (1 - rows) / 2)
        halves = warp(fine, rows, MIDDLE, False)[0].reshape(rows, 2, -1).mean(axis=2).T
        return np.asarray(halves - halves.mean(axis=1, keepdims=True))

    rows, offsets = FINER * ACROSS, []
    for seen, own in zip(
        profiles(image.warp, matrix, 2 * rows), profiles(cutout.warp, geometry.IDENTITY, rows), strict=True
    ):
        offsets.append((_signless(np.correlate(seen, own), cutout).argmax() - rows / 2) / FINER)
    wide, tall = np.hypot(*axes[:2, :2])
    slope = (offsets[1] - offsets[0]) / (MIDDLE / 2)
    step = np.array([[1, -slope * (tall / wide) ** 2, 0], [slope, 1, sum(offsets) / 2], [0, 0, 1]])
    return np.asarray(matrix @ axes @ step @ np.linalg.inv(axes))


def _signless(correlations: Array, cutout: Cutout) -> Array:
    """A plain object may lie on a ground of the other polarity."""
    return np.abs(correlations) if cutout.plainness > 0.5 else correlations


def slid(image: Mipmap, cutout: Cutout, matrix: Array) -> Array:
    """The map near this one's axis at which a slender example correlates best."""
    axes = axes_of(cutout)
    assert axes is not None
    for step in (_across, _along, _across, _along):
        matrix = step(image, cutout, axes, matrix)
    return matrix
