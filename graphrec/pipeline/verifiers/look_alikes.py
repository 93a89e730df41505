"""Tells apart examples that differ in less than the judge can see, such as a digit.

The rivals and the image are warped into one frame at full detail. Where two examples a and b differ,
the image i leans to a by <i - b, a - b> / |a - b|^2: 1 if it is a, and 0 if it is b. Whatever they
share drops out of that, and so does most of the light.
"""

import math
from collections.abc import Sequence

import numpy as np

from graphrec import geometry
from graphrec.arrays import Array
from graphrec.pipeline.examples import Cutout
from graphrec_ext.warp import Mipmap

LONGEST = 192
"""Pixels of the frame."""
DIFFERENT = 0.12
"""Examples differ where they are this far apart, if white is 1; less is noise or a slip of the map."""
ALIKE = 0.2
"""Examples that differ in a greater share of their pixels are left to the judge."""
FEWEST_PIXELS = 6


def carried(leader: Cutout, member: Cutout) -> Array:
    """3 x 3, from a member of a family to its leader, both as given."""
    (left, top, right, bottom), (x, y, u, v) = leader.bounds, member.bounds
    stretch = np.diag([(right - left + 1) / (u - x + 1), (bottom - top + 1) / (v - y + 1), 1])
    return (
        geometry.shift((left + right) / 2, (top + bottom) / 2)
        @ stretch
        @ geometry.shift(-(x + u) / 2, -(y + v) / 2)
    )


class Comparison:
    """An image in the frame of one example that has been placed on it."""

    def __init__(self, image: Mipmap, cutout: Cutout, matrix: Array, colour: bool) -> None:
        left, top, right, bottom = cutout.bounds
        scale = geometry.turn_and_scale(matrix, cutout.center)[1]
        zoom = max(cutout.matrix[0, 0], 1 / scale, cutout.size / LONGEST)
        self.shape = math.ceil((bottom - top + 1) / zoom), math.ceil((right - left + 1) / zoom)
        frame = geometry.shift(left, top) @ np.diag([zoom, zoom, 1])
        self.to_image, self.colour = matrix @ frame, colour
        self.inside = np.flatnonzero(cutout.cover(frame, *self.shape) > 0.9)
        self.own = self._pixels(cutout.warp(frame, *self.shape, colour))
        self.seen = self._lit_alike(image.warp(self.to_image, *self.shape, colour))

    def _pixels(self, planes: Array) -> Array:
        return planes.reshape(len(planes), -1).take(self.inside, axis=1)

    def _lit_alike(self, planes: Array) -> Array:
        """With the gain and the offsets that bring them nearest to the placed example's."""
        pixels = self._pixels(planes)
        mean = self.own.sum(axis=1, keepdims=True) / max(1, len(self.inside))
        pixels -= pixels.sum(axis=1, keepdims=True) / max(1, len(self.inside))
        gain = (np.vdot(self.own - mean, self.own - mean) + 1) / (abs(np.vdot(self.own - mean, pixels)) + 1)
        return np.asarray(mean + min(gain, 5) * pixels)

    def example(self, cutout: Cutout, matrix: Array) -> Array:
        """Another example in this frame, given its own map to the image."""
        return self._lit_alike(cutout.warp(np.linalg.solve(matrix, self.to_image), *self.shape, self.colour))

    def nearest(self, examples: Sequence[Array], count: int) -> list[int]:
        """The positions of the examples that are most like the image."""
        return list(
            np.argsort([np.vdot(each - self.seen, each - self.seen) for each in examples], kind="stable")[
                :count
            ]
        )

    def lean(self, a: Array, b: Array) -> float:
        """A half where they are too alike or too unlike to say."""
        gap = a - b
        differing = np.flatnonzero(np.einsum("ij,ij->j", gap, gap) > DIFFERENT**2)
        if not FEWEST_PIXELS <= len(differing) <= ALIKE * len(self.inside):
            return 0.5
        gap = gap.take(differing, axis=1)
        return float(np.vdot((self.seen - b).take(differing, axis=1), gap) / np.vdot(gap, gap))
