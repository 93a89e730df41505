"""The judge: two small networks that say whether an example is really where a map puts it.

The glance is cheap enough for every candidate of the vote; the look gives the score. kernels/judge.c
runs them, and `python -m training` makes their weights.
"""

import math
from functools import cache
from importlib.resources import files
from importlib.resources.abc import Traversable
from typing import NamedTuple

import numpy as np

from graphrec import geometry
from graphrec.api import Array, Cutout
from graphrec_ext.judge import DETAIL_SIDE, Frame, Network, Pattern

SIDES = {"glance": 32, "look": 48}
CONTEXT = 1.25
"""The frame is this much larger than the object, so that the judge sees whether it ends there."""
SLENDEREST = 10
"""A frame is stretched to a square, but its short side is at least about its long one over this."""
TIGHTER = 0.75
"""A frame lies at a slant where that needs less than this share of the upright one's area."""
RAW, COARSE, FINE = -1.0, 0.0, 1.0
"""How a map was fitted: by the vote alone, or by a coarse or a fine graph. To the last is added
twice the coherence of its phases."""
EVEN, SOFTNESS = -0.1, 1.5
"""The network's log-odds that score a half, which sets the default threshold; and what divides log-odds
in a score, so that good matches still differ."""
FEW_LABELS, DOUBT, MOST_DOUBT = 4, 1.1, 4.0
"""Among more labels than these, each is less likely to be at any one place, and more of them resemble
whatever is there. Log-odds lose so much for each factor of e, up to a limit."""
COHERENCES, VOTES = (0.15, 0.35), (12, 40)
"""The loss fades out as the phases' coherence, or the votes, rise through these: chance gives neither."""
SHARES, RELIEF, FEW_VOTES = (0.06, 0.3), 0.7, (3, 10)
"""An image has few places for an object that fills much of it, so few chances to fool the judge. Log-odds
gain so much for each factor of e through these shares of its area. The judge was trained at the first.
The gain fades in as the votes rise through the last range, since a large object gets many."""

_SLANTS = np.radians(np.arange(0, 90, 3))
_AXES = np.stack([np.cos(_SLANTS), np.sin(_SLANTS), -np.sin(_SLANTS), np.cos(_SLANTS)], 1).reshape(-1, 2)


class Judge(NamedTuple):
    glance: Network
    look: Network

    @classmethod
    def read(cls, path: Traversable) -> "Judge":
        """From an .npz, whose arrays are named `NETWORK/ARRAY`."""
        with path.open("rb") as file, np.load(file) as arrays:
            return cls(
                *(
                    Network(side, {key.split("/")[1]: arrays[key] for key in arrays if key.startswith(name)})
                    for name, side in SIDES.items()
                )
            )


@cache
def shipped() -> Judge:
    """The judge whose weights come with the package."""
    return Judge.read(files(__package__) / "judge.npz")


def square_of(cutout: Cutout) -> Array:
    """3 x 3, from a square of side 1 about the origin to the example's frame in the example as given."""
    if "square" in cutout.derived:
        return np.asarray(cutout.derived["square"])
    along = cutout.outline @ _AXES.T
    low, high = along.min(axis=0).reshape(-1, 2), along.max(axis=0).reshape(-1, 2)
    spans = high - low + 1
    areas = spans[:, 0] * spans[:, 1]
    best = int(areas.argmin()) if areas.min() < TIGHTER * areas[0] else 0
    (wide, tall), (x, y) = spans[best].tolist(), ((low[best] + high[best]) / 2).tolist()
    width, height = (CONTEXT * math.hypot(a, b / SLENDEREST) for a, b in ((wide, tall), (tall, wide)))
    square = geometry.turn(-math.degrees(_SLANTS[best])) @ np.array(
        [[width, 0, x], [0, height, y], [0, 0, 1]]
    )
    cutout.derived["square"] = square
    return square


def frame_of(cutout: Cutout, square: Array, colour: bool) -> Frame:
    """The frame, with what the judge is told about the example."""
    width, height = math.hypot(*square[:2, 0]), math.hypot(*square[:2, 1])
    detail = min(math.sqrt(width * height) / cutout.matrix[0, 0], 160)
    return Frame(square, (colour, cutout.is_loose, abs(math.log(width / height)), 2 * math.log(detail / 80)))


def to_square(side: int) -> Array:
    """3 x 3, from the pixels of a patch to the square."""
    return np.array([[1, 0, (1 - side) / 2], [0, 1, (1 - side) / 2], [0, 0, side]]) / side


def example_patch(cutout: Cutout, square: Array, side: int, colour: bool) -> Array:
    """The example in its frame, as the planes of kernels/judge.h."""
    matrix = square @ to_square(side)
    patch, planes = np.zeros((5, side, side), np.float32), cutout.warp(matrix, side, side, colour)
    patch[: len(planes)], patch[3] = planes, cutout.cover(matrix, side, side)
    patch[4] = patch[3] > 0.5 if cutout.is_loose else 1  # nothing is known of what lay round a box
    return patch


def pattern_of(cutout: Cutout, frame: Frame, patch: Array) -> Pattern:
    """The example's fine detail, given its patch for the look."""
    luma = cutout.warp(square_of(cutout) @ to_square(DETAIL_SIDE), DETAIL_SIDE, DETAIL_SIDE, False)[0]
    return Pattern(frame, luma, patch[3] * patch[4])


def evidence_of(votes: Array, similarities: Array | float, fitted: Array | float, lone: Array) -> Array:
    """float32 (candidates, 4): what the vote and the graph found, in the judge's units, and whether
    the example is its label's only one. The image then cannot lie between two views."""
    evidence = np.empty((len(votes), 4), np.float32)
    evidence[:, 0] = np.log(np.minimum(votes, 60) / 4 + 0.1)
    evidence[:, 1], evidence[:, 2], evidence[:, 3] = 3 * similarities, fitted, lone
    return evidence


def rising(value: float, through: tuple[float, float]) -> float:
    """From 0 below a range to 1 above it."""
    return min(max((value - through[0]) / (through[1] - through[0]), 0), 1)


def bar(labels: int, share: float, votes: float, coherence: float) -> float:
    """The log-odds at which a candidate that takes up this share of the image, in a model with so many
    labels, is as likely right as wrong."""
    doubt = min(MOST_DOUBT, DOUBT * math.log(max(1, labels / FEW_LABELS)))
    relief = math.log(min(max(share, SHARES[0]), SHARES[1]) / SHARES[0])
    doubt *= (1 - rising(coherence, COHERENCES)) * (1 - rising(votes, VOTES))
    return EVEN + doubt - RELIEF * relief * rising(votes, FEW_VOTES)


def score(odds: float) -> float:
    """From 0 to 1, given the log-odds beyond the bar."""
    return 1 / (1 + math.exp(-odds / SOFTNESS))
