"""Saves the command's pictures. Each is signed, so that a rerun replaces it but never a user's photo."""

import io
import os
from pathlib import Path

from PIL import Image, PngImagePlugin

from graphrec.errors import InputError
from graphrec.inputs.files import is_video, open_file
from graphrec.show.canvas import write_file

SIGNATURE = "Drawn by graphrec"
JPEG, PNG, VIDEO = (".jpg", ".jpeg"), (".png",), ".mp4"


def is_drawn(path: str) -> bool:
    """Whether the command drew this file."""
    try:
        with open_file(path) as file:
            if Path(path).suffix.lower() == VIDEO:  # its metadata comes last
                file.seek(max(file.seek(0, io.SEEK_END) - 256, 0))
            return SIGNATURE.encode() in file.read(256)
    except InputError:
        return False


def check_replaceable(path: str) -> None:
    """Refuse a file of the user's own."""
    if os.path.isfile(path) and Path(path).stat().st_size and not is_drawn(path):  # noqa: PTH113
        raise InputError(f"{path} exists and was not drawn by this command: choose another name")


def save(picture: Image.Image, path: str) -> None:
    """Write a PNG or a JPEG."""
    suffix, content = Path(path).suffix.lower(), io.BytesIO()
    if suffix not in (*JPEG, *PNG):
        raise InputError(f"{path}: a picture's name must end in .png or .jpg")
    check_replaceable(path)
    if suffix in JPEG:
        picture.save(content, "JPEG", quality=92, comment=SIGNATURE)
    else:
        text = PngImagePlugin.PngInfo()
        text.add_text("Comment", SIGNATURE)
        picture.save(content, "PNG", compress_level=3, pnginfo=text)
    write_file(path, content.getvalue())


def place(photo: str, root: str, folder: str) -> str:
    """Where a photo's drawing goes: as the photo lies under `root`, so that no two share a name."""
    path = Path(os.path.abspath(photo))  # noqa: PTH100 (it removes `..` and follows no link)
    inner = path.relative_to(root if path.is_relative_to(root) else path.anchor)
    endings = (VIDEO,) if is_video(photo) else (*JPEG, *PNG)
    return str(Path(folder, inner)) + ("" if path.suffix.lower() in endings else endings[0])


def page_place(drawing: str, number: int) -> str:
    """Where the drawing of one of a file's pages goes: `scan.tif.jpg` becomes `scan.tif/0.jpg`, and
    `loop.png` becomes `loop.png/0.png`. No other drawing can lie in a folder named as the file is."""
    path = Path(drawing)
    added = path.suffix == JPEG[0] and Path(path.stem).suffix
    return str(Path(path.with_suffix("") if added else path, f"{number}{path.suffix}"))
