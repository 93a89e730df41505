"""Seeded drawings of packages, machine parts and cluttered scenes, with their exact placements.

An object is a uint8 RGBA array. Every brand name is made up.
"""

import colorsys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from PIL import Image, ImageFilter

from graphrec.arrays import Array
from graphrec.demo.pen import CLEAR, EMBLEMS, INK, WHITE, Colour, Emblem, Pen, ring, shade
from graphrec.geometry import apply, hull, shift

CONTENTS = ("Rice", "Cocoa", "Pasta", "Honey", "Soap", "Flour", "Muesli", "Salt", "Nuts", "Soup", "Jam")


@dataclass(frozen=True)
class Placed:
    """The truth about one object in a scene."""

    label: str
    matrix: Array
    """3 x 3, from the object's drawing to the scene."""
    center: tuple[float, float]
    """Where the middle of the drawing lies."""
    angle: float
    scale: float
    box: tuple[float, float, float, float]
    """Left, top, right and bottom round the object's opaque pixels."""
    outline: Array
    """(N, 2): their convex hull."""


def objects() -> dict[str, Array]:
    """Six packages, of which the two juices differ only in colour and a word, and two plain parts."""
    return {label: rgba.copy() for label, rgba in _objects().items()}


@cache
def _objects() -> dict[str, Array]:
    berries, _, sprig, sun, fish, peaks = EMBLEMS
    return {
        "cherry-juice": _package((128, 208), "Velmo", "Cherry", (196, 36, 58), WHITE, berries, 1, gable=True),
        "plum-juice": _package((128, 208), "Velmo", "Plum", (98, 58, 160), WHITE, berries, 1, gable=True),
        "mint-tea": _package((160, 176), "Ashgrove", "Mint tea", (28, 122, 84), (226, 240, 180), sprig, 2),
        "oat-flakes": _package((152, 212), "Sunnby", "Oat flakes", (232, 138, 22), (255, 240, 190), sun, 3),
        "sardines": _package((212, 136), "Portavel", "Sardines", (24, 84, 160), (250, 214, 90), fish, 4),
        "coffee": _package((140, 196), "Altura 9", "Coffee", (84, 52, 38), (232, 200, 150), peaks, 5),
        "bracket": _bracket(),
        "gear": _gear(),
    }


def product(seed: int) -> Array:
    """A further package, different for each seed."""
    rng = np.random.default_rng([seed, 1])
    size = (int(rng.integers(120, 170)), int(rng.integers(170, 220)))
    wide = rng.random() < 0.3
    brand = "".join(rng.choice(list("bdfgklmnprstvz")) + rng.choice(list("aeiou")) for _ in range(3))
    return _package(
        (size[1], size[0]) if wide else size,
        brand.title(),
        str(rng.choice(CONTENTS)),
        _colour(rng, (0.55, 0.95), (0.4, 0.85)),
        _colour(rng, (0.1, 0.55), (0.92, 1)),
        EMBLEMS[rng.integers(len(EMBLEMS))],
        int(rng.integers(2**31)),
        gable=not wide and rng.random() < 0.3,
    )


def _colour(rng: np.random.Generator, saturation: tuple[float, float], value: tuple[float, float]) -> Colour:
    rgb = colorsys.hsv_to_rgb(rng.random(), rng.uniform(*saturation), rng.uniform(*value))
    return tuple(round(255 * channel) for channel in rgb)


