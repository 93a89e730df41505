"""From a matched graph's evidence to a score.

The log-odds that a match is right are a weighted sum of the terms below, which kernels/evidence.c
computes. Printed and plain objects have their own weights, blended by the example's plainness.
No term depends on the votes or on other examples, so a score means the same in every model.
`python -m benchmarks.calibrate` fits the weights, keeping the sign that each term's meaning demands.
"""

import math

import numpy as np

from ..tables import Array

# name: (sign, weights of a printed object at the coarse and the fine size, those of a plain one)
TERMS = {
    "constant": (0, -1.9, -0.2, -10.0, -13.5),
    "in colour": (0, -2.3, -2.3, 0.0, 0.0),  # both sides have colour
    "own contrast": (1, 2.9, 2.1, 0.0, 0.0),  # a faint example matches noise more easily
    "visible": (1, 8.4, 7.6, 4.7, 4.2),  # the log of the share inside the frame
    "tiny": (1, 4.4, 5.3, 2.7, 2.8),  # the log of the size in the image, over three ranges:
    "small": (1, 3.2, 2.6, 1.5, 1.1),  # a smaller match holds less evidence,
    "middling": (1, 4.5, 4.7, 0.0, 0.0),  # and has more places in which to arise by chance
    "pattern": (1, 4.3, 2.6, 0.0, 0.0),  # how far the cosine of texture and gradients is above chance
    "pattern in harsh light": (
        1,
        0.0,
        4.0,
        0.0,
        0.0,
    ),  # it counts for more where the light has spoilt the colours
    "rigid pattern": (1, 0.0, 0.0, 2.2, 0.0),  # the cosine of texture and outline before the nodes move
    "exact": (1, 23.8, 18.6, 1.1, 0.5),  # a near-perfect match makes up for a small size
    "colour edges": (1, 6.6, 6.4, 0.0, 0.0),  # the cosine of the colour gradients
    "busy places": (1, 1.7, 2.3, 5.2, 6.3),  # the correlation of the jets' energies
    "lightness": (1, 5.4, 4.3, 6.8, 11.5),  # the share of nodes that agree in it, exposure aside
    "colour": (1, 5.1, 3.6, 6.6, 5.5),  # the same, white balance aside
    "colour conflict": (-1, -4.0, -9.9, -10.0, -9.6),  # other colours where the pattern matches
    "flaws": (-1, -5.3, -6.1, 0.0, -0.3),  # another pattern, or other colours, with a good match on
    "colour flaws": (-1, -41.0, -29.9, 0.0, 0.0),  # both sides of them: the marks of a sibling
    "tint": (-1, -15.3, -14.9, -5.0, -3.4),  # a green or purple cast, which lamps seldom give
    "exposure": (-1, 0.0, -0.1, -8.7, -7.1),  # the change of overall lightness
    "leak": (-1, -6.6, -5.9, 0.0, 0.0),  # the object's colour goes on outside its outline
    "gaps": (-1, 0.0, 0.0, -17.9, -17.8),  # the share of the outline with no edge under it
    "step": (1, 0.3, 0.0, 0.0, 0.0),  # how much lightness changes across the outline, either way
    "distortion": (-1, 0.0, 0.0, -41.7, -25.9),  # stretch and shear, by which one outline mimics another
}
RIGID_PATTERN = list(TERMS).index("rigid pattern")
SOFTNESS = 4
"""Log-odds are divided by this, so that good matches still differ in their scores."""
IMPOSSIBLE = -99.0

_WEIGHTS = np.array(list(TERMS.values()), float)[:, 1:].reshape(-1, 2, 2)


def log_odds(evidence: Array, fine: bool) -> Array:
    """For each row of evidence, from coarse graphs or from fine ones."""
    printed, plain = (evidence[:, :-1] @ _WEIGHTS[..., int(fine)]).T
    return np.asarray(np.fmax(printed + evidence[:, -1] * (plain - printed), IMPOSSIBLE))


def score(odds: float) -> float:
    """From 0 to 1; a half where a match is as likely right as wrong."""
    return 1 / (1 + math.exp(-odds / SOFTNESS))


def odds_of(score: float) -> float:
    """The log-odds of a score."""
    return SOFTNESS * math.log((score + 1e-9) / (1 - score + 1e-9))
