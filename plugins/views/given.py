"""The papers' views: one for each image, at the size that it was given."""

from dataclasses import dataclass

import numpy as np

from graphrec.api import Array, Cutout, Example, InputError, Picture, Query, View, ViewMaker, pixels

MEGAPIXELS = 4


@dataclass
class Given(ViewMaker):
    """The image as it is."""

    supplies = frozenset({"whole views"})

    def crop(self, picture: Picture, mask: Array | None, find_background: bool) -> Cutout:
        _check_size(picture)
        return pixels.owned(pixels.whole(picture, mask))

    def example_views(self, example: Example, turns: bool) -> list[View]:
        cutout = example.cutout
        return [self._view(cutout.pixels, None if cutout.mask.all() else cutout.mask, cutout.matrix, True)]

    def query_views(self, query: Query) -> list[list[View]]:
        _check_size(query.picture)
        return [[self._view(query.picture.pixels, query.mask, query.picture.matrix, False)]]

    def _view(self, image: Array, mask: Array | None, matrix: Array, is_example: bool) -> View:
        return View(pixels.planes(image), mask, matrix, is_example)


@dataclass
class Blackened(Given):
    """The image with everything outside its mask set to black."""

    def _view(self, image: Array, mask: Array | None, matrix: Array, is_example: bool) -> View:
        view = super()._view(image, mask, matrix, is_example)
        if mask is not None:
            np.multiply(view.planes, mask, out=view.planes)
        return view


def _check_size(picture: Picture) -> None:
    height, width, _ = picture.pixels.shape
    if height * width > MEGAPIXELS * 1e6:
        raise InputError(
            f"{picture.source or 'the image'} is {width} x {height}, and this preset, which never resizes, "
            f"takes up to {MEGAPIXELS} megapixels: reduce it, or use the default preset"
        )
