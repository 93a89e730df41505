"""Outlines, labels and scores over a photo."""

import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from graphrec.arrays import Array
from graphrec.detection import Detection
from graphrec.inputs.images import read_image
from graphrec.show.canvas import INK, Colour, as_pil, smooth_layer
from graphrec.show.text import typeset

PALETTE: tuple[Colour, ...] = (
    *((255, 214, 10), (64, 224, 255), (124, 252, 90), (255, 130, 220), (255, 160, 60)),
    *((190, 170, 255), (70, 240, 190), (255, 135, 125), (140, 190, 255), (225, 245, 120)),
)
REJECTED = (255, 150, 150)
SMALLEST = 320  # Text cannot be read on a picture whose long side is shorter.


@dataclass(frozen=True)
class Mark:
    """An outline with a tag."""

    outline: Array
    text: str
    colour: Colour


def draw(image: Any, detections: Iterable[Detection], channels: str = "rgb") -> Image.Image:
    """A new RGB picture: the upright image with each detection's outline, label and score.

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
    return [Mark(d.outline, f"{d.label}: {d.score:.2f}", PALETTE[slots[str(d.label)]]) for d in found]


def annotate(photo: Image.Image, marks: Sequence[Mark], zoom: float = 1) -> Image.Image:
    """Draw on `photo`, which is `zoom` times the size of the image that the marks belong to."""
    if not marks:
        return photo
    unit = max(np.sqrt(photo.width * photo.height), max(photo.size) / 2) / 550
    far = 4 * max(photo.size)
    outlines = [((mark.outline + 0.5) * zoom).clip(-far, far) for mark in marks]
    with smooth_layer(photo) as (pen, fine):
        width = max(2.5, 2.8 * unit) * fine
        for mark, outline in zip(marks[::-1], outlines[::-1], strict=True):
            loop = (np.concatenate([outline, outline[:2]]) * fine).ravel().tolist()
            pen.line(loop, INK, round(1.5 * width), "curve")
            pen.line(loop, mark.colour, round(width), "curve")

    tags = np.empty((len(marks), 4))
    lines = []
    for index, (mark, outline) in enumerate(zip(marks, outlines, strict=True)):
        # Small objects get smaller tags, or a tray of parts would vanish under them.
        size = max(11, np.clip(np.ptp(outline, axis=0).max() / 7, 9 * unit, 15 * unit))
        line, font = typeset(mark.text, size, photo.width - 0.7 * size)
        extent = np.array([font.getlength(line) + 0.7 * size, 1.45 * size])
        tags[index] = _place(extent, outline, photo.size, tags[:index])
        lines.append((line, font))
    pen = ImageDraw.Draw(photo)
    for mark, tag, (line, font) in reversed(list(zip(marks, tags, lines, strict=True))):
        pen.rounded_rectangle(tag.round().tolist(), font.size // 5, mark.colour, INK)
        pen.text(((tag[0] + tag[2]) / 2, (tag[1] + tag[3]) / 2), line, INK, font, "mm")
    return photo


def _place(extent: Array, outline: Array, frame: tuple[int, int], taken: Array) -> Array:
    """A tag's box inside the frame: on top of the outline, or lower down where that is taken."""
    low, high = outline.min(axis=0).clip(0, frame), outline.max(axis=0).clip(0, frame)
    tops = np.linspace(low[1] - 0.7 * extent[1], high[1] - 0.3 * extent[1], 9)
    starts = np.stack([np.full(9, (low[0] + high[0] - extent[0]) / 2), tops], axis=1)
    starts = np.minimum(starts, np.subtract(frame, extent) - 1).clip(0)
    shared = np.minimum(starts[:, None] + extent, taken[:, 2:]) - np.maximum(starts[:, None], taken[:, :2])
    best = starts[shared.clip(0).prod(axis=2).sum(axis=1).argmin()]
    return np.concatenate([best, best + extent])
