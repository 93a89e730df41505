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
from .filters import enclosed, filled, grown, shrunk
from .scene import Scene
from .template import template_of


class Leeway(NamedTuple):
    """As in kernels/patches.h, but gains and the least contrast are shares of the whole copy's."""

    reach: float
    stretches: bool
    least_gain: float
    most_gain: float
    either: bool
    least_contrast: float
    shape: float
    tone: float
    colour: float


SAME = Leeway(0.5, False, 0.7, 1.3, False, 0.35, 0.17, 0.07, 0.05)
"""At the example's own size: text may be antialiased in another way, and the screenshot may be a JPEG."""
RESIZED = Leeway(2.0, True, 0.6, 1.5, False, 0.6, 0.2, 0.08, 0.05)
"""At another size, glyphs are hinted and spaced anew, and frames stay one pixel wide."""
THEMED = Leeway(1.0, False, 0.6, 1.5, True, 0.7, 0.18, math.inf, 0.1)
"""In another theme only shapes and hues are kept, and frames and shadows are drawn in other ways."""
OUTLIER, LEAST_FORGIVEN, MOST_FORGIVEN = 1.9, 0.85, 1.35
"""Hinting at another size disturbs every patch of a text, and a wrong character only its own. So the worst
may be that many times the typical error, within these bounds."""
SAME_SIZE = 0.03
"""No display is scaled by less, so a fit within this is at the example's own size."""
EXACT = 0.05
"""An error that needs no second opinion."""
ONE_SHADE = 0.012
"""Three levels of 255."""
FAINTEST = 0.1
"""No contrast is taken to be less, or the noise of JPEG would be all there is to see."""
COLOUR_NOISE = 0.25
"""Nor less than this share of its colours', which JPEG leaks into luma."""
INK = 1.45
"""The factor by which a copy's ink may be heavier or lighter. A disabled button's is far lighter."""
THEMED_CONTRAST = 0.3, 3.0
"""The factors by which a theme may change a widget's contrast. Anything fainter is a watermark."""
RIM_WEIGHT = 0.3
"""Of a pixel beside a transparent one, which is partly background."""
BACKGROUND = 0.25
"""Pixels this near to the colour of the border may be background, or a shadow on it."""


class Error(NamedTuple):
    worst: float
    forgiven: float
    """As much as a true copy may have."""


