"""Rectangles of images: an example's box, and the region in which to search."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from graphrec import geometry
from graphrec.arrays import Array
from graphrec.errors import InputError
from graphrec.inputs.columns import numbers
from graphrec.inputs.images import Picture, read_image
from graphrec.inputs.masks import read_mask

Size = tuple[int, int]
Edges = tuple[int, int, int, int]
"""Left, top, right and bottom; the last two are exclusive."""


def _edges(box: Any, noun: str, size: Size) -> Edges:
    """The whole pixels of a box, whose edges are pixel centres, that lie in an image."""
    given = numbers(box, f"a {noun} must be (left, top, right, bottom)", range(4, 5))
    left, top, right, bottom = (round(edge) for edge in given)
    left, top, right, bottom = max(left, 0), max(top, 0), min(right + 1, size[0]), min(bottom + 1, size[1])
    if right - left < 2 or bottom - top < 2:
        raise InputError(f"its {noun} {tuple(given)} is empty, or outside the {size[0]} x {size[1]} image")
    return left, top, right, bottom


def _cut(picture: Picture, mask: Array | None, edges: Edges) -> tuple[Picture, Array | None]:
    left, top, right, bottom = edges
    window = np.s_[top:bottom, left:right]
    pixels, matrix = np.ascontiguousarray(picture.pixels[window]), picture.matrix @ geometry.shift(left, top)
    alpha, mask = (
        None if each is None else np.ascontiguousarray(each[window]) for each in (picture.alpha, mask)
    )
    return replace(picture, pixels=pixels, alpha=alpha, matrix=matrix), mask


def boxed(picture: Picture, mask: Array | None, box: Any) -> tuple[Picture, Array | None]:
    """The part of a full-size picture and its mask within a box, in the picture's coordinates."""
    return _cut(picture, mask, _edges(box, "box", picture.size))


def size_within(region: Any, size: Size) -> Size:
    """The width and height of a region's part of an image."""
    left, top, right, bottom = _edges(region, "region", size)
    return right - left, bottom - top


class Shot(NamedTuple):
    """An image, or a region of it as an image of its own."""

    picture: Picture
    mask: Array | None
    origin: tuple[float, float] = (0, 0)
    """Where it lies in the whole image."""


def read_shot(image: Any, mask: Any, region: Any, reduction: Callable[[Size], float], channels: str) -> Shot:
    """The arguments of a search, read. `reduction` and `channels` are as for `read_image`."""
    if region is None:
        picture = read_image(image, reduction, channels)
        return Shot(picture, picture.alpha if mask is None else read_mask(mask, picture))
    if mask is None and isinstance(image, np.ndarray) and image.dtype == np.uint8 and image.ndim in (2, 3):
        left, top, right, bottom = _edges(region, "region", (image.shape[1], image.shape[0]))
        picture = read_image(image[top:bottom, left:right], channels=channels)  # the rest is never touched
        return Shot(picture, picture.alpha, (left, top))

    whole = read_image(image, lambda size: reduction(size_within(region, size)), channels)
    zoom = np.diag(whole.matrix)[:2]
    corners = np.reshape(_edges(region, "region", whole.size), (2, 2)) / zoom
    (left, top), (right, bottom) = np.floor(corners[0]).astype(int), np.ceil(corners[1]).astype(int)
    part, inside = _cut(
        whole, whole.alpha if mask is None else read_mask(mask, whole), (left, top, right, bottom)
    )
    width, height = np.rint(part.pixels.shape[1::-1] * zoom).astype(int).tolist()
    x, y = (zoom * (left, top)).tolist()
    return Shot(replace(part, size=(width, height), matrix=whole.matrix), inside, (x, y))
