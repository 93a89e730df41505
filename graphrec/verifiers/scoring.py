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
    "constant": (-2.6, -0.6, 0),
    "in colour": (-2.3, -2.3, 0),  # both sides have colour
    "own contrast": (1.5, 1.5, 1),  # a faint example matches noise more easily
    "visible": (8.7, 8.7, 1),  # the log of the share inside the frame
    "tiny": (3.7, 4.3, 1),  # the log of the size in the image, over three ranges:
    "small": (3.0, 3.2, 1),  # a smaller match holds less evidence,
    "middling": (3.2, 4.1, 1),  # and has more places in which to arise by chance
    "pattern": (0.9, 2.0, 1),  # how far the cosine of texture and gradients is above chance
    "rigid pattern": (2.2, 0.9, 1),  # the cosine of texture and outline before the nodes move
    "exact": (11.3, 7.4, 1),  # a near-perfect match makes up for a small size
    "colour edges": (5.9, 6.6, 1),  # the cosine of the colour gradients
    "busy places": (1.2, 1.3, 1),  # the correlation of the jets' energies
    "lightness": (6.2, 5.8, 1),  # the share of nodes that agree in it, exposure aside
    "colour": (3.5, 3.9, 1),  # the same, white balance aside
    "colour conflict": (-6.5, -9.6, -1),  # other colours where the pattern matches
    "flaws": (-0.2, -6.0, -1),  # another pattern, or other colours, with a good match on
    "colour flaws": (-47.2, -28.0, -1),  # both sides of them: the marks of a sibling
    "tint": (-14.0, -11.2, -1),  # a green or purple cast, which lamps seldom give
    "exposure": (-0.9, -1.0, -1),  # the change of overall lightness
    "leak": (-5.2, -5.8, -1),  # the object's colour goes on outside its outline
    "plain": (-7.5, -8.5, 0),  # this and the rest count as far as the example is plain
    "plain lightness": (7.0, 9.1, 1),
    "plain gaps": (-6.0, -9.0, -1),  # the share of the outline with no edge under it
    "plain distortion": (-37.7, -24.5, -1),  # stretch and shear, by which one outline mimics another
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
