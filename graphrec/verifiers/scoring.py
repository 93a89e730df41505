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
    "constant": (-5.2, -2.5, 0),
    "in colour": (-2.4, -2.8, 0),  # both sides have colour
    "own contrast": (1.5, 1.0, 1),  # a faint example matches noise more easily
    "visible": (8.3, 9.5, 1),  # the log of the share inside the frame
    "tiny": (3.4, 4.9, 1),  # the log of the size in the image, over three ranges:
    "small": (2.9, 3.4, 1),  # a smaller match holds less evidence,
    "middling": (3.5, 4.3, 1),  # and has more places in which to arise by chance
    "pattern": (0.9, 1.6, 1),  # the cosine of texture and gradients, after the nodes moved
    "rigid pattern": (2.9, 1.9, 1),  # that of texture and outline, before
    "colour edges": (6.8, 7.4, 1),
    "busy places": (1.1, 1.5, 1),  # the correlation of the jets' energies
    "lightness": (8.2, 7.5, 1),  # the share of nodes that agree in it, exposure aside
    "colour": (3.5, 2.9, 1),  # the same, white balance aside
    "exact": (1.6, 8.5, 1),  # colour times the square of the rigid pattern
    "colour conflict": (-6.5, -11.9, -1),  # other colours where the pattern matches: a sibling
    "flaws": (-2.7, -8.1, -1),
    "colour flaws": (-52.3, -23.3, -1),
    "tint": (-12.9, -11.7, -1),  # a green or purple cast, which lamps seldom give
    "warmth": (-1.6, -0.2, -1),
    "exposure": (-1.2, -1.1, -1),
    "leak": (-4.9, -5.1, -1),  # the object's colour goes on outside its outline
    "plain": (-6.3, -7.0, 0),  # this and the rest count as far as the example is plain
    "plain rigid pattern": (0.0, 0.0, 1),
    "plain lightness": (7.0, 7.8, 1),
    "plain polarity": (0.0, 0.0, 1),  # the step across the outline is of one kind all round
    "plain gaps": (-13.1, -10.5, -1),  # the share of the outline with no edge under it
    "plain distortion": (-28.1, -26.2, -1),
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
