"""The view maker that keeps examples at their own resolution."""

from dataclasses import dataclass

import numpy as np

from graphrec.api import Array, Cutout, InputError, Picture, pixels

from ..flat.background import RIM, is_tight, plain_background
from ..flat.filters import grown
from ..flat.template import template_of
from .foreground import foreground
from .given import Given

LONGEST = 2048
"""A longer example is reduced to this many pixels."""
LEAST_AREA, LEFT_OUT = 30, 0.5
"""A part that was found has so many pixels, and leaves no more than this share of them over. Otherwise the
picture is a cut from some pattern, and all of it counts."""
MARGIN, MARGIN_SHARE = 16, 0.1
"""The background that is kept round a part: so many pixels, or this share of its size."""


@dataclass
class FullSize(Given):
    """Images as they are, and examples cropped but not resized, for a read-out that works from pixels.

    Args:
        find_background: whether a plain background is left out of an example that has no mask.
    """

    find_background: bool = True

    supplies = frozenset({"full-size examples"})

    def crop(self, picture: Picture, mask: Array | None, find_background: bool) -> Cutout:
        cutout = pixels.whole(picture, mask)
        if find_background and self.find_background and min(cutout.mask.shape) > 2:
            cutout = _without_background(cutout)
        cutout = _cropped(cutout, shows_background=picture.alpha is None)
        height, width = cutout.mask.shape
        if (factor := max(height, width) / LONGEST) > 1:
            cutout = pixels.resized(cutout, max(1, round(width / factor)), max(1, round(height / factor)))
        cutout = pixels.owned(cutout)
        if not template_of(cutout).probes:
            raise InputError("it has no edges, being too small or too plain for this preset")
        return cutout


def _without_background(cutout: Cutout) -> Cutout:
    found = foreground(cutout.pixels)
    if found is None or np.count_nonzero(found) < LEAST_AREA or is_tight(found):
        return cutout
    plain = plain_background(cutout.pixels, found)
    if plain is None or np.count_nonzero(~(plain | grown(found, RIM))) > LEFT_OUT * np.count_nonzero(found):
        return cutout
    return Cutout(cutout.pixels, found, cutout.matrix)


def _cropped(cutout: Cutout, shows_background: bool) -> Cutout:
    """With a margin if the part lies on a plain background, and else with none (see background.py)."""
    left, top, right, bottom = pixels.bounds(cutout.mask)
    margin = max(MARGIN, round(MARGIN_SHARE * max(right - left, bottom - top)))
    roomy = pixels.cropped(cutout, left - margin, top - margin, right + margin, bottom + margin)
    if shows_background and plain_background(roomy.pixels, roomy.mask) is not None:
        return roomy
    return pixels.cropped(cutout, left, top, right, bottom)
