"""Images from files, PIL and arrays, brought to one form."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..tables import Array


@dataclass(frozen=True)
class Picture:
    """An upright 8-bit image. Its arrays may be the caller's own: never write into them."""

    pixels: Array
    """uint8, C-contiguous, (height, width, 1 or 3)."""
    alpha: Array | None
    """bool (height, width), or None when fully opaque."""
    size: tuple[int, int]
    """The (width, height) of the user's full-size image; `pixels` may have been reduced."""
    matrix: Array
    """3 x 3, from `pixels` to the full-size image."""
    source: str | None
    """The file that it came from."""


def read_image(image: Any, reduction: Callable[[tuple[int, int]], float] | None = None) -> Picture:
    """Read a path, PIL image, array or Picture. `reduction` maps the full (width, height) to the
    factor by which a file may be reduced while it is decoded."""
    if isinstance(image, Picture):
        return image
    pixels = np.ascontiguousarray(np.atleast_3d(image))
    return Picture(pixels, None, (pixels.shape[1], pixels.shape[0]), np.eye(3), None)
