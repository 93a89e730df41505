"""How many turns leave an object the same.

A turn does so if no pixel of the turned object lies outside the range of its 3 x 3 neighbours in the
upright one. That forgives a real part whose teeth are a little uneven, but not a keyway or a lone hole.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from graphrec import geometry
from graphrec.api.examples import Cutout
from graphrec.arrays import Array

MOST_TEETH = 72
SIDES = 24, 72
"""The least and the most pixels across the object; within that, coarser than the mask's steps."""
COLOUR_WEIGHT, TOLERANCE = 2, 0.3
"""A colour counts this much beside the mask, and a 2 x 2 block may stray this far."""
DETAIL = 0.1
"""A turn that changes less than this share of an object leaves it nearly the same."""
ODD_TURNS = 137.5, 62
"""Degrees that no toothed wheel has in common, so what bears both is round."""
TURNS, RINGS = 256, 12


def about_centre(cutout: Cutout, degrees: float) -> Array:
    """3 x 3: a turn of the example about its centre."""
    return geometry.shift(*cutout.center) @ geometry.turn(degrees) @ geometry.shift(*-cutout.center)


class Symmetry(NamedTuple):
    order: int
    """1 for most objects, 12 for a washer of twelve teeth, 0 for a disc."""
    nearly: int
    """The same but for a small detail, such as a gear's keyway."""


def symmetry_of(cutout: Cutout) -> Symmetry:
    if (symmetry := cutout.derived.get("symmetry")) is None:
        symmetry = cutout.derived["symmetry"] = _measured(cutout)
    return symmetry


def _spread(planes: Array, extreme: np.ufunc) -> Array:
    rows = extreme(extreme(planes[:, :-2], planes[:, 1:-1]), planes[:, 2:])
    return np.asarray(extreme(extreme(rows[..., :-2], rows[..., 1:-1]), rows[..., 2:]))


@cache
def _rings(side: int) -> Array:
    """The flat indices of some circles about the middle of a square."""
    turns, radii = np.arange(TURNS) * (2 * np.pi / TURNS), np.linspace(3, side / 2 - 2, RINGS)[:, None]
    x, y = (np.rint((side - 1) / 2 + radii * wave(turns)).astype(int) for wave in (np.cos, np.sin))
    return np.asarray(y * side + x)


def _measured(cutout: Cutout) -> Symmetry:
    side = int(np.clip(0.6 * max(cutout.mask.shape), *SIDES))
    radius = side / 2 - 2
    step = np.linalg.norm(cutout.outline - cutout.center, axis=1).max() / radius + 1e-6
    frame = geometry.shift(*cutout.center) @ np.diag([step, step, 1]) @ geometry.shift(*[(1 - side) / 2] * 2)
    cover, colours = cutout.cover(frame, side, side), cutout.warp(frame, side, side)
    mean = (colours * cover).sum(axis=(1, 2), keepdims=True) / (cover.sum() + 1e-6)

    def joined(cover: Array, colours: Array) -> Array:
        return np.concatenate([cover[None], COLOUR_WEIGHT * cover * (colours - mean)])

    upright = joined(cover, colours)
    low, high = _spread(upright, np.minimum), _spread(upright, np.maximum)

    @cache
    def straying(degrees: float) -> float:
        """The share of the object that a turn changes."""
        matrix = about_centre(cutout, degrees) @ frame
        planes = joined(cutout.cover(matrix, side, side), cutout.warp(matrix, side, side))[:, 1:-1, 1:-1]
        strays = np.abs(planes - planes.clip(low, high))
        strays = strays[:, :-1] + strays[:, 1:]
        return float(
            np.count_nonzero((strays[..., :-1] + strays[..., 1:]).max(axis=0) > 4 * TOLERANCE)
            / (cover.sum() + 1)
        )

    if not any(map(straying, ODD_TURNS)):
        return Symmetry(0, 0)
    # The order divides the strongest harmonic round the centre, so only its factors need trying.
    waves = np.fft.rfft(upright.reshape(len(upright), -1).take(_rings(side), axis=1))[..., 1 : MOST_TEETH + 1]
    strongest = int(np.einsum("ijk,ijk->k", waves, waves.conj()).real.argmax()) + 1
    factors = [order for order in range(strongest, 1, -1) if strongest % order == 0]

    def highest(most: float) -> int:
        return next(
            (n for n in factors if straying(360 / n) <= most and straying(360 / n * (n // 2)) <= most), 1
        )

    return Symmetry(highest(0), highest(DETAIL))
