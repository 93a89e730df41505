"""Saves the command's pictures. Each is signed, so that a rerun replaces it but never a user's photo."""

import io
import os
from pathlib import Path

from PIL import Image, PngImagePlugin

from graphrec.errors import InputError
from graphrec.inputs.files import open_file
from graphrec.show.canvas import write_file

SIGNATURE = "Drawn by graphrec"
JPEG, PNG = (".jpg", ".jpeg"), (".png",)


def is_drawn(path: str) -> bool:
    """Whether `save` wrote this file."""
    try:
        with open_file(path) as file:
            return SIGNATURE.encode() in file.read(128)
    except InputError:
        return False


def save(picture: Image.Image, path: str) -> None:
    """Write a PNG or a JPEG."""
    suffix, content = Path(path).suffix.lower(), io.BytesIO()
    if suffix not in (*JPEG, *PNG):
        raise InputError(f"{path}: a picture's name must end in .png or .jpg")
    if Path(path).is_file() and Path(path).stat().st_size and not is_drawn(path):
        raise InputError(f"{path} exists and was not drawn by this command: choose another name")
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
    return str(Path(folder, inner)) + ("" if path.suffix.lower() in (*JPEG, *PNG) else ".jpg")
