"""From the command's arguments to one job for each image, and from a job to its record."""

import errno
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from graphrec.arrays import Array
from graphrec.cli.console import notice
from graphrec.detection import Detection
from graphrec.errors import GraphrecError, InputError
from graphrec.inputs.entries import counted
from graphrec.inputs.exporters import StatedSize
from graphrec.inputs.files import VIDEO_SUFFIXES, is_image, reason, walk
from graphrec.inputs.frames import Frame
from graphrec.inputs.images import image_size
from graphrec.recognizer import Recognizer

STDIN = "-"
LONGEST_PATH = 1 << 16
BAD_NAME = (errno.ENAMETOOLONG, errno.EEXIST, errno.ENOTDIR, errno.EINVAL, errno.EILSEQ, None)
"""Why one drawing may be unwritable though the others are not."""


class Unwritable(GraphrecError):
    """The disk takes no more drawings. That is no fault of the image, so it ends the run."""

    @classmethod
    def at(cls, path: str, error: BaseException) -> "Unwritable":
        return cls(f"{path}: cannot write it: {reason(error)}")


@dataclass(frozen=True)
class Job:
    """One image to search."""

    path: str
    mask: str | None = None
    drawing: str | None = None
    fault: str = ""
    """Why it cannot be done, if that is known beforehand."""
    stated: StatedSize | None = None
    frame: Frame | None = None
    filmed: bool = False
    """Whether its drawing is a frame of a video."""
    recorded: bool = False
    """Whether it has its record already, and is done again only for that video."""

    @property
    def place(self) -> dict[str, Any]:
        """The fields of its record that say where in the file it is."""
        fields = {"frame": self.frame.number, "time": self.frame.time} if self.frame else {}
        return {name: value for name, value in fields.items() if value is not None}


@dataclass(frozen=True)
class Record:
    """What came of a job."""

    path: str
    detections: Sequence[Detection] = field(default_factory=list)
    size: tuple[int, int] = (0, 0)
    error: str = ""
    place: dict[str, Any] = field(default_factory=dict)
    drawn: Array | None = None
    """For a job that is filmed."""

    @classmethod
    def of_error(cls, job: Job, error: Exception) -> "Record":
        """A failure, with a message that begins with the path."""
        path, where = job.path, f"frame {job.frame.number}: " if job.frame else ""
        text = str(error) if isinstance(error, GraphrecError) else f"{type(error).__name__}: {error}"
        cause = text.removeprefix(f"{path}: ").removeprefix(f"{os.path.join(Path.cwd(), path)}: ")  # noqa: PTH118
        return cls(path, error=f"{path}: {where}{cause}", place=job.place)

    @property
    def status(self) -> str:
        return "error" if self.error else "found" if self.detections else "none"


@dataclass(frozen=True)
class Worker:
    """Does jobs, in this process or on a cluster."""

    search: Callable[[Recognizer, Any, str | None], list[Detection]]
    home: str = ""
    """The folder that paths are relative to, for a process that works in another."""

    def __call__(self, recognizer: Recognizer, job: Job) -> Record:
        if job.fault:
            raise InputError(job.fault)
        path = self._at_home(job.path)
        if job.stated:
            job.stated.stretch(path)
        image = job.frame.picture if job.frame else path
        found = self.search(recognizer, image, job.mask and self._at_home(job.mask))
        drawn = self._draw(image, found, job.drawing, job.filmed) if job.drawing else None
        size = job.frame.picture.size if job.frame else image_size(path) if Path(path).is_file() else (0, 0)
        return Record(
            job.path,
            [replace(each, graph=None, example_contours=()) for each in found],
            size,
            "",
            job.place,
            drawn,
        )

    def _draw(self, image: Any, found: list[Detection], path: str, filmed: bool) -> Array | None:
        from graphrec.cli.drawing import save
        from graphrec.show.overlay import draw

        picture = draw(image, found)
        if filmed:
            return np.asarray(picture)
        try:
            save(picture, self._at_home(path))
        except InputError as error:
            if isinstance(error.__cause__, OSError) and error.__cause__.errno not in BAD_NAME:
                raise Unwritable.at(path, error.__cause__) from None
            raise
        return None

    def _at_home(self, path: str) -> str:
        return os.path.join(self.home, path)  # noqa: PTH118 (it keeps the spelling)


