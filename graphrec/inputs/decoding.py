"""Image files and PIL images, decoded to upright 8-bit PIL images.

Pillow reads most files. It keeps only the high byte of 16-bit colour, which ruins a 10- or 12-bit
picture, and cannot read float colour; those go through tifffile and imagecodecs.
"""

import io
import math
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache, partial
from importlib import import_module
from typing import Any, BinaryIO

import numpy as np
from PIL import Image, ImageOps

from graphrec.arrays import Array
from graphrec.errors import InputError
from graphrec.inputs import large
from graphrec.inputs.arrays import check_size, to_bytes
from graphrec.inputs.files import (
    VIDEO_SIGNATURE,
    PathLike,
    image_format,
    is_upload,
    open_file,
    reason,
    upload_bytes,
)

Reduction = Callable[[tuple[int, int]], float]

ORIENTATION = 0x0112
TURNED = range(2, 9)
SIDEWAYS = (5, 6, 7, 8)
REVERSED_X, REVERSED_Y = (2, 3, 6, 7), (3, 4, 7, 8)
"""The orientations in which an upright axis runs against the stored one."""
PLUGINS = {"WEBP": "WebP", "DIB": "Bmp"}
PAGED = ("TIFF", "GIF", "PNG", "WEBP", "AVIF", "HEIF")
"""A JPEG's further pictures are previews, depth maps and gain maps."""


@dataclass(frozen=True)
class Decoded:
    """An upright image, perhaps reduced."""

    image: Image.Image
    size: tuple[int, int]
    """The upright (width, height) at full size."""
    matrix: Array
    """3 x 3, from `image` to the full size."""
    profile: bytes | None = None
    """Its ICC profile."""


Page = Callable[[], Decoded]


