"""From a matched graph's evidence to a score.

The log-odds that a match is right are a weighted sum of the terms below, which kernels/evidence.c
computes. No term depends on the votes or on other examples, so a score means the same in every model.
`python -m benchmarks.calibrate` fits the weights, keeping the sign that each term's meaning demands.
"""

import math

import numpy as np

from ..tables import Array

# name: (weight at the coarse size, weight at the fine size, sign)
TERMS = {
    "constant": (-1.8, -0.5, 0),
    "in colour": (-2.2, -1.8, 0),  # both sides have colour
    "own contrast": (1.7, 0.9, 1),  # a faint example matches noise more easily
    "visible": (8.8, 8.1, 1),  # the log of the share inside the frame
    "tiny": (4.3, 4.2, 1),  # the log of the size in the image, over three ranges:
    "small": (3.0, 2.9, 1),  # a smaller match holds less evidence,
    "middling": (3.6, 3.7, 1),  # and has more places in which to arise by chance
    "pattern": (3.4, 2.1, 1),  # how far the cosine of texture and gradients is above chance
    "pattern in harsh light": (0.0, 5.1, 1),  # it counts for more where the light has spoilt the colours
    "rigid pattern": (0.8, 0.0, 1),  # the cosine of texture and outline before the nodes move
    "exact": (11.5, 9.4, 1),  # a near-perfect match makes up for a small size
    "colour edges": (6.5, 6.2, 1),  # the cosine of the colour gradients
    "busy places": (1.1, 1.4, 1),  # the correlation of the jets' energies
    "lightness": (5.2, 4.0, 1),  # the share of nodes that agree in it, exposure aside
    "colour": (4.5, 4.0, 1),  # the same, white balance aside
    "colour conflict": (-4.9, -8.7, -1),  # other colours where the pattern matches
    "flaws": (-2.7, 0.0, -1),  # another pattern, or other colours, with a good match on
    "colour flaws": (-46.6, -38.1, -1),  # both sides of them: the marks of a sibling
    "tint": (-12.4, -13.0, -1),  # a green or purple cast, which lamps seldom give
    "exposure": (-0.9, -1.5, -1),  # the change of overall lightness
    "leak": (-5.3, -5.0, -1),  # the object's colour goes on outside its outline
    "plain": (-6.0, -4.8, 0),  # this and the rest count as far as the example is plain
    "plain pattern": (0.0, 0.0, 1),
    "plain lightness": (5.0, 5.8, 1),
    "plain gaps": (-5.8, -13.3, -1),  # the share of the outline with no edge under it
    "plain distortion": (-28.3, -21.8, -1),  # stretch and shear, by which one outline mimics another
}
RIGID_PATTERN = list(TERMS).index("rigid pattern")
SOFTNESS = 4
"""Log-odds are divided by this, so that good matches still differ in their scores."""
IMPOSSIBLE = -99.0

_WEIGHTS = np.array(list(TERMS.values()), float).T[:2]


def log_odds(evidence: Array, fine: bool) -> Array:
    """For each row of evidence, from coarse graphs or from fine ones."""
    return np.asarray(np.fmax(evidence @ _WEIGHTS[int(fine)], IMPOSSIBLE))


def score(odds: float) -> float:
    """From 0 to 1; a half where a match is as likely right as wrong."""
    return 1 / (1 + math.exp(-odds / SOFTNESS))


def odds_of(score: float) -> float:
    """The log-odds of a score."""
    return SOFTNESS * math.log((score + 1e-9) / (1 - score + 1e-9))
