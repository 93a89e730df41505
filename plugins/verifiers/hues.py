"""Recoloured look-alikes. A lamp shifts all of a print's log colours alike, and a camera scales them,
but neither turns one about another. The judge is slow to believe that against a perfect pattern."""

import numpy as np

from graphrec.api import Array, Cutout
from graphrec_ext.judge import Frame, standardise
from graphrec_ext.warp import Mipmap

from . import judge

SIDE = judge.SIDES["look"]
RED, BLUE = 1.18, 1.63j
"""They make the nodes' two colour ratios an even complex plane."""
LEAST_SPREAD, LEAST_CORRELATION = 0.12, 0.7
"""With fainter colours, or less of a common pattern in them, the turn means nothing."""
TURNS, LOST = (20, 45), 6.0
"""Over these degrees, a match loses up to so many log-odds."""


def loss(image: Mipmap, cutout: Cutout, frame: Frame, matrix: Array) -> float:
    """The log-odds that a match loses for the turn between its colours and the example's."""
    patches = [
        judge.example_patch(cutout, judge.square_of(cutout), SIDE, True),
        frame.patch(image, matrix, SIDE),
    ]
    own, seen = standardise(np.array(patches))[1]
    inside = own[3] * seen[4] > 0.95
    if np.count_nonzero(inside) < 2:
        return 0.0
    a, b = (RED * nodes[1][inside] + BLUE * nodes[2][inside] for nodes in (own, seen))
    product, spreads = np.vdot(a - a.mean(), b - b.mean()) / len(a), (a.std(), b.std())
    if min(spreads) < LEAST_SPREAD or abs(product) < LEAST_CORRELATION * spreads[0] * spreads[1]:
        return 0.0
    return float(np.interp(abs(np.angle(product, deg=True)), TURNS, (0, LOST)))
