"""Grey pyramids of examples and images. Pixel x of level n lies at (x + 0.5) * 2**n - 0.5 of level 0."""

import numpy as np

from graphrec.api import Array
from graphrec_ext import edges

Mix = tuple[int, int, int]
"""Weights of red, green and blue, in 64ths."""
LUMA: Mix = (19, 38, 7)
MIXES: tuple[Mix, ...] = (LUMA, (64, 0, 0), (0, 64, 0), (0, 0, 64))
LUMA_ENOUGH = 0.4
"""Luma serves if its edges have this share of the strongest channel's, so that most examples share it."""
SMALLEST = 4
"""No level is made from one with a shorter side."""


def grey_of(pixels: Array, mix: Mix) -> Array:
    """uint8 (height, width), from (height, width, 1 or 3)."""
    return pixels[..., 0] if pixels.shape[2] == 1 else edges.mix(pixels, mix)


def best_mix(pixels: Array) -> Mix:
    """The grey in which a picture keeps its edges: red on a green as bright has none in luma."""

    def edge_strength(mix: Mix) -> float:
        grey = grey_of(pixels, mix).astype(np.float32)
        return float(np.sqrt(sum(np.square(np.diff(grey, axis=axis)).sum() for axis in (0, 1))))

    if pixels.shape[2] == 1:
        return LUMA
    strengths = list(map(edge_strength, MIXES))
    return LUMA if strengths[0] >= LUMA_ENOUGH * max(strengths) else MIXES[int(np.argmax(strengths))]


def pyramid_of(grey: Array) -> list[Array]:
    """A grey image and its halvings."""
    if min(grey.shape) < 2:
        grey = np.pad(grey, [(0, int(side < 2)) for side in grey.shape], "edge")
    levels = [np.ascontiguousarray(grey)]
    while min(levels[-1].shape) >= SMALLEST:
        levels.append(edges.reduce(levels[-1]))
    return levels


def to_base(points: Array, level: int) -> Array:
    """Places on a level, as places on level 0."""
    return (points + 0.5) * 2**level - 0.5


def to_level(points: Array, level: int) -> Array:
    """Places on level 0, as places on another."""
    return (points + 0.5) / 2**level - 0.5
