"""Image files and PIL images, decoded to upright 8-bit PIL images.

Pillow reads most files. It keeps only the high byte of 16-bit colour, which ruins a 10- or 12-bit
picture, and cannot read float colour; those go through imageio's TIFF reader and imagecodecs.
"""

import io
import math
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from typing import Any, BinaryIO

import numpy as np
from PIL import Image

from graphrec.arrays import Array
from graphrec.errors import InputError
from graphrec.inputs.arrays import check_size, to_bytes
from graphrec.inputs.files import PathLike, image_format, open_file, reason
from graphrec.inputs.pixel_limit import our_pixel_limit

Reduction = Callable[[tuple[int, int]], float]

ORIENTATION = 0x0112
TRANSPOSES = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
SIDEWAYS = (5, 6, 7, 8)
REVERSED_X, REVERSED_Y = (2, 3, 6, 7), (3, 4, 7, 8)
"""The orientations in which an upright axis runs against the stored one."""
PLUGINS = {"WEBP": "WebP"}
WHITE_IS_ZERO, BLACK_IS_ZERO, RGB = range(3)
PREMULTIPLIED, STRAIGHT = 1, 2


@dataclass(frozen=True)
class Decoded:
    """An upright image, perhaps reduced."""

    image: Image.Image
    size: tuple[int, int]
    """The upright (width, height) at full size."""
    matrix: Array
    """3 x 3, from `image` to the full size."""


@contextmanager
def _decoding() -> Iterator[None]:
    """Decoders raise nearly every kind of error on a damaged file."""
    try:
        with our_pixel_limit():
            yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(
            f"the image is damaged, or of a kind that cannot be read ({reason(error)})"
        ) from error


def decode(image: PathLike | Image.Image, reduction: Reduction | None = None) -> Decoded:
    """A PIL image, which is left as it is, or the first image of a file, whatever its name."""
    if isinstance(image, Image.Image):
        return _decode_pil(image)
    with open_file(image) as file:
        return _decode_file(file, reduction)


def upright_size(path: PathLike) -> tuple[int, int]:
    """A file's (width, height), from its header. Only a PNG is read on, as its EXIF may come last."""
    with open_file(path) as file, _decoding():
        kind = _kind(file)
        if kind == "TIFF":
            with _open_tiff(file) as tiff:
                tags = tiff.metadata(index=..., page=0)
            size, orientation = (tags["ImageWidth"], tags["ImageLength"]), tags.get("Orientation", 1)
        else:
            image = _open(file, kind)
            check_size(size := image.size)
            orientation = _orientation(image)
    return size[::-1] if orientation in SIDEWAYS else size


def _kind(file: BinaryIO) -> str:
    kind = image_format(file)
    if kind is None:
        known = "PNG, JPEG, TIFF, WebP, BMP, PPM, GIF, AVIF or HEIC"
        raise InputError(f"this is not a {known} image" if file.read(1) else "the file is empty")
    return kind


def _decode_file(file: BinaryIO, reduction: Reduction | None) -> Decoded:
    with _decoding():
        kind = _kind(file)
        if kind == "TIFF" and (decoded := _tiff(file)):
            return decoded
        image = _open(file, kind)
        check_size(image.size)
        if (values := _deep_samples(image, file)) is not None:
            return _upright(_from_samples(values), _orientation(image))
        if kind != "JPEG" or reduction is None:
            return _decode_pil(image)
    return _reduced_jpeg(image, reduction)


def _decode_pil(image: Image.Image) -> Decoded:
    check_size(image.size)
    with _decoding():
        image.load()  # first, since Pillow turns a TIFF upright as it loads
        orientation = _orientation(image)
        if image.mode[0] in "IF":
            values = np.atleast_3d(np.asarray(image))
            if "transparency" in image.info:
                values = np.dstack([values, values != image.info["transparency"]])
            image = _from_samples(values)
        return _upright(image, orientation)


def samples(image: Image.Image) -> Array:
    """uint8 (height, width, 1 to 4): grey or RGB, and then alpha if there is any."""
    with _decoding():
        if image.mode == "CMYK" and image.info.get("icc_profile"):
            image = _through_profile(image)
        mode = ("L" if image.mode in ("1", "L", "LA", "La") else "RGB") + "A" * image.has_transparency_data
        return np.atleast_3d(np.asarray(image if image.mode == mode else image.convert(mode)))


