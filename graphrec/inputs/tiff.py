"""What a TIFF's tags say: which of its pictures are pages, and what their samples mean."""

from typing import Any, BinaryIO

import numpy as np
from PIL import Image
from tifffile import TiffFile

from graphrec.arrays import Array
from graphrec.errors import InputError
from graphrec.inputs.arrays import check_size, to_bytes

WHITE_IS_ZERO, BLACK_IS_ZERO, RGB, PALETTE, _, CMYK, YCBCR = range(7)
JPEG = 7
PREMULTIPLIED, STRAIGHT = 1, 2
MOST_EXTRA_SAMPLES = 3


def real_pages(file: BinaryIO) -> list[Any]:
    """The pages, without thumbnails, masks and a pyramid's levels. None stands for any that were cut off."""
    tiff = TiffFile(file, name="image.tif", is_scanimage=False, is_lsm=False)
    listed: list[Any] = list(tiff.pages)
    if not listed:
        raise InputError("the file is truncated")
    if len(listed) == 1 and (tiff.is_imagej or tiff.is_shaped) and tiff.series[0].is_truncated:
        raise InputError("this TIFF holds a stack without pages; save it with a page for each image")
    pages: list[Any] = []
    for top in listed:
        # A thumbnail may have the picture itself below it.
        for page in (top.pages or ()) if top.is_reduced else [top]:
            if not (page.is_reduced or page.is_mask or (pages and _is_level(page, pages[-1]))):
                pages.append(page)
    pages = pages or [max(listed, key=lambda page: page.imagewidth)]
    file.seek(tiff.pages.next_page_offset or 0)
    following = int.from_bytes(file.read(tiff.tiff.offsetsize), "little" if tiff.byteorder == "<" else "big")
    return pages + [None] * (following >= tiff.filehandle.size)


def _is_level(page: Any, base: Any) -> bool:
    """Slide scanners mark no level as reduced: they follow a tiled page with smaller ones of its shape."""
    factor = base.imagewidth / page.imagewidth
    return bool(base.is_tiled and factor > 1.4 and abs(base.imagelength / factor - page.imagelength) < 2)


def is_plain(page: Any) -> bool:
    """Whether it is grey or RGB of 8 bits or more. Pillow knows the other kinds."""
    return _photometric(page) in (WHITE_IS_ZERO, BLACK_IS_ZERO, RGB) and np.min(page.bitspersample) >= 8


def check_page(page: Any) -> None:
    """Refuse a page that is too large, or not all there."""
    check_size((page.imagewidth, page.imagelength))
    if np.max(np.add(page.dataoffsets, page.databytecounts)) > page.parent.filehandle.size:
        raise InputError("the file is truncated")  # some codecs would fill the rest with grey


def _photometric(page: Any) -> int:
    return int(page.tags.valueof("PhotometricInterpretation", BLACK_IS_ZERO))


def page_samples(page: Any) -> tuple[Array, bool]:
    """A plain page as uint8 (height, width, 1 to 4), and whether its alpha is premultiplied."""
    colours = 3 if _photometric(page) == RGB else 1
    if page.samplesperpixel > colours + MOST_EXTRA_SAMPLES or page.imagedepth > 1:
        raise InputError("this TIFF holds a volume or a stack of channels; save it as grey or RGB")
    planes = page.asarray(squeeze=False, maxworkers=1)[:, 0]
    values = planes[0] if len(planes) == 1 else np.moveaxis(planes[..., 0], 0, 2)
    kinds = page.extrasamples[: values.shape[2] - colours]
    alpha = [colours + n for n, kind in enumerate(kinds) if kind in (PREMULTIPLIED, STRAIGHT)][:1]
    if values.shape[2] > colours + len(alpha):
        values = values[..., [*range(colours), *alpha]]
    return _as_bytes(values, page), bool(alpha) and kinds[alpha[0] - colours] == PREMULTIPLIED


def page_image(page: Any) -> Image.Image | None:
    """Without Pillow's reader, the usual kinds of page that are not plain; None for any other."""
    kind, layout = _photometric(page), (page.axes, page.samplesperpixel, page.bitspersample)
    if kind <= PALETTE and page.axes == "YX" and page.bitspersample <= 8:
        ramp = np.linspace(0, 255, 1 << page.bitspersample)[:: -1 if kind == WHITE_IS_ZERO else 1]
        colours = page.colormap.T >> 8 if kind == PALETTE else ramp
        return Image.fromarray(colours.astype(np.uint8)[page.asarray(maxworkers=1).view(np.uint8)])
    if (kind, layout) == (CMYK, ("YXS", 4, 8)):
        return Image.frombytes("CMYK", (page.imagewidth, page.imagelength), page.asarray(maxworkers=1))
    is_jpeg = (kind, page.compression, layout) == (YCBCR, JPEG, ("YXS", 3, 8))
    return Image.fromarray(page.asarray(maxworkers=1)) if is_jpeg else None


def _as_bytes(values: Array, page: Any) -> Array:
    inverted, bits = _photometric(page) == WHITE_IS_ZERO, page.bitspersample
    if values.dtype.kind == "u" and bits < 8 * values.itemsize:  # packed, so the depth is stated
        values = (values >> (bits - 8)).astype(np.uint8)
    elif values.dtype.kind == "u" and inverted:  # first, since the depth is judged by the brightest
        black = max(int(np.max(page.tags.valueof("MaxSampleValue", (1 << bits) - 1))), values[..., 0].max())
        values[..., 0], inverted = black - values[..., 0], False
    values = to_bytes(values, counts=True)
    if inverted:
        values[..., 0] ^= 255
    return values
