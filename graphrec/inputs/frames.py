"""The pages of a document, and the frames of an animation or a video, one at a time."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

from graphrec.errors import InputError
from graphrec.inputs.files import PathLike, image_format, is_video, naming, open_file
from graphrec.inputs.images import Picture, picture_of, read_image


@dataclass(frozen=True)
class Frame:
    """One of a file's pictures."""

    number: int
    """From 0."""
    picture: Picture
    """It goes wherever an image does."""
    time: float | None = None
    """In a video, the seconds since its first frame."""


def read_frames(path: PathLike, wanted: Callable[[int], bool] = lambda number: True) -> Iterator[Frame]:
    """Each frame whose number is wanted, lazily and in order. An ordinary image is one frame.

    A damaged or truncated file gives the frames before the fault, and then raises.
    """
    from graphrec.inputs.decoding import pages_of

    source = os.fspath(path)
    with naming(source), open_file(path) as file:
        if is_video(path):
            from graphrec.inputs.video import video_frames

            for number, time, pixels in video_frames(file, wanted):
                yield Frame(number, replace(read_image(pixels), source=source), time)
        else:
            for number, page in enumerate(pages_of(file)):
                if wanted(number):
                    yield Frame(number, picture_of(page, source))


def frame_count(path: PathLike) -> int:
    """From the header, so for a video it is an estimate. What is wrong with a file is left to its reader."""
    from graphrec.inputs.decoding import PAGED, pages_of

    with suppress(InputError, OSError), open_file(path) as file:
        if kind := image_format(file):
            return len(pages_of(file)) if kind in PAGED else 1
        if is_video(path):
            from graphrec.inputs.video import length_and_rate

            return max(length_and_rate(path)[0], 1)
    return 1


def has_frames(path: PathLike) -> bool:
    """Whether it is a video, or an image of several pages."""
    return is_video(path) or frame_count(path) > 1
