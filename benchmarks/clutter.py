"""Cluttered backgrounds as Westphal et al. 2006 made them: random patches of other test images."""

from collections.abc import Sequence

import numpy as np

from graphrec.tables import Array

SMALLEST, LARGEST, BORDER = 12, 39, 10


def clutter(rng: np.random.Generator, pool: Sequence[Array], height: int, width: int) -> Array:
    """An RGB picture made of patches from the pool's pictures, away from their empty borders.

    One patch covers each cell of a grid, and the cells are painted in random order.
    """
    canvas = np.zeros((height + 2 * LARGEST, width + 2 * LARGEST, 3), np.uint8)
    cells = np.mgrid[0:height:SMALLEST, 0:width:SMALLEST].reshape(2, -1).T + LARGEST
    sizes = rng.integers(SMALLEST, LARGEST + 1, cells.shape)
    corners = rng.permutation(cells) - rng.integers(sizes - SMALLEST + 1)
    sources = rng.integers(BORDER, np.subtract(pool[0].shape[:2], BORDER) - sizes)
    patches = np.column_stack([corners, sizes, sources, rng.integers(len(pool), size=len(cells))])
    for y, x, high, wide, top, left, picture in patches.tolist():
        canvas[y : y + high, x : x + wide] = pool[picture][top : top + high, left : left + wide]
    return canvas[LARGEST:-LARGEST, LARGEST:-LARGEST].copy()
