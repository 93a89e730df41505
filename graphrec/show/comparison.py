"""A copy beside its example, pixel by pixel."""

import numpy as np
from PIL import Image, ImageDraw

from graphrec import geometry
from graphrec.api import Candidate, Cutout, Picture
from graphrec.show.canvas import BAD, PANEL, as_pil, fitted
from graphrec.show.graphs import resampled

FRAME = np.array([[-2], [2]])
"""Pixels between a difference and its frame."""
HEAT = 2.5
"""A difference of the whole range over this is drawn in full colour."""


class Comparison:
    """Square pictures in the example's own frame, laid out as its tile is."""

    def __init__(self, picture: Picture, cutout: Cutout, candidate: Candidate, side: int) -> None:
        height, width = cutout.mask.shape
        shown = fitted(as_pil(cutout.pixels), side - 4, side - 4)
        corner = (side - shown.width) // 2, (side - shown.height) // 2
        to_cutout = geometry.stretch(width / shown.width, height / shown.height) @ geometry.shift(
            *np.negative(corner)
        )
        to_image = candidate.matrix @ cutout.matrix @ to_cutout
        self._copy = resampled(as_pil(picture.pixels), np.linalg.inv(picture.matrix) @ to_image, side, PANEL)
        self._example = resampled(as_pil(cutout.pixels), to_cutout, side, PANEL)
        mask = Image.fromarray(cutout.mask.view(np.uint8) * np.uint8(255))
        self._mask = np.asarray(resampled(mask.convert("RGB"), to_cutout, side, (0, 0, 0)))[..., 0] > 127
        boxes = [geometry.rectangle(np.reshape(each.box, (2, 2)) + FRAME) for each in candidate.differences]
        self._boxes = [geometry.apply(np.linalg.pinv(to_image), box).clip(-side, 2 * side) for box in boxes]

    def copy(self) -> Image.Image:
        """The image, turned and resized to lie as the example does, with a frame round each difference."""
        image = self._copy.copy()
        pen = ImageDraw.Draw(image)
        for box in self._boxes:
            pen.polygon(box.ravel().tolist(), outline=BAD, width=2)
        return image

    def difference(self) -> Image.Image:
        """The example, faded, and in red how far the copy is from it."""
        copy, example = (np.asarray(each, np.float32) for each in (self._copy, self._example))
        heat = (np.abs(copy - example).max(axis=2) * self._mask * (HEAT / 255)).clip(0, 1)[..., None]
        faded = 200 + example.mean(axis=2, keepdims=True) * (55 / 255)
        return Image.fromarray((faded + heat * (BAD - faded)).astype(np.uint8))