def _package(
    size: tuple[int, int],
    brand: str,
    word: str,
    main: Colour,
    paper: Colour,
    emblem: Emblem,
    layout: int,
    gable: bool = False,
) -> Array:
    """A printed front. `layout` seeds everything that the other arguments leave open."""
    rng = np.random.default_rng([layout, 2])
    (w, h), top = size, 24 if gable else 0
    pen, silhouette = Pen(w, h), Pen(w, h)
    pen.box((0, 0, w, h), main)
    _pattern(pen, w, h, shade(main, rng.choice([0.8, 1.2])), rng)
    silhouette.box((0, top, w, h), WHITE, 1 if gable else rng.uniform(3, 18))
    if gable:
        roof = [(0, top + 2), (9, 7), (9, 0), (w - 9, 0), (w - 9, 7), (w, top + 2)]
        silhouette.shape(roof, WHITE)
        pen.shape(roof, shade(main, 1.45))
        pen.line([(0, 7), (w, 7)], shade(main, 0.7), 1.5)
        pen.disc(0.68 * w, 16, 11, paper, 0.55)

    # The emblem lies between the two lines of text on a tall pack, and beside them on a wide one.
    tall, inner = h > w, h - top
    x, room = (w / 2, 0.8 * w) if tall else (0.69 * w, 0.48 * w)
    brand_y, word_y = (top + 0.13 * inner, top + 0.73 * inner) if tall else (0.22 * h, 0.5 * h)
    spot = (w * rng.uniform(0.4, 0.6), top + 0.44 * inner) if tall else (0.23 * w, h * rng.uniform(0.38, 0.5))
    radius = 0.2 * (inner if tall else w)
    pen.shape(ring(*spot, radius * np.resize([1.04, rng.choice([0.9, 1.04])], 48)), paper)
    emblem(pen, *spot, 0.78 * radius, main)
    pen.text(x, brand_y, brand, rng.uniform(24, 32), WHITE, room)
    left, right, tilt = x - room / 2 - 3, x + room / 2 + 3, rng.uniform(-3, 3)
    band = [
        (left, word_y - 13 + tilt),
        (right, word_y - 13 - tilt),
        (right, word_y + 13),
        (left, word_y + 13),
    ]
    pen.shape(band, paper)
    pen.text(x, word_y, word, 20, shade(main, 0.6), room - 6)

    code, weight = (10, w - 34) if rng.random() < 0.5 else (w - 58, 34)
    pen.box((code, h - 29, code + 48, h - 8), WHITE, 2)
    for bar in np.flatnonzero(rng.random(20) < 0.55).tolist():
        pen.box((code + 4 + 2 * bar, h - 26, code + 5.7 + 2 * bar, h - 11), INK)
    pen.text(weight, h - 18, f"{rng.integers(4, 20) * 50} {'ml' if gable else 'g'}", 14, paper)
    return pen.finish(silhouette)


def _pattern(pen: Pen, w: int, h: int, colour: Colour, rng: np.random.Generator) -> None:
    """Rays, waves or spots behind a package's print."""
    kind = rng.integers(3)
    if kind == 0:
        middle = rng.uniform(0.2, 0.8, 2) * (w, h)
        for pair in ring(middle[0], middle[1], np.full(2 * rng.integers(7, 13), 400.0)).reshape(-1, 2, 2):
            pen.shape([middle, *pair], colour)
    elif kind == 1:
        x, period, slope = np.arange(-8, w + 9, 3), rng.uniform(6, 16), rng.uniform(-0.4, 0.4)
        for y in range(-90, h + 90, int(rng.integers(20, 34))):
            pen.line(np.stack([x, y + slope * x + 5 * np.sin(x / period)], axis=1), colour, 8)
    else:
        for spot in rng.random((26, 3)):
            pen.disc(spot[0] * w, spot[1] * h, 4 + 10 * spot[2], colour)


def _bracket() -> Array:
    steel, pen = (92, 100, 112), Pen(190, 160)
    pen.box((0, 0, 54, 160), steel, 12)
    pen.box((0, 110, 190, 160), steel, 12)
    pen.shape([(50, 66), (98, 114), (50, 114)], steel)
    pen.box((116, 127, 172, 143), CLEAR, 8)
    for x, y, radius in ((27, 26, 11), (27, 72, 8), (38, 124, 15)):
        pen.disc(x, y, radius, CLEAR)
    return pen.finish()


def _gear() -> Array:
    brass, pen = (176, 138, 58), Pen(168, 168)
    pen.shape(ring(84, 84, np.tile([84, 84, 69, 69], 15)), brass)
    pen.disc(84, 84, 60, shade(brass, 0.84))
    pen.disc(84, 84, 25, brass)
    for x, y in ring(84, 84, np.full(5, 42.0)):
        pen.disc(x, y, 12, CLEAR)
    pen.disc(84, 84, 13, CLEAR)
    pen.box((79, 65, 89, 76), CLEAR)
    return pen.finish()


