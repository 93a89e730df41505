"""Random draws that the whole generator shares."""

import colorsys
import math
from collections.abc import Mapping, Sequence
from typing import TypeVar

import cv2
import numpy as np

from graphrec.arrays import Array

T = TypeVar("T")


class Chance(np.random.Generator):
    """A seeded generator with the draws that pictures need."""

    def __init__(self, *seed: int) -> None:
        super().__init__(np.random.PCG64(list(seed)))

    def seed(self) -> int:
        return int(self.integers(2**62))

    def hit(self, probability: float) -> bool:
        return self.random() < probability

    def whole(self, low: int, high: int) -> int:
        """From `low` to `high`, both included."""
        return int(self.integers(low, high + 1))

    def spread(self, low: float, high: float) -> float:
        """Uniform in the logarithm."""
        return math.exp(self.uniform(math.log(low), math.log(high)))

    def one(self, items: Sequence[T]) -> T:
        return items[int(self.integers(len(items)))]

    def weighted(self, weights: Mapping[T, float]) -> T:
        totals = np.cumsum(list(weights.values()))
        return list(weights)[int(np.searchsorted(totals, self.random() * totals[-1]))]

    def colour(self, vivid: float = 0.6) -> Array:
        """RGB from 0 to 255, as things are painted: strong, pale, muted, white, black or grey."""
        hue = self.random() if self.hit(0.6) else self.normal(0.06, 0.06) % 1
        if self.hit(vivid):
            saturation, value = self.uniform(0.55, 1), self.uniform(0.35, 0.98)
        elif self.hit(0.35):
            saturation, value = self.uniform(0.1, 0.55), self.uniform(0.25, 0.98)
        else:
            saturation = self.uniform(0, 0.08)
            value = self.uniform(*self.one([(0.85, 1), (0.85, 1), (0.05, 0.2), (0.2, 0.85)]))
        return 255 * np.array(colorsys.hsv_to_rgb(hue, saturation, value))

    def unlike(self, colour: Array, vivid: float = 0.6, least: float = 70) -> Array:
        """A colour that differs from this one by more than its exposure would."""
        while True:
            other = self.colour(vivid)
            gain = np.clip((other.sum() + 1) / (colour.sum() + 1), 0.7, 1.4)
            if np.linalg.norm(other - gain * colour) > least:
                return other

    def field(self, height: int, width: int, rows: int, columns: int) -> Array:
        """float32 noise of about unit spread, smooth between so many knots."""
        knots = self.standard_normal((rows + 1, columns + 1), np.float32)
        return cv2.resize(knots, (width, height), interpolation=cv2.INTER_CUBIC)
