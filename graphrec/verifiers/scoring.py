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
    "constant": (-5.3, -6.1, 0),
    "in colour": (-2.1, -2.4, 0),  # both sides have colour
    "own contrast": (0.9, 0.9, 1),  # a faint example matches noise more easily
    "visible": (7.1, 7.3, 1),  # the log of the share inside the frame
    "tiny": (3.5, 4.3, 1),  # the log of the size in the image, over three ranges:
    "small": (3.4, 3.3, 1),  # a smaller match holds less evidence,
    "middling": (2.8, 3.9, 1),  # and has more places in which to arise by chance
    "pattern": (5.6, 10.7, 1),  # the cosine of texture and gradients, after the nodes moved
    "rigid pattern": (0.5, 0.0, 1),  # that of texture and outline, before
    "colour edges": (6.5, 7.2, 1),
    "busy places": (0.9, 0.5, 1),  # the correlation of the jets' energies
    "lightness": (7.2, 6.1, 1),  # the share of nodes that agree in it, exposure aside
    "colour": (2.7, 3.3, 1),  # the same, white balance aside
    "exact": (2.5, 0.8, 1),  # colour times the square of the rigid pattern
    "colour conflict": (-6.7, -7.9, -1),  # other colours where the pattern matches: a sibling
    "flaws": (-3.0, -6.1, -1),
    "colour flaws": (-9.6, -8.7, -1),
    "x1": (0.0, 0.0, -1),
    "x2": (-43.0, -33.7, -1),
    "tint": (-14.6, -13.1, -1),  # a green or purple cast, which lamps seldom give
    "warmth": (-1.4, -1.2, -1),
    "exposure": (-0.5, -0.8, -1),
    "contrast change": (-0.8, 0.0, -1),
    "leak": (-5.4, -5.9, -1),  # the object's colour goes on outside its outline
    "plain": (3.3, 3.1, 0),  # this and the rest count as far as the example is plain
    "plain rigid pattern": (0.0, 1.2, 1),
    "plain lightness": (1.7, 2.0, 1),
    "plain polarity": (1.8, 4.6, 1),  # the step across the outline is of one kind all round
    "plain gaps": (-9.9, -4.8, -1),  # the share of the outline with no edge under it
    "plain leak": (0.0, 0.0, -1),
    "plain distortion": (-20.2, -14.7, -1),
}
PATTERN = list(TERMS).index("rigid pattern")
SOFTNESS = 4
"""Log-odds are divided by this, so that good matches still differ in their scores."""

_COARSE, _FINE, _ = np.array(list(TERMS.values()), float).T
import os
if os.environ.get("W"): _COARSE, _FINE = np.load(os.environ["W"])


def coarse(evidence: Array) -> Array:
    """The log-odds of matches of coarse graphs, one a row."""
    return np.fmax(evidence @ _COARSE, -99)


def fine(evidence: Array) -> Array:
    """The log-odds of matches of fine graphs."""
    return np.fmax(evidence @ _FINE, -99)


def score(odds: float) -> float:
    """From 0 to 1; a half where a match is as likely right as wrong."""
    return 1 / (1 + math.exp(-odds / SOFTNESS))


def odds(score: float) -> float:
    """The log-odds of a score."""
    return SOFTNESS * math.log((score + 1e-9) / (1 - score + 1e-9))
