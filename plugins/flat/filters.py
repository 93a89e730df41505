"""Filters for examples. SciPy is imported only once one is used."""

import numpy as np

from graphrec.api import Array


def grown(image: Array, reach: int) -> Array:
    """The largest value within so many pixels, across and down."""
    from scipy import ndimage

    return np.asarray(ndimage.maximum_filter(image, 2 * reach + 1))


def shrunk(mask: Array, reach: int) -> Array:
    """A mask less all that lies within so many pixels of its outside. The frame is no outside."""
    return ~grown(~mask, reach)


def blurred(image: Array, sigma: float, outside: str = "nearest") -> Array:
    """By a Gaussian, in single precision."""
    from scipy import ndimage

    return np.asarray(ndimage.gaussian_filter(image, sigma, output=np.result_type(image, "f4"), mode=outside))


def smoothed(planes: Array) -> Array:
    """By 1 2 1 along the last two axes, as the kernels do."""
    padded = np.pad(planes, [(0, 0)] * (planes.ndim - 2) + [(1, 1)] * 2, "edge")
    down = padded[..., :-2, :] + 2 * padded[..., 1:-1, :] + padded[..., 2:, :]
    return np.asarray((down[..., :-2] + 2 * down[..., 1:-1] + down[..., 2:]) / 16)


def sobel(image: Array, step: int = 1) -> Array:
    """complex64: the slopes along x and y as real and imaginary parts, over `step` pixels."""
    padded, s = np.pad(image.astype(np.float32), step, "edge"), step
    sums, steps = padded[: -2 * s] + 2 * padded[s:-s] + padded[2 * s :], padded[2 * s :] - padded[: -2 * s]
    down = steps[:, : -2 * s] + 2 * steps[:, s:-s] + steps[:, 2 * s :]
    return np.asarray((sums[:, 2 * s :] - sums[:, : -2 * s] + 1j * down) / 8, np.complex64)


def sampled(image: Array, xy: Array, outside: str = "nearest") -> Array:
    """float32: bilinear values at places (..., 2)."""
    from scipy import ndimage

    return np.asarray(ndimage.map_coordinates(image, [xy[..., 1], xy[..., 0]], np.float32, 1, outside))


def filled(pixels: Array, known: Array) -> Array:
    """With the nearest known pixel in place of each other, which adds no edge."""
    from scipy import ndimage

    if known.all():
        return pixels
    rows, columns = ndimage.distance_transform_edt(~known, return_distances=False, return_indices=True)
    return np.ascontiguousarray(pixels[rows, columns])


def enclosed(mask: Array) -> Array:
    """A mask with its holes filled."""
    from scipy import ndimage

    pieces, _ = ndimage.label(np.pad(~mask, 1, constant_values=True))
    return np.asarray(pieces[1:-1, 1:-1] != pieces[0, 0])


def spread_evenly(count: int, most: int) -> Array:
    """Up to `most` of so many positions, in order. Steps of the golden ratio do not fall in with an image's
    rows, as even steps would."""
    if count <= most:
        return np.arange(count)
    return ((np.arange(most) + np.arange(most) * 0.6180339887 % 1) * (count / most)).astype(int)
