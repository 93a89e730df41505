"""A world: a few things, the pictures that a user would learn them from, and scenes that show them."""

import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import cv2
import numpy as np

from graphrec import geometry
from graphrec.arrays import Array
from training.world import camera, grounds, paint, things
from training.world.chance import Chance
from training.world.meshes import Mesh, rotation
from training.world.render import Light, Shot, Sprite, render
from training.world.supplies import Supplies
from training.world.things import Maker, Thing


class Theme(NamedTuple):
    makers: tuple[Maker, ...]
    families: tuple[int, int]
    """The least and the most."""
    views: tuple[int, ...]
    """How many pictures of a thing may be learned."""
    given: dict[str, float]
    """How often examples come with a mask, on a plain ground, or as a box in a photo."""
    lengths: tuple[float, float]
    """Of things in a scene, in pixels."""
    tilt: float
    """The spread of the view about a thing's front, in degrees."""
    upright: float
    """The share of worlds in which things stand."""
    on_tray: float = 0.0
    """The share of worlds with a fixed camera over a plain ground."""


ANYHOW = {"mask": 1.0, "plain": 1.0, "box": 1.0}
THEMES = {
    "shop": (
        6,
        Theme(
            (things.pack, things.pack, things.vessel),
            (3, 5),
            (1, 1, 1, 3),
            {**ANYHOW, "plain": 4},
            (70, 300),
            24,
            0.7,
        ),
    ),
    "kitchen": (
        2.2,
        Theme(
            (things.vessel, things.vessel, things.pack),
            (3, 5),
            (1, 3, 4, 6, 8),
            {**ANYHOW, "mask": 3},
            (50, 240),
            24,
            0.7,
        ),
    ),
    "toys": (
        2.4,
        Theme((things.toy,), (4, 6), (1, 4, 4, 8, 8, 12), {**ANYHOW, "mask": 5}, (36, 150), 24, 0.7),
    ),
    "household": (
        1.2,
        Theme(
            (things.toy, things.pack, things.vessel),
            (5, 8),
            (1, 4, 4, 8),
            {**ANYHOW, "mask": 3},
            (70, 190),
            20,
            0.4,
        ),
    ),
    "bench": (1.7, Theme((things.gadget,), (3, 5), (1, 3, 4), {**ANYHOW, "box": 5}, (65, 260), 27, 0.1)),
    "prints": (4, Theme((things.card,), (3, 6), (1,), {**ANYHOW, "mask": 2}, (50, 280), 17, 0.3, 0.33)),
    "brands": (3, Theme((things.logo,), (4, 6), (1, 3, 5), {"box": 5, "plain": 1}, (40, 240), 20, 0.85)),
    "parts": (3.4, Theme((things.part,), (3, 6), (1,), {**ANYHOW, "plain": 5}, (44, 230), 8, 0.05, 0.75)),
    "hardware": (1.2, Theme((things.fastener,), (2, 3), (1, 4, 8), ANYHOW, (55, 220), 15, 0.0, 0.3)),
    "crops": (1.2, Theme((things.crop,), (3, 5), (1,), {"box": 1}, (30, 130), 6, 0.7, 0.6)),
}
"""How often each comes, and what it is."""
SPRITE_LONGEST = 330


@dataclass
class Placed:
    """One copy of a thing in a picture."""

    thing: Thing
    sprite: Sprite
    corner: Array
    """The sprite's left and top."""

    def outline(self) -> Array:
        """The body's convex hull."""
        body = self.sprite.paint[..., 3] > 64
        return (geometry.hull(body) if body.any() else np.zeros((1, 2))) + self.corner


@dataclass
class Lesson:
    """An example as `fit` takes it, and the truth about it."""

    placed: Placed
    image: Array
    mask: Any = None
    box: Any = None


