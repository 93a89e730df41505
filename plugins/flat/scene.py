"""An image in the forms in which it is searched and compared."""

from weakref import WeakKeyDictionary

import numpy as np

from graphrec.api import Array, Query
from graphrec.lazy import kept
from graphrec_ext.probes import Levels
from graphrec_ext.warp import Mipmap

from .pyramids import Mix, grey_of, pyramid_of


class Scene:
    """Each form is made when it is first needed. Coordinates are those of its pixels."""

    def __init__(self, pixels: Array) -> None:
        self.pixels = pixels
        self.height, self.width, self._channels = pixels.shape
        self._pyramids: dict[Mix, tuple[list[Array], Levels]] = {}

    def pyramid(self, mix: Mix) -> tuple[list[Array], Levels]:
        if mix not in self._pyramids:
            levels = pyramid_of(grey_of(self.pixels, mix))
            self._pyramids[mix] = levels, Levels(levels)
        return self._pyramids[mix]

    @kept
    def _mipmap(self) -> Mipmap:
        return Mipmap(self.pixels)

    def warp(self, matrix: Array, height: int, width: int, colour: bool) -> Array:
        """A view's planes, given the matrix from that view to the image."""
        return self._mipmap.warp(matrix, height, width, colour and self._channels == 3)

    def beyond(self, matrix: Array, height: int, width: int) -> Array:
        """float32: 1 where such a view leaves the image, or would once it is smoothed."""
        columns, rows = np.arange(width, dtype=np.float32), np.arange(height, dtype=np.float32)[:, None]
        (a, b, c), (d, e, f) = matrix[:2].tolist()
        across = np.abs(a * columns + (b * rows + (c - (self.width - 1) / 2))) > self.width / 2 - 1.25
        down = np.abs(d * columns + (e * rows + (f - (self.height - 1) / 2))) > self.height / 2 - 1.25
        return np.asarray(across | down, np.float32)


_SCENES = WeakKeyDictionary[Query, Scene]()


def scene_of(query: Query) -> Scene:
    """One for all stages, for as long as the query lives. The view maker has images decoded at full size."""
    return _SCENES.setdefault(query, Scene(query.picture.pixels))
