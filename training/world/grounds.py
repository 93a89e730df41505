"""What things lie on and stand before."""

import cv2
import numpy as np

from graphrec.arrays import Array
from training.world import paint
from training.world.chance import Chance
from training.world.prints import Design
from training.world.supplies import Supplies


def material(rng: Chance, supplies: Supplies, height: int, width: int) -> Array:
    """RGB: paint, wood, stone, cloth, tiles or slats."""
    colour = rng.colour(0.15) * rng.uniform(0.6, 1)
    kind = rng.weighted({"paint": 4, "wood": 2.5, "stone": 2, "woven": 1.6, "photo": 1})
    if kind == "photo":
        return supplies.photo(rng, width, height)
    shade = rng.uniform(0, 0.08) * rng.field(height, width, 2, 2)
    if kind == "wood":
        colour = np.array([1, rng.uniform(0.55, 0.85), rng.uniform(0.25, 0.55)]) * rng.uniform(70, 235)
        rings = np.sin(rng.field(height, width, 6, 1) * rng.uniform(3, 14)) * rng.uniform(0.02, 0.15)
        shade += rings + rng.field(height, width, height // rng.whole(2, 8), 5) * rng.uniform(0.02, 0.14)
    elif kind == "stone":
        for _ in range(2):
            grain = rng.spread(1.5, rng.one([6, 30]))
            shade += rng.field(height, width, int(height / grain), int(width / grain)) * rng.spread(0.03, 0.4)
    elif kind == "woven":
        pitch, duty = rng.spread(4, 70), rng.uniform(0.08, 0.6)
        rows, columns = (np.float32(np.arange(side) / pitch % 1 < duty) for side in (height, width))
        lines = rng.one([np.maximum, np.not_equal, lambda a, b: a + 0 * b])(rows[:, None], columns[None])
        shade += np.float32(lines) * np.float32(rng.uniform(-0.9, 0.9))
    picture = cv2.merge([cv2.convertScaleAbs(shade, alpha=level, beta=level) for level in colour])
    return _slanted(rng, picture) if kind in ("wood", "woven") else picture


def _slanted(rng: Chance, picture: Array) -> Array:
    height, width = picture.shape[:2]
    matrix = cv2.getRotationMatrix2D(
        (width / 2, height / 2), rng.one([0, 90, rng.uniform(0, 180)]) + rng.normal(0, 4), 1
    )
    matrix = np.vstack([matrix, [*rng.normal(0, 0.15, 2) / max(height, width), 1]])
    return cv2.warpPerspective(picture, matrix, (width, height), borderMode=cv2.BORDER_REFLECT)


def oddment(rng: Chance, supplies: Supplies, length: float, colour: Array | None = None) -> Array:
    """RGBA: something that lies about, perhaps tinted to resemble a thing that is sought."""
    if rng.hit(0.2):
        sprite = paint.inked(
            paint.sized(paint.figure(rng), length, length * rng.spread(0.15, 1)), rng.colour(0.3)
        )
    else:
        source = rng.one(supplies.leftovers) if supplies.leftovers and rng.hit(0.7) else supplies.picture(rng)
        sprite = paint.within(source, length, length)
    if colour is not None:
        grey = cv2.cvtColor(sprite, cv2.COLOR_RGBA2GRAY)
        mean = cv2.mean(grey, sprite[..., 3].copy())[0] + 20
        sprite = cv2.merge(
            [*(cv2.convertScaleAbs(grey, alpha=c / mean, beta=20 * c / mean) for c in colour), sprite[..., 3]]
        )
    return paint.turned(sprite, rng.uniform(0, 360)) if rng.hit(0.6) else sprite


def room(rng: Chance, supplies: Supplies, height: int, width: int) -> Array:
    """RGB: a few surfaces that meet in straight edges, as furniture and walls do."""
    canvas = material(rng, supplies, height, width)
    for _ in range(rng.whole(0, 4)):
        size = (rng.uniform(0.08, 0.9, 2) * (height, width)).astype(int) + 8
        if rng.hit(0.3):
            panel = Design.random(rng, rng.one(["cover", "small print", "pack", "circuit"])).draw(
                supplies, size[1], size[0]
            )
        else:
            panel = cv2.cvtColor(material(rng, supplies, *size), cv2.COLOR_RGB2RGBA)
        paint.put(
            canvas, paint.turned(panel, rng.normal(0, rng.one([3, 30]))), *rng.random(2) * (width, height)
        )
    return canvas


def busy(rng: Chance, supplies: Supplies, height: int, width: int) -> Array:
    """RGB: a room full of oddments, shelves of them, or a heap of scraps."""
    canvas, kind = room(rng, supplies, height, width), rng.weighted({"strewn": 6, "shelves": 2, "scraps": 1})
    length = rng.spread(35, 110)
    if kind == "shelves":
        for y in np.arange(rng.uniform(0, length), height, 1.2 * length):
            x, sprite = 0, oddment(rng, supplies, length)
            while x < width:
                sprite = oddment(rng, supplies, length) if rng.hit(0.35) else sprite
                paint.put(canvas, sprite, x, y)
                x += max(10, int(0.8 * sprite.shape[1]))
            canvas[int(y + length / 2) : int(y + 0.65 * length)] = rng.colour(0.1)
        return _slanted(rng, canvas)
    for _ in range(int(height * width / length**2 * rng.uniform(0.5, 2.5))):
        paint.put(
            canvas, oddment(rng, supplies, length * rng.spread(0.4, 1.8)), *rng.random(2) * (width, height)
        )
    if kind == "scraps":
        source = canvas.copy()
        for tall, wide, *shares in rng.random((height * width // 500, 6)):
            tall, wide = (int(8 + share * min(44, height - 9, width - 9)) for share in (tall, wide))
            y, x, v, u = (np.array(shares) * ([height - tall, width - wide] * 2)).astype(int)
            canvas[y : y + tall, x : x + wide] = source[v : v + tall, u : u + wide]
    return canvas
