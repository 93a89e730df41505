"""Pictures and masks in few bytes."""

import math
from typing import Any

import numpy as np

from graphrec.arrays import Array
from graphrec.errors import ModelError

CODINGS = ("bits", "zstd", "jpeg")
EXACT_BYTES = 32_000
"""A picture is kept exactly if that takes no more than this: about what JPEG takes for a busy one at the
default preset's working size. So drawings and small examples, which have no detail to spare, lose none."""
QUALITY = 90
"""Of JPEG, with colour at full resolution. A photo then strays by about three levels of 255."""
LARGEST = 1 << 24
"""Values. A few bytes of a file can claim any shape, so it needs a bound."""


class Packed:
    """A compressed bool mask or uint8 picture. `numpy.asarray` unpacks it."""

    __slots__ = ("coding", "data", "shape")

    def __init__(self, coding: str, shape: tuple[int, ...], data: Array) -> None:
        """`coding` is `bits` or `zstd` for a mask's bits or a picture's bytes under Zstandard, or `jpeg`."""
        if coding not in CODINGS or not 0 < math.prod(shape) <= LARGEST:
            raise ValueError(f"an array of shape {shape} cannot be packed as {coding!r}")
        self.coding, self.shape, self.data = coding, shape, data

    @classmethod
    def of(cls, array: Array) -> "Packed":
        """A mask exactly, and a picture of (height, width, 1 or 3) exactly or else as JPEG."""
        import imagecodecs

        coding, raw = ("bits", np.packbits(array)) if array.dtype == bool else ("zstd", array.ravel())
        data = imagecodecs.zstd_encode(raw.tobytes(), level=1)
        if coding == "zstd" and len(data) > EXACT_BYTES:
            picture = np.ascontiguousarray(array)
            data = imagecodecs.jpeg8_encode(picture, QUALITY, subsampling="444", optimize=True)
            coding = "jpeg"
        return cls(coding, array.shape, np.frombuffer(data, np.uint8))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        import imagecodecs

        size, data = math.prod(self.shape), self.data.tobytes()
        try:
            if self.coding == "jpeg":  # it refuses a file of any other shape
                return imagecodecs.jpeg8_decode(data, out=np.empty(self.shape, np.uint8)).reshape(self.shape)
            length = -(-size // 8) if self.coding == "bits" else size
            raw = np.frombuffer(imagecodecs.zstd_decode(data, out=length), np.uint8).reshape(length)
        except (ValueError, RuntimeError) as error:
            raise ModelError(f"the model is damaged: a picture cannot be unpacked ({error})") from error
        values = np.unpackbits(raw, count=size).view(bool) if self.coding == "bits" else raw
        return values.reshape(self.shape)