def _through_profile(image: Image.Image) -> Image.Image:
    """Inks mean little without their profile. If it is unusable, Pillow's plain formula serves."""
    from PIL import ImageCms

    try:
        profile = io.BytesIO(image.info["icc_profile"])
        return (
            ImageCms.profileToProfile(image, profile, ImageCms.createProfile("sRGB"), outputMode="RGB")
            or image
        )
    except ImageCms.PyCMSError:
        return image


def _open(file: BinaryIO, kind: str) -> Image.Image:
    """Read the header. `Image.open` would not say what is wrong with a damaged one."""
    file.seek(0)
    if kind == "HEIF":
        try:
            from pillow_heif import HeifImageFile
        except ImportError:
            raise InputError("HEIC needs an extra: pip install 'graphrec[heic]'") from None
        return HeifImageFile(file)
    import_module(f"PIL.{PLUGINS.get(kind, kind.title())}ImagePlugin")
    return Image.OPEN[kind][0](file, "")


def _orientation(image: Image.Image) -> int:
    """The EXIF orientation; 1 if it is missing or invalid, as viewers show such a file."""
    try:
        orientation = image.getexif().get(ORIENTATION)
        return int(orientation) if orientation in TRANSPOSES else 1
    except Exception:
        return 1


def _upright(image: Image.Image, orientation: int) -> Decoded:
    if orientation in TRANSPOSES:
        image = image.transpose(TRANSPOSES[orientation])
    return Decoded(image, image.size, np.eye(3))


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
        upright = _decode_pil(image).image
    matrix = np.diag([factor, factor, 1.0])
    for axis, reversing in enumerate((REVERSED_X, REVERSED_Y)):
        # The last block may be cut short; along a reversed axis it comes first.
        missing = factor * upright.size[axis] - size[axis] if orientation in reversing else 0
        matrix[axis, 2] = (factor - 1) / 2 - missing
    return Decoded(upright, size, matrix)


def _from_samples(values: Array) -> Image.Image:
    pixels = to_bytes(np.atleast_3d(values), counts=True)
    return Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)


def _deep_samples(image: Any, file: BinaryIO) -> Array | None:
    """The samples of a PNG or binary PPM of more than 8 bits; None for any other file."""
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


def _open_tiff(file: BinaryIO) -> Any:
    import imageio.v3 as iio

    return iio.imopen(file, "r", plugin="tifffile")  # an open file: imageio would fetch a name like a URL


def _tiff(file: BinaryIO) -> Decoded | None:
    """A grey or RGB TIFF of 8 bits or more; None for the other kinds, which Pillow knows."""
    with _open_tiff(file) as tiff:
        tags = tiff.metadata(index=..., page=0)
        channels = tags.get("SamplesPerPixel", 1)
        check_size((tags["ImageWidth"], tags["ImageLength"]))
        photometric = tags.get("PhotometricInterpretation", BLACK_IS_ZERO)
        if photometric not in (WHITE_IS_ZERO, BLACK_IS_ZERO, RGB) or np.min(tags.get("BitsPerSample", 1)) < 8:
            return None
        if channels > 4 or tags.get("ImageDepth", 1) > 1:
            raise InputError("this TIFF holds a volume or more than 4 channels; save it as grey or RGB")
        unit = "Tile" if "TileOffsets" in tags else "Strip"
        if (
            np.max(np.add(tags[f"{unit}Offsets"], tags.get(f"{unit}ByteCounts", 0)))
            > os.fstat(file.fileno()).st_size
        ):
            raise InputError("the file is truncated")  # some codecs would fill the rest with grey
        values = np.atleast_3d(tiff.read(index=..., page=0, maxworkers=1))
    if channels > 1 and tags.get("PlanarConfiguration") == 2:
        values = np.moveaxis(values, 0, 2)
    extra = np.ravel(tags.get("ExtraSamples", ()))
    if channels == 2 and STRAIGHT not in extra and PREMULTIPLIED not in extra:
        values = values[..., :1]
    image = _from_samples(values)
    if photometric == WHITE_IS_ZERO and image.mode == "L":
        image = image.point(lambda value: 255 - value)
    if PREMULTIPLIED in extra and image.mode in ("LA", "RGBA"):
        image = Image.frombytes(image.mode[:-1] + "a", image.size, image.tobytes())
    return _upright(image, tags.get("Orientation", 1))
