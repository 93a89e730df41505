"""The image that a graph's jets describe (model graphs, figures 2 and 6).

Taking jets is linear: j = A x. The reconstruction is the image x that minimises |A x - j|^2 + d^2
|x|^2, found by LSQR. A is the compiled filter bank; its transpose adds up the filters at each node,
weighted by the jet. Jets hold no mean brightness, so x is zero where no node reaches.
"""

from functools import cache

import numpy as np

from graphrec.api.gabor import GaborBank
from graphrec.arrays import Array

BANK = GaborBank(reach=3)
STEPS = 8
DAMPING = 0.02
"""Nodes that have moved apart contradict each other, and an undamped fit would ring round them.
This is about a fifth of the gain of A, with a node every 10 px."""


@cache
def _filters() -> list[tuple[int, Array]]:
    """For each scale, the radius and the pixel weights (2 * directions, side * side) that give a
    jet's real and imaginary parts. They are the bank's response to an impulse, mirrored."""
    radii = np.ceil(BANK.reach * BANK.sigma / BANK.wave_numbers - 1e-9).astype(int).tolist()
    middle = radii[-1] + 1
    impulse = np.pad(np.ones((1, 1), np.float32), middle)
    weights = BANK.grid(impulse, 1, 0).view(np.float32)[::-1, ::-1]
    filters = []
    for radius, of_scale in zip(radii, np.split(weights, BANK.scales, axis=2), strict=True):
        window = slice(middle - radius, middle + radius + 1)
        filters.append((radius, of_scale[window, window].reshape(-1, 2 * BANK.directions).T.copy()))
    return filters


def reconstruct(jets: Array, points: Array, shape: tuple[int, int]) -> Array:
    """float32 of `shape`, from `BANK`'s complex jets at whole pixels (x, y) inside it."""
    from scipy.sparse.linalg import LinearOperator, lsqr

    filters = _filters()
    pad = filters[-1][0]
    padded, nodes = (shape[0] + 2 * pad, shape[1] + 2 * pad), points.astype(int) + pad

    def take_jets(image: Array) -> Array:
        return BANK.at(image.reshape(padded).astype(np.float32), nodes).view(np.float32).ravel()

    def add_filters(values: Array) -> Array:
        image = np.zeros(padded, np.float32)
        by_scale = np.split(values.reshape(len(nodes), -1).astype(np.float32), len(filters), axis=1)
        for (r, weights), parts in zip(filters, by_scale, strict=True):
            for (x, y), patch in zip(nodes.tolist(), parts @ weights, strict=True):
                image[y - r : y + r + 1, x - r : x + r + 1] += patch.reshape(2 * r + 1, -1)
        return image.ravel()

    wanted = np.ascontiguousarray(jets, np.complex64).view(np.float32).ravel()
    operator = LinearOperator((len(wanted), padded[0] * padded[1]), take_jets, add_filters, dtype=np.float32)
    image = lsqr(operator, wanted, DAMPING, iter_lim=STEPS)[0]
    return image.reshape(padded)[pad:-pad, pad:-pad].astype(np.float32)
