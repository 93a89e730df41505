"""The first paper's COIL-100 folds, and its test images: single objects, several, and occluded ones."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

import graphrec
from graphrec.arrays import Array

from .datasets import Shot, coil
from .scenery import clutter

OBJECTS, SIDE = range(1, 101), 128


@dataclass(frozen=True)
class Scene:
    """A test image, with the mask if it is segmented, and the (object, degrees) of the views in it."""

    image: Array
    mask: Array | None
    views: Sequence[tuple[int, int]]


@dataclass
class Fold:
    """Of each object's first 70 views, every fifth is held out: 56 are learned and 14 tested."""

    number: int

    def __post_init__(self) -> None:
        self.tested = range(5 * self.number, 350, 25)
        self.rng = np.random.default_rng(self.number)

    @cached_property
    def examples(self) -> dict[str, Any]:
        """The keywords of `fit`."""
        views = [(number, pose) for number in OBJECTS for pose in range(0, 350, 5) if pose not in self.tested]
        images, masks = zip(*(coil(*view) for view in views), strict=True)
        labels, poses = zip(*views, strict=True)
        return {"images": images, "labels": labels, "masks": masks, "poses": poses}

    def learn(self, **keywords: Any) -> graphrec.Recognizer:
        return graphrec.Recognizer("model-graph", workers=1, **keywords).fit(**self.examples)

    def singles(self, cluttered: bool, every: int = 1) -> Iterator[Scene]:
        """Section 7.1.1."""
        for number in OBJECTS:
            for pose in self.tested[number % every :: every]:
                yield self._scene([(number, pose)], [(0, 0)], cluttered)

    def several(self, count: int, cluttered: bool, rounds: int) -> Iterator[Scene]:
        """Section 7.1.2: different objects in a 2 x 2 array. Each round shows every object."""
        for _ in range(rounds):
            for numbers in np.resize(self.rng.permutation(OBJECTS), (-(-len(OBJECTS) // count), count)):
                corners = [(SIDE * (cell % 2), SIDE * (cell // 2)) for cell in range(count)]
                yield self._scene(self._posed(numbers), corners, cluttered)

    def occluded(self, share: float, cluttered: bool, scenes: int) -> Iterator[Scene]:
        """Section 7.1.3: the right object moves left until it hides `share` of the other, if it can."""
        for hidden in np.resize(self.rng.permutation(OBJECTS), scenes):
            views = self._posed([hidden, self.rng.choice([number for number in OBJECTS if number != hidden])])
            back, front = (coil(*view).mask for view in views)
            covered = np.array([(back[:, x:] & front[:, : SIDE - x]).sum() for x in range(SIDE + 1)])
            enough = np.flatnonzero(covered >= min(share * back.sum(), covered.max()))
            x = enough[-1] if share else np.flatnonzero(covered).max(initial=0) + 1
            yield self._scene(views, [(0, 0), (x, 0)], cluttered)

    def _posed(self, numbers: Any) -> list[tuple[int, int]]:
        return [(int(number), int(self.rng.choice(self.tested))) for number in numbers]

    def _scene(self, views: list[tuple[int, int]], corners: list[tuple[int, int]], cluttered: bool) -> Scene:
        width, height = np.max(corners, axis=0) + SIDE
        canvas = Shot(np.zeros((height, width, 3), np.uint8), np.zeros((height, width), bool))
        if cluttered:
            others = np.setdiff1d(OBJECTS, [number for number, _ in views])
            pool = [coil(*view).image for view in self._posed(self.rng.choice(others, 30))]
            canvas.image[:] = clutter(self.rng, pool, height, width)
        for view, (x, y) in zip(views, corners, strict=True):
            shot, window = coil(*view), np.s_[y : y + SIDE, x : x + SIDE]
            # A segmented image keeps the photo's own dark background, as the learned ones do.
            drawn = shot.mask if cluttered else shot.mask | ~canvas.mask[window]
            canvas.image[window][drawn] = shot.image[drawn]
            canvas.mask[window] |= shot.mask
        return Scene(canvas.image, None if cluttered else canvas.mask, views)
