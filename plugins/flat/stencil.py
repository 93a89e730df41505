"""An example as a copy on a screen is compared with it, and how far that may differ."""

import math
from typing import NamedTuple

import numpy as np

from graphrec import geometry
from graphrec.api import Array, Cutout, pixels
from graphrec.arrays import LUMA
from graphrec.lazy import kept
from graphrec_ext import patches

from . import pyramids
from .filters import enclosed, grown, shrunk
from .scene import Scene
from .template import template_of


class Leeway(NamedTuple):
    """As in kernels/patches.h, but gains and the least contrast are shares of the whole copy's."""

    reach: float
    least_gain: float
    most_gain: float
    either: bool
    least_contrast: float
    shape: float
    tone: float
    colour: float


SAME = Leeway(0.5, 0.7, 1.3, False, 0.35, 0.17, 0.07, 0.05)
"""At the example's own size: text may be antialiased in another way, and the screenshot may be a JPEG."""
RESIZED = Leeway(2.0, 0.6, 1.5, False, 0.6, 0.2, 0.08, 0.05)
"""At another size, glyphs are hinted and spaced anew, and frames stay one pixel wide."""
THEMED = Leeway(1.0, 0.6, 1.5, True, 0.8, 0.2, math.inf, 0.1)
"""In another theme only shapes and hues are kept, and frames and shadows are drawn in other ways."""
SAME_SIZE = 0.03
EXACT = 0.012
"""A copy that is nowhere farther from the example needs no more comparing: three levels of 255."""
FAINTEST = 0.1
"""No contrast is taken to be less, or the noise of JPEG would be all there is to see."""
INK = 1.45
"""The factor by which a copy's ink may be heavier or lighter. A disabled button's is far lighter."""
THEMED_CONTRAST = 0.3, 3.0
RIM_WEIGHT = 0.3
"""Of a pixel beside a transparent one, which is partly background."""
BACKGROUND = 0.25
"""Pixels this near to the colour of the border may be background, or a shadow on it."""


