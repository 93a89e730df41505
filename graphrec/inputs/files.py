"""Which files are images, the order they come in, and why one cannot be opened."""

import inspect
import io
import os
import re
import stat
import threading
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from graphrec.errors import InputError

PathLike = str | os.PathLike[str]

IMAGE_SUFFIXES = frozenset(
    {".png", ".apng", ".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".tif", ".tiff", ".webp", ".bmp", ".dib"}
    | {".pbm", ".pgm", ".ppm", ".pnm", ".gif", ".avif", ".heic", ".heif", ".hif"}
)
UNREADABLE = frozenset({".jxl", ".jp2", ".j2k", ".tga"})
"""Images in other formats. They are reported as errors rather than passed over."""
SIGNATURES = {
    "JPEG": rb"\xff\xd8\xff",
    "PNG": rb"\x89PNG",
    "TIFF": rb"II[*+]\0|MM\0[*+]",
    "WEBP": rb"RIFF....WEBP",
    "BMP": rb"BM.{12}[\x0c\x28\x34\x38\x40\x6c\x7c]\0\0\0",
    "DIB": rb"(\x0c\0\0\0.{4}|[\x28\x34\x38\x40\x6c\x7c]\0\0\0.{8})\x01\0[\x01\x04\x08\x10\x18\x20]\0",
    "GIF": rb"GIF8[79]a",
    "PPM": rb"P[1-6]\s+(#|\d+\s+\d)",
    "AVIF": rb"....ftyp(avi[fs]|mif1.*avif)",
    "HEIF": rb"....ftyp(hei[cxms]|hev[cx]|m[is]f1)",
}
VIDEO_SUFFIXES = frozenset(
    {".mp4", ".m4v", ".mov", ".3gp", ".mkv", ".webm", ".avi", ".wmv", ".asf", ".flv", ".ogv", ".mxf"}
    | {".mpg", ".mpeg", ".ts", ".mts", ".m2ts", ".h264", ".264", ".h265", ".hevc"}
)
VIDEO_SIGNATURE = rb"....ftyp(?!crx )|RIFF....AVI |\x1a\x45\xdf\xa3"
SYSTEM_FOLDERS = frozenset({"__MACOSX", "__pycache__", "@eaDir", "$RECYCLE.BIN", "System Volume Information"})
NEVER_IMAGES = frozenset(
    {".arw", ".cr2", ".dng", ".nef", ".pef", ".srw", ".thm", ".bak", ".part", ".crdownload"}
)
"""Camera raw files, their thumbnails, backups and unfinished downloads begin as images do."""

_REWINDING = threading.Lock()
os.register_at_fork(
    before=_REWINDING.acquire, after_in_parent=_REWINDING.release, after_in_child=_REWINDING.release
)


def reason(error: BaseException) -> str:
    """An error's cause in words, without the number and path that the system adds."""
    text = getattr(error, "strerror", None)
    return text[0].lower() + text[1:] if text else str(error) or type(error).__name__


@contextmanager
def naming(name: str) -> Iterator[None]:
    """Say what an InputError is about."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}: {error}") from error.__cause__


def open_file(path: PathLike) -> BinaryIO:
    """Open a file on disk. A pipe or a device is refused, since it could block for ever."""
    name = os.fspath(path)
    try:
        mode = Path(name).stat().st_mode
        if stat.S_ISREG(mode) or stat.S_ISDIR(mode):
            return Path(name).open("rb")
    except (OSError, ValueError) as error:
        hint = " (graphrec reads files, not URLs)" if re.match(r"\w\w+://", name) else ""
        raise InputError(reason(error) + hint) from None
    raise InputError("this is a pipe or a device, not a file")


def is_upload(value: Any) -> bool:
    """Whether it is a file's bytes, or an open file."""
    if isinstance(value, memoryview):
        return value.ndim == 1
    return isinstance(value, bytes | bytearray) or (
        hasattr(value, "read") and not hasattr(value, "__array__")
    )


def upload_bytes(upload: Any) -> bytes:
    """All of an upload. An open file is read from its start and left as it was, if it can seek."""
    if not hasattr(upload, "read"):
        return bytes(upload)
    if isinstance(upload, io.TextIOBase):
        raise InputError('the file is open as text: open it with "rb"')
    if inspect.iscoroutinefunction(upload.read):
        raise InputError("the file is asynchronous: pass `await file.read()`")
    try:
        if not (hasattr(upload, "seekable") and upload.seekable()):
            return bytes(upload.read())
        with _REWINDING:  # one file may be given for several examples, which threads read
            position = upload.tell()
            upload.seek(0)
            content = bytes(upload.read())
            upload.seek(position)
        return content
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"the file cannot be read ({reason(error)})") from error


