"""An example as a copy's pixels are compared with it (kernels/residuals.c)."""

from typing import NamedTuple

import numpy as np

from graphrec import geometry
from graphrec.api import Array, Cutout, pixels
from graphrec.lazy import kept
from graphrec_ext import residuals
from graphrec_ext.warp import Mipmap

from .background import RIM, evidence_of
from .derived import derived
from .filters import blurred, enclosed, filled, grown, shrunk, smoothed, sobel, spread_evenly
from .scene import Scene
from .template import template_of

SOFTER, SOFTEST = 1.2, 2.8
"""The two blurs, in pixels, whose mixture stands for any change of focus."""
ATTACHED, BURR = 4, 10
"""A difference in the background begins within so many pixels of the part, or in a hole, and is followed
that far."""
LEAST_CONTRAST = 0.06
EDGE = 0.25
"""A sample lies on an edge if its slope has this share of the steepest."""
FRINGE, LEAST_PIXELS = 0.7, 3
"""A difference has so many pixels over their tolerance, and reaches as far as they are over this share of
it."""
VARIATION_REACH, VARIATION_MARGIN = 2, 1.25
"""What varies among a few good copies will vary a little farther, and more, among many."""
BLOCK, LEAST_ROWS = 16, 3
ZONE, VARIATION = 5, 6


class Comparison(NamedTuple):
    """Of one copy."""

    misfit: float
    """The mean square of what differs, over the contrast. It can be compared between examples."""
    blobs: list[tuple[float, float, float, float, int, float]]
    """As `residuals.blobs` gives them, in the image."""


class Reference:
    def __init__(self, cutout: Cutout, contrast: float, planes: Array, samples: Array) -> None:
        self.contrast, self.planes, self.samples = contrast, planes, samples
        self.frame = geometry.shift(*-template_of(cutout).anchor)
        """From its pixels to where the template's poses start."""
        self._cutout, (height, width) = cutout, cutout.mask.shape
        self._corners = np.array([[0, 0, width - 1, width - 1], [0, height - 1, 0, height - 1], [1, 1, 1, 1]])

    def residuals(self, image: Scene, matrix: Array, ignored: Array | None = None) -> tuple[float, Array]:
        """The misfit and the planes of a copy, given the matrix from the reference's pixels to the
        image's."""
        _, height, width = self.planes.shape
        xs, ys, _ = (matrix @ self._corners).tolist()
        if min(*xs, *ys) < 0 or max(xs) > image.width - 1 or max(ys) > image.height - 1:
            beyond = image.beyond(matrix, height, width)
            ignored = beyond if ignored is None else np.maximum(ignored, beyond)
        seen = image.warp(matrix, height, width, len(self.planes) > VARIATION + 1)
        return residuals.residuals(self.planes, self.samples, self.contrast, seen, ignored)

    def compare(self, image: Scene, pose: Array, ignored: Array | None = None) -> Comparison:
        matrix = pose @ self.frame
        misfit, planes = self.residuals(image, matrix, ignored)
        return Comparison(misfit, residuals.blobs(planes, matrix, FRINGE, LEAST_PIXELS))

    def covered(self, pose: Array, neighbours: list[tuple["Reference", Array]]) -> Array:
        """float32, 1 where other parts lie at their poses."""
        _, height, width = self.planes.shape
        shared = np.zeros((height, width), np.float32)
        for other, other_pose in neighbours:
            between = np.linalg.inv(other_pose @ other.frame) @ pose @ self.frame
            np.maximum(shared, other.halo.warp(between, height, width, False)[0], out=shared)
        return shared

    @kept
    def halo(self) -> Mipmap:
        """The part, as far as its blur reaches."""
        margin = 2 * RIM + 2
        halo = grown(np.pad(self._cutout.mask, margin), RIM + 1) * np.uint8(255)
        return Mipmap(halo[..., None], geometry.shift(-margin, -margin))

    @kept
    def outer(self) -> Array:
        """bool: the background and the outline, which a neighbour may change without hiding anything."""
        return _widened(~shrunk(np.pad(self._cutout.mask, 1), RIM + 1)[1:-1, 1:-1])

    def varied(self, copies: list[tuple[Scene, Array]]) -> "Reference":
        """One that also allows what these good copies show, each at its pose."""
        planes = self.planes.copy()
        for image, pose in copies:
            excess, misses = self.residuals(image, pose @ self.frame)[1]
            np.maximum(planes[VARIATION], misses * (excess > FRINGE), out=planes[VARIATION])
        planes[VARIATION] = VARIATION_MARGIN * self.contrast * grown(planes[VARIATION], VARIATION_REACH)
        return Reference(self._cutout, self.contrast, planes, self.samples)


def _widened(planes: Array) -> Array:
    """To a size that the kernel takes."""
    *others, height, width = planes.shape
    return np.pad(planes, [(0, 0)] * len(others) + [(0, max(0, LEAST_ROWS - height)), (0, -width % BLOCK)])


def _zones(mask: Array, known: Array) -> Array:
    """As in kernels/residuals.h, less what smoothing mixes with the unknown."""
    usable, whole = shrunk(np.pad(known, 1), 1)[1:-1, 1:-1], enclosed(mask)
    return np.asarray(
        np.select([mask, grown(whole, ATTACHED), grown(whole, BURR)], [1, 2, 3]) * usable, np.float32
    )


def _samples(zones: Array, steepness: Array) -> Array:
    compared = zones > 0
    if not compared.any():
        compared[:] = True
    on_edge = compared & (steepness >= EDGE * steepness[compared].max())
    on_part = (zones == 1) if (zones == 1).any() else compared
    flat = on_part & (steepness <= np.median(steepness[on_part]))
    background = (zones > 1) & ~on_edge
    kinds = map(np.flatnonzero, (flat, background if background.any() else flat, on_edge))
    chosen = [
        np.resize(each[spread_evenly(len(each), residuals.SAMPLES)], residuals.SAMPLES) for each in kinds
    ]
    return np.concatenate(chosen).astype(np.int32)


@derived
def reference_of(cutout: Cutout) -> Reference:
    evidence, mask = evidence_of(cutout.pixels, cutout.mask), cutout.mask
    height, width = mask.shape
    window = np.s_[evidence.margin : evidence.margin + height, evidence.margin : evidence.margin + width]
    known = evidence.known[window]
    if evidence.outline_unsigned:
        known = shrunk(np.pad(mask, 2), 2)[2:-2, 2:-2]
    own = filled(cutout.pixels, known) if known.any() else cutout.pixels
    luma, *colours = smoothed(pixels.planes(own))
    zones = _zones(mask, known)
    shown = smoothed(pixels.planes(evidence.pixels))[:, evidence.known]
    contrast = max(LEAST_CONTRAST, float(np.ptp(np.percentile(shown, [0.5, 99.5], axis=1), axis=0).max()))
    steepness = grown(np.abs(sobel(luma)), 1)
    background = blurred(~mask, 1.0) * (zones == 2).any()
    planes = [luma, blurred(luma, SOFTER) - luma, blurred(luma, SOFTEST) - luma, background, steepness, zones]
    planes.append(np.zeros_like(luma))
    if colours:
        planes += [*colours, grown(np.maximum(*(np.abs(sobel(each)) for each in colours)), 2)]
    stacked = _widened(np.array(planes, np.float32))
    return Reference(cutout, contrast, stacked, _samples(stacked[ZONE], _widened(steepness)))
