"""Our limit on pixels stands in for Pillow's, only while we decode.

Pillow warns of a phone's photo at 90 megapixels and refuses it at 179, from inside its readers. Its
public setting is for the whole process, so changing it would weaken the guard of a program's other
threads. Its check is therefore wrapped, and for every other caller does what it did.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from PIL import Image

from graphrec.inputs.arrays import MAX_PIXELS, check_size

_ours = ContextVar("ours", default=False)
_pillows_check = Image._decompression_bomb_check


def _check(size: tuple[int, int], **options: Any) -> None:
    if _ours.get():
        check_size((max(size[0], 1), max(size[1], 1)))
    else:
        _pillows_check(size, **options)


Image._decompression_bomb_check = _check


class AvifDecoder:
    """Pillow 13 hands its limit straight to this decoder, past the check above."""

    def __init__(self, decoder: Any) -> None:
        self.decoder = decoder

    def get_frame(self, number: int, *limit: int) -> Any:
        return self.decoder.get_frame(number, *[MAX_PIXELS] * len(limit))


@contextmanager
def our_pixel_limit() -> Iterator[None]:
    """For this thread alone."""
    token = _ours.set(True)
    try:
        yield
    finally:
        _ours.reset(token)
