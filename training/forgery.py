"""Look-alikes in other hues, forged from right pairs. The vote seldom offers one that fits exactly."""

import cv2
import numpy as np

from graphrec.arrays import Array
from training.truth import DIFFERENT, OTHER_PAINT, SAME
from training.world.chance import Chance
from training.world.prints import hue_turn

LEAST_CHANGE = 0.2
"""Of the nodes that showed the thing."""


def recolour(rng: Chance, seen: Array, mask: Array, verdicts: Array) -> bool:
    """Turn the hues of the object in a patch, and mark its nodes, unless too little would change."""

    def pooled(plane: Array) -> Array:
        return cv2.resize(plane, verdicts.shape, interpolation=cv2.INTER_AREA)

    rgb, shows = np.float32(seen[:3]), (verdicts == SAME) & (pooled(mask) > 127)
    forged = (hue_turn(rng.one([-1, 1]) * rng.uniform(0.7, 3.1)) @ rgb.reshape(3, -1)).reshape(rgb.shape)
    where = (mask / 255) ** 4 * cv2.resize(np.float32(verdicts == SAME), mask.shape)
    change = (forged.clip(0, 255) - rgb) * where
    changed = shows & (pooled(np.abs(change).max(axis=0)) > 0.7 * OTHER_PAINT)
    if np.count_nonzero(changed) < LEAST_CHANGE * (np.count_nonzero(shows) + 1):
        return False
    seen[:3], verdicts[changed] = rgb + change + 0.5, DIFFERENT
    return True
