"""An example as edges: probes at each level of its pyramid, and its directions at the coarsest."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from graphrec import geometry
from graphrec.api import Array, Cutout
from graphrec.lazy import kept
from graphrec_ext.claims import Edges

from . import pyramids
from .background import Evidence, evidence_of
from .derived import derived
from .filters import blurred, grown, sampled, sobel
from .probes import Probes, noise_of, probes_of, ridges_of
from .pyramids import Mix

FAINT = 1.0
"""A slope of so many grey levels a pixel is half rounding, and half direction."""
BLURRED = 1.55
"""A level is too fine for an example whose slopes grow by this factor on the next: 1 for a step, 2 for a
ramp."""
FADED = 0.3
"""A level is too coarse if thin lines keep less than this share of their slope."""
LEAST_RIDGE = 48
"""Or if fewer pixels of edge are left, with which a ring has no turn and every blot matches."""
SCORED_SIZE = 320
"""Edges are scored on a level where the example is no longer, so that they may be a third of a per cent
off."""
COARSE_PROBES, FINE_PROBES = 96, 384
"""Enough to steer a fit; and enough for its noise to fall to a hundredth of a pixel."""
STEADY, SLOPED = 0.6, 0.2
"""A direction is of use if it keeps this length over shifts of half a pixel, and has this share of a
strong slope."""
HALF_PIXEL = 0.7
"""The blur, in samples, that stands for shifts of up to half a pixel."""
SURE_LENGTH = 0.9
"""The longest vector is made this long at least: a sliver is all rim, and must still count."""
SECTORS = 8
"""One for each bit of a byte, as claims.pyx reads them."""


class Directions(NamedTuple):
    """What the dense search should see of an example at one zoom, sampled twice in each of its pixels."""

    vectors: Array
    """complex64 (height, width): the mean over shifts of half a pixel of the field's vector."""
    worth: Array
    """float32, 0 where a vector is of no use."""
    origin: Array
    """The anchor's column and row."""


