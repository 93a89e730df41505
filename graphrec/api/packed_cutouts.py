"""Cutouts that stay compressed until they are needed, so that a large catalogue fits in memory."""

import math
import weakref
from collections import deque
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from graphrec.api.examples import Cutout
from graphrec.arrays import Array
from graphrec.errors import ModelError
from graphrec.lazy import kept
from graphrec.packing import Packed
from graphrec_ext.regions import Region

UNPACKED_BYTES = 128 << 20
"""Of the pictures that are held unpacked at one time, in all models: some 750 covers. With their masks and
halvings they take about three times that."""


class PackedCutout(Cutout):
    """It is compressed once, as it is learned, so it is the same before and after saving."""

    packed_pixels: Packed
    packed_mask: Packed

    def __init__(self, pixels: Packed, mask: Packed, matrix: Array, measures: Sequence[float] = ()) -> None:
        """With its `measures`, a model opens without unpacking it."""
        known = vars(self)
        known.update(packed_pixels=pixels, packed_mask=mask, matrix=matrix, derived={})
        if measures:
            known.update(center=np.array(measures[:2]), bounds=tuple(measures[2:6]), area=measures[6])

    @classmethod
    def of(cls, cutout: Cutout) -> "PackedCutout":
        return cls(Packed.of(cutout.pixels), Packed.of(cutout.mask), cutout.matrix.copy())

    @property
    def measures(self) -> tuple[float, ...]:
        """Its centre, bounds and area, as seven numbers."""
        return (*self.center.tolist(), *self.bounds, self.area)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.packed_pixels.shape

    @property
    def pixels(self) -> Array:
        return self._unpacked.pixels

    @property
    def mask(self) -> Array:
        return self._unpacked.mask

    @property
    def region(self) -> Region:
        return self._unpacked.region

    @kept
    def outline(self) -> Array:
        cutout = self._unpacked
        # Measures from a file choose the sizes of views, so false ones could ask for any amount of memory.
        if "bounds" in vars(self) and not np.allclose(
            (*self.bounds, self.area), (*cutout.bounds, cutout.area)
        ):
            raise ModelError("the model is damaged: an example's measures do not fit its picture")
        return cutout.outline

    def warp(self, matrix: Array, height: int, width: int, colour: bool = True) -> Array:
        return self._unpacked.warp(matrix, height, width, colour)

    def cover(self, matrix: Array, height: int, width: int) -> Array:
        return self._unpacked.cover(matrix, height, width)

    @kept
    def _unpacked(self) -> Cutout:
        cutout = Cutout(np.asarray(self.packed_pixels), np.asarray(self.packed_mask), self.matrix)
        if not cutout.mask.any():
            raise ModelError("the model is damaged: an example has no picture")
        _UNPACKED.admit(self)
        return cutout


class _Unpacked:
    """First in, first out. It has no lock, so a fork cannot leave one held; a race only repeats work."""

    def __init__(self) -> None:
        self.queue, self.size = deque[tuple[weakref.ref[PackedCutout], int]](), 0

    def admit(self, cutout: PackedCutout) -> None:
        with suppress(IndexError):  # other threads have emptied it
            while self.size > UNPACKED_BYTES:
                reference, size = self.queue.popleft()
                self.size -= size
                if (oldest := reference()) is not None:
                    vars(oldest).pop("_unpacked", None)
        size = math.prod(cutout.shape)
        self.size += size
        self.queue.append((weakref.ref(cutout), size))


_UNPACKED = _Unpacked()
