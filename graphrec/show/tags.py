"""Where the tags of a drawing go, so that they hide neither each other nor any small object."""

import numpy as np

from graphrec.arrays import Array

CELL = 2
"""Pixels to a cell of the map of what is taken."""
BURIED = 0.3
"""An object is small if its tag would cover this share of its box."""
LANES = 9
"""A small object's tag is tried up to so many rows above and below it."""
GAP = 3


def is_small(extent: Array, box: Array) -> bool:
    """For a tag of this width and height, and a box as two corners."""
    return bool(extent.prod() > BURIED * (box[1] - box[0]).prod())


class Tags:
    """Places them one after another. Boxes are (2, 2): the top left corner and the bottom right."""

    def __init__(self, frame: tuple[int, int], small_objects: list[Array]) -> None:
        self.frame = np.array(frame)
        self.taken = np.zeros((frame[1] // CELL + 1, frame[0] // CELL + 1), bool)
        for box in small_objects:
            self._cells(box)[...] = True

    def _cells(self, box: Array) -> Array:
        (left, top), (right, bottom) = (box // CELL).astype(int).tolist()
        return self.taken[max(top, 0) : bottom + 1, max(left, 0) : right + 1]

    def _inside(self, starts: Array, extent: Array) -> Array:
        starts = np.minimum(starts, self.frame - extent - 1).clip(0)
        return np.stack([starts, starts + extent], axis=1)

    def place(self, extent: Array, box: Array) -> Array | None:
        """A tag's box: on the top of a large object, or lower down where that is taken; beside a small one.
        None if a small one has no room near it."""
        (left, top), (right, bottom), (width, height) = *box, extent
        middle = (left + right - width) / 2
        if not is_small(extent, box):
            tops = np.linspace(top - 0.7 * height, bottom - 0.3 * height, 9)
            choices = self._inside(np.stack([np.full(9, middle), tops], axis=1), extent)
            chosen = min(choices, key=lambda choice: np.count_nonzero(self._cells(choice)))
        else:
            level = (top + bottom - height) / 2
            steps = GAP + np.arange(LANES) * (height + GAP)
            starts = [
                (x, y) for step in steps for x in (middle, left) for y in (top - height - step, bottom + step)
            ]
            starts[4:4] = [(right + GAP, level), (left - GAP - width, level)]
            chosen = next(
                (each for each in self._inside(np.array(starts), extent) if not self._cells(each).any()), None
            )
        if chosen is not None:
            self._cells(chosen)[...] = True
        return chosen
