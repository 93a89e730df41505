"""Slender objects, such as needles and pencils. Their features look alike all along, so the vote finds
their axis but not their ends. A strip of the image along that axis is correlated with the example at
every shift, at several sizes, and both ways round."""

import math

import numpy as np

from graphrec import geometry
from graphrec.arrays import Array
from graphrec.pipeline.examples import Cutout
from graphrec.pipeline.verifiers import judge
from graphrec_ext.warp import Mipmap

SLENDER = 3.5
"""The least ratio of the sides of the judge's frame."""
ALONG, ACROSS = 64, 16
"""Samples to the frame's length and to its width."""
FACTORS = [sign * 2 ** (step / 8) for sign in (-1, 1) for step in range(-6, 5)]
"""Of size; a negative one is also a half turn."""
ROWS, COLUMNS = 2 * math.ceil(ACROSS * FACTORS[-1] / 2), 2 * math.ceil(ALONG * FACTORS[-1] / 2)
"""Of a window that holds the largest."""
REACH = ALONG // 2
"""The furthest shift either way."""


def is_slender(cutout: Cutout) -> bool:
    return _axes(cutout) is not None


def _axes(cutout: Cutout) -> Array | None:
    """3 x 3, from samples about the middle, with x along the axis, to the example as given."""
    if "axes" not in cutout.derived:
        square = judge.square_of(cutout)
        wide, tall = np.hypot(*square[:2, :2])
        axes = square @ geometry.turn(90 * (tall > wide)) @ np.diag([1 / ALONG, 1 / ACROSS, 1])
        cutout.derived["axes"] = axes if max(wide / tall, tall / wide) > SLENDER else None
    return cutout.derived["axes"]


def _templates(cutout: Cutout, axes: Array) -> tuple[Array, Array]:
    """For each factor, the example in a window with a mean of 0 and a length of 1, and where it lies there."""
    if "strips" not in cutout.derived:
        y, x = np.abs(np.indices((ROWS, COLUMNS)) - np.reshape([ROWS - 1, COLUMNS - 1], (2, 1, 1)) / 2)
        inside = np.array(
            [(x < ALONG * abs(each) / 2) & (y < ACROSS * abs(each) / 2) for each in FACTORS], np.float32
        )
        maps = (
            axes @ np.diag([1 / each, 1 / each, 1]) @ geometry.shift((1 - COLUMNS) / 2, (1 - ROWS) / 2)
            for each in FACTORS
        )
        pictures = np.array([cutout.warp(each, ROWS, COLUMNS, False)[0] for each in maps])
        inside, pictures = inside.reshape(len(inside), -1), pictures.reshape(len(inside), -1)
        pictures = inside * (
            pictures - (inside * pictures).sum(axis=1, keepdims=True) / inside.sum(axis=1, keepdims=True)
        )
        cutout.derived["strips"] = pictures / (np.linalg.norm(pictures, axis=1, keepdims=True) + 1e-6), inside
    return cutout.derived["strips"]


def slid(image: Mipmap, cutout: Cutout, matrix: Array) -> Array:
    """The map along this one's axis at which a slender example correlates best."""
    axes = _axes(cutout)
    assert axes is not None
    (pictures, inside), length = _templates(cutout, axes), COLUMNS + 2 * REACH
    strip = image.warp(matrix @ axes @ geometry.shift((1 - length) / 2, (1 - ROWS) / 2), ROWS, length, False)[
        0
    ]
    windows = np.lib.stride_tricks.sliding_window_view(strip - strip.mean(), (ROWS, COLUMNS)).reshape(
        2 * REACH + 1, -1
    )
    variances = np.square(windows) @ inside.T - np.square(windows @ inside.T) / inside.sum(axis=1)
    correlations = windows @ pictures.T / np.sqrt(np.abs(variances) + 1e-3)
    # A plain object may lie on a ground of the other polarity.
    shift, best = divmod(
        int((np.abs(correlations) if cutout.plainness > 0.5 else correlations).argmax()), len(inside)
    )
    factor = FACTORS[best]
    return (
        matrix
        @ axes
        @ np.array([[factor, 0, shift - REACH], [0, factor, 0], [0, 0, 1]])
        @ np.linalg.inv(axes)
    )
