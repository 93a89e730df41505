"""The kinds of thing that people look for. Each maker returns a family: a thing and its look-alikes."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

import cv2
import numpy as np

from graphrec.arrays import Array
from training.world import grounds, meshes, paint
from training.world.chance import Chance
from training.world.meshes import Finish, Mesh
from training.world.prints import Design, emblem
from training.world.supplies import Supplies

TEXTURE = 184
"""The root of a print's area, in pixels."""


@dataclass(frozen=True, eq=False)
class Thing:
    meshes: list[Mesh]
    stance: Literal["flat", "faced", "round"]
    """It has one side; it is mostly seen from its front; or it is seen from all round."""
    restyled: Callable[[Chance], list[Mesh]] | None = None
    """For an emblem: another copy, on another surface."""
    is_mirrored: bool = False
    pictured: list[Mesh] | None = None
    """What its examples show, if that is another printing."""

    def copy(self, rng: Chance) -> list[Mesh]:
        return self.restyled(rng) if self.restyled else self.meshes

    def mirrored(self) -> "Thing":
        return Thing([mesh.scaled((-1, 1, 1)) for mesh in self.meshes], self.stance, is_mirrored=True)


Maker = Callable[[Chance, Supplies, int], list[Thing]]


def _print(design: Design, supplies: Supplies, aspect: float, side: int = TEXTURE) -> Array:
    return design.draw(supplies, max(8, round(side * aspect**0.5)), max(8, round(side / aspect**0.5)))


def _plain(colour: Array) -> Array:
    return paint.flat(2, 2, colour, 255)


def _mottled(rng: Chance, colour: Array, strength: float) -> Array:
    shade = 1 + strength * rng.field(32, 32, rng.whole(2, 20), rng.whole(2, 20))
    return np.dstack([(shade[..., None] * colour).clip(0, 255), np.full((32, 32), 255)]).astype(np.uint8)


def _flavours(rng: Chance, design: Design, count: int) -> list[Design]:
    return [design, *(design.flavour(rng) for _ in range(count - 1))]