def clutter(height: int, width: int, seed: int) -> Array:
    """uint8 RGB: a desk strewn with notes, pencils and counters."""
    rng = np.random.default_rng([seed, 3])
    pen = Pen(width, height)
    desk = shade((214, 196, 168), rng.uniform(0.9, 1.3))
    pen.box((0, 0, width, height), desk)
    for y in rng.uniform(0, height, height // 5):
        grain = [(0, y), (width, y + rng.uniform(-6, 6))]
        pen.line(grain, shade(desk, rng.uniform(0.9, 1.15)), rng.uniform(1, 4))
    for _ in range(3 + height * width // 3600):
        middle, turn = rng.random(2) * (width, height), rng.uniform(0, 2 * np.pi)
        axes = np.array([(np.cos(turn), np.sin(turn)), (-np.sin(turn), np.cos(turn))])
        colour, kind = _colour(rng, (0.08, 0.45), (0.6, 0.95)), rng.random()
        if kind < 0.45:
            w, h = rng.uniform(18, 55, 2)
            corners = np.array([(-w, -h), (w, -h), (w, h), (-w, h)]) @ axes + middle
            pen.shape(corners + 1.5, shade(desk, 0.7))
            pen.shape(corners, shade(colour, 1.4))
            for y in np.arange(9 - h, h - 6, rng.uniform(7, 14)):
                row = np.array([(7 - w, y), (rng.uniform(0, w - 7), y)])
                pen.line(row @ axes + middle, shade(colour, 0.7), 1.5)
        elif kind < 0.65:
            end = rng.uniform(30, 65)
            pen.line(np.array([(-end, 0), (end, 0)]) @ axes + middle, shade(colour, 0.75), 7)
            pen.shape(np.array([(end, -3.5), (end + 14, 0), (end, 3.5)]) @ axes + middle, shade(desk, 0.55))
        elif kind < 0.85:
            radius = rng.uniform(7, 24)
            pen.disc(middle[0], middle[1], radius, shade(colour, 0.8))
            pen.disc(middle[0], middle[1], radius * rng.uniform(0.4, 0.85), colour)
        else:
            pen.text(middle[0], middle[1], str(rng.integers(1000)), rng.uniform(12, 28), shade(colour, 0.55))
    return np.ascontiguousarray(pen.finish()[..., :3])


def paste(canvas: Array, rgba: Array, center: Sequence[float], angle: float = 0, scale: float = 1) -> Array:
    """Paint an object on a uint8 RGB canvas, in place, with the middle of its drawing at `center`.

    The angle is in degrees, counter-clockwise on screen. Returns the 3 x 3 matrix from the drawing
    to the canvas, with pixel centres on whole numbers.
    """
    height, width = rgba.shape[:2]
    cos, sin = scale * np.cos(np.radians(angle)), scale * np.sin(np.radians(angle))
    matrix = shift(*center) @ [[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]]
    matrix = matrix @ shift((1 - width) / 2, (1 - height) / 2)

    reach = scale * (np.hypot(width, height) / 2 + 2) + 2
    left, top = np.maximum(np.subtract(center, reach), 0).astype(int)
    right, bottom = np.minimum(np.add(center, reach), canvas.shape[1::-1]).astype(int)
    if left >= right or top >= bottom:
        return matrix
    # A clear margin smooths the edge, and a blur before shrinking keeps fine print from aliasing.
    margin = 2 + int(2 / scale)
    source = Image.fromarray(rgba).convert("RGBa").crop((-margin, -margin, width + margin, height + margin))
    if scale < 1:
        blur = ImageFilter.GaussianBlur(0.4 * float(np.sqrt(scale**-2 - 1)))
        source = source.filter(blur)
    # Pillow puts pixel centres on halves.
    back = shift(margin + 0.5, margin + 0.5) @ np.linalg.inv(matrix) @ shift(left - 0.5, top - 0.5)
    size = (int(right - left), int(bottom - top))
    warped = source.transform(
        size, Image.Transform.AFFINE, back[:2].ravel().tolist(), Image.Resampling.BILINEAR
    )
    layer = np.asarray(warped, np.float32)
    window = canvas[top:bottom, left:right]
    window[:] = (layer[..., :3] + window * (1 - layer[..., 3:] / 255)).round().clip(0, 255)
    return matrix


def scene(seed: int, count: int = 4, things: Mapping[str, Array] | None = None) -> tuple[Array, list[Placed]]:
    """A cluttered 640 x 480 RGB scene and its truth.

    It holds `count` (up to 6) different objects out of `things` (by default `objects()`), whole
    and at any angle.
    """
    rng = np.random.default_rng([seed, 4])
    things = _objects() if things is None else things
    canvas, truth = clutter(480, 640, seed), []
    cells = rng.permutation([(x, y) for x in (112, 320, 528) for y in (124, 356)])
    for index, cell in zip(rng.permutation(len(things))[:count], cells, strict=False):
        label, rgba = list(things.items())[index]
        opaque = rgba[..., 3] > 127
        rows, columns = np.nonzero(opaque)
        radius = np.hypot(columns - rgba.shape[1] / 2, rows - rgba.shape[0] / 2).max()
        angle, scale = rng.uniform(-180, 180), float(rng.uniform(84, 102) / radius)
        x, y = (cell + rng.uniform(-1, 1, 2) * (8, 18)).tolist()
        shadow = (rgba * np.array([0, 0, 0, 0.3])).astype(np.uint8)
        paste(canvas, shadow, (x + 3, y + 4), angle, scale)
        matrix = paste(canvas, rgba, (x, y), angle, scale)
        xs, ys = matrix[:2] @ [columns, rows, np.ones(len(rows))]
        box = (float(xs.min()), float(ys.min()), float(xs.max()), float(ys.max()))
        truth.append(Placed(label, matrix, (x, y), angle, scale, box, apply(matrix, hull(opaque))))
    return canvas, truth
