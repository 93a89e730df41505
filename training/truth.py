"""What the generator knows about a candidate: whether it is right, and what each of its nodes shows."""

from typing import NamedTuple

import cv2
import numpy as np
from graphrec_plugins.verifiers.judge import SIDES, to_square

from graphrec import geometry
from graphrec.arrays import LUMA, Array
from graphrec_ext.judge import NODE
from training.world.render import Light, render
from training.world.scenes import Lesson, Placed, Scene
from training.world.things import Thing

SIDE = SIDES["look"]
NODES = SIDE // NODE
SAME, HIDDEN, DIFFERENT, UNKNOWN = range(4)
FITS = 0.38, 0.62
"""Over this range of overlap with the true outline, a candidate goes from wrong to right."""
LEAST_SHOWN = 0.3
"""A copy that shows less than this share of itself may be found or missed."""
LEAST_CHANGE, SYMMETRIC = 0.07, 0.02
"""So may a look-alike, if what differs takes up less than the first share of what shows. A turn that changes
less than the second leaves a thing as it was."""
OTHER_PAINT = 45
"""Levels of 255."""
ALIGNED = 0.09
"""The mean error of a right map's landmarks, in lengths of the copy."""

_NO_DRIFT = np.full((2, 3), np.nan)
_PATCH = to_square(SIDE)


class Label(NamedTuple):
    right: float
    aligned: float
    verdicts: Array
    """uint8 (NODES, NODES)."""
    is_fair: bool = True
    """Whether the pictures hold enough to tell."""
    drift: Array = _NO_DRIFT
    """(2, 3): how far each (x, y, 1) of the frame, in nodes about its middle, is from where it belongs."""


def _framed(
    picture: Array, corner: Array | tuple[int, int], frame: Array, how: int = cv2.INTER_LINEAR
) -> Array:
    matrix = geometry.shift(-corner[0], -corner[1]) @ frame @ _PATCH
    return cv2.warpPerspective(picture, matrix, (SIDE, SIDE), flags=how | cv2.WARP_INVERSE_MAP)


def _pooled(plane: Array) -> Array:
    return cv2.resize(np.float32(plane), (NODES, NODES), interpolation=cv2.INTER_AREA)


def _differs(one: Array, other: Array, colour: bool) -> Array:
    """Of two sprites' paints: where their colours or their outlines differ."""
    change = np.float32(one) - other
    tone = np.abs(change[..., :3]).max(axis=2) if colour else np.abs(change[..., :3] @ np.float32(LUMA))
    return (tone > OTHER_PAINT) & (np.minimum(one[..., 3], other[..., 3]) > 200) | (
        np.abs(change[..., 3]) > 160
    )


def _solid(changed: Array) -> Array:
    """Without the slivers that a slip of the map leaves along every edge."""
    return cv2.morphologyEx(np.uint8(changed), cv2.MORPH_OPEN, np.ones((3, 3), np.uint8)) > 0


