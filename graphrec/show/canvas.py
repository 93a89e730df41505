"""What the pictures share: colours, resizing, smooth lines and saving."""

import base64
import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from PIL import Image, ImageDraw

from graphrec.arrays import Array
from graphrec.errors import InputError
from graphrec.inputs.files import PathLike, reason
from graphrec.saving import atomic

Colour = tuple[int, int, int]
INK, FAINT, RULE, PANEL, PAPER = (
    (24, 26, 32),
    (96, 102, 114),
    (208, 212, 220),
    (240, 242, 245),
    (255, 255, 255),
)
GOOD, BAD, ACCENT = (16, 124, 72), (190, 44, 44), (44, 104, 196)
FORMATS = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG", ".webp": "WEBP", ".tif": "TIFF", ".tiff": "TIFF"}
FORMATS |= {".bmp": "BMP", ".pdf": "PDF"}


def as_pil(pixels: Array) -> Image.Image:
    """uint8 (height, width, 1 or 3) as a new RGB image."""
    return Image.fromarray(pixels) if pixels.shape[2] == 3 else Image.fromarray(pixels[..., 0]).convert("RGB")


def fitted(image: Image.Image, width: int, height: int) -> Image.Image:
    """Reduced or enlarged until it just fits."""
    zoom = min(width / image.width, height / image.height)
    size = (max(1, round(image.width * zoom)), max(1, round(image.height * zoom)))
    return image.resize(size, Image.Resampling.BICUBIC, reducing_gap=2)


@contextmanager
def smooth_layer(image: Image.Image) -> Iterator[tuple[ImageDraw.ImageDraw, int]]:
    """A pen for lines with smooth edges, and the factor by which to multiply its coordinates."""
    if image.width * image.height > 2e6:  # its pixels are too small to see
        yield ImageDraw.Draw(image), 1
        return
    fine = 3 if image.width * image.height < 2e5 else 2
    layer = Image.new("RGBA", (image.width * fine, image.height * fine))
    yield ImageDraw.Draw(layer), fine
    layer = layer.reduce(fine)
    image.paste(layer, mask=layer)


def encoded(image: Image.Image, kind: str = "PNG", quality: int = 92) -> bytes:
    """The bytes of a file."""
    buffer = io.BytesIO()
    image.save(buffer, kind, **{"PNG": {"compress_level": 3}, "TIFF": {}}.get(kind, {"quality": quality}))
    return buffer.getvalue()


def data_uri(content: Image.Image | bytes, kind: str = "jpeg") -> str:
    """A picture, or the bytes of one, for the `src` of an HTML image."""
    data = content if isinstance(content, bytes) else encoded(content, kind.upper(), 85)
    return f"data:image/{kind};base64,{base64.b64encode(data).decode()}"


def write_file(path: PathLike, content: bytes) -> None:
    """Write a file whole or not at all, making its folder if need be."""
    try:
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        with atomic.replacing(path) as file:
            file.write(content)
    except OSError as error:
        raise InputError(f"{os.fspath(path)}: cannot write it: {reason(error)}") from error


def save_picture(image: Image.Image, path: PathLike) -> None:
    """Save in the format that the name's ending gives."""
    kind = FORMATS.get(Path(path).suffix.lower())
    if kind is None:
        raise InputError(f"{os.fspath(path)}: a picture's name must end in one of {', '.join(FORMATS)}")
    try:
        content = encoded(image, kind)
    except (OSError, ValueError) as error:
        raise InputError(f"{os.fspath(path)}: cannot save it as {kind}: {error}") from error
    write_file(path, content)
