"""Crops an example from its picture, at the default preset's working size."""

import numpy as np

from graphrec import geometry
from graphrec.api import Array, Cutout, Picture, pixels

from .foreground import foreground

KEPT = 272
"""The long side of a kept picture: an object of 256 pixels and its margins."""
FRAME = 2
BACKDROPS = np.array([24, 112, 232], np.uint8)


def cut_out(picture: Picture, mask: Array | None, find_background: bool) -> Cutout:
    """The object with a small margin, reduced if it is large."""
    cutout = pixels.whole(picture, mask)
    if find_background:
        cutout = _from_background(cutout)
    elif not cutout.mask.all():
        cutout = _on_backdrop(_with_margin(cutout))
    return pixels.owned(_framed(_reduced(cutout)))


def _framed(cutout: Cutout) -> Cutout:
    """With some background all round, so that the outline shows where the object touches the border."""
    mask = cutout.mask
    left, top, right, bottom = pixels.bounds(mask)
    if mask.all() or min(left, top, mask.shape[1] - right, len(mask) - bottom) >= FRAME:
        return cutout
    sample = np.divmod(np.flatnonzero(~mask)[:: mask.size // 2000 + 1], mask.shape[1])
    background = np.median(cutout.pixels[sample], axis=0).astype(np.uint8)
    framed = np.tile(background, (len(mask) + 2 * FRAME, mask.shape[1] + 2 * FRAME, 1))
    framed[FRAME:-FRAME, FRAME:-FRAME] = cutout.pixels
    return Cutout(framed, np.pad(mask, FRAME), cutout.matrix @ geometry.shift(-FRAME, -FRAME))


def _with_margin(cutout: Cutout) -> Cutout:
    left, top, right, bottom = pixels.bounds(cutout.mask)
    margin = max(4, max(right - left, bottom - top) // 32)
    return pixels.cropped(cutout, left - margin, top - margin, right + margin, bottom + margin)


def _reduced(cutout: Cutout) -> Cutout:
    height, width = cutout.mask.shape
    factor = max(height, width) / KEPT
    if factor <= 1:
        return cutout
    return pixels.resized(cutout, max(1, round(width / factor)), max(1, round(height / factor)))


def _from_background(cutout: Cutout) -> Cutout:
    """Find the object in a small copy; if it is small there, look again in a crop round it."""
    small = _reduced(cutout)
    mask = foreground(small.pixels)
    if mask is None:
        return small
    found = _with_margin(Cutout(small.pixels, mask, small.matrix))
    if small is cutout or max(found.mask.shape) > 0.75 * KEPT:
        return found
    height, width = found.mask.shape
    edges = np.array([[-0.5, -0.5], [width - 0.5, height - 0.5]])
    corners = geometry.apply(np.linalg.inv(cutout.matrix) @ found.matrix, edges)
    return _from_background(pixels.cropped(cutout, *np.ceil(corners).astype(int).ravel().tolist()))


def _on_backdrop(cutout: Cutout) -> Cutout:
    """The object on the grey that its outline shows best against, whatever was behind it."""
    mask = cutout.mask
    rim = mask.copy()
    rim[1:-1, 1:-1] &= ~(mask[:-2, 1:-1] & mask[2:, 1:-1] & mask[1:-1, :-2] & mask[1:-1, 2:])
    greys = cutout.pixels[rim.nonzero()].mean(axis=1, keepdims=True)
    contrast = np.minimum(np.abs(greys - BACKDROPS), 36).mean(axis=0)
    shade = BACKDROPS[np.argmax(contrast >= 0.9 * contrast.max())]
    inside = np.dstack([mask] * cutout.pixels.shape[2])  # broadcasting over three bytes is slow
    return Cutout(np.where(inside, cutout.pixels, shade), mask, cutout.matrix)