class Truth:
    def __init__(self, scene: Scene, families: list[list[Thing]], light: Light) -> None:
        self.scene, self.light = scene, light
        self.family = {thing: number for number, family in enumerate(families) for thing in family}
        self.outlines = [placed.outline().astype(np.float32) for placed in scene.copies]
        self.bounds = [(*each.min(axis=0).tolist(), *each.max(axis=0).tolist()) for each in self.outlines]
        shown = np.bincount(scene.owners.ravel(), minlength=len(scene.copies) + 1)[1:]
        self.shown = shown / [1 + np.count_nonzero(each.sprite.paint[..., 3] > 127) for each in scene.copies]
        self.changes: dict[tuple[int, Thing], Array] = {}

    @staticmethod
    def body_of(lesson: Lesson, square: Array) -> Array:
        """uint8 (NODES, NODES): how much of each node of an example lies within the thing's outline."""
        outline = geometry.apply(np.linalg.inv(square @ _PATCH), lesson.placed.outline())
        cover = cv2.fillConvexPoly(
            np.zeros((SIDE, SIDE), np.uint8), np.rint(16 * outline).astype(np.int32), 255, 8, 4
        )
        return _pooled(cover).astype(np.uint8)

    def _nearest(self, thing: Thing, outline: Array, matrix: Array) -> tuple[float, int]:
        """The overlap and number of the copy of this thing's family that a mapped outline fits best."""
        mapped = geometry.apply(matrix, outline).astype(np.float32)
        (x, y), best = mapped.mean(axis=0).tolist(), (0.0, -1)
        for number, (left, top, right, bottom) in enumerate(self.bounds):
            if left < x < right and top < y < bottom and len(mapped) > 2 < len(self.outlines[number]):
                other = self.scene.copies[number].thing
                if self.family[other] == self.family[thing]:
                    shared = cv2.intersectConvexConvex(mapped, self.outlines[number])[0]
                    whole = cv2.contourArea(mapped) + cv2.contourArea(self.outlines[number]) - shared
                    best = max(best, (shared / (whole + 1e-6), number))
        return best

    def aim(self, lesson: Lesson, outline: Array, matrix: Array) -> tuple[int, bool] | None:
        """The copy that a candidate roughly fits, and whether that is its own thing or a look-alike."""
        overlap, number = self._nearest(lesson.placed.thing, outline, matrix)
        return (number, self.scene.copies[number].thing is lesson.placed.thing) if overlap > FITS[0] else None

    def label(self, lesson: Lesson, outline: Array, square: Array, matrix: Array, colour: bool) -> Label:
        own = lesson.placed
        overlap, number = self._nearest(own.thing, outline, matrix)
        if overlap < 0.2:
            return Label(0, 0, np.full((NODES, NODES), DIFFERENT, np.uint8))
        other, frame = self.scene.copies[number], matrix @ square
        seen = _framed(other.sprite.paint, other.corner, frame)
        body = seen[..., 3] > 127
        shows = _framed(self.scene.owners, (0, 0), frame, cv2.INTER_NEAREST) == number + 1
        alike = (
            len(own.thing.meshes) == len(other.thing.meshes)
            and not own.thing.restyled
            and all(
                np.array_equal(a.points, b.points)
                for a, b in zip(own.thing.meshes, other.thing.meshes, strict=True)
            )
        )
        mine = _framed(own.sprite.paint, own.corner, square)
        error = self._error(own, other, matrix) if alike or other.thing is own.thing else 1.0
        aligned = error < ALIGNED
        either = body | (mine[..., 3] > 127)
        if other.thing is own.thing and (aligned or own.thing.stance != "flat"):
            changed = np.zeros_like(body)
        elif alike and other.thing is not own.thing and (aligned or own.thing.stance != "flat"):
            changed = _framed(self._changes(number, own.thing, colour), other.corner, frame) > 127
        else:
            changed = _solid(_differs(mine, seen, colour)) if own.thing.stance == "flat" else either
        visible = either & (shows | ~body)
        change = np.count_nonzero(changed & visible) / (np.count_nonzero(visible) + 1)
        counts = [
            _pooled(each)
            for each in (
                shows & ~changed | ~either,
                body & ~shows,
                2.0 * (changed & visible) + 0.5 * (either & ~body),
            )
        ]
        verdicts = np.argmax(counts, axis=0).astype(np.uint8)
        fit = float(np.clip((overlap - FITS[0]) / (FITS[1] - FITS[0]), 0, 1))
        if (fit < 0.5 and not aligned) or (changed is either and own.thing.stance == "faced"):
            verdicts[:] = UNKNOWN
        if other.thing is not own.thing:
            return Label(0, 0, verdicts, change > LEAST_CHANGE or not fit)
        drift = self._drift(
            own, outline, number, square, matrix, own.thing.stance == "flat" and error < 2 * ALIGNED
        )
        if own.thing.stance == "flat" and not aligned:  # right only if the thing is symmetric
            aligned = change < SYMMETRIC and overlap > 0.75
            if not aligned:
                return Label(
                    0, 0, verdicts, change > 0.12 or not fit, drift if error < 2 * ALIGNED else _NO_DRIFT
                )
        elif own.thing.stance == "flat":
            aligned, fit = error < ALIGNED / 2, float(np.interp(error, (ALIGNED / 2, ALIGNED), (1, 0.6)))
        right = 1.0 if aligned else fit
        return Label(right, float(aligned), verdicts, self.shown[number] > LEAST_SHOWN or not fit, drift)

    def _drift(
        self, own: Placed, outline: Array, number: int, square: Array, matrix: Array, exact: bool
    ) -> Array:
        """From point to point where the map is nearly right; otherwise from bounds to bounds."""
        other, nodes = self.scene.copies[number], np.diag([NODES, NODES, 1])
        if exact:
            outline, true = (
                each.sprite.shot.project(own.sprite.landmarks)[:, :2] + each.corner for each in (own, other)
            )
        here = geometry.apply(nodes @ np.linalg.inv(square), outline)
        there = geometry.apply(
            nodes @ np.linalg.inv(matrix @ square), true if exact else self.outlines[number]
        )
        if not exact:
            here, there = geometry.rectangle(here), geometry.rectangle(there)
        drift = np.linalg.lstsq(np.column_stack([here, np.ones(len(here))]), there - here)[0].T
        return drift if np.abs(drift[:, :2]).max() < 0.8 else _NO_DRIFT

    @staticmethod
    def _error(own: Placed, other: Placed, matrix: Array) -> float:
        landmarks = own.sprite.landmarks
        mapped = geometry.apply(matrix, own.sprite.shot.project(landmarks)[:, :2] + own.corner)
        true = other.sprite.shot.project(landmarks)[:, :2] + other.corner
        return float(np.linalg.norm(mapped - true, axis=1).mean() / (np.ptp(true, axis=0).max() + 1))

    def _changes(self, number: int, thing: Thing, colour: bool) -> Array:
        """uint8: where a copy differs from this thing in the same pose."""
        if (number, thing) not in self.changes:
            sprite = self.scene.copies[number].sprite
            instead = render(thing.meshes, sprite.shot, self.light).paint
            self.changes[number, thing] = np.uint8(255) * _differs(sprite.paint, instead, colour)
        return self.changes[number, thing]
