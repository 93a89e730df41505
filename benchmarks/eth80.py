"""ETH-80 as a table of views, and the ways to split it."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from graphrec.arrays import Array

from . import datasets

AREAS = {
    "animals": ("cow", "dog", "horse"),
    "fruits and vegetables": ("apple", "pear", "tomato"),
    "human made big": ("car",),
    "human made small": ("cup",),
}
AREA_OF = {kind: area for area, kinds in AREAS.items() for kind in kinds}


@dataclass(frozen=True)
class Views:
    """One row for each picture."""

    images: Array
    masks: Array
    areas: Array
    kinds: Array
    objects: Array
    numbers: Array
    """The object's place among those of its kind, from 0 to 9."""
    viewpoints: Array
    """From 0 to 40."""

    @classmethod
    def load(cls) -> "Views":
        objects, rows = datasets.eth_objects(), []
        for position, (kind, name) in enumerate(objects):
            number = sum(other == kind for other, _ in objects[:position])
            rows += [
                (*shot, AREA_OF[kind], kind, name, number, n) for n, shot in enumerate(datasets.eth(name))
            ]
        return cls(*map(np.array, zip(*rows, strict=True)))

    def __getitem__(self, rows: Array) -> "Views":
        return Views(*(column[rows] for column in vars(self).values()))

    def by_viewpoint(self) -> tuple["Views", "Views"]:
        """20 views of every object to learn, and the 21 between them to ask."""
        return self[self.viewpoints % 2 == 1], self[self.viewpoints % 2 == 0]

    def by_object(self, singly: bool) -> Iterator[tuple["Views", "Views"]]:
        """What to learn and what to ask: 80 folds of one object, or 10 folds of one of each kind."""
        groups = self.objects if singly else self.numbers
        for group in np.unique(groups):
            yield self[groups != group], self[groups == group]
