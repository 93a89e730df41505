"""Finds the object on a plain background that reaches the picture's border."""

import numpy as np

from graphrec.api import Array
from graphrec.geometry import hull

BORDER_SHARE = 0.6
"""So much of the border must be plain; the object may touch the rest."""
NOISE = 14
"""The most that a plain background strays from a smooth shade, in levels of 255."""
NEARLY_CONVEX = 0.8
"""A printed object that fills this much of its hull is a pack with print that reaches its edge."""
SPECK = 0.02
"""Pieces smaller than this share of the largest are dirt."""
ONE_PIECE, CUT_OFF = 0.85, 0.05
"""With no piece of this share, and this share of the border taken, the picture is a tight cut from a
larger pattern, and all of it counts."""


def foreground(pixels: Array) -> Array | None:
    """The object's mask in a small uint8 (height, width, 1 or 3) picture, or None if the
    background is not plain or is all there is.

    An object of one colour keeps its holes. In any other, patches that look like the background are
    more likely print, so they count as object where it lies on all four sides of them.
    """
    from scipy import ndimage

    distance = _distance_from_background(pixels)
    if distance is None:
        return None
    pieces, count = ndimage.label(distance > 1)
    if not count:
        return None
    sizes = np.bincount(pieces.ravel())
    sizes[0] = 0
    mask = (sizes > SPECK * sizes.max())[pieces]
    if sizes.max() < ONE_PIECE * np.count_nonzero(mask) and _is_cut_off(mask):
        return None
    core = ndimage.binary_erosion(mask, iterations=2)
    if core.any() and np.ptp(np.percentile(pixels[core], [5, 95], axis=0), axis=0).max() > 4 * NOISE:
        filled, convex = _between(mask, 0) & _between(mask, 1), _convex(mask)
        return convex if np.count_nonzero(filled) > NEARLY_CONVEX * np.count_nonzero(convex) else filled
    # The outline of a plain part lies halfway up its blurred edge.
    return np.asarray(mask & (distance > np.median(distance[core if core.any() else mask]) / 2))


def _distance_from_background(pixels: Array) -> Array | None:
    """How far each pixel is from a smooth shade fitted to the border, in units of its noise."""
    height, width, _ = pixels.shape
    x, y = np.linspace(-1, 1, width, dtype=np.float32), np.linspace(-1, 1, height, dtype=np.float32)
    border = np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]]).astype(np.float32)
    u = np.concatenate([x, x, np.full_like(y, -1), np.full_like(y, 1)])
    v = np.concatenate([np.full_like(x, -1), np.full_like(x, 1), y, y])
    terms = np.stack([np.ones_like(u), u, v, u * u + v * v], axis=1)
    error = np.abs(border - np.median(border, axis=0)).max(axis=1)
    for tolerance in (3 * NOISE, NOISE, NOISE / 2):
        near = error <= max(tolerance, float(np.median(error)))
        shade = np.linalg.lstsq(terms[near], border[near])[0]
        error = np.abs(border - terms @ shade).max(axis=1)
    if np.mean(error <= NOISE) < BORDER_SHARE:
        return None
    distance = np.zeros((height, width), np.float32)
    for channel, (level, across, down, round_) in enumerate(shade.T):
        smooth = (level + across * x + round_ * x * x) + (down * y + round_ * y * y)[:, None]
        np.maximum(distance, np.abs(pixels[..., channel] - smooth), out=distance)
    return distance / np.float32(8 + 3 * np.percentile(error[error <= NOISE], 75))


def _is_cut_off(mask: Array) -> bool:
    return bool(np.concatenate([mask[0], mask[-1], mask[:, 0], mask[:, -1]]).mean() > CUT_OFF)


def _between(mask: Array, axis: int) -> Array:
    after = np.logical_or.accumulate(mask, axis)
    return np.asarray(after & np.flip(np.logical_or.accumulate(np.flip(mask, axis), axis), axis))


def _convex(mask: Array) -> Array:
    corners, rows = hull(mask), np.arange(len(mask))[:, None]
    (x, y), (dx, dy) = corners.T, (np.roll(corners, -1, axis=0) - corners).T
    crossing = x + (rows - y) * dx / np.where(dy, dy, 1)  # of each edge's line with each row
    left = np.where(dy < 0, crossing, -np.inf).max(axis=1, keepdims=True)
    right = np.where(dy > 0, crossing, np.inf).min(axis=1, keepdims=True)
    columns = np.arange(mask.shape[1])
    return np.asarray(mask | (columns >= left) & (columns <= right) & (rows >= y.min()) & (rows <= y.max()))
