"""Arrays that start on a cache line, so that no vector load straddles two."""

import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

LINE = 64


def aligned(shape: tuple[int, ...], dtype: DTypeLike, allocate: Any = np.zeros) -> NDArray[Any]:
    """Zeros, or with `np.empty` whatever was there."""
    size = math.prod(map(int, shape)) * np.dtype(dtype).itemsize
    room = allocate(size + LINE, np.uint8)
    return np.ndarray(shape, dtype, room, -room.ctypes.data % LINE)