@contextmanager
def _decoding() -> Iterator[None]:
    """Decoders raise nearly every kind of error on a damaged file."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(
            f"the image is damaged, or of a kind that cannot be read ({reason(error)})"
        ) from error


def decode(image: Any, reduction: Reduction | None = None) -> Decoded:
    """A PIL image, which is left as it is; or the one image of an upload or a file, whatever its name."""
    if isinstance(image, Image.Image):
        return _decode_pil(image, borrowed=True)
    with io.BytesIO(upload_bytes(image)) if is_upload(image) else open_file(image) as file:
        first, *others = pages_of(file, reduction)
        if others:
            raise InputError(
                f"it holds {len(others) + 1} pages or frames, where one image is needed: save one by "
                "itself, or take each with graphrec.read_frames"
            )
        return first()


def stored_size(path: PathLike) -> tuple[tuple[int, int], bool]:
    """A file's (width, height) from its header, and whether turning it upright swaps them.
    Only a PNG is read on, as its EXIF may come last."""
    with open_file(path) as file, _decoding():
        kind = _kind(file)
        if kind == "TIFF":
            from graphrec.inputs.tiff import real_pages

            page = real_pages(file)[0]
            size, orientation = (page.imagewidth, page.imagelength), page.tags.valueof("Orientation", 1)
        else:
            image = _open(file, kind)
            size, orientation = image.size, _orientation(image)
    return size, orientation in SIDEWAYS


def _kind(file: BinaryIO) -> str:
    kind = image_format(file)
    if kind is None:
        known = "PNG, JPEG, TIFF, WebP, BMP, PPM, GIF, AVIF or HEIC"
        if re.match(VIDEO_SIGNATURE, start := file.read(16), re.DOTALL):
            raise InputError("this is a video, where one image is needed: see graphrec.read_frames")
        raise InputError(f"this is not a {known} image" if start else "the file is empty")
    return kind


def pages_of(file: BinaryIO, reduction: Reduction | None = None) -> list[Page]:
    """For each page or frame, a call that decodes it. Call them in order, and use each before the next."""
    with _decoding():
        kind = _kind(file)
        if kind == "TIFF":
            from graphrec.inputs.tiff import real_pages

            by_pillow = cache(partial(_open, file, kind))
            return [partial(_tiff_page, page, by_pillow) for page in real_pages(file)]
        image = _open(file, kind)
        count = getattr(image, "n_frames", 1) if kind in PAGED else 1
    if count > 1:
        return [partial(_frame, image, file, number) for number in range(count)]
    if kind == "JPEG" and reduction:
        return [partial(_reduced_jpeg, image, reduction)]
    return [partial(_still, image, file)]


def _still(image: Image.Image, file: BinaryIO) -> Decoded:
    with _decoding():
        if (values := _own_samples(image, file)) is None:
            return _decode_pil(image)
        return _upright(_from_samples(values), _orientation(image), image.info.get("icc_profile"))


def _frame(image: Image.Image, file: BinaryIO, number: int) -> Decoded:
    with _decoding():
        image.seek(number)
    return _still(image, file) if image.format == "AVIF" else _decode_pil(image)


def _tiff_page(page: Any, by_pillow: Callable[[], Any]) -> Decoded:
    from graphrec.inputs import tiff

    if page is None:
        raise InputError("the file is truncated")
    with _decoding():
        tiff.check_page(page)
        orientation, profile = page.tags.valueof("Orientation", 1), page.tags.valueof("InterColorProfile")
        if not tiff.is_plain(page):
            if large.is_large(page.imagewidth, page.imagelength) and (whole := tiff.page_image(page)):
                return _upright(whole, orientation, profile)
            top, *below = page.treeindex
            by_pillow().seek(top)
            return _decode_pil(by_pillow().get_child_images()[below[0]] if below else by_pillow())
        values, premultiplied = tiff.page_samples(page)
        image = _from_samples(values)
        if premultiplied and values[..., -1].any():
            image = Image.frombytes(image.mode[:-1] + "a", image.size, image.tobytes())
        return _upright(image, orientation, profile)


def _decode_pil(image: Image.Image, borrowed: bool = False) -> Decoded:
    check_size(image.size)
    with _decoding():
        image.load()  # first, since Pillow turns a TIFF upright as it loads
        orientation, profile = _orientation(image), image.info.get("icc_profile")
        if image.mode[0] in "IF":
            values = np.atleast_3d(np.asarray(image))
            if "transparency" in image.info:
                values = np.dstack([values, values != image.info["transparency"]])
            image = _from_samples(values)
        return _upright(image.copy() if borrowed and orientation in TURNED else image, orientation, profile)


def samples(image: Image.Image, profile: bytes | None = None) -> Array:
    """uint8 (height, width, 1 to 4): grey or sRGB, and then alpha if there is any."""
    with _decoding():
        colour = "L" if image.mode in ("1", "L", "LA", "La") else "RGB"
        if image.mode != "CMYK" or not profile:
            image = _as_mode(image, colour + "A" * image.has_transparency_data)
        if isinstance(profile, bytes) and profile:
            from graphrec.inputs.profiles import in_srgb

            alpha = image.getchannel("A") if image.mode.endswith("A") else None
            image = _as_mode(in_srgb(image.convert(colour) if alpha else image, profile), colour)
            if alpha:
                image.putalpha(alpha)
        return np.atleast_3d(np.asarray(image))


def _as_mode(image: Image.Image, mode: str) -> Image.Image:
    return image if image.mode == mode else image.convert(mode)


def _open(file: BinaryIO, kind: str) -> Image.Image:
    """Read the header. `Image.open` would not say what is wrong with a damaged one."""
    file.seek(0)
    if kind == "HEIF":
        try:
            from pillow_heif import HeifImageFile
        except ImportError:
            raise InputError("HEIC needs an extra: pip install 'graphrec[heic]'") from None
        image: Any = HeifImageFile(file)
    else:
        import_module(f"PIL.{PLUGINS.get(kind, kind.title())}ImagePlugin")
        try:
            image = large.jpeg(file) if kind == "JPEG" else None
            file.seek(0)
            image = image or Image.OPEN[kind][0](file, "")
        except Image.DecompressionBombError:
            if kind != "WEBP":
                raise
            image = large.webp(file)
    check_size(image.size)
    return image


def _orientation(image: Image.Image) -> int:
    """The EXIF orientation; 1 if it is missing or invalid, as viewers show such a file."""
    try:
        orientation = image.getexif().get(ORIENTATION, 1)
        return int(orientation) if orientation in TURNED else 1
    except Exception:
        return 1


def _upright(image: Image.Image, orientation: int, profile: bytes | None) -> Decoded:
    if orientation in TURNED:
        image.getexif()[ORIENTATION] = orientation
        image.info.pop("exif", None)  # or Pillow would write it afresh, and fail on any odd tag
        image = ImageOps.exif_transpose(image)
    return Decoded(image, image.size, np.eye(3), profile)


def _reduced_jpeg(image: Image.Image, reduction: Reduction) -> Decoded:
    """Let libjpeg decode blocks of 2, 4 or 8 pixels as one."""
    orientation, (width, height) = _orientation(image), image.size
    size = (height, width) if orientation in SIDEWAYS else (width, height)
    factor = 2 ** int(math.log2(max(1, min(reduction(size), 8, width, height))))
    with _decoding():
        if factor > 1 and (draft := image.draft(None, (width // factor, height // factor))):
            factor = round(width / draft[1][2])
        else:
            factor = 1
        decoded = _decode_pil(image)
    matrix = np.diag([factor, factor, 1.0])
    for axis, reversing in enumerate((REVERSED_X, REVERSED_Y)):
        # The last block may be cut short; along a reversed axis it comes first.
        missing = factor * decoded.size[axis] - size[axis] if orientation in reversing else 0
        matrix[axis, 2] = (factor - 1) / 2 - missing
    return replace(decoded, size=size, matrix=matrix)


def _from_samples(values: Array) -> Image.Image:
    pixels = to_bytes(np.atleast_3d(values), counts=True)
    return Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)


def _own_samples(image: Any, file: BinaryIO) -> Array | None:
    """The samples of a PNG or binary PPM of more than 8 bits, or of a large AVIF; None for any other file."""
    if image.format == "AVIF" and large.is_large(2 * image.width, image.height):
        from imagecodecs import avif_decode

        file.seek(0)
        return avif_decode(file.read(), image.tell())
    if image.format == "PNG" and ";16" in image.tile[0].args and image.mode != "I;16":
        from imagecodecs import png_decode

        file.seek(0)
        return png_decode(file.read())
    if image.format == "PPM" and image.tile[0].codec_name == "ppm" and (white := image.tile[0].args[1]) > 255:
        shape = (image.height, image.width, len(image.getbands()))
        file.seek(image.tile[0].offset)
        values = np.frombuffer(file.read(2 * math.prod(shape)), ">u2").reshape(shape)
        return (
            values
            if white == 65535
            else (np.arange(65536) * 256 // (white + 1)).clip(0, 255).astype(np.uint8)[values]
        )
    return None
