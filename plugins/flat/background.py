"""What an example says of its background, and so which of its pixels are evidence.

A cutout whose mask leaves a margin shows the part on the background that it will be found on. One whose
mask reaches all four sides came with alpha or from clutter: what lay outside the mask means nothing.
"""

from typing import NamedTuple

import numpy as np

from graphrec.api import Array

from .filters import filled, grown, shrunk

PLAIN = 24
"""A plain background stays within so many levels of its median."""
PLAIN_SHARE = 0.75
"""So much of the ring round a mask must be plain. The rest may be a neighbour, or a shadow."""
RIM = 3
"""The blur of an outline reaches this many pixels past it."""
RING = 8
"""The width of background, in pixels, that is sampled."""
PRINT_EDGE = 12
"""A step between neighbouring pixels inside a mask that counts as print."""
ENOUGH_PRINT = 3
"""With so many pixels of print for each of outline, an outline that may not show is not needed."""


class Evidence(NamedTuple):
    """An example's picture as its edges are read."""

    pixels: Array
    """uint8 (height, width, channels), with something harmless where nothing is known."""
    known: Array
    """bool: where `pixels` may be read."""
    mask: Array
    outline_unsigned: bool
    """Whether the outline counts, though the background may be lighter or darker."""
    surrounded: bool
    """Whether the background goes on beyond the frame as it is at the rim."""
    margin: int
    """Pixels added on each side of the cutout."""


def is_tight(mask: Array) -> bool:
    """Whether a mask reaches all four sides."""
    return bool(mask[0].any() and mask[-1].any() and mask[:, 0].any() and mask[:, -1].any())


def plain_background(pixels: Array, mask: Array) -> Array | None:
    """bool: the pixels outside a mask that show a plain background. None if there is no such thing."""
    outside = ~grown(mask, 1)
    ring = outside & grown(mask, RING)
    if not ring.any():
        return None
    shade = np.median(pixels[ring], axis=0).astype(np.int16)
    plain = (np.abs(pixels - shade) <= PLAIN).all(axis=2) & ~mask
    clear = ring & ~grown(mask, RIM)
    return plain if plain[clear if clear.any() else ring].mean() >= PLAIN_SHARE else None


def evidence_of(pixels: Array, mask: Array) -> Evidence:
    if mask.all():
        return Evidence(pixels, mask, mask, False, False, 0)
    plain = None if is_tight(mask) else plain_background(pixels, mask)
    if plain is not None:
        known = mask | plain | (grown(mask, RIM) & grown(plain, RIM))
        return Evidence(filled(pixels, known), known, mask, False, True, 0)
    inner = shrunk(mask, 1)
    steps = np.max([grown(plane, 1) - ~grown(~plane, 1) for plane in np.moveaxis(pixels, 2, 0)], axis=0)
    inner_print = (steps > PRINT_EDGE) & shrunk(mask, 2)
    if np.count_nonzero(inner_print) > ENOUGH_PRINT * np.count_nonzero(mask & ~inner):
        return Evidence(filled(pixels, inner), inner, mask, False, False, 0)
    margin = max(RING, max(mask.shape) // 8)
    shade = 0 if pixels[mask & ~inner].mean() > 127 else 255
    framed, mask = np.pad(pixels, [(margin, margin)] * 2 + [(0, 0)]), np.pad(mask, margin)
    framed[~mask] = shade
    return Evidence(framed, np.ones_like(mask), mask, True, True, margin)