class Template:
    """Its poses lead from the cutout's pixels, less `anchor`, to an image's."""

    def __init__(self, evidence: Evidence, mix: Mix) -> None:
        self.mix, self.outline_unsigned = mix, evidence.outline_unsigned
        self._beyond = "nearest" if evidence.surrounded else "grid-constant"
        self._levels = pyramids.pyramid_of(pyramids.grey_of(evidence.pixels, mix))
        self._known, self._cover = (
            [level / np.float32(255) for level in pyramids.pyramid_of(each * np.uint8(255))]
            for each in (evidence.known, evidence.mask)
        )
        noise = noise_of(self._levels[0])
        self._ridges = [
            ridges_of(grey, grown(cover > 0.05, 1) & (known > 0.5), noise / 2**level)
            for level, (grey, cover, known) in enumerate(
                zip(self._levels, self._cover, self._known, strict=True)
            )
        ]
        self.probes: list[Probes] = []
        """Coarsest first. Empty if the example has no edges."""
        slopes = [ridges.strong for ridges in self._ridges]
        if not slopes[0]:
            return
        sharp = next(
            (n for n in range(len(slopes) - 1) if slopes[n + 1] < BLURRED * slopes[n]), len(slopes) - 1
        )
        points = pyramids.to_base(self._ridges[sharp].xy, sharp)
        self._anchor = np.rint(points.mean(axis=0), dtype=float)
        self.anchor = self._anchor - evidence.margin
        self.radius = max(2.0, float(np.linalg.norm(points - self._anchor, axis=1).max()))
        self.top = next(
            (
                level
                for level in range(len(slopes) - 1, 0, -1)
                if len(self._ridges[level].xy) >= LEAST_RIDGE and slopes[level] >= FADED * slopes[sharp]
            ),
            0,
        )
        """The level of the dense search."""
        finest = min(sharp, self.top)
        scored = min(max(finest, math.ceil(math.log2(2 * self.radius / SCORED_SIZE))), self.top)
        self.scored = 0
        """The position in `probes` of those that give the score."""
        for level in range(self.top, finest - 1, -1):
            if probes := self._probes(level, FINE_PROBES if level <= scored else COARSE_PROBES):
                if level >= scored:
                    self.scored = len(self.probes)
                self.probes.append(probes)

    def _probes(self, level: int, most: int) -> Probes | None:
        cover = self._cover[level]
        unsigned = grown(cover < 0.9, 1) & self.outline_unsigned
        grey, ridges = self._levels[level], self._ridges[level]
        known = self._known[level].copy()
        if level and self._beyond != "nearest":  # halving has mixed the rim with a guess at what lies beyond
            known[[0, -1]] = known[:, [0, -1]] = 0
        share_known = partial(sampled, known, outside=self._beyond)
        return probes_of(grey, level, ridges, share_known, unsigned.view(np.uint8), self._anchor, most)

    def directions(self, zoom: float, doubled: bool) -> Directions:
        """As on a level of an image where one of the example's pixels has this size."""
        level = min(max(0, math.floor(math.log2(0.5 / zoom))), len(self._levels) - 1)
        pitch = 0.5 / zoom / 2**level
        blur = math.sqrt(max(0, pitch**2 - 0.25))  # what further halvings would have added
        anchor = pyramids.to_level(self._anchor, level)
        origin = np.ceil(anchor / pitch).astype(int)
        shape = (origin + (np.array(self._levels[level].shape[::-1]) - anchor) / pitch).astype(int)[::-1] + 1

        places = np.moveaxis(np.indices(shape, np.float32)[::-1], 0, 2) * pitch + (anchor - origin * pitch)

        def resampled(image: Array, sigma: float, outside: str) -> Array:
            return sampled(blurred(image, sigma, outside), places, outside)

        gradient = sobel(resampled(self._levels[level], blur, "nearest"), 2)
        steepness = np.abs(gradient)
        vectors = gradient / np.sqrt(np.square(steepness) + FAINT**2)
        vectors = blurred(np.square(vectors) if doubled else vectors, HALF_PIXEL)
        vectors *= np.square(resampled(self._known[level], 1.5 * pitch, self._beyond))
        vectors /= min(1, np.abs(vectors).max() / SURE_LENGTH + 1e-6)
        length = np.abs(vectors)
        steepness *= (resampled(self._cover[level], 2 * pitch, "grid-constant") > 0.02) * length
        slope = np.minimum(steepness / (0.7 * steepness.max() + 1e-6), 1)
        worth = np.sqrt(slope) * length * ((length >= STEADY * length.max()) & (slope >= SLOPED))
        return Directions(vectors, worth, origin)

    @kept
    def length(self) -> float:
        """Of the edges that give the score."""
        return self.probes[self.scored].length

    @kept
    def edges(self) -> Edges:
        """Its probes, and the directions in which its edges face within two pixels of each place."""
        level = round(math.log2(self.probes[self.scored].spacing))
        ridges, bits = self._ridges[level], np.zeros(np.add(self._levels[level].shape, 4), np.uint8)
        (x, y), (nx, ny) = ridges.xy.astype(int).T, ridges.normals.T
        facing = np.arctan2(ny, nx) * SECTORS / (2 * np.pi)
        own = np.bitwise_or(*(1 << np.rint(facing + side).astype(int) % SECTORS for side in (-0.5, 0.5)))
        for row, column in np.ndindex(5, 5):
            bits[y + row, x + column] |= own.astype(np.uint8)
        matrix = (
            geometry.shift(2, 2) @ geometry.stretch(0.5**level, 0.5**level) @ geometry.shift(*self._anchor)
        )
        return Edges(self.probes[self.scored].table, bits, matrix, self.radius)


@derived
def template_of(cutout: Cutout) -> Template:
    evidence = evidence_of(cutout.pixels, cutout.mask)
    return Template(evidence, pyramids.best_mix(evidence.pixels))


@derived
def to_anchored(cutout: Cutout) -> Array:
    """3 x 3, from the example as given to the coordinates in which its template's poses start."""
    return np.asarray(geometry.shift(*-template_of(cutout).anchor) @ np.linalg.inv(cutout.matrix))
