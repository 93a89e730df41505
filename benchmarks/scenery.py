"""Builds test images: clutter, pasted objects and changes of light."""

import io
from collections.abc import Sequence

import numpy as np
from PIL import Image

from graphrec import geometry
from graphrec.arrays import Array

from .datasets import Shot


def clutter(rng: np.random.Generator, pool: Sequence[Array], height: int, width: int) -> Array:
    """A background of overlapping rectangles, 12 to 40 pixels a side, from the middles of other pictures."""
    canvas = np.zeros((height + 100, width + 100, 3), np.uint8)
    # One on every point of a fine lattice, in random order, leaves no gap.
    lattice = np.argwhere(np.ones((height // 12 + 2, width // 12 + 2))) * 12 + 34
    for y, x in rng.permutation(lattice).tolist():
        source, (tall, wide) = pool[rng.integers(len(pool))], rng.integers(12, 41, 2)
        top, left = (
            rng.integers(n // 10, n - n // 10 - side)
            for n, side in zip(source.shape, (tall, wide), strict=False)
        )
        y, x = y - rng.integers(tall - 11), x - rng.integers(wide - 11)
        canvas[y : y + tall, x : x + wide] = source[top : top + tall, left : left + wide]
    return canvas[40:-60, 40:-60].copy()


def placing(shot: Shot, centre: Sequence[float], angle: float = 0, scale: float = 1) -> Array:
    """The matrix that turns and scales a picture about its middle, and puts that at `centre`."""
    height, width = shot.mask.shape
    middle = geometry.shift((1 - width) / 2, (1 - height) / 2)
    return geometry.shift(*centre) @ geometry.turn(angle) @ np.diag([scale, scale, 1]) @ middle


def paste(canvas: Array, shot: Shot, matrix: Array) -> Array:
    """Draw a picture's object on the canvas through a matrix. Returns the pixels that it covers."""
    back = (
        geometry.shift(0.5, 0.5) @ np.linalg.inv(matrix) @ geometry.shift(-0.5, -0.5)
    )  # Pillow's pixel edges
    size, terms = canvas.shape[1::-1], (back / back[2, 2]).ravel()[:8].tolist()

    def mapped(pixels: Array) -> Array:
        return np.asarray(
            Image.fromarray(pixels).transform(
                size, Image.Transform.PERSPECTIVE, terms, Image.Resampling.BICUBIC
            )
        )

    covered = mapped(shot.mask * np.uint8(255)) > 127
    canvas[covered] = mapped(shot.image)[covered]
    return covered


def relit(rng: np.random.Generator, image: Array) -> Array:
    """The image under another exposure, tone curve and white balance, with a shadow, noise and JPEG."""
    height, width, _ = image.shape
    towards = rng.uniform(0, 2 * np.pi)
    slope = (
        np.cos(towards) * np.linspace(-1, 1, width) + np.sin(towards) * np.linspace(-1, 1, height)[:, None]
    )
    light = (
        (1 - rng.uniform(0, 0.2) * (1 + slope))[..., None]
        * rng.uniform(0.6, 1.25)
        * np.exp(rng.normal(0, 0.1, 3))
    )
    pixels = 255 * light * (image / 255) ** np.exp(rng.uniform(-0.3, 0.3)) + rng.normal(0, 3, image.shape)
    file = io.BytesIO()
    Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(file, "JPEG", quality=75)
    return np.asarray(Image.open(file))