@dataclass
class Scene:
    image: Array
    owners: Array
    """uint8: at each pixel, 1 + the number of the copy that shows there, or 0."""
    copies: list[Placed] = field(default_factory=list)

    def add(
        self, rng: Chance, sprite: Array, corner: Array, shadow: Array | None, body: Array | None = None
    ) -> None:
        """Lay a sprite on top. With a `body`, it is the last of `copies`."""
        left, top = map(int, corner)
        if shadow is not None:
            blur = 1 + 2 * int(max(sprite.shape) * rng.spread(0.01, 0.08))
            dark = cv2.blur(
                cv2.copyMakeBorder(sprite[..., 3], *[blur] * 4, cv2.BORDER_CONSTANT), (blur, blur)
            )
            x, y = (shadow[:2] * min(sprite.shape[:2])).astype(int) - blur
            paint.lay(
                self.image,
                paint.inked(cv2.convertScaleAbs(dark, alpha=shadow[2]), np.zeros(3)),
                left + x,
                top + y,
            )
        paint.lay(self.image, sprite, left, top)
        marks = np.zeros_like(sprite)
        marks[..., 3] = np.uint8(255) * (sprite[..., 3] > 127)
        if body is not None:
            marks[body > 127] = len(self.copies), 0, 0, 255
        paint.lay(self.owners[..., None], marks, left, top)


