"""Files that are within our limit on pixels, but past Pillow's.

Pillow refuses an AVIF at 45 megapixels, warns of a phone's photo at 90 and refuses it at 179. Its setting
is for the whole process, and guards a program's other threads too, so it is left as it is.
"""

import io
import struct
from collections.abc import Iterator
from typing import BinaryIO

from PIL import Image, JpegImagePlugin

from graphrec.errors import InputError
from graphrec.inputs.arrays import check_size

FRAME_MARKERS = frozenset(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
"""Those of a JPEG's segments that state its size."""


def is_large(width: int, height: int) -> bool:
    """Whether Pillow would warn of it."""
    return Image.MAX_IMAGE_PIXELS is not None and width * height > Image.MAX_IMAGE_PIXELS


class Jpeg(JpegImagePlugin.JpegImageFile):
    """A reader in Pillow's plugin interface. Pillow parses a header that states one pixel, and then decodes
    the real size, so that it can still reduce a photo as it does."""

    def __init__(self, file: BinaryIO, at: int, size: tuple[int, int]) -> None:
        file.seek(0)
        self.contents, self.at, self.stated = file.read(), at, size
        super().__init__(io.BytesIO(self.contents[:at] + b"\0\1\0\1" + self.contents[at + 4 :]))

    def _open(self) -> None:
        super()._open()
        self.fp, self._size = io.BytesIO(self.contents), self.stated
        self.tile = [each._replace(extents=each.extents and (0, 0, *self.stated)) for each in self.tile]


def jpeg(file: BinaryIO) -> Image.Image | None:
    """An opened JPEG, if it is large."""
    file.seek(2)
    while len(segment := file.read(9)) == 9 and segment[0] == 0xFF:
        _, marker, length, _, height, width = struct.unpack(">BBHBHH", segment)
        if marker in FRAME_MARKERS:
            return Jpeg(file, file.tell() - 4, (width, height)) if is_large(width, height) else None
        file.seek((1 if marker == 0xFF else 2 + length) - 9, io.SEEK_CUR)  # a marker may be padded
    return None


def webp(file: BinaryIO) -> Image.Image:
    """A still WebP, decoded."""
    from imagecodecs import webp_decode

    file.seek(0)
    chunks = dict(_chunks(contents := file.read()))
    if canvas := chunks.get(b"VP8X"):
        check_size((int.from_bytes(canvas[4:7], "little") + 1, int.from_bytes(canvas[7:10], "little") + 1))
    elif lossless := chunks.get(b"VP8L"):
        bits = int.from_bytes(lossless[1:5], "little")
        check_size(((bits & 0x3FFF) + 1, (bits >> 14 & 0x3FFF) + 1))
    else:
        width, height = struct.unpack_from("<HH", chunks[b"VP8 "], 6)
        check_size((width & 0x3FFF, height & 0x3FFF))
    if b"ANIM" in chunks:
        raise InputError("this animation is past Pillow's limit on pixels: save its frames one by one")
    image = Image.fromarray(webp_decode(contents))
    image.info = {
        key: chunks[name] for key, name in (("exif", b"EXIF"), ("icc_profile", b"ICCP")) if name in chunks
    }
    return image


def _chunks(contents: bytes) -> Iterator[tuple[bytes, bytes]]:
    at = 12
    while at + 8 <= len(contents):
        name, length = struct.unpack_from("<4sI", contents, at)
        yield name, contents[at + 8 : at + 8 + length]
        at += 8 + length + length % 2