class Stencil:
    """`planes` are the weight, the luma and, if the example has any, its colour."""

    def __init__(self, cutout: Cutout, to_cutout: Array, mix: pyramids.Mix) -> None:
        self._shape = height, width = cutout.mask.shape
        weights = np.where(shrunk(cutout.mask, 1), 1, RIM_WEIGHT * cutout.mask)
        lacking = [(0, 0), *((0, max(-side % patches.STEP, patches.SIDE - side)) for side in (height, width))]
        own = pixels.planes(filled(cutout.pixels, cutout.mask))
        self.planes = np.concatenate(
            [np.pad(weights[None], lacking), np.pad(own, lacking, "edge")], dtype=np.float32
        )
        self._to_cutout = to_cutout @ geometry.shift(-patches.MARGIN, -patches.MARGIN)
        self._solid, self._mix = weights == weights.max(), _mix_of_planes(mix)
        self._contrast, *colours = np.ptp(own[:, self._solid], axis=1).tolist()
        self._faintest = FAINTEST + COLOUR_NOISE * max(colours, default=0)
        paper = _median(own[0][self._solid])
        ink = np.abs(own[0] - paper) * self._solid
        self._inked = grown(ink > ink.max() / 2, 2) & self._solid
        self._bare = (ink <= ink.max() / 8) & self._solid
        self._ink = self._ink_of(own[0])

    def error(self, scene: Scene, matrix: Array, either: bool, limit: float) -> Error:
        """Of the copy that a matrix leads to from the cutout's pixels. Where it is more than `limit` times
        what is forgiven, it is only a lower bound."""
        _, height, width = self.planes.shape
        margin, (own_height, own_width) = patches.MARGIN, self._shape
        seen = scene.warp(matrix @ self._to_cutout, height + 2 * margin, width + 2 * margin, True)
        inner = seen[0, margin : margin + own_height, margin : margin + own_width]
        resized = abs(matrix[0, 0] - 1) > SAME_SIZE or abs(matrix[1, 0]) > SAME_SIZE
        leeway, planes = (RESIZED, self._without_rim) if resized else (SAME, self.planes)
        limit *= MOST_FORGIVEN if resized else 1
        error, typical = self._worst(planes, seen, leeway, 1, limit)
        if EXACT < error <= limit and self._contrast > self._faintest:
            error = max(error, abs(math.log(self._ink_of(inner) / self._ink, INK)))
        if error <= limit and self._mix is not None and len(seen) == 3:
            mixed = self._worst(
                *_mixed(self._mix, planes, seen), leeway._replace(tone=math.inf), 1, 2 * limit
            )
            error = max(error, mixed[0] / 2)  # JPEG keeps one channel far less well than luma
        if either and error > EXACT:
            error, typical = min((error, typical), self._themed(seen, inner, leeway, limit))
        return Error(error, min(max(OUTLIER * typical, LEAST_FORGIVEN), MOST_FORGIVEN) if resized else 1)

    def _themed(self, seen: Array, inner: Array, usual: Leeway, limit: float) -> tuple[float, float]:
        values, (least, most) = inner[self._solid], THEMED_CONTRAST
        gain = min(max(float(values.max() - values.min()) / (self._contrast + 1e-6), least), most)
        themed = THEMED._replace(reach=max(THEMED.reach, usual.reach), stretches=usual.stretches)
        errors = self._worst(self._without_rim, seen, themed, gain, limit)
        if errors[0] > 1 and (recoloured := self._on_background(inner)) is not None:
            lenient = RESIZED._replace(reach=usual.reach, stretches=usual.stretches)
            errors = min(errors, self._worst(recoloured, seen, lenient, 1, limit))
        return errors

    def _ink_of(self, luma: Array) -> float:
        """How heavily the boldest strokes are drawn on the commonest shade. Blur does not change it."""
        return float(np.abs(luma[self._inked] - _median(luma[self._bare])).sum()) + 1 / 255

    def _worst(
        self, planes: Array, seen: Array, leeway: Leeway, gain: float, limit: float
    ) -> tuple[float, float]:
        """The worst error and the typical one. Both ways, since a patch of the example could step aside
        from ink that only the copy has."""

        def one_way(planes: Array, seen: Array, gain: float, contrast: float) -> tuple[float, float]:
            gains = leeway.least_gain * gain, leeway.most_gain * gain
            least_contrast = max(self._faintest, leeway.least_contrast * contrast)
            scaled = (*leeway[:2], *gains, leeway.either, least_contrast, *leeway[-3:])
            return patches.worst_patch(planes, seen, scaled, limit)

        errors, margin = one_way(planes, seen, gain, gain * self._contrast), patches.MARGIN
        if leeway.reach < 1 or not EXACT < errors[0] <= limit:
            return errors
        copy = np.concatenate([planes[:1], seen[:, margin:-margin, margin:-margin]])
        example = np.pad(planes[1:], [(0, 0), (margin, margin), (margin, margin)], "edge")
        worst, typical = one_way(copy, example, 1 / gain, self._contrast)
        return max(errors[0], worst), max(errors[1], typical)

    @kept
    def _without_rim(self) -> Array:
        """Resampling mixes the outermost pixels with what lies round the copy."""
        planes, (height, width) = self.planes.copy(), self._shape
        planes[0, [0, height - 1]] *= RIM_WEIGHT
        planes[0, :, [0, width - 1]] *= RIM_WEIGHT
        return planes

    @kept
    def _background(self) -> tuple[Array, Array] | None:
        """For an icon on a plain background: where that surely is, and the pixels that it may tinge."""
        height, width = self._shape
        own = self.planes[1:, :height, :width]
        shade = np.median(
            np.concatenate([own[:, 0], own[:, -1], own[:, :, 0], own[:, :, -1]], axis=1), axis=1
        )
        distance = np.abs(own - shade[:, None, None]).max(axis=0)
        outside = ~enclosed(distance > ONE_SHADE)
        sure = shrunk(outside, 1)
        unsure = grown(distance <= ONE_SHADE, 1) | (grown(outside, 2) & (distance <= BACKGROUND))
        return (sure, unsure & ~sure) if sure.any() and np.mean(~unsure) > RIM_WEIGHT / 3 else None

    def _on_background(self, seen: Array) -> Array | None:
        """The planes of an icon that keeps its own colours while a theme changes its background."""
        if self._background is None:
            return None
        (sure, unsure), (height, width) = self._background, self._shape
        planes = self.planes.copy()
        planes[0, :height, :width] *= ~unsure
        planes[1, :height, :width][sure] = seen[sure].mean()
        return planes


def _mixed(mix: Array, planes: Array, seen: Array) -> tuple[Array, Array]:
    """Both in the grey in which an example of one brightness has its edges."""
    return np.stack([planes[0], np.tensordot(mix, planes[1:], 1)]), np.tensordot(mix, seen, 1)[None]


def _median(values: Array) -> float:
    return float(np.partition(values, len(values) // 2)[len(values) // 2])


def _mix_of_planes(mix: pyramids.Mix) -> Array | None:
    """The weights of the three planes that make a grey other than luma."""
    if mix == pyramids.LUMA:
        return None
    red, green, blue = np.divide(mix, sum(mix)).tolist()
    return np.array([1, red - green * LUMA[0] / LUMA[1], blue - green * LUMA[2] / LUMA[1]], np.float32)


def stencil_of(cutout: Cutout, scale: float) -> Stencil:
    """For copies of this size. A smaller copy has lost detail, so the example is reduced too, by thirds of
    an octave."""
    steps = max(0, round(-3 * math.log2(scale)))
    known = cutout.derived.setdefault("stencils", {})
    if steps not in known:
        own = Cutout(cutout.pixels, cutout.mask, geometry.IDENTITY)
        if steps:
            height, width = (max(1, round(side * 2 ** (-steps / 3))) for side in cutout.mask.shape)
            own = pixels.resized(own, width, height)
        known[steps] = Stencil(own, own.matrix, template_of(cutout).mix)
    return known[steps]