class World:
    """Everything in it follows from the seed and the supplies."""

    def __init__(self, seed: int, supplies: Supplies, theme_name: str = "") -> None:
        self.rng, self.supplies = Chance(seed), supplies
        rng = self.rng
        self.name = theme_name or rng.weighted({name: share for name, (share, _) in THEMES.items()})
        self.theme = theme = THEMES[self.name][1]
        self.on_tray, self.upright = rng.hit(theme.on_tray), rng.hit(theme.upright)
        self.harshness = rng.one([0, 0, 0.1, 0.3]) if self.on_tray else rng.one([0.15, 0.4, 0.7, 1, 1])
        self.grey_lessons, self.grey_scenes = rng.weighted(
            {
                (False, False): 10,
                (True, True): 5 if self.on_tray else 0.4,
                (True, False): 0.3,
                (False, True): 0.4,
            }
        )
        self.families = [
            rng.one(theme.makers)(rng, supplies, rng.one([1, 2, 2, 3, 3]))
            for _ in range(rng.whole(*theme.families))
        ]
        self.known = [
            thing
            for family in self.families
            for n, thing in enumerate(family)
            if not n or (not thing.is_mirrored and rng.hit(0.45))
        ]
        self.light, self.elevation = camera.light(rng, supplies, self.on_tray), rng.one([5, 20, 20, 40])
        self.tray = self._tray_colour()
        self.lessons = self._lessons()

    def _tray_colour(self) -> Array:
        own = self.families[0][0].meshes[0].texture[..., :3].mean(axis=(0, 1))
        if self.name == "parts" and self.rng.hit(0.2):  # the first part is faint on it
            return own + self.rng.uniform(14, 40) * (1 if own.max() < 200 else -1)
        return self.rng.unlike(own, 0.1, 90)

    def _sprite(self, meshes: list[Mesh], turn: Array, length: float, light: Light) -> Sprite:
        nearness = 0.02 if self.on_tray else self.rng.spread(0.06, 0.36)
        return render(meshes, Shot.of(meshes, turn, nearness, min(length, SPRITE_LONGEST)), light)

    def _turn(self, thing: Thing, roll: float, tilt: float, yaw: float | None = None) -> Array:
        rng = self.rng
        if thing.stance == "round" and (self.views > 1 or yaw is not None):
            return rotation(
                rng.uniform(0, 360) if yaw is None else yaw, self.elevation + rng.normal(0, 0.6 * tilt), roll
            )
        above = 0.5 * tilt * (thing.stance != "flat")
        return rotation(*np.clip(rng.normal((0, above), tilt), -62, 62), roll)

    def _lessons(self) -> list[Lesson]:
        rng, theme = self.rng, self.theme
        self.views, given = rng.one(theme.views), rng.weighted(theme.given)
        catalogue = given == "plain" or (given == "mask" and rng.hit(0.35))
        length, lessons = rng.spread(1.15 * theme.lengths[0], min(220, theme.lengths[1] * 1.2)), []
        self.learned_length = length
        tilt = (
            0 if self.on_tray else theme.tilt * (rng.one([0, 0.4]) if catalogue or self.views == 1 else 0.8)
        )
        backdrop = (
            grounds.room(rng, self.supplies, 480, 480)
            if rng.hit(0.6)
            else grounds.busy(rng, self.supplies, 480, 480)
        )
        ground = (
            self.tray
            if self.on_tray and rng.hit(0.7)
            else rng.one([np.full(3, 255.0)] * 2 + [np.full(3, 15.0), rng.colour(0.1)])
        )
        for thing in self.known:
            for view in range(self.views):
                roll = (
                    rng.normal(0, 0.25 * tilt)
                    if self.upright or self.name == "crops" or rng.hit(0.5)
                    else rng.uniform(0, 360)
                )
                yaw = 360 * view / self.views + rng.normal(0, 0.5 * tilt) if self.views > 1 else None
                turn = self._turn(thing, roll, 0 if self.name == "crops" else tilt, yaw)
                if self.views == 1 and thing.stance == "faced" and self.name == "shop":
                    turn = rotation(rng.one([0, -1, 1]) * rng.uniform(15, 35), rng.uniform(0, 15), 0) @ turn
                light = self.light if self.on_tray else camera.light(rng, self.supplies, catalogue)
                sprite = self._sprite(
                    thing.pictured or thing.copy(rng), turn, length * rng.uniform(0.85, 1.15), light
                )
                lessons.append(
                    self._lesson(
                        thing,
                        sprite,
                        given,
                        ground if given == "plain" or self.on_tray else backdrop,
                        catalogue,
                    )
                )
        return lessons

    def _lesson(self, thing: Thing, sprite: Sprite, given: str, ground: Array, catalogue: bool) -> Lesson:
        rng, margin = self.rng, self.rng.whole(6, 24)
        height, width = np.add(sprite.pixels.shape[:2], 2 * margin)
        if ground.ndim == 1:
            own = np.array(cv2.mean(sprite.pixels, sprite.paint[..., 3].copy())[:3])
            shows = ground is self.tray or np.abs(own - ground).max() > 35  # or the user would take another
            canvas = paint.flat(height, width, ground if shows else (ground + 128) % 256)
        else:
            canvas = cv2.getRectSubPix(ground, (width, height), rng.integers(160, 320, 2).tolist())
        picture, placed = (
            Scene(canvas, np.zeros((height, width), np.uint8)),
            Placed(thing, sprite, np.full(2, margin)),
        )
        picture.add(rng, sprite.pixels, placed.corner, None if catalogue else self._shadow())
        image = camera.photograph(rng, canvas, 0 if catalogue else 0.7 * self.harshness)
        lesson = Lesson(placed, cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) if self.grey_lessons else image)
        outline = placed.outline()
        if given == "mask":
            lesson.mask = self._traced(np.pad(sprite.paint[..., 3], margin), outline)
        elif given == "box" or len(thing.meshes) > sum(mesh.is_body for mesh in thing.meshes):
            loose = {"crops": 0, "brands": rng.spread(0.02, 0.25)}.get(self.name, rng.spread(0.005, 0.08))
            slack = loose * math.sqrt(np.ptp(outline, axis=0).prod()) * rng.uniform(-0.2, 1, (2, 2))
            lesson.box = (*(outline.min(axis=0) - slack[0]), *(outline.max(axis=0) + slack[1]))
        return lesson

    def _traced(self, cover: Array, outline: Array) -> Array:
        """A mask as a tool or a hand makes it."""
        rng = self.rng
        if rng.hit(0.5):
            return cover > 127
        if rng.hit(0.15):
            return paint.filled(outline, *cover.shape) > 127
        blur = 1 + 2 * rng.whole(1, max(1, min(cover.shape) // 25))
        return np.roll(cv2.blur(cover, (blur, blur)), rng.integers(-1, 2, 2), (0, 1)) > rng.uniform(40, 140)

    def _shadow(self) -> Array | None:
        if self.on_tray or self.rng.hit(0.25):
            return None
        return np.append(
            -self.light.direction[:2] * self.rng.uniform(0.02, 0.25), self.rng.uniform(0.15, 0.7)
        )

    def scene(self) -> Scene:
        """The next scene."""
        rng, supplies = self.rng, self.supplies
        length = rng.spread(*self.theme.lengths)
        if rng.hit(0.5):  # people mostly learn a thing from about as near as they will see it
            length = float(np.clip(self.learned_length * rng.spread(0.7, 1.4), *self.theme.lengths))
        width = int(np.clip(length * rng.uniform(3.2, 4.2), 280, 560))
        height = int(width * rng.uniform(0.7, 0.95))
        if self.on_tray:
            canvas = (
                paint.flat(height, width, self.tray)
                if rng.hit(0.75)
                else grounds.material(rng, supplies, height, width)
            )
        else:
            self.light = camera.light(rng, supplies, rng.hit(0.15))
            canvas = (grounds.busy if rng.hit(0.6) else grounds.room)(rng, supplies, height, width)
            for _ in range(rng.whole(0, 6)):
                texture = rng.one(self.known).meshes[0].texture
                colour = texture[rng.integers(len(texture)), rng.integers(texture.shape[1]), :3] * rng.spread(
                    0.6, 1.3
                ) + rng.normal(0, 12, 3)
                paint.put(
                    canvas,
                    grounds.oddment(rng, supplies, length * rng.spread(0.4, 1.5), colour.clip(0, 255)),
                    *rng.random(2) * (width, height),
                )
            if rng.hit(0.25):
                canvas = cv2.GaussianBlur(canvas, (0, 0), rng.uniform(0.7, 2.5))
            if self.name in ("shop", "kitchen", "household", "prints", "brands") and rng.hit(0.6):
                self._shelve(canvas, length)
        scene = Scene(canvas, np.zeros((height, width), np.uint8))
        if rng.hit(0.3 if self.name in ("shop", "prints", "parts") else 0.08):
            self._stack(scene, length * 0.8)
        for _ in range(rng.whole(6, 11) if length < 170 else rng.whole(3, 5)):
            self._strew(scene, length * rng.spread(0.75, 1.3))
        for placed in scene.copies:
            if rng.hit(0.05 if self.on_tray else 0.3):
                self._hide(scene, placed)
        image = camera.photograph(rng, scene.image, self.harshness)
        scene.image = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) if self.grey_scenes else image
        return scene

    def _shelve(self, canvas: Array, length: float) -> None:
        """Rows of look-alikes that nobody learned, far behind and out of focus."""
        rng = self.rng
        strangers = [
            thing
            for family in self.families
            for thing in family
            if thing not in self.known and not thing.is_mirrored
        ]
        for thing in rng.permutation(np.array(strangers, object))[: rng.whole(1, 3)]:
            turn = self._turn(thing, rng.normal(0, 12), self.theme.tilt)
            sprite = self._sprite(
                thing.copy(rng), turn, max(30, length * rng.uniform(0.2, 0.5)), self.light
            ).pixels
            sprite, (x, y) = (
                cv2.GaussianBlur(sprite, (0, 0), rng.uniform(0.3, 1.2)),
                rng.random(2) * canvas.shape[1::-1],
            )
            for number in range(rng.whole(1, 4)):
                paint.put(canvas, sprite, x + 0.9 * number * sprite.shape[1], y)

    def _posed(self, length: float) -> tuple[Thing, Sprite]:
        rng = self.rng
        thing = rng.one(self.known) if rng.hit(0.5) else rng.one(rng.one(self.families))
        roll = rng.normal(0, rng.one([2, 12])) if self.upright and rng.hit(0.88) else rng.uniform(0, 360)
        turn = self._turn(thing, roll, 0 if self.on_tray else self.theme.tilt * rng.one([0.2, 1, 1, 1]))
        return thing, self._sprite(thing.copy(rng), turn, length, self.light)

    def _place(self, scene: Scene, thing: Thing, sprite: Sprite, corner: Array, shadow: Array | None) -> None:
        scene.copies.append(Placed(thing, sprite, corner.astype(int)))
        scene.add(self.rng, sprite.pixels, corner, shadow, sprite.paint[..., 3])

    def _strew(self, scene: Scene, length: float) -> None:
        thing, sprite = self._posed(length)
        size, frame = np.array(sprite.shot.size), np.array(scene.owners.shape[::-1])
        overhang = 0.4 if self.rng.hit(0.1) else 0
        corners = (
            self.rng.random((self.rng.one([2, 8, 20]), 2)) * (frame - (1 - 2 * overhang) * size)
            - overhang * size
        ).astype(int)
        taken = [
            np.count_nonzero(scene.owners[max(y, 0) : y + size[1], max(x, 0) : x + size[0]])
            for x, y in corners
        ]
        if min(taken) < (0.1 if self.on_tray and self.rng.hit(0.7) else 0.45) * size.prod():
            self._place(scene, thing, sprite, corners[np.argmin(taken)], self._shadow())

    def _stack(self, scene: Scene, length: float) -> None:
        """Copies side by side, touching or nearly."""
        rng = self.rng
        thing, sprite = self._posed(min(length, 130))
        step = np.ptp(Placed(thing, sprite, np.zeros(2)).outline(), axis=0) * rng.one([1, 1, 1.1]) + 1
        start = rng.uniform(0, 0.3, 2) * scene.owners.shape[::-1]
        stagger = rng.one([0, 0, 0.5])
        for row, column in np.ndindex(rng.whole(1, 4), rng.whole(2, 4)):
            self._place(
                scene,
                thing,
                sprite,
                start + step * (column + row % 2 * stagger, row * (1 - stagger / 4)),
                None,
            )

    def _hide(self, scene: Scene, placed: Placed) -> None:
        rng, outline = self.rng, placed.outline()
        length, kind = (
            max(12, np.ptp(outline, axis=0).max()),
            rng.weighted({"oddment": 4, "fingers": 2, "cable": 1, "sheet": 2}),
        )
        spot = rng.one(outline) + 0.2 * (outline.mean(axis=0) - rng.one(outline))
        if kind == "oddment":
            on_top = rng.hit(0.2)
            sprite = grounds.oddment(rng, self.supplies, length * rng.uniform(0.4, 1) / (1 + on_top))
            spot = spot + on_top * rng.uniform(0.4, 1) * (outline.mean(axis=0) - spot)
        elif kind == "cable":
            side = int(1.6 * length)
            sprite = paint.inked(
                paint.stroke(rng, side, side, length * rng.uniform(0.02, 0.07)), rng.colour(0.2)
            )
            spot = outline.mean(axis=0)
        elif kind == "sheet":
            side = int(length * rng.uniform(0.6, 1.1)) + 16
            sheet = (grounds.busy if rng.hit(0.6) else grounds.material)(rng, self.supplies, side, side)
            sprite = paint.turned(cv2.cvtColor(sheet, cv2.COLOR_RGB2RGBA), rng.uniform(0, 90))
            spot = spot + 0.35 * (spot - outline.mean(axis=0))
        else:
            sprite = paint.turned(
                paint.within(_fingers(rng), *[length * rng.uniform(0.4, 0.8)] * 2), rng.uniform(0, 360)
            )
        scene.add(rng, sprite, spot - np.array(sprite.shape[1::-1]) / 2, self._shadow())

    def clear_away(self, scene: Scene) -> None:
        """Leave a scene's solid things to clutter later worlds."""
        solid = [
            placed.sprite.pixels
            for placed in scene.copies
            if all(mesh.is_body for mesh in placed.thing.meshes)
        ]
        self.supplies.leftovers.extend(paint.within(each, 128, 128) for each in solid[-2:])


def _fingers(rng: Chance) -> Array:
    cover = np.zeros((96, 96), np.uint8)
    for number in range(rng.one([1, 1, 3, 4])):
        cv2.line(cover, (14 + 21 * number, 84), (14 + 22 * number, rng.whole(12, 40)), 255, rng.whole(17, 26))
    skin = np.array([1, rng.uniform(0.65, 0.8), rng.uniform(0.5, 0.65)]) * rng.uniform(90, 235)
    round_ = cv2.GaussianBlur(cover, (0, 0), 5)[..., None] / 255
    return np.dstack([(skin * round_).astype(np.uint8), cover])
