"""A small z-buffer renderer: one thing, in perspective and lit, as a sprite."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from graphrec.arrays import Array
from training.world.meshes import Mesh
from training.world.paint import compiled

SAMPLED = 140
"""A smaller sprite is rendered about this long, and reduced."""
LANDMARKS = 24
_SPOTS = (np.arange(LANDMARKS) + np.random.default_rng(0).random(LANDMARKS)) / LANDMARKS
"""Where they lie among a body's pixels. At even steps, those of a rectangle can fall in one line."""


class Light(NamedTuple):
    direction: Array
    """Towards the lamp."""
    ambient: float
    sharpness: float
    """Of highlights."""
    room: Array
    """uint8 RGB: what shiny things reflect."""


@dataclass(frozen=True)
class Shot:
    """How a camera sees a thing."""

    turn: Array
    distance: float
    focal: float
    origin: Array
    size: tuple[int, int]

    @classmethod
    def of(cls, meshes: Sequence[Mesh], turn: Array, nearness: float, length: float) -> "Shot":
        """The body is `length` pixels long, and its radius is `nearness` times its distance."""
        every = np.vstack([mesh.points for mesh in meshes])
        body = np.vstack([mesh.points for mesh in meshes if mesh.is_body])
        distance = max(
            np.linalg.norm(body, axis=1).max() / nearness, 1.3 * np.linalg.norm(every, axis=1).max()
        )
        unit = cls(turn, distance, 1, np.zeros(2), (0, 0))
        own, whole = unit.project(body)[:, :2], unit.project(every)[:, :2]
        focal = length / np.ptp(own, axis=0).max()
        low = np.maximum(focal * whole.min(axis=0), focal * own.min(axis=0) - length / 2) - 2
        high = np.minimum(focal * whole.max(axis=0), focal * own.max(axis=0) + length / 2) + 3
        return cls(turn, distance, focal, -low, (int(high[0] - low[0]), int(high[1] - low[1])))

    def project(self, points: Array) -> Array:
        """x and y in the sprite, and the inverse of the depth."""
        seen = points @ self.turn.T
        seen[:, 2] = 1 / (seen[:, 2] + self.distance)
        seen[:, :2] = seen[:, :2] * (self.focal * seen[:, 2:]) + self.origin
        return seen

    def unproject(self, xy: Array, inverse_depths: Array) -> Array:
        depths = 1 / inverse_depths[:, None]
        return np.hstack([(xy - self.origin) * depths / self.focal, depths - self.distance]) @ self.turn


class Sprite(NamedTuple):
    pixels: Array
    """uint8 RGBA."""
    paint: Array
    """uint8 RGBA: its colours without light, and how much of each pixel the body covers."""
    shot: Shot
    nearness: Array
    """The inverse of each pixel's depth, or 0, perhaps on a finer grid."""
    landmarks: Array
    """(LANDMARKS, 3): points of the body that show, in the thing's own frame."""

    def nearness_at(self, xy: Array) -> Array:
        fine = len(self.nearness) // len(self.pixels)
        x, y = ((xy + 0.5) * fine).astype(int).clip(0, np.array(self.nearness.shape[::-1]) - 1).T
        return self.nearness[y, x]