def read_text(path: PathLike) -> str:
    """The text of a label file."""
    with open_file(path) as file:
        try:
            return file.read().decode("utf-8-sig")
        except UnicodeDecodeError as error:
            line = error.object.count(b"\n", 0, error.start) + 1
            raise InputError(f'line {line} is not UTF-8 text: save it as UTF-8 ("CSV UTF-8")') from None


def image_format(file: BinaryIO) -> str | None:
    """The format that a file's first bytes announce."""
    start = file.read(32)
    file.seek(0)
    return next((name for name, pattern in SIGNATURES.items() if re.match(pattern, start, re.DOTALL)), None)


def is_image(path: PathLike) -> bool:
    """Whether a file is named as an image or, under any other name, begins as one."""
    suffix = Path(path).suffix.lower()
    if suffix in IMAGE_SUFFIXES or suffix in UNREADABLE:
        return True
    if suffix in NEVER_IMAGES or suffix.endswith("~"):
        return False
    try:
        with open_file(path) as file:
            return image_format(file) is not None
    except (InputError, OSError):
        return False


def is_video(path: PathLike) -> bool:
    """Whether a file is named as a video or begins as one, and does not begin as an image."""
    named = Path(path).suffix.lower() in VIDEO_SUFFIXES
    try:
        with open_file(path) as file:
            return not image_format(file) and (named or bool(re.match(VIDEO_SIGNATURE, file.read(16), re.S)))
    except (InputError, OSError):
        return False


def folded(name: str) -> str:
    """A name as Windows and macOS compare it: regardless of case and of how accents are encoded."""
    return unicodedata.normalize("NFC", name).casefold()


def natural(name: str) -> tuple[list[str | int], str]:
    """A sort key that puts `2` before `10`, the same in every locale."""
    pieces = re.split(r"(\d+)", name.casefold())
    return [int(piece) if index % 2 else piece for index, piece in enumerate(pieces)], name


def walk(
    folder: str, wanted: Callable[[Path], bool] = is_image, above: tuple[str, ...] = ()
) -> Iterator[str]:
    """The images under a folder in natural order, without hidden files. Links are followed, but not
    in circles. A folder that cannot be listed is given itself, so that reading it reports the fault."""
    real = os.path.realpath(folder)
    if real in above:
        return
    try:
        names = sorted(os.listdir(folder), key=natural)  # noqa: PTH208
    except OSError:
        yield folder
        return
    for name in names:
        if name.startswith(".") or name in SYSTEM_FOLDERS:
            continue
        path = Path(folder, name)
        if os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises without permission)
            yield from walk(str(path), wanted, (*above, real))
        elif wanted(path):
            yield str(path)


def find_images(paths: PathLike | Iterable[PathLike]) -> Iterator[str]:
    """Each path in turn, with a folder replaced by the images under it. Lazy, and in a stable order.

    Anything but a folder is passed on as it was typed, even if missing: reading it names the fault.
    """
    for given in [paths] if isinstance(paths, str | os.PathLike) else paths:
        path = os.fspath(given)
        if os.path.isdir(path):  # noqa: PTH112
            yield from walk(path)
        else:
            yield path
