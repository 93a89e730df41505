"""Images from files, uploads, PIL and arrays, brought to one form."""

import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from graphrec.arrays import Array
from graphrec.errors import SettingError
from graphrec.geometry import IDENTITY
from graphrec.inputs.arrays import MAX_PIXELS, as_samples, bands, to_bytes
from graphrec.inputs.files import IMAGE_SUFFIXES, PathLike, is_upload, naming

if TYPE_CHECKING:
    from graphrec.inputs.decoding import Page

__all__ = ["BACKDROP", "IMAGE_SUFFIXES", "MAX_PIXELS", "Picture", "image_size", "is_one_image", "read_image"]

BACKDROP = 128
"""The grey behind transparent pixels. Both black and white objects keep their outline on it."""
CONTRAST = 32
"""An object that is closer to that grey, on average, is put on black instead."""


@dataclass(frozen=True)
class Picture:
    """An upright 8-bit image. Its arrays may be the caller's own: never write into them."""

    pixels: Array
    """uint8, C-contiguous, (height, width, 1 or 3). One channel whenever all pixels are grey."""
    alpha: Array | None
    """bool (height, width), or None when fully opaque."""
    size: tuple[int, int]
    """The (width, height) of the user's full-size image; `pixels` may have been reduced."""
    matrix: Array
    """3 x 3, from `pixels` to the full-size image."""
    source: str | None
    """The file that it came from."""


def is_pil(value: Any) -> bool:
    """Whether it is a PIL image, without the cost of importing Pillow."""
    return isinstance(value, getattr(sys.modules.get("PIL.Image"), "Image", ()))


def is_array(value: Any) -> bool:
    """Whether it is to be taken for an array, being no path, upload or PIL image."""
    return not (isinstance(value, str | os.PathLike) or is_upload(value) or is_pil(value))


def is_one_image(value: Any) -> bool:
    """Whether it is one image rather than several. A 4-D array is several, and so is a stack of greys."""
    if isinstance(value, Picture) or not is_array(value):
        return True
    shape: tuple[int, ...] = getattr(value, "shape", ())
    return len(shape) == 2 or (len(shape) == 3 and shape[2] <= 4)


def check_channels(channels: Any) -> str:
    """The order of an array's colours."""
    if not isinstance(channels, str) or channels not in ("rgb", "bgr"):
        raise SettingError(f"channels must be rgb or bgr, not {channels!r}")
    return channels


def read_image(
    image: Any, reduction: Callable[[tuple[int, int]], float] | None = None, channels: str = "rgb"
) -> Picture:
    """Read a path, bytes, open file, PIL image, array or Picture. `reduction` maps the full (width,
    height) to the factor by which a file may be reduced while it is decoded. `channels` is an array's."""
    check_channels(channels)
    if isinstance(image, Picture):
        return image
    source = os.fsdecode(image) if isinstance(image, str | os.PathLike) else None
    with naming(source or "the image"):
        if is_array(image):
            values = to_bytes(as_samples(image))
            return Picture(*_flatten(values, channels), (values.shape[1], values.shape[0]), IDENTITY, None)
        from graphrec.inputs.decoding import decode

        return picture_of(lambda: decode(image, reduction), source)


def picture_of(page: "Page", source: str | None) -> Picture:
    """Decode one page of a file."""
    from graphrec.inputs.decoding import samples

    decoded = page()
    values, size, matrix = samples(decoded.image, decoded.profile), decoded.size, decoded.matrix
    del decoded  # frees Pillow's copy of a large photo
    return Picture(*_flatten(values), size, matrix, source)


def image_size(path: PathLike) -> tuple[int, int]:
    """A file's upright (width, height)."""
    from graphrec.inputs.decoding import stored_size

    with naming(os.fspath(path)):
        size, sideways = stored_size(path)
    return size[::-1] if sideways else size


def _flatten(values: Array, channels: str = "rgb") -> tuple[Array, Array | None]:
    """The pixels as they look on the backdrop, and where they are at least half opaque.

    An alpha that is zero everywhere is an unused byte, as screen grabbers leave it.
    """
    alpha = None
    if values.shape[2] in (2, 4):
        values, opacity = values[..., :-1], np.ascontiguousarray(values[..., -1])
        opaque = int(opacity.max())
        if opacity.min() < opaque:
            values = _on_backdrop(values, opacity, opaque)
            alpha = opacity > opaque // 2
            alpha = None if alpha.all() else alpha
    if values.shape[2] == 3 and _is_grey(values):
        values = values[..., :1]
    return _contiguous(values[..., ::-1] if channels == "bgr" else values), alpha


def _on_backdrop(colour: Array, opacity: Array, opaque: int) -> Array:
    grid = np.s_[:: len(colour) // 128 + 1, :: colour.shape[1] // 128 + 1]
    seen = colour[grid][opacity[grid] > opaque // 2].astype(int)
    backdrop = 0 if seen.size and np.abs(seen - BACKDROP).mean() < CONTRAST else BACKDROP
    result = np.empty(colour.shape, np.uint8)
    for band in bands(colour):
        weight = opacity[band].astype(np.uint16)
        behind = backdrop * (opaque - weight) + opaque // 2
        for channel in range(colour.shape[2]):
            result[band, :, channel] = (colour[band, :, channel] * weight + behind) // opaque
    return result


def _contiguous(values: Array) -> Array:
    """NumPy copies whole planes several times faster than pixels of three strided bytes."""
    if values.flags.c_contiguous:
        return values
    result = np.empty(values.shape, np.uint8)
    for band in bands(values):
        for channel in range(values.shape[2]):
            result[band, :, channel] = values[band, :, channel]
    return result


def _is_grey(values: Array) -> bool:
    """A few dozen pixels settle it for nearly every colour picture."""
    few = values[:: len(values) // 8 + 1, :: values.shape[1] // 8 + 1].tobytes()
    return few[::3] == few[1::3] == few[2::3] and all(
        np.array_equal(values[band, :, 0], values[band, :, channel])
        for band in bands(values)
        for channel in (1, 2)
    )