def render(meshes: Sequence[Mesh], shot: Shot, light: Light) -> Sprite:
    fine = 1 if max(shot.size) > SAMPLED * 0.75 else 2 if max(shot.size) > SAMPLED / 4 else 3
    width, height = fine * shot.size[0], fine * shot.size[1]
    nearest, surface = np.zeros((height, width), np.float32), np.empty((height, width, 5), np.float32)
    owners, textures = np.full((height, width), -1, np.int16), []
    for number, mesh in enumerate(meshes):
        seen, texture = shot.project(mesh.points), mesh.texture
        seen[:, :2] = (seen[:, :2] + 0.5) * fine - 0.5
        while min(texture.shape[:2]) > 8 and max(texture.shape) > 2 * np.ptp(seen[:, :2], axis=0).max() * (
            1 + (len(seen) > 100)
        ):
            texture = cv2.resize(texture, (texture.shape[1] // 2, texture.shape[0] // 2))
        corners = np.hstack([seen, mesh.uv, mesh.normals @ shot.turn.T]).astype(np.float32)
        _rasterise(corners, mesh.faces, np.ascontiguousarray(texture), number, nearest, surface, owners)
        textures.append(texture)
    starts = np.cumsum([0, *(each.size // 4 for each in textures[:-1])])
    layouts = np.column_stack([starts, [each.shape[1] for each in textures]])
    paint = _texture(surface, owners, np.vstack([each.reshape(-1, 4) for each in textures]), layouts)
    finishes = np.array([(*mesh.finish, mesh.is_body) for mesh in meshes], np.float32)
    pixels = _shade(paint, surface, owners, _hollows(nearest, shot), finishes, *light)
    found = np.flatnonzero(paint[..., 3])
    found = found[(_SPOTS * len(found)).astype(int)] if len(found) else np.zeros(1, int)
    xy = (np.column_stack([found % width, found // width]) + 0.5) / fine - 0.5
    landmarks = shot.unproject(xy, nearest.ravel()[found] + 1e-9)
    if fine == 1:
        pixels = cv2.GaussianBlur(pixels, (3, 3), 0.55)
    else:
        pixels, paint = (
            cv2.resize(each, shot.size, interpolation=cv2.INTER_AREA) for each in (pixels, paint)
        )
    return Sprite(cv2.cvtColor(pixels, cv2.COLOR_mRGBA2RGBA), paint, shot, nearest, landmarks)


def _hollows(nearest: Array, shot: Shot) -> Array:
    """How far each pixel lies behind its surroundings, which take its light away."""
    side = max(3, max(nearest.shape) // 8) | 1
    around = cv2.blur(nearest, (side, side)) / (cv2.blur(np.float32(nearest > 0), (side, side)) + 1e-6)
    return (around - nearest) * np.float32(6 * shot.distance * shot.focal / max(shot.size))


@compiled
def _rasterise(
    corners: Array, faces: Array, texture: Array, number: int, nearest: Array, surface: Array, owners: Array
) -> None:
    """`corners` holds x, y, the inverse depth and five values, which `surface` gets over the depth."""
    (height, width), rows, columns = nearest.shape, texture.shape[0], texture.shape[1]
    for face in range(len(faces)):
        a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
        ax, ay = corners[a, 0], corners[a, 1]
        bx, by, cx, cy = corners[b, 0] - ax, corners[b, 1] - ay, corners[c, 0] - ax, corners[c, 1] - ay
        area = bx * cy - by * cx
        if abs(area) < 1e-6:
            continue
        left, right = max(0, math.ceil(ax + min(0, bx, cx))), min(width - 1, int(ax + max(0, bx, cx)))
        for y in range(max(0, math.ceil(ay + min(0, by, cy))), min(height - 1, int(ay + max(0, by, cy))) + 1):
            for x in range(left, right + 1):
                q, r = ((x - ax) * cy - (y - ay) * cx) / area, (bx * (y - ay) - by * (x - ax)) / area
                if q < -1e-4 or r < -1e-4 or q + r > 1.0001:
                    continue
                p, q, r = (1 - q - r) * corners[a, 2], q * corners[b, 2], r * corners[c, 2]
                near = p + q + r
                if near <= nearest[y, x]:
                    continue
                u = min(
                    max((p * corners[a, 3] + q * corners[b, 3] + r * corners[c, 3]) / near, 0), 0.9999
                ) * (columns - 1)
                v = min(
                    max((p * corners[a, 4] + q * corners[b, 4] + r * corners[c, 4]) / near, 0), 0.9999
                ) * (rows - 1)
                if texture[int(v + 0.5), int(u + 0.5), 3] >= 128:
                    nearest[y, x], owners[y, x], surface[y, x, 0], surface[y, x, 1] = near, number, u, v
                    for k in range(2, 5):
                        surface[y, x, k] = (
                            p * corners[a, 3 + k] + q * corners[b, 3 + k] + r * corners[c, 3 + k]
                        )


@compiled
def _texture(surface: Array, owners: Array, texels: Array, layouts: Array) -> Array:
    """RGBA. `layouts` has the first texel and the width of each mesh's texture."""
    paint = np.zeros((*owners.shape, 4), np.uint8)
    for y in range(owners.shape[0]):
        for x in range(owners.shape[1]):
            if owners[y, x] >= 0:
                u, v, row = surface[y, x, 0], surface[y, x, 1], layouts[owners[y, x], 1]
                at, u, v = layouts[owners[y, x], 0] + int(v) * row + int(u), u - int(u), v - int(v)
                for k in range(3):
                    upper = (1 - u) * texels[at, k] + u * texels[at + 1, k]
                    paint[y, x, k] = (
                        0.5
                        + (1 - v) * upper
                        + v * ((1 - u) * texels[at + row, k] + u * texels[at + row + 1, k])
                    )
                paint[y, x, 3] = 255
    return paint


@compiled
def _shade(
    paint: Array,
    surface: Array,
    owners: Array,
    hollows: Array,
    finishes: Array,
    lamp: Array,
    ambient: float,
    sharpness: float,
    room: Array,
) -> Array:
    """Premultiplied RGBA. It leaves in `paint` only the body."""
    (height, width), pixels = owners.shape, np.zeros_like(paint)
    for y in range(height):
        for x in range(width):
            if not paint[y, x, 3]:
                continue
            n, owner = (surface[y, x, 2], surface[y, x, 3], surface[y, x, 4]), owners[y, x]
            gloss, metal, clear = finishes[owner, 0], finishes[owner, 1], finishes[owner, 2]
            scale = (-1 if n[2] > 0 else 1) / math.sqrt(n[0] ** 2 + n[1] ** 2 + n[2] ** 2 + 1e-30)
            nx, ny, nz = n[0] * scale, n[1] * scale, n[2] * scale
            # The eye's ray fans out a little, so that a flat face does not reflect just one point.
            rx, ry = 0.3 * (x / width - 0.5) - 2 * nz * nx, 0.3 * (y / height - 0.5) - 2 * nz * ny
            miss = (rx - lamp[0]) ** 2 + (ry - lamp[1]) ** 2 + (1 - 2 * nz * nz - lamp[2]) ** 2
            shine = 255 * gloss / (1 + sharpness * miss) ** 2
            lit = ambient * (1 - 0.2 * ny) + (1.15 - ambient) * max(
                0, nx * lamp[0] + ny * lamp[1] + nz * lamp[2]
            )
            lit *= 1 - min(max(hollows[y, x], 0), 0.55)
            row, column = int((0.5 + 0.42 * ry) * room.shape[0]), int((0.5 + 0.42 * rx) * room.shape[1])
            alpha = min(1, 1 - clear * nz * nz + shine / 255)
            for k in range(3):
                mirrored = room[row, column, k]
                value = (
                    paint[y, x, k] * (lit + metal * (mirrored / 140 - lit)) + shine + 0.12 * gloss * mirrored
                )
                pixels[y, x, k] = alpha * min(value, 255)
            pixels[y, x, 3] = 255 * alpha
            paint[y, x, 3] = 255 * finishes[owner, 3]
    return pixels
