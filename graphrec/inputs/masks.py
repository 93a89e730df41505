"""Masks in any usual form, brought to one."""

import os
from typing import Any

import numpy as np

from graphrec.arrays import Array
from graphrec.errors import InputError
from graphrec.inputs.arrays import as_samples, finite_range
from graphrec.inputs.files import naming
from graphrec.inputs.images import Picture, is_array
from graphrec.inputs.outlines import Outline


def read_mask(mask: Any, picture: Picture) -> Array:
    """An image in any form, or an Outline, of the picture's full size, as bool of the size of its pixels."""
    name = os.fsdecode(mask) if isinstance(mask, str | os.PathLike) else None
    with naming(name or "the mask"):
        if isinstance(mask, Outline):
            _check_size(mask.size or picture.size, picture)
            inside = mask.draw(picture.size)
        else:
            inside = _cut(as_samples(mask) if is_array(mask) else _decoded(mask))
            _check_size(inside.shape[::-1], picture)
    if inside.shape == picture.pixels.shape[:2]:
        return np.ascontiguousarray(inside)
    rows, columns = (
        np.rint(np.arange(count) * picture.matrix[axis, axis] + picture.matrix[axis, 2]).astype(np.intp)
        for count, axis in zip(picture.pixels.shape[:2], (1, 0), strict=True)
    )
    return inside.take(rows, axis=0, mode="clip").take(columns, axis=1, mode="clip")


def _check_size(size: tuple[int, ...], picture: Picture) -> None:
    if size != picture.size:
        hint = "; draw masks on the upright image, as viewers show it" if size[::-1] == picture.size else ""
        raise InputError(
            f"it is {size[0]} x {size[1]} pixels, but {picture.source or 'its image'} is "
            f"{picture.size[0]} x {picture.size[1]}{hint}"
        )


def _cut(values: Array) -> Array:
    """True above half the maximum: of the alpha if that varies, else of the brightest channel."""
    if values.shape[2] in (2, 4):
        low, high = finite_range(values[..., -1])
        blank = high == 0 and not np.any(values[..., :-1] != values[0, 0, :-1])
        values = values[..., -1:] if low < high or blank else values[..., :-1]
    level = values[..., 0]
    for channel in range(1, values.shape[2]):
        level = np.maximum(level, values[..., channel])
    if level.dtype == bool:
        return level.view(np.uint8) != 0  # Pillow's booleans are 0 and 255; kernels count on 0 and 1
    high = max(0, finite_range(level)[1])
    return level > (high / 2 if level.dtype.kind == "f" else int(high) // 2)


def _decoded(mask: Any) -> Array:
    from graphrec.inputs.decoding import decode, samples

    image = decode(mask).image
    if image.mode != "P":
        return samples(image)
    indexed = np.asarray(image) != 0
    # Index 0 is the background. But programs that shrink a black and white file often list white
    # first; then the two readings are opposites, and the background is what holds the border.
    values = samples(image)
    painted = _cut(values)
    if np.array_equal(painted, ~indexed) and _border_share(painted) < _border_share(indexed):
        return painted[..., None]
    return indexed[..., None]


def _border_share(inside: Array) -> float:
    return float(np.concatenate([inside[0], inside[-1], inside[:, 0], inside[:, -1]]).mean())
