"""Plane geometry on 3 x 3 matrices. Points are (x, y), with pixel centres on whole numbers."""

import math

import numpy as np

from graphrec.arrays import Array
from graphrec_ext import maps

IDENTITY = np.eye(3)
IDENTITY.flags.writeable = False
_TURNS = np.arange(64) * (2 * np.pi / 64)
_DIRECTIONS = np.stack([np.cos(_TURNS), np.sin(_TURNS)])


def apply(matrix: Array, points: Array) -> Array:
    """Points (N, 2) through a matrix."""
    return maps.apply(np.asarray(matrix, float), np.asarray(points, float))


def shift(x: float, y: float) -> Array:
    """A translation."""
    return np.array([[1, 0, x], [0, 1, y], [0, 0, 1]], float)


def turn(degrees: float) -> Array:
    """A rotation about the origin, counter-clockwise on screen."""
    cosine, sine = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    return np.array([[cosine, sine, 0], [-sine, cosine, 0], [0, 0, 1]])


def stretch(x: float, y: float) -> Array:
    """From an image to one that shows the same area with x and y times as many pixels."""
    return np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2], [0, 0, 1]], float)


def turn_and_scale(matrix: Array, at: Array) -> tuple[float, float]:
    """The angle (degrees in (-180, 180], counter-clockwise on screen) and scale of a map at a point."""
    (a, b, c), (d, e, f), (g, h, i) = matrix.tolist()
    x, y = map(float, at)
    w = g * x + h * y + i
    u, v = (a * x + b * y + c) / w, (d * x + e * y + f) / w
    a, b, d, e = (a - g * u) / w, (b - h * u) / w, (d - g * v) / w, (e - h * v) / w
    angle = math.degrees(math.atan2(b - d, a + e))
    return 180.0 if angle <= -180 else angle + 0.0, math.sqrt(abs(a * e - b * d))


def hull(mask: Array) -> Array:
    """The corners of a mask's convex hull that are extreme in one of 64 directions, clockwise."""
    rows = np.flatnonzero(mask.any(axis=1))
    left, right = mask.argmax(axis=1)[rows], mask.shape[1] - 1 - mask[:, ::-1].argmax(axis=1)[rows]
    return extremes(
        np.stack([np.concatenate([left, right]), np.concatenate([rows, rows])], axis=1).astype(float)
    )


def extremes(points: Array) -> Array:
    """The same of some points."""
    extreme = (points @ _DIRECTIONS).argmax(axis=0)
    fresh = extreme != np.roll(extreme, 1)
    return points[extreme[fresh] if fresh.any() else extreme[:1]]


def centroid(mask: Array) -> Array:
    """The mean (x, y) of a mask's pixels."""
    columns, rows = np.count_nonzero(mask, axis=0), np.count_nonzero(mask, axis=1)
    return np.array([columns @ np.arange(len(columns)), rows @ np.arange(len(rows))]) / rows.sum()


def rectangle(points: Array) -> Array:
    """The corners of the points' bounding rectangle, clockwise from the top left."""
    (left, top), (right, bottom) = points.min(axis=0), points.max(axis=0)
    return np.array([[left, top], [right, top], [right, bottom], [left, bottom]])