def jobs_of(arguments: Sequence[str], null: bool, mask: str | None, draw: str | None) -> Iterator[Job]:
    """A job for each file that is named, or under a named folder, or listed on standard input."""
    jobs = _images(arguments, null, draw)
    if mask is not None:
        jobs = _with_masks(list(jobs), mask) if Path(mask).is_dir() else _with_mask(jobs, mask)
    return jobs if draw is None else _with_drawings(jobs, arguments, draw)


def _images(arguments: Sequence[str], null: bool, draw: str | None) -> Iterator[Job]:
    for argument in arguments:
        for given in _listed(b"\0" if null else b"\n") if argument == STDIN else [argument]:
            yield from _under(given, draw) if os.path.isdir(given) else [Job(given)]  # noqa: PTH112


def _under(folder: str, draw: str | None) -> Iterator[Job]:
    """A phone's folder has a clip for many a photo, so a video is searched only if it is named."""
    images = videos = 0

    def wanted(path: Path) -> bool:
        nonlocal videos
        taken = is_image(path)
        counts = taken or path.suffix.lower() in VIDEO_SUFFIXES
        if not counts or (draw is not None and _is_drawing(str(path), draw)):
            return False
        videos += not taken
        return taken

    for path in walk(folder, wanted):
        images += 1
        yield Job(path)
    if videos:
        notice(f"{folder}: passed over {counted(videos, 'video')}; name a video to search it")
    if not images:
        yield Job(folder, fault="there are no images in this folder")


def _is_drawing(path: str, folder: str) -> bool:
    """The folder of drawings may lie within the one that is searched."""
    from graphrec.cli.drawing import is_drawn

    return Path(path).resolve().is_relative_to(Path(folder).resolve()) and is_drawn(path)


def _listed(separator: bytes) -> Iterator[str]:
    """The paths on standard input, each as soon as it arrives."""
    # Unbuffered, since Python cannot exit while a thread that waits here holds the buffer's lock.
    source, rest = getattr(sys.stdin.buffer, "raw", sys.stdin.buffer), b""
    while (chunk := source.read(LONGEST_PATH)) or rest:
        *names, rest = (rest + (chunk or separator)).split(separator)
        if len(rest) > LONGEST_PATH or (separator != b"\0" and b"\0" in chunk):
            raise InputError(
                "standard input must list paths as UTF-8, one to a line (after -print0, use --null)"
            )
        if separator == b"\n":
            names = [name.removeprefix(b"\xef\xbb\xbf").removesuffix(b"\r") for name in names]
        yield from (os.fsdecode(name) for name in names if name.strip())


def _with_mask(jobs: Iterator[Job], mask: str) -> Iterator[Job]:
    image_size(mask)  # a mask that cannot be read is reported once
    return (replace(job, mask=mask) for job in jobs)


def _with_masks(jobs: list[Job], folder: str) -> Iterator[Job]:
    from graphrec.inputs import pairing
    from graphrec.inputs.folders import files_under

    masks = files_under(Path(folder))
    taken = {Path(folder, mask).resolve() for mask in masks}
    jobs = [job for job in jobs if Path(job.path).resolve() not in taken]
    found = pairing.match(list(dict.fromkeys(Path(job.path) for job in jobs)), masks)
    if not found:
        raise InputError(f"{folder} must hold masks that are named after the images, and only masks")
    return (
        replace(job, mask=str(Path(folder, mask)))
        if (mask := found.get(Path(job.path)))
        else replace(job, fault=job.fault or f"it has no mask in {folder}")
        for job in jobs
    )


def _with_drawings(jobs: Iterator[Job], arguments: Sequence[str], folder: str) -> Iterator[Job]:
    from graphrec.cli.drawing import place

    paths = [Path(os.path.abspath("." if each == STDIN else each)) for each in arguments]  # noqa: PTH100
    root = os.path.commonpath([path if os.path.isdir(path) else path.parent for path in paths])  # noqa: PTH112
    if Path(root).resolve() == Path(folder).resolve():
        raise InputError(f"{folder} holds the photos themselves: draw into another folder")
    Path(folder).mkdir(parents=True, exist_ok=True)
    named = {os.path.realpath(path) for path in paths}

    def with_drawing(job: Job) -> Job:
        drawing = place(job.path, root, folder)
        own = {os.path.realpath(each) for each in (job.path, job.mask) if each}
        if (real := os.path.realpath(drawing)) in named or real in own:
            return replace(job, fault=f"its drawing would replace {drawing}, which is one of the inputs")
        return replace(job, drawing=drawing)

    return map(with_drawing, jobs)
