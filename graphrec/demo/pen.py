"""Smooth drawing with Pillow, and the emblems printed on the demo's packages."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from graphrec.arrays import Array

Colour = tuple[int, ...]
CLEAR, WHITE, INK, GREEN = (0, 0, 0, 0), (250, 248, 240), (32, 30, 38), (58, 140, 62)
FINE = 3  # Pillow does not smooth edges, so shapes are drawn this much larger and then reduced.


def shade(colour: Colour, factor: float) -> Colour:
    """The colour towards black (a factor below 1) or towards white (up to 2)."""
    return tuple(round(c * factor if factor <= 1 else c + (255 - c) * (factor - 1)) for c in colour)


def ring(x: float, y: float, radii: Any, start: float = 0.0) -> Array:
    """Points evenly spaced round (x, y), one for each radius."""
    turn = start + np.linspace(0, 2 * np.pi, len(radii), endpoint=False)
    return np.stack([x + radii * np.sin(turn), y - radii * np.cos(turn)], axis=1)


class Pen:
    """A transparent sheet. Drawing in CLEAR cuts a hole."""

    def __init__(self, width: int, height: int) -> None:
        self.sheet = Image.new("RGBA", (width * FINE, height * FINE))
        self.draw = ImageDraw.Draw(self.sheet)

    def box(self, box: Iterable[float], fill: Colour, radius: float = 0) -> None:
        self.draw.rounded_rectangle([round(v * FINE) for v in box], radius * FINE, fill)

    def disc(self, x: float, y: float, radius: float, fill: Colour, tall: float = 1) -> None:
        box = (x - radius, y - radius * tall, x + radius, y + radius * tall)
        self.draw.ellipse([v * FINE for v in box], fill)

    def shape(self, points: Any, fill: Colour) -> None:
        self.draw.polygon((np.ravel(points) * FINE).tolist(), fill)

    def line(self, points: Any, fill: Colour, width: float) -> None:
        self.draw.line((np.ravel(points) * FINE).tolist(), fill, round(width * FINE), "curve")

    def text(self, x: float, y: float, words: str, size: float, fill: Colour, room: float = 1e3) -> None:
        """Bold text centred on (x, y), made smaller if it is wider than `room`."""
        size *= min(1, room / ImageFont.load_default(size).getlength(words))
        font = ImageFont.load_default(size * FINE)
        self.draw.text((x * FINE, y * FINE), words, fill, font, "mm", stroke_width=size * FINE // 26)

    def finish(self, within: "Pen | None" = None) -> Array:
        """uint8 RGBA, cut to the shape drawn on `within`."""
        if within:
            self.sheet.putalpha(within.sheet.getchannel("A"))
        return np.array(self.sheet.reduce(FINE))


def leaf(pen: Pen, start: Any, tip: Any, fill: Colour) -> None:
    along = np.linspace(0, 1, 14)[:, None]
    axis = np.subtract(tip, start)
    spine, bulge = start + along * axis, 0.26 * np.sin(np.pi * along) * axis[::-1] * (1, -1)
    pen.shape(np.concatenate([spine + bulge, (spine - bulge)[::-1]]), fill)
    pen.line(spine[[0, -3]], shade(fill, 0.6), 1)


def berries(pen: Pen, x: float, y: float, r: float, fill: Colour) -> None:
    top = (x + 0.1 * r, y - 0.75 * r)
    leaf(pen, top, (x + 0.95 * r, y - 0.55 * r), GREEN)
    for dx, dy in ((-0.42, 0.3), (0.38, 0.42)):
        pen.line([top, (x + dx * r, y + dy * r)], shade(GREEN, 0.6), 2)
        pen.disc(x + dx * r, y + dy * r, 0.4 * r, fill)
        pen.disc(x + (dx - 0.14) * r, y + (dy - 0.14) * r, 0.09 * r, shade(fill, 1.7))


def slice_of_fruit(pen: Pen, x: float, y: float, r: float, fill: Colour) -> None:
    for radius, factor in ((1, 0.85), (0.9, 1.85), (0.8, 1)):
        pen.disc(x, y, radius * r, shade(fill, factor))
    for point in ring(x, y, np.full(9, 0.82 * r)):
        pen.line([(x, y), point], shade(fill, 1.85), 2)


def sprig(pen: Pen, x: float, y: float, r: float, fill: Colour) -> None:
    for step, (dx, dy) in enumerate(((-0.95, 0.1), (0.95, 0), (-0.7, -0.7), (0.7, -0.75), (0, -1))):
        leaf(pen, (x, y + (0.7 - 0.2 * step) * r), (x + dx * r, y + dy * r), shade(fill, 0.8 + 0.1 * step))
    pen.line([(x, y + r), (x, y)], shade(fill, 0.5), 2)


def sun(pen: Pen, x: float, y: float, r: float, fill: Colour) -> None:
    pen.shape(ring(x, y, np.tile([r, 0.62 * r], 11)), fill)
    pen.disc(x, y, 0.5 * r, shade(fill, 1.6))
    pen.shape(ring(x, y, np.tile([0.4 * r, 0.17 * r], 5)), shade(fill, 0.6))


def fish(pen: Pen, x: float, y: float, r: float, fill: Colour) -> None:
    pen.shape(np.array([(0.4, 0), (1, -0.45), (0.85, 0), (1, 0.45)]) * r + (x, y), shade(fill, 0.7))
    pen.disc(x - 0.2 * r, y, 0.8 * r, fill, 0.5)
    for dx in (-0.35, -0.1, 0.15):
        pen.line(np.array([(dx, -0.25), (dx + 0.12, 0), (dx, 0.25)]) * r + (x, y), shade(fill, 1.7), 1.5)
    pen.disc(x - 0.66 * r, y - 0.08 * r, 0.08 * r, WHITE)


def peaks(pen: Pen, x: float, y: float, r: float, fill: Colour) -> None:
    pen.disc(x + 0.5 * r, y - 0.5 * r, 0.25 * r, (240, 170, 40))
    pen.shape(np.array([(-0.1, 0.6), (0.45, -0.2), (1, 0.6)]) * r + (x, y), shade(fill, 1.4))
    pen.shape(np.array([(-1, 0.6), (-0.25, -0.75), (0.5, 0.6)]) * r + (x, y), fill)
    snow = [(-0.25, -0.62), (-0.02, -0.2), (-0.18, -0.28), (-0.3, -0.12), (-0.46, -0.24)]
    pen.shape(np.array(snow) * r + (x, y), WHITE)


Emblem = Callable[[Pen, float, float, float, Colour], None]
EMBLEMS: tuple[Emblem, ...] = (berries, slice_of_fruit, sprig, sun, fish, peaks)
