"""Laying sprites and stencils on 8-bit canvases."""

import math

import cv2
import numba
import numpy as np

from graphrec.arrays import Array
from training.world.chance import Chance

compiled = numba.njit(cache=True, fastmath=True, error_model="numpy")


@compiled
def lay(canvas: Array, sprite: Array, left: int, top: int) -> None:
    """Blend an RGBA sprite into an RGB or RGBA canvas."""
    for y in range(max(0, -top), min(sprite.shape[0], canvas.shape[0] - top)):
        for x in range(max(0, -left), min(sprite.shape[1], canvas.shape[1] - left)):
            alpha = np.int32(sprite[y, x, 3])
            if alpha:
                for c in range(canvas.shape[2]):
                    over, under = 255 if c == 3 else sprite[y, x, c], canvas[top + y, left + x, c]
                    canvas[top + y, left + x, c] = (alpha * over + (255 - alpha) * under + 127) // 255


def flat(height: int, width: int, colour: Array, alpha: int | None = None) -> Array:
    """A canvas of one colour; RGBA if it is given an alpha."""
    canvas = np.empty((height, width, 3 if alpha is None else 4), np.uint8)
    return cv2.rectangle(canvas, (0, 0), (width, height), (*map(float, colour), alpha or 0), -1)


def inked(cover: Array, colour: Array) -> Array:
    """A stencil as an RGBA sprite."""
    sprite = flat(*cover.shape, colour, 0)
    sprite[..., 3] = cover
    return sprite


def sized(sprite: Array, width: float, height: float) -> Array:
    size = max(1, round(width)), max(1, round(height))
    while sprite.shape[1] >= 2 * size[0] and sprite.shape[0] >= 2 * size[1]:
        sprite = cv2.resize(sprite, (sprite.shape[1] // 2, sprite.shape[0] // 2))
    return cv2.resize(sprite, size)


def within(sprite: Array, width: float, height: float) -> Array:
    """As large as fits, in its own proportions."""
    factor = min(width / sprite.shape[1], height / sprite.shape[0])
    return sized(sprite, factor * sprite.shape[1], factor * sprite.shape[0])


def turned(sprite: Array, degrees: float) -> Array:
    height, width = sprite.shape[:2]
    matrix = cv2.getRotationMatrix2D((width / 2, height / 2), degrees, 1)
    size = np.abs(matrix[:, :2]) @ (width, height) + 1
    matrix[:, 2] += (size - (width, height)) / 2
    return cv2.warpAffine(sprite, matrix, (int(size[0]), int(size[1])))


def put(canvas: Array, sprite: Array, x: float, y: float) -> None:
    """Lay a sprite with its middle at (x, y)."""
    lay(canvas, sprite, round(x - sprite.shape[1] / 2), round(y - sprite.shape[0] / 2))


def filled(points: Array, height: int, width: int) -> Array:
    """The stencil of a polygon."""
    corners = np.rint(16 * points).astype(np.int32)
    return cv2.fillPoly(np.zeros((height, width), np.uint8), [corners], 255, cv2.LINE_AA, 4)


def figure(rng: Chance, side: int = 96) -> Array:
    """The stencil of a disc, ring, rounded box, star, polygon or blob."""
    angles = np.linspace(0, 2 * math.pi, 120, endpoint=False)
    kind = rng.weighted({"disc": 2, "box": 2, "star": 1, "polygon": 2, "blob": 2})
    if kind == "polygon":
        angles = np.linspace(0, 2 * math.pi, rng.whole(3, 7), endpoint=False)
        angles += rng.normal(0, rng.one([0, 0.3]), len(angles)) + rng.uniform(0, 6)
    radii = np.ones_like(angles)
    if kind == "box":
        power = rng.spread(3, 40)
        radii = (np.abs(np.cos(angles)) ** power + np.abs(np.sin(angles)) ** power) ** (-1 / power)
    elif kind == "star":
        radii -= rng.uniform(0.15, 0.55) * np.abs(np.sin(rng.whole(4, 12) * angles / 2))
    elif kind == "blob":
        radii = np.exp(
            sum(rng.normal(0, 0.4 / n) * np.sin(n * angles + rng.uniform(0, 7)) for n in range(2, 6))
        )
    points = radii[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])
    points = (points - points.min(axis=0)) / np.ptp(points, axis=0) * (side - 1)
    cover = filled(points, side, side)
    if rng.hit(0.2):
        cover = cv2.subtract(
            cover, filled((points - side / 2) * rng.uniform(0.5, 0.9) + side / 2, side, side)
        )
    return cover


def stroke(rng: Chance, height: int, width: int, thickness: float) -> Array:
    """The stencil of a curve right across a canvas, such as a cable."""
    knots = rng.uniform(0, 1, (4, 2))
    knots[[0, 3], rng.whole(0, 1)] = -0.1, 1.1
    t = np.linspace(0, 1, 32)[:, None]
    curve = sum(math.comb(3, n) * t**n * (1 - t) ** (3 - n) * knots[n] for n in range(4)) * (width, height)
    canvas = np.zeros((height, width), np.uint8)
    return cv2.polylines(canvas, [curve.astype(np.int32)], False, 255, max(1, round(thickness)), cv2.LINE_AA)
