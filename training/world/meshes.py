"""Textured triangle meshes. In a thing's own frame x is right, y is down and z points away."""

import math
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

import numpy as np

from graphrec.arrays import Array


class Finish(NamedTuple):
    gloss: float = 0.2
    """The strength of highlights."""
    metal: float = 0.0
    """The share of its colour that is the room's reflection."""
    clear: float = 0.0
    """The share of the background that shows through."""


@dataclass(frozen=True)
class Mesh:
    points: Array
    normals: Array
    uv: Array
    faces: Array
    texture: Array
    """uint8 RGBA; where alpha is low there is a hole."""
    finish: Finish
    is_body: bool = True
    """False for the surface that a thing is printed on."""

    def moved(self, offset: Array | tuple[float, ...], turn: Array | None = None) -> "Mesh":
        turn = np.eye(3) if turn is None else turn
        return replace(self, points=self.points @ turn.T + offset, normals=self.normals @ turn.T)

    def scaled(self, factors: Array | tuple[float, ...]) -> "Mesh":
        return replace(self, points=self.points * factors, normals=self.normals / factors)


def rotation(yaw: float, pitch: float, roll: float) -> Array:
    """Degrees about y, then x, then z. A positive pitch shows the top."""
    matrix = np.eye(3)
    for (i, j), degrees in (((0, 2), yaw), ((1, 2), pitch), ((0, 1), roll)):
        step, cosine, sine = np.eye(3), math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
        step[i, i], step[i, j], step[j, i], step[j, j] = cosine, -sine, sine, cosine
        matrix = step @ matrix
    return matrix


@cache
def _lattice(rows: int, columns: int) -> tuple[Array, Array]:
    uv = np.stack(np.meshgrid(np.linspace(0, 1, columns), np.linspace(0, 1, rows)), axis=2).reshape(-1, 2)
    first = np.arange(rows * columns).reshape(rows, columns)[:-1, :-1].reshape(-1, 1)
    return uv, np.vstack([first + np.array([0, 1, columns]), first + np.array([1, columns + 1, columns])])


def surface(points: Array, texture: Array, finish: Finish) -> Mesh:
    """From (rows, columns, 3) points, over which the texture is spread."""
    normals = np.cross(np.gradient(points, axis=0), np.gradient(points, axis=1))
    uv, faces = _lattice(*points.shape[:2])
    return Mesh(points.reshape(-1, 3), normals.reshape(-1, 3), uv, faces, texture, finish)


def sheet(width: float, height: float, texture: Array, finish: Finish, relief: Array | None = None) -> Mesh:
    """A rectangle that faces the camera, perhaps bent by a grid of depths."""
    relief = np.zeros((2, 2)) if relief is None else relief
    xy = (_lattice(*relief.shape)[0] - 0.5) * (width, height)
    return surface(np.column_stack([xy, relief.ravel()]).reshape(*relief.shape, 3), texture, finish)


def box(
    size: Array | tuple[float, ...], front: Array, side: Array, top: Array, back: Array, finish: Finish
) -> list[Mesh]:
    width, height, depth = size
    faces = (
        (width, height, depth, front, 0, 0),
        (depth, height, width, side, 90, 0),
        (width, height, depth, back, 180, 0),
        (depth, height, width, side, 270, 0),
        (width, depth, height, top, 0, -90),
        (width, depth, height, top, 0, 90),
    )
    return [
        sheet(across, down, texture, finish)
        .moved((0, 0, -away / 2))
        .moved((0, 0, 0), rotation(yaw, pitch, 0))
        for across, down, away, texture, yaw, pitch in faces
    ]


def lathe(
    radii: Array, heights: Array, texture: Array, finish: Finish, sides: int = 20, power: float = 2
) -> Mesh:
    """A profile turned about y. A higher power makes the section squarer."""
    angles = np.linspace(-math.pi, math.pi, sides + 1)
    sine, cosine = np.sin(angles), np.cos(angles)
    reach = np.maximum(radii, 1e-3)[:, None] * (np.abs(sine) ** power + np.abs(cosine) ** power) ** (
        -1 / power
    )
    down = np.broadcast_to(np.asarray(heights, float)[:, None], reach.shape)
    return surface(np.stack([reach * sine, down, -reach * cosine], axis=2), texture, finish)


def lump(texture: Array, finish: Finish, ends: float, section: float, taper: float = 0) -> Mesh:
    """From a ball of radius 1 (both powers 2) to a cylinder or a block; `taper` makes a cone of it."""
    angles = np.linspace(0, math.pi, 13)
    sine, cosine = np.sin(angles), np.cos(angles)
    reach = (np.abs(sine) ** ends + np.abs(cosine) ** ends) ** (-1 / ends)
    return lathe(reach * sine * (1 - taper * reach * cosine), -reach * cosine, texture, finish, 16, section)


def hoop(thickness: float, arc: float, texture: Array, finish: Finish) -> Mesh:
    """A ring of radius 1 in the plane of x and y, or an arc of it such as a handle."""
    along, round_ = np.meshgrid(np.linspace(0, arc, 16), np.linspace(0, 2 * math.pi, 9))
    reach = 1 + thickness * np.cos(round_)
    points = np.stack([reach * np.cos(along), reach * np.sin(along), thickness * np.sin(round_)], axis=2)
    return surface(points, texture, finish)
