"""Look-alikes forged from right pairs. The vote seldom offers one that fits exactly."""

import cv2
import numpy as np

from graphrec.arrays import Array
from training.truth import DIFFERENT, OTHER_PAINT, SAME
from training.world.chance import Chance
from training.world.prints import hue_turn

LEAST_CHANGE = 0.1
"""Of the nodes that showed the thing."""


def forge(rng: Chance, seen: Array, mask: Array, verdicts: Array, other: Array, colour: bool) -> float:
    """Give the object in a patch other hues, or another patch's print in a place or two, and mark its
    nodes. Returns the share of its pattern that is left, or 0 if too little changed and nothing was done."""
    side, rgb = len(mask), np.float32(seen[:3])
    shows = (verdicts == SAME) & (cv2.resize(mask, verdicts.shape, interpolation=cv2.INTER_AREA) > 127)
    where, recolours = np.zeros((side, side), np.float32), colour and rng.hit(0.55)
    for _ in range(rng.whole(1, 3)):
        half = side * np.array([rng.uniform(0.06, 0.2), rng.uniform(0.12, 0.35)])[rng.permutation(2)]
        middle = side * rng.uniform(0.25, 0.75, 2)
        cv2.rectangle(where, (middle - half).astype(int), (middle + half).astype(int), 1, -1)
    if recolours:
        where = np.ones_like(where) if rng.hit(0.6) else where
        forged = (hue_turn(rng.one([-1, 1]) * rng.uniform(0.7, 3.1)) @ rgb.reshape(3, -1)).reshape(rgb.shape)
    else:  # the other's pattern, mostly in this one's colours
        forged = np.float32(other[:3]) if rng.hit(0.3) else _in_colours_of(rgb, mask, other[:3].sum(axis=0))
    hides = cv2.resize(np.float32(verdicts == SAME), mask.shape)
    where = cv2.blur(where, (3, 3)) * (mask / 255) ** 4 * hides
    change = (forged.clip(0, 255) - rgb) * where
    changed = shows & (
        cv2.resize(np.abs(change).max(axis=0), verdicts.shape, interpolation=cv2.INTER_AREA)
        > 0.7 * OTHER_PAINT
    )
    share = np.count_nonzero(changed) / (np.count_nonzero(shows) + 1)
    if share < LEAST_CHANGE:
        return 0.0
    seen[:3], verdicts[changed] = rgb + change + 0.5, DIFFERENT
    return 1.0 if recolours else max(0.1, 1 - share)


def _in_colours_of(rgb: Array, mask: Array, pattern: Array) -> Array:
    """Its own pixels, rearranged to be light and dark where the pattern is."""
    pixels, inside = rgb.reshape(3, -1), np.flatnonzero(mask > 127)
    forged = pixels.copy()
    forged[:, inside[np.argsort(pattern.ravel()[inside], kind="stable")]] = pixels[
        :, inside[np.argsort(pixels.sum(axis=0)[inside])]
    ]
    return np.array([cv2.GaussianBlur(plane, (3, 3), 0.5) for plane in forged.reshape(rgb.shape)])
