"""Outlines, labels and scores over a photo."""

import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from graphrec import geometry
from graphrec.arrays import Array
from graphrec.detection import Box, Detection
from graphrec.inputs.images import read_image
from graphrec.show.canvas import INK, Colour, as_pil, smooth_layer
from graphrec.show.tags import Tags, is_small
from graphrec.show.text import typeset

PALETTE: tuple[Colour, ...] = (
    *((255, 214, 10), (64, 224, 255), (124, 252, 90), (255, 130, 220), (255, 160, 60)),
    *((190, 170, 255), (70, 240, 190), (255, 135, 125), (140, 190, 255), (225, 245, 120)),
)
REJECTED, FLAW = (255, 150, 150), (255, 32, 32)
SMALLEST = 320  # Text cannot be read on a picture whose long side is shorter.


@dataclass(frozen=True)
class Mark:
    """An outline with a tag."""

    outline: Array
    text: str
    colour: Colour
    contours: Sequence[Array] = ()
    """Drawn in place of the outline, if there are any."""
    flaws: Sequence[Box] = ()


def draw(image: Any, detections: Iterable[Detection], channels: str = "rgb") -> Image.Image:
    """A new RGB picture: the upright image with each detection's outline, label, score and differences.

    It has the image's size, except that one under 320 px is enlarged by a whole factor, so that
    the text can be read. `channels` is an array's order, as in `Recognizer`.
    """
    picture = read_image(image, channels=channels)
    photo = as_pil(picture.pixels)
    zoom = -(-SMALLEST // max(photo.size))
    if zoom > 1:
        photo = photo.resize((photo.width * zoom, photo.height * zoom), Image.Resampling.BICUBIC)
    return annotate(photo, marks_of(detections), max(photo.size) / max(picture.size))


def marks_of(detections: Iterable[Detection]) -> list[Mark]:
    """A label keeps its colour from photo to photo, unless another in the same photo has taken it."""
    found = list(detections)
    slots: dict[str, int] = {}
    for label in sorted({str(detection.label) for detection in found}):
        first = zlib.crc32(ascii(label).encode())
        choices = [(first + step) % len(PALETTE) for step in range(len(PALETTE))]
        slots[label] = next((slot for slot in choices if slot not in slots.values()), choices[0])
    return [
        Mark(
            d.outline,
            f"{d.label}: {d.score:.2f}" + ", differs" * bool(d.differences),
            PALETTE[slots[str(d.label)]],
            d.contours,
            [each.box for each in d.differences],
        )
        for d in found
    ]


def annotate(photo: Image.Image, marks: Sequence[Mark], zoom: float = 1) -> Image.Image:
    """Draw on `photo`, which is `zoom` times the size of the image that the marks belong to."""
    if not marks:
        return photo
    unit = max(np.sqrt(photo.width * photo.height), max(photo.size) / 2) / 550
    far = 4 * max(photo.size)

    def on_photo(points: Array) -> Array:
        return np.asarray(((points + 0.5) * zoom).clip(-far, far))

    outlines = [on_photo(mark.outline) for mark in marks]
    lengths = [float(np.ptp(outline, axis=0).max()) for outline in outlines]
    boxes = [np.array([each.min(axis=0), each.max(axis=0)]).clip(0, photo.size) for each in outlines]
    # Small objects get smaller tags and finer lines, or a tray of parts would vanish under them.
    sizes = [max(11, min(length / 5, np.clip(length / 7, 9 * unit, 15 * unit))) for length in lengths]
    lines = [
        typeset(mark.text, size, photo.width - 0.7 * size) for mark, size in zip(marks, sizes, strict=True)
    ]
    extents = [np.array([font.getlength(line) + 0.7 * font.size, 1.45 * font.size]) for line, font in lines]
    small = [box for extent, box in zip(extents, boxes, strict=True) if is_small(extent, box)]
    tags = list(map(Tags(photo.size, small).place, extents, boxes))
    _join(
        photo,
        [
            (tag, box, mark.colour)
            for tag, box, mark in zip(tags, boxes, marks, strict=True)
            if tag is not None
        ],
        small,
    )

    with smooth_layer(photo) as (pen, fine):

        def stroke(points: Array, colour: Colour, width: float) -> None:
            path = (points * fine).ravel().tolist()
            pen.line(path, INK, round(1.5 * width * fine), "curve")
            pen.line(path, colour, round(width * fine), "curve")

        widths = [float(np.clip(length / 36, 1, max(2.5, 2.8 * unit))) for length in lengths]
        for mark, width in zip(marks[::-1], widths[::-1], strict=True):
            for contour in mark.contours or [mark.outline]:
                stroke(on_photo(np.concatenate([contour, contour[:2]])), mark.colour, width)
        for mark, width in zip(marks, widths, strict=True):
            for flaw in mark.flaws:
                corners = geometry.rectangle(
                    on_photo(np.reshape(flaw, (2, 2))) + np.array([[-2], [2]]) * width
                )
                stroke(np.concatenate([corners, corners[:2]]), FLAW, width)
    pen = ImageDraw.Draw(photo)
    for mark, tag, (line, font) in reversed(list(zip(marks, tags, lines, strict=True))):
        if tag is not None:
            pen.rounded_rectangle(tag.ravel().round().tolist(), font.size // 5, mark.colour, INK)
            pen.text(tag.mean(axis=0).tolist(), line, INK, font, "mm")
    return photo


def _join(photo: Image.Image, pairs: list[tuple[Array, Array, Colour]], small: list[Array]) -> None:
    """A line from each tag to its object's box. It passes under small objects."""
    corners = [tuple(box.round().astype(int).ravel().tolist()) for box in small]
    kept, pen = [photo.crop(each) for each in corners], ImageDraw.Draw(photo)
    for tag, box, colour in pairs:
        end = tag.mean(axis=0).clip(*box)
        if (end != end.clip(*tag)).any():
            pen.line([*end, *end.clip(*tag)], colour, 2)
    for part, each in zip(kept, corners, strict=True):
        photo.paste(part, each[:2])
