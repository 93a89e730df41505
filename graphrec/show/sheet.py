"""The learned examples, each with the mask that was used."""

import math
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from graphrec.api import Cutout, Example
from graphrec.detection import Label
from graphrec.errors import InputError
from graphrec.inputs.files import natural
from graphrec.pipeline.model import Fitted
from graphrec.show.canvas import FAINT, INK, PANEL, PAPER, as_pil, fitted
from graphrec.show.text import write

EDGE, VEIL = (236, 0, 140), (255, 226, 242)
AREA = 30e6  # pixels that a sheet's tiles may take together; more examples make smaller tiles


def example_name(example: Example) -> str:
    """Its id, and the name of its file."""
    return f"#{example.id} {Path(example.source).name if example.source else ''}".rstrip()


def tile(cutout: Cutout, side: int, marked: bool = False) -> Image.Image:
    """A square picture of an example. What its mask leaves out is hidden or, if `marked`, shows
    through a pink veil behind a magenta edge."""
    picture = fitted(as_pil(cutout.pixels), side - 4, side - 4)
    mask = fitted(Image.fromarray(cutout.mask.view(np.uint8) * np.uint8(255)), side - 4, side - 4)
    corner = ((side - picture.width) // 2, (side - picture.height) // 2)
    square = Image.new("RGB", (side, side), PANEL)
    if marked:
        square.paste(Image.blend(picture, Image.new("RGB", picture.size, VEIL), 0.7), corner)
        inside = mask.crop((-corner[0], -corner[1], side - corner[0], side - corner[1]))
        grown = inside.filter(ImageFilter.BoxBlur(1.5 if side > 100 else 1))
        square.paste(EDGE, mask=Image.fromarray(np.minimum(np.asarray(grown), 63) * np.uint8(4)))
    square.paste(picture, corner, mask)
    return square


def contact_sheet(recognizer: Fitted, labels: Iterable[Label | None] | None = None) -> Image.Image:
    """Every example, or those of some labels, with its label, id and file name.

    Pictures shrink as their number grows, so that the sheet stays small enough to open.
    """
    model = recognizer.model_
    examples = sorted(model.examples, key=lambda example: (example.label is None, natural(example.caption)))
    if labels is not None:
        wanted = {labels} if isinstance(labels, str | int | float) else set(labels)
        for label in wanted.difference(model.examples.labels):
            raise InputError(f"the model has no label {label!r}")
        examples = [example for example in examples if example.label in wanted]
    if not examples:
        raise InputError("there are no examples to draw")

    side = int(np.clip(math.sqrt(AREA / len(examples)), 16, 200))
    size, gap, top = max(9, side // 16), max(1, side // 16), 40
    caption = round(2.8 * size) if side >= 48 else 0
    step_x, step_y = side + gap, side + caption + gap
    columns = math.ceil(math.sqrt(1.3 * len(examples) * step_y / step_x))
    rows = math.ceil(len(examples) / columns)
    sheet = Image.new("RGB", (max(640, gap + columns * step_x), top + rows * step_y), PAPER)
    pen = ImageDraw.Draw(sheet)
    write(pen, (gap, top / 2), "What lies inside the magenta edge was learned; pink was left out.", 15, FAINT)
    for index, example in enumerate(examples):
        x, y = gap + index % columns * step_x, top + index // columns * step_y
        sheet.paste(tile(example.cutout, side, marked=True), (x, y))
        if caption:
            write(pen, (x, y + side + 0.9 * size), example.caption, size, INK, side)
            name = example_name(example) if side > 100 else f"#{example.id}"
            write(pen, (x, y + side + 2.1 * size), name, 0.9 * size, FAINT, side)
    return sheet
