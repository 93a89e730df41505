"""From a matched graph's evidence to a score.

The log-odds that a match is right are a weighted sum of the terms below, which kernels/evidence.c
computes. Printed and plain objects have their own weights, blended by the example's plainness.
No term depends on the votes or on other examples, so a score means the same in every model.
`python -m benchmarks.calibrate` fits the weights, keeping the sign that each term's meaning demands.
"""

import math

import numpy as np

from graphrec_ext import elastic

# name: (sign, weights of a printed object at the coarse and the fine size, those of a plain one)
TERMS = {
    "constant": (0, -0.9, 1.6, -10.0, -15.3),
    "in colour": (0, -2.2, -2.1, 0.0, 0.0),  # both sides have colour
    "own contrast": (1, 2.4, 2.1, 0.0, 0.0),  # a faint example matches noise more easily
    "visible": (1, 6.0, 6.2, 5.1, 4.8),  # the log of the share inside the frame
    "tiny": (1, 3.8, 4.3, 2.1, 2.4),  # the log of the size in the image, over three ranges:
    "small": (1, 3.5, 3.1, 1.8, 1.2),  # a smaller match holds less evidence,
    "middling": (1, 4.9, 5.7, 0.0, 0.0),  # and has more places in which to arise by chance
    "pattern": (1, 4.1, 3.2, 0.0, 0.0),  # how far texture and gradients agree beyond chance
    "pattern in harsh light": (1, 0.0, 2.1, 0.0, 0.0),  # where light has spoilt the colours
    "rigid pattern": (1, 6.0, 6.0, 15.7, 9.8),  # how near perfect it is before the nodes move
    "exact": (1, 16.7, 13.0, 0.0, 0.0),  # a near-perfect match makes up for a small size
    "colour edges": (1, 7.0, 7.1, 0.0, 0.0),  # the cosine of the colour gradients
    "busy places": (1, 1.2, 1.4, 3.7, 5.4),  # the correlation of the jets' energies
    "lightness": (1, 4.9, 3.9, 7.4, 12.5),  # the share of nodes that agree in it, exposure aside
    "colour": (1, 5.2, 3.3, 7.9, 6.4),  # the same, white balance aside
    "colour conflict": (-1, -3.3, -10.4, -6.1, -9.3),  # other colours where the pattern matches
    "flaws": (-1, -5.0, -5.0, 0.0, 0.0),  # another pattern or colour, with a good match on
    "colour flaws": (-1, -53.4, -48.7, 0.0, 0.0),  # both sides of them: the marks of a sibling
    "tint": (-1, -16.9, -17.5, -5.7, -3.2),  # a green or purple cast, which lamps seldom give
    "exposure": (-1, -1.0, -1.0, -8.4, -6.9),  # the change of overall lightness
    "leak": (-1, -5.9, -5.1, 0.0, 0.0),  # the object's colour goes on outside its outline
    "gaps": (-1, 0.0, 0.0, -18.7, -15.7),  # the share of the outline with no edge under it
    "distortion": (-1, -1.0, -1.0, -40.4, -24.8),  # stretch and shear, which let one shape mimic another
}
SOFTNESS = 4
"""Log-odds are divided by this, so that good matches still differ in their scores."""
IMPOSSIBLE = -99.0

_WEIGHTS = np.array(list(TERMS.values()), float)[:, 1:].reshape(-1, 2, 2)


def log_odds(matches: list[elastic.Match], fine: bool) -> list[float]:
    """For each match, of coarse graphs or of fine ones."""
    return elastic.weigh(matches, _WEIGHTS[..., int(fine)], IMPOSSIBLE)


def score(odds: float) -> float:
    """From 0 to 1; a half where a match is as likely right as wrong."""
    return 1 / (1 + math.exp(-odds / SOFTNESS))


def odds_of(score: float) -> float:
    """The log-odds of a score."""
    return SOFTNESS * math.log((score + 1e-9) / (1 - score + 1e-9))