def pack(rng: Chance, supplies: Supplies, count: int) -> list[Thing]:
    """A printed box, a carton with a ridge and a cap, or a pouch."""
    width, kind = rng.spread(0.33, 1.5), rng.weighted({"box": 5, "carton": 3, "pouch": 1.5})
    depth, finish = min(width, 1) * rng.uniform(0.25, 1), Finish(rng.spread(0.03, 0.6))
    front, side, cap = (
        Design.random(rng, "pack", np.full(3, rng.uniform(225, 255)) if rng.hit(0.3) else None),
        Design.random(rng, rng.one(["small print", "pack"])),
        rng.colour(0.3),
    )
    bulge = np.outer(*[np.sin(np.linspace(0, math.pi, 9)) ** 0.6] * 2) + rng.normal(0, 0.07, (9, 9))

    def build(design: Design) -> Thing:
        face = _print(design, supplies, width)
        inks = tuple(design.palette[n % len(design.palette)] for n in range(len(side.palette)))
        flank = _print(replace(side, palette=inks), supplies, depth, TEXTURE * 2 // 3)
        if kind == "pouch":
            half = meshes.sheet(width, 1, face, finish, -0.15 * min(width, 1) * bulge)
            return Thing([half, replace(half, texture=flank).scaled((-1, 1, -1))], "faced")
        top = face[: max(2, len(face) // 7)]
        parts = meshes.box((width, 1, depth), face, flank, top, flank, finish)
        if kind == "carton":
            rise = 0.35 * depth
            roof = [
                [(x * width / 2, -0.5 - rise * (not z), z * depth / 2) for x in (-1, 1)] for z in (1, 0, -1)
            ]
            lid = meshes.lump(_plain(cap), finish, 8, 2).scaled([0.2 * depth] * 3)
            parts += [
                meshes.surface(np.array(roof), top, finish),
                lid.moved((0, -0.5 - 0.7 * rise, -depth / 4)),
            ]
        return Thing(parts, "faced")

    return [
        replace(build(each), pictured=build(each.revised(rng)).meshes) if rng.hit(0.3) else build(each)
        for each in _flavours(rng, front, count)
    ]


def vessel(rng: Chance, supplies: Supplies, count: int) -> list[Thing]:
    """A can, jar, cup or bottle, which may be clear, with a label round it."""
    kind = rng.weighted({"can": 3, "bottle": 4, "jar": 2})
    radius = {
        "can": rng.uniform(0.18, 0.45),
        "bottle": rng.uniform(0.12, 0.24),
        "jar": rng.uniform(0.25, 0.55),
    }[kind]
    y = np.linspace(-0.5, 0.5, 36)
    neck = {"can": 0.85, "bottle": rng.uniform(0.3, 0.55), "jar": rng.uniform(0.7, 1)}[kind]
    start, shoulder = (rng.uniform(0.06, 0.2), rng.uniform(0.08, 0.3)) if kind == "bottle" else (0.02, 0.06)
    radii = neck + (1 - neck) * np.sin(np.clip((y + 0.5 - start) / shoulder, 0, 1) * math.pi / 2)
    radii *= radius * (1 - (kind == "jar") * rng.one([0, 0.4]) * y)
    ribs = (kind == "bottle") * rng.one([0, 0.04]) * np.sin(y * rng.uniform(20, 70))
    first, last = (2, 35) if kind == "can" else (rng.whole(9, 16), rng.whole(22, 34))
    clear = kind != "can" and rng.hit(0.45)
    body, lid = rng.colour(0.05 if clear else 0.4), np.full(3, 190) if kind == "can" else rng.colour(0.7)
    wall = (
        Finish(rng.uniform(0.5, 1.5), 0.7, rng.uniform(0.5, 0.95)) if clear else Finish(rng.spread(0.1, 0.8))
    )
    label = Finish(rng.spread(0.1, 1), (kind == "can") * rng.uniform(0, 0.35))
    power, squash = rng.one([2, 2, 2, 4]), 1 if kind == "can" else rng.one([1, 1, 0.6])
    back = Design.random(rng, rng.one(["small print", "pack"]))
    cap_height = 0.02 if kind == "can" else rng.uniform(0.05, 0.12)

    def build(design: Design) -> Thing:
        aspect = math.pi * radius / (y[last] - y[first])
        inks = tuple(design.palette[n % len(design.palette)] for n in range(len(back.palette)))
        halves = [
            _print(each, supplies, aspect, TEXTURE * 3 // 4) for each in (design, replace(back, palette=inks))
        ]
        wrap = np.roll(np.hstack(halves), halves[0].shape[1] // 2, axis=1)
        top = meshes.lump(_plain(lid), Finish(0.4, 0.7 * (kind == "can")), 12, 2)
        parts = [
            meshes.lathe(
                np.append(radii * (1 + ribs), 0),
                np.append(y, 0.5),
                _plain(lid if kind == "can" else body),
                wall,
                16,
                power,
            ),
            meshes.lathe(1.06 * radii[first : last + 1 : 2], y[first : last + 1 : 2], wrap, label, 20, power),
            top.scaled((1.08 * radii[0], cap_height / 2, 1.08 * radii[0])).moved(
                (0, cap_height / 2 - 0.51, 0)
            ),
        ]
        return Thing([part.scaled((1, 1, squash)) for part in parts], "round")

    return list(map(build, _flavours(rng, Design.random(rng, rng.one(["pack", "pack", "simple"])), count)))


def _solid(rng: Chance, textures: list[Array], finish: Finish) -> Thing:
    blocky, paired = rng.hit(0.45), rng.hit(0.7)
    reach = rng.uniform(0.28, 0.9, 3)
    parts = []
    for number in range(rng.whole(3, 8)):
        texture = textures[0] if not number or rng.hit(0.65) else rng.one(textures)
        ends, section = (rng.one([2, 6, 12]) if blocky else rng.one([2, 2, 3]) for _ in range(2))
        part = meshes.lump(texture, finish, ends, section, rng.one([0, 0, rng.uniform(-0.5, 0.5)]))
        if not number:
            parts.append(part.scaled(reach))
            continue
        size = rng.spread(0.18, 0.7) * rng.uniform(0.6, 1.3, 3)
        if rng.hit(0.15):
            part, size = (
                meshes.hoop(rng.uniform(0.1, 0.3), rng.uniform(3, 6.3), texture, finish),
                np.full(3, rng.uniform(0.3, 0.7)),
            )
        elif rng.hit(0.4):  # a limb
            size = np.array([1, rng.uniform(2, 5), 1]) * rng.uniform(0.1, 0.24)
        beside = paired and rng.hit(0.35)
        direction = rng.normal(size=3) * (1, 1, beside or not paired)
        turn = meshes.rotation(0, 0, rng.one([0, 90]) if blocky else rng.uniform(0, 180))
        parts.append(
            part.scaled(size).moved(
                direction / np.linalg.norm(direction) * reach * rng.uniform(0.85, 1.35), turn
            )
        )
        if beside:
            parts.append(parts[-1].scaled((1, 1, -1)))
    return Thing(parts, "round")


def toy(rng: Chance, supplies: Supplies, count: int) -> list[Thing]:
    """A moulded solid in a few colours. Its look-alikes share its colours or its shape."""
    colour, shape, finish = (
        rng.colour(0.55),
        rng.seed(),
        Finish(rng.spread(0.03, 0.8), rng.one([0, 0, 0, 0.2])),
    )
    textures = [_mottled(rng, colour, rng.one([0, 0.02, 0.1]))]
    if rng.hit(0.3):
        textures = [_print(Design.random(rng, rng.one(["simple", "pack"]), colour), supplies, 2, 96)]
    textures += [_plain(rng.colour(0.4)) for _ in range(rng.one([0, 0, 1, 2, 3]))]
    family = [_solid(Chance(shape), textures, finish)]
    for _ in range(count - 1):
        if rng.hit(0.35):
            family.append(_solid(Chance(shape), [_plain(rng.unlike(colour, 0.7, 90)), *textures[1:]], finish))
        else:
            near = rng.one([colour, (colour * rng.spread(0.75, 1.3) + rng.normal(0, 14, 3)).clip(0, 255)])
            family.append(_solid(rng, [_plain(near), _plain(rng.colour())], finish))
    return family


def gadget(rng: Chance, supplies: Supplies, count: int) -> list[Thing]:
    """A slab with fine detail and raised components. Its look-alikes have only its colour."""
    colour, family = rng.colour(0.6) * rng.uniform(0.4, 1), []
    for _ in range(count):
        width, thick, finish = rng.spread(1, 3), rng.one([0.03, 0.03, 0.2]), Finish(rng.spread(0.1, 0.9))
        face, edge = _print(Design.random(rng, "circuit", colour), supplies, width), _plain(colour)
        parts = meshes.box((width, 1, thick), face, edge, edge, edge, finish)
        for _ in range(rng.whole(1, 6)):
            metal = rng.hit(0.5)
            texture = _plain(np.full(3, 200) if metal else rng.colour(0.15) * rng.one([0.2, 1]))
            size = np.array([rng.spread(0.06, 0.35), rng.spread(0.05, 0.22), rng.spread(0.03, 0.16)])
            place = (
                *rng.uniform(-0.45, 0.45, 2) * (width, 1),
                -thick / 2 - size[2] * rng.one([1, 1, 1, -1.5]),
            )
            parts.append(
                meshes.lump(texture, Finish(0.6, 0.8 * metal), 14, rng.one([14, 14, 2]))
                .scaled(size)
                .moved(place)
            )
        if rng.hit(0.5):
            comb = paint.inked(
                np.tile(np.uint8([255, 0, 0]), (2, rng.whole(8, 20))), np.array([190, 180, 150])
            )
            legs = meshes.sheet(0.9 * width, 0.3, comb, Finish(0.6, 0.5))
            parts += [legs.moved((0, y, 0.15), meshes.rotation(0, 90, 0)) for y in (-0.45, 0.45)]
        family.append(Thing(parts, "faced"))
    return family


def card(rng: Chance, supplies: Supplies, count: int) -> list[Thing]:
    """A flat print: a cover, a card, a tile or a coaster."""
    style = rng.weighted({"cover": 3, "pack": 3, "simple": 4, "small print": 0.5})
    aspect, finish = rng.one([1, rng.spread(0.55, 1.8), rng.spread(0.6, 0.8)]), Finish(rng.spread(0.02, 0.7))
    design = Design.random(rng, style, np.full(3, rng.uniform(225, 255)) if rng.hit(0.3) else None)
    outline, border = paint.figure(rng, 128) if rng.hit(0.15) else None, rng.one([0, 0, rng.whole(3, 18)])
    rim = rng.one([*design.palette, np.full(3, 245.0)])

    def build(design: Design) -> Thing:
        face = _print(design, supplies, aspect)
        face = cv2.copyMakeBorder(face, *[border] * 4, cv2.BORDER_CONSTANT, value=(*rim, 255))
        if outline is not None:
            face[..., 3] = paint.sized(outline, *face.shape[1::-1])
        return Thing([meshes.sheet(aspect, 1, face, finish)], "flat")

    family = list(map(build, _flavours(rng, design, count)))
    return [*family, family[0].mirrored()] if rng.hit(0.3) else family


def logo(rng: Chance, supplies: Supplies, count: int) -> list[Thing]:
    """An emblem. Each copy is on its own surface, some in other inks. Look-alikes share its inks."""
    paper = rng.colour(0.3)
    first = rng.unlike(paper, 0.6, 130)
    inks = first, rng.unlike(first, 0.3, 130)

    def build(shape: int, varies: float) -> Thing:
        usual = emblem(Chance(shape), supplies, inks)

        def restyled(rng: Chance) -> list[Mesh]:
            face, ground = usual, paper if rng.hit(0.4) else rng.unlike(first, 0.4, 110)
            if rng.hit(varies):
                ink = rng.unlike(ground, 0.4, 130)
                face = emblem(
                    Chance(shape), supplies, (ink, ground if rng.hit(0.6) else rng.unlike(ink, 0.3, 130))
                )
            width, finish = (
                face.shape[1] / face.shape[0] * rng.spread(0.9, 1.1),
                Finish(rng.spread(0.02, 0.8), rng.one([0, 0, 0.3])),
            )
            relief = (
                rng.one([0, 0.02, 0.06]) * rng.field(7, 7, 2, 2)
                + rng.one([0, 0, 0.25]) * width * np.linspace(-1, 1, 7) ** 2
            )
            margin = rng.uniform(0.2, 1) * max(1, width)
            under = meshes.sheet(
                width + margin, 1 + margin, _mottled(rng, ground, rng.one([0, 0.02, 0.08])), finish
            )
            under = replace(under, is_body=False).moved((0, 0, relief.max() + 0.005))
            return [meshes.sheet(width, 1, face, finish, relief), under]

        return Thing(restyled(rng), "flat", restyled)

    return [build(rng.seed(), rng.one([0, 0.1, 0.3])) for _ in range(count)]


def _blank(rng: Chance, supplies: Supplies) -> Array:
    """The stencil of a stamped part."""
    kind = rng.weighted({"plate": 5, "figure": 2, "rod": 3.5, "clip": 2, "glyph": 1, "wheel": 1.5})
    cover = np.zeros((192, 192), np.uint8)
    if kind == "clip" and supplies.clips:
        cover = paint.within(rng.one(supplies.clips)[..., 3].copy(), 192, 192)
    elif kind == "glyph":
        cover = paint.within(rng.one(supplies.glyphs), 192, 192)
    elif kind == "figure":
        cover = paint.sized(paint.figure(rng, 192), 192, rng.one([192, rng.uniform(70, 192)]))
    elif kind == "wheel":
        angles = np.linspace(0, 2 * math.pi, 600)
        radii = 80 + rng.one([0, 5, 8, 14]) * np.clip(2 * np.sin(rng.whole(5, 24) * angles), -1, 1)
        cover = paint.filled(
            96 + radii[:, None] * np.column_stack([np.cos(angles), np.sin(angles)]), 192, 192
        )
        cv2.circle(cover, (96, 96), rng.whole(0, 58), 0, -1, cv2.LINE_AA)
    elif kind == "rod":
        half = rng.spread(2.2, 20)
        x = np.repeat(np.sort([0, 191, *rng.uniform(8, 184, rng.whole(1, 3))]), 2)[1:-1]
        y = np.repeat(half * rng.choice([1, 1, 1.4, 2], len(x) // 2), 2)
        y[0] *= rng.one([0.1, 1])
        cover = paint.filled(
            np.vstack([np.column_stack([x, 96 - y]), np.column_stack([x, 96 + y])[::-1]]), 192, 192
        )
    else:
        middle = np.array([96, 96])
        for number in range(rng.whole(2, 4)):
            half = np.roll([rng.uniform(35, 90), rng.uniform(12, 35)], number)
            middle = (middle + rng.uniform(-1, 1, 2) * half).clip(half, 191 - half)
            cv2.rectangle(cover, (middle - half).astype(int), (middle + half).astype(int), 255, -1)
            middle = middle + rng.uniform(-1, 1, 2) * half
        cover = np.uint8(255) * (cv2.GaussianBlur(cover, (0, 0), rng.spread(0.5, 6)) > 127)
    for _ in range(rng.whole(0, 4) * (kind in ("plate", "figure"))):
        cover = _drilled(rng, cover, rng.uniform(5, 14))
    left, top, width, height = cv2.boundingRect(np.uint8(cover > 127))
    if np.count_nonzero(cover > 127) < 900 or min(width, height) < 4:
        return _blank(rng, supplies)
    return cover[top : top + height, left : left + width]


def _drilled(rng: Chance, cover: Array, radius: float, value: int = 0) -> Array:
    y, x = divmod(int(rng.one(np.append(np.flatnonzero(cover), 0))), cover.shape[1])
    return cv2.circle(cover.copy(), (x, y), round(radius), value, -1, cv2.LINE_AA)


def part(rng: Chance, supplies: Supplies, count: int) -> list[Thing]:
    """A plain, flat part. Its look-alikes are its mirror image, and longer, cut or other parts."""
    colour, cover = (
        rng.colour(0.2) if rng.hit(0.6) else np.full(3, rng.uniform(0, 230)),
        _blank(rng, supplies),
    )
    finish, grain = Finish(rng.one([0, 0, 0.3]), rng.one([0, 0, 0, 0.3])), rng.one([0, 0, 0.02, 0.06])

    def build(cover: Array, colour: Array = colour) -> Thing:
        face = paint.sized(_mottled(rng, colour, grain), *cover.shape[::-1])
        face[..., 3] = cover
        return Thing([meshes.sheet(cover.shape[1] / 192, cover.shape[0] / 192, face, finish)], "flat")

    family = [build(cover)]
    for _ in range(count - 1):
        change = rng.weighted({"longer": 2, "cut": 1, "drilled": 1.5, "other": 3, "colour": 1})
        if change == "longer":
            repeats = np.ones(cover.shape[1], int)
            repeats[rng.whole(cover.shape[1] // 4, 3 * cover.shape[1] // 4)] += int(
                cover.shape[1] * rng.uniform(0.35, 1.2)
            )
            family.append(build(cover.repeat(repeats, axis=1)))
        elif change == "drilled":
            family.append(
                build(_drilled(rng, _drilled(rng, cover, rng.uniform(10, 20)), rng.uniform(10, 20)))
            )
        elif change == "cut":
            family.append(
                build(np.maximum(_drilled(rng, cover, 35, 255), np.roll(cover, rng.whole(20, 90), 1)))
            )
        else:
            family.append(
                build(_blank(rng, supplies))
                if change == "other"
                else build(cover, rng.unlike(colour, 0.9, 110))
            )
    return [*family, family[0].mirrored()] if rng.hit(0.6) else family


def fastener(rng: Chance, supplies: Supplies, count: int) -> list[Thing]:
    """A shiny screw, bolt, nut or pen, lying down."""
    tint = rng.one(
        [np.ones(3), np.ones(3), np.array([1, 0.85, 0.5]), np.array([0.85, 0.92, 1])]
    ) * rng.uniform(60, 220)
    family = []
    for _ in range(count):
        finish, texture = Finish(rng.uniform(0.4, 1.5), rng.uniform(0.4, 0.9)), _mottled(rng, tint, 0.06)
        if rng.hit(0.25):
            outer, hole = rng.one([6, 6, 20]), rng.uniform(0.35, 0.65)
            thick = rng.uniform(0.25, 0.5) if outer == 6 else 0.06
            radii, heights = (
                np.array([hole, hole, 0.9, 1, 1, hole]),
                thick * np.array([1, -1, -1, -0.7, 1, 1]),
            )
            family.append(
                Thing(
                    [
                        meshes.lathe(radii, heights, texture, finish, outer).moved(
                            (0, 0, 0), meshes.rotation(0, 90, 0)
                        )
                    ],
                    "faced",
                )
            )
            continue
        y, radius, pen = np.linspace(-0.5, 0.5, 2 * rng.whole(10, 26)), rng.spread(0.025, 0.12), rng.hit(0.25)
        radii = radius * (1 + (not pen) * 0.18 * (np.arange(len(y)) % 2) * (y > rng.uniform(-0.5, 0)))
        radii *= np.clip((0.5 - y) / rng.one([0.01, 0.2]), 0, 1)
        head = meshes.lump(texture, finish, rng.one([2, 8]), rng.one([2, 2, 4]), rng.one([0, -0.4]))
        if pen:
            texture, finish = _print(Design.random(rng, "simple"), supplies, 0.3, 64), Finish(0.5)
        size = np.array([1, rng.uniform(0.3, 0.8), 1]) * radius * (1.1 if pen else rng.uniform(1.6, 2.3))
        family.append(
            Thing(
                [meshes.lathe(radii, y, texture, finish, 10), head.scaled(size).moved((0, -0.5, 0))], "faced"
            )
        )
    return family


def crop(rng: Chance, supplies: Supplies, count: int) -> list[Thing]:
    """A rectangle cut from a larger picture, which goes on round it. Its look-alikes are other cuts."""
    family = []
    while len(family) < count:
        picture = cv2.cvtColor(grounds.busy(rng, supplies, 224, 224), cv2.COLOR_RGB2RGBA)
        half_width, half_height = rng.whole(14, 64), rng.whole(14, 64)
        face = picture[112 - half_height : 113 + half_height, 112 - half_width : 113 + half_width]
        if face[..., :3].std(axis=(0, 1)).max() > 16:
            whole = replace(meshes.sheet(223, 223, picture, Finish(0)), is_body=False).moved(
                (-0.5, -0.5, 0.05)
            )
            family.append(
                Thing([meshes.sheet(2 * half_width, 2 * half_height, face, Finish(0)), whole], "flat")
            )
    return family