class Stencil:
    """`planes` are the weight, the grey in which the example has its edges, and its colour if it has any."""

    def __init__(self, cutout: Cutout, to_cutout: Array, mix: pyramids.Mix) -> None:
        self._mix = _mix_of_planes(mix)
        self._shape = height, width = cutout.mask.shape
        weights = np.where(shrunk(cutout.mask, 1), 1, RIM_WEIGHT * cutout.mask)
        lacking = [(0, max(-side % patches.STEP, patches.SIDE - side)) for side in (height, width)]
        own = self._mixed(pixels.planes(cutout.pixels))
        self.planes = np.pad(np.concatenate([weights[None], own]), [(0, 0), *lacking]).astype(np.float32)
        self._to_cutout = to_cutout @ geometry.shift(-patches.MARGIN, -patches.MARGIN)
        self._solid = weights == weights.max()
        self._contrast = float(np.ptp(own[0][self._solid]))
        self._ink = _ink(own[0][self._solid])

    def _mixed(self, planes: Array) -> Array:
        if self._mix is not None and len(planes) == 3:
            planes[0] += self._mix[0] * planes[1] + self._mix[1] * planes[2]
        return planes

    def error(self, scene: Scene, matrix: Array, either: bool, limit: float) -> float:
        """Of the copy that a matrix leads to from the cutout's pixels: 1 is as much as is forgiven. Above
        the limit it is only a lower bound."""
        _, height, width = self.planes.shape
        margin, (own_height, own_width) = patches.MARGIN, self._shape
        seen = self._mixed(
            scene.warp(matrix @ self._to_cutout, height + 2 * margin, width + 2 * margin, True)
        )
        inner = seen[:, margin : margin + own_height, margin : margin + own_width]
        resized = abs(math.hypot(matrix[0, 0], matrix[1, 0]) - 1) > SAME_SIZE or abs(matrix[1, 0]) > SAME_SIZE
        leeway, planes = (RESIZED, self._without_rim) if resized else (SAME, self.planes)
        error = self._worst(planes, seen, leeway, 1, limit)
        if 0 < error <= limit and self._contrast > FAINTEST:
            error = max(error, abs(math.log(_ink(inner[0][self._solid]) / self._ink, INK)))
        if either and error > 0:
            gain = float(np.ptp(inner[0][self._solid])) / (self._contrast + 1e-6)
            themed = THEMED._replace(reach=max(THEMED.reach, leeway.reach))
            error = min(
                error, self._worst(self._without_rim, seen, themed, np.clip(gain, *THEMED_CONTRAST), limit)
            )
            if error > limit and (recoloured := self._on_background(inner)) is not None:
                error = min(
                    error, self._worst(recoloured, seen, RESIZED._replace(reach=leeway.reach), 1, limit)
                )
        return error

    def _worst(self, planes: Array, seen: Array, leeway: Leeway, gain: float, limit: float) -> float:
        reach, least_gain, most_gain, either, least_contrast, *rest = leeway
        contrast = max(FAINTEST, least_contrast * gain * self._contrast)
        return patches.worst_patch(
            planes, seen, (reach, least_gain * gain, most_gain * gain, either, contrast, *rest), limit
        )

    @kept
    def _without_rim(self) -> Array:
        """Resampling mixes the outermost pixels with what lies round the copy."""
        planes, (height, width) = self.planes.copy(), self._shape
        planes[0, [0, height - 1]] *= RIM_WEIGHT
        planes[0, :, [0, width - 1]] *= RIM_WEIGHT
        return planes

    @kept
    def _background(self) -> tuple[Array, Array, Array] | None:
        """For an icon on a plain background: where that surely is, its colour, and the pixels that it may tinge."""
        height, width = self._shape
        own = self.planes[1:, :height, :width]
        shade = np.median(
            np.concatenate([own[:, 0], own[:, -1], own[:, :, 0], own[:, :, -1]], axis=1), axis=1
        )
        distance = np.abs(own - shade[:, None, None]).max(axis=0)
        outside = ~enclosed(distance > EXACT)
        sure = shrunk(outside, 1)
        unsure = grown(distance <= EXACT, 1) | (grown(outside, 2) & (distance <= BACKGROUND))
        return (sure, shade, unsure & ~sure) if sure.any() and np.mean(~unsure) > RIM_WEIGHT / 3 else None

    def _on_background(self, seen: Array) -> Array | None:
        """The planes of an icon that keeps its own colours while a theme changes its background."""
        if self._background is None:
            return None
        (sure, shade, unsure), (height, width) = self._background, self._shape
        planes = self.planes.copy()
        planes[0, :height, :width] *= ~unsure
        planes[1, :height, :width][sure] = seen[0][sure].mean()
        return planes


def _ink(values: Array) -> float:
    """How much is drawn on the commonest shade. Blur does not change it."""
    middle = np.partition(values, len(values) // 2)[len(values) // 2]
    return float(np.abs(values - middle).mean()) + 1 / 255


def _mix_of_planes(mix: pyramids.Mix) -> tuple[float, float] | None:
    """What a grey adds to luma, for each of red less luma and blue less luma."""
    if mix == pyramids.LUMA:
        return None
    red, green, blue = np.divide(mix, sum(mix)).tolist()
    return red - green * LUMA[0] / LUMA[1], blue - green * LUMA[2] / LUMA[1]


def stencil_of(cutout: Cutout, scale: float) -> Stencil:
    """For copies of this size. A smaller copy has lost detail, so the example is reduced too, by thirds of an octave."""
    steps = max(0, round(-3 * math.log2(scale)))
    known = cutout.derived.setdefault("stencils", {})
    if steps not in known:
        own = Cutout(cutout.pixels, cutout.mask, geometry.IDENTITY)
        if steps:
            height, width = (max(1, round(side * 2 ** (-steps / 3))) for side in cutout.mask.shape)
            own = pixels.resized(own, width, height)
        known[steps] = Stencil(own, own.matrix, template_of(cutout).mix)
    return known[steps]
