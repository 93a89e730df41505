"""kernels/detail.c in NumPy."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage


def levels(values):
    return np.floor(values.clip(0, 127) + 0.5)


def signed(values):
    return levels(64 + 63 * values.clip(-1, 1))


def pattern(luma, known):
    smooth = ndimage.correlate(np.log(luma + 0.1), np.outer([1, 4, 1], [1, 4, 1]) / 36, mode="nearest")
    band = smooth - ndimage.uniform_filter(smooth, 5, mode="nearest")
    spread = np.sqrt(ndimage.uniform_filter(band**2, 5, mode="nearest") + 0.01**2)
    keep = ndimage.minimum_filter(known, 3, mode="nearest").repeat(2, 0).repeat(2, 1)
    return (levels(64 + 31 * keep * (band / spread).clip(-2, 2)) - 64) / 31


def matched(own, other):
    """For each cell: its correlation unshifted and at its best shift, that one's lead, and its support."""
    shifted = sliding_window_view(np.pad(other, 4), own.shape)
    products = (shifted * own).reshape(9, 9, 12, 8, 12, 8).mean(axis=(3, 5))
    widened = ndimage.maximum_filter(products, (3, 3, 1, 1), mode="nearest")
    neighbours = np.array([[0, 1, 0], [1, 0, 1], [0, 1, 0]])[None, None]
    totals = (products + 0.5 * ndimage.correlate(widened, neighbours, mode="constant")).reshape(81, 12, 12)
    products, chosen = products.reshape(81, 12, 12), totals.argmax(axis=0)
    best, (y, x) = np.take_along_axis(products, chosen[None], 0)[0], np.indices((9, 9)).reshape(2, 81, 1, 1)
    far = np.maximum(abs(y - chosen // 9), abs(x - chosen % 9)) >= 3
    return products[40], best, best - np.where(far, products, -np.inf).max(axis=0), totals.max(axis=0) / 3


def agreement(own, other):
    still, best, lead, support = matched(own, other)
    (mine, _, unique, _), theirs = matched(own, own), matched(other, other)[0]
    planes = best, 2 * lead, still, support, mine, theirs, unique, 2 * best - 1.3 * np.sqrt(mine * theirs)
    ahead, possible = lead.clip(0).sum(), unique.clip(0).sum()
    sums = 5 * best.sum() / (mine.sum() + 1) - 2.5, 5 * ahead / (possible + 1) - 1
    return signed(np.dstack(planes)), np.array([*sums, np.log(ahead + 0.25), np.log(possible + 0.25) - 2])
