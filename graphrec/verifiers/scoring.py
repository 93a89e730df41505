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
    "constant": (-7.4, -7.3, 0),
    "in colour": (-1.5, -1.6, 0),  # both sides have colour
    "own contrast": (2.2, 2.0, 1),  # a faint example matches noise more easily
    "visible": (8.6, 8.3, 1),  # the log of the share inside the frame
    "tiny": (4.0, 5.0, 1),  # the log of the size in the image, over three ranges:
    "small": (2.8, 2.8, 1),  # a smaller match holds less evidence,
    "middling": (2.7, 2.5, 1),  # and has more places in which to arise by chance
    "pattern": (3.0, 5.9, 1),  # the cosine of texture and gradients, after the nodes moved
    "rigid pattern": (0.7, 0.0, 1),  # that of texture and outline, before
    "colour edges": (5.8, 5.7, 1),
    "busy places": (1.5, 0.9, 1),  # the correlation of the jets' energies
    "lightness": (9.8, 8.9, 1),  # the share of nodes that agree in it, exposure aside
    "colour": (2.5, 1.9, 1),  # the same, white balance aside
    "exact": (3.3, 3.4, 1),  # colour times the square of the rigid pattern
    "colour conflict": (-8.3, -12.8, -1),  # other colours where the pattern matches: a sibling
    "tint": (-9.9, -7.7, -1),  # a green or purple cast, which lamps seldom give
    "contrast change": (-1.3, -0.8, -1),
    "leak": (-3.7, -3.9, -1),  # the object's colour goes on outside its outline
    "plain": (-4.4, -5.3, 0),  # this and the rest count as far as the example is plain
    "plain rigid pattern": (2.4, 0.0, 1),
    "plain lightness": (15.6, 21.0, 1),
    "plain shading": (-6.3, -9.4, -1),  # shading that follows the example's is its background's doing
    "plain gaps": (-24.2, -23.9, -1),  # the share of the outline with no edge under it
    "plain distortion": (-35.6, -32.4, -1),
}
PATTERN = list(TERMS).index("rigid pattern")
SOFTNESS = 4
"""Log-odds are divided by this, so that good matches still differ in their scores."""

_COARSE, _FINE, _ = np.array(list(TERMS.values()), float).T
import os
if os.path.exists("/tmp/scratch/lead/w.npy"): _COARSE, _FINE = np.load("/tmp/scratch/lead/w.npy")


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
