"""Artwork for packs, cards, boards and emblems. A design is data, so that it can have siblings."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from graphrec.arrays import Array
from training.world import paint
from training.world.chance import Chance
from training.world.supplies import Supplies

STYLES = {
    "pack": {"band": 2, "figure": 1.5, "picture": 2, "word": 3, "paragraph": 1, "motif": 0.4},
    "cover": {"band": 0.6, "picture": 3, "word": 2, "paragraph": 0.5, "figure": 0.5},
    "simple": {"band": 1, "figure": 2, "word": 1.5, "motif": 1, "glyph": 1, "picture": 0.5, "blocks": 1},
    "small print": {"paragraph": 3, "bars": 1, "band": 1, "word": 1, "picture": 0.4},
    "circuit": {"chips": 3, "pins": 2, "paragraph": 0.3, "figure": 0.6},
}
"""How often each kind of layer comes."""
INKS = 5
ORDER = (
    "band",
    "figure",
    "blocks",
    "motif",
    "picture",
    "chips",
    "pins",
    "bars",
    "paragraph",
    "glyph",
    "word",
)


@dataclass(frozen=True)
class Layer:
    kind: str
    layout: int
    """The seed of its place and size."""
    content: int
    """The seed of what it shows there."""
    ink: int
    nudge: tuple[float, ...] = (0, 0, 0)
    """Of its x, its y and its size, as shares."""


@dataclass(frozen=True)
class Design:
    palette: tuple[Array, ...]
    """The paper's colour, then the inks."""
    layers: tuple[Layer, ...]
    backdrop: int | None
    """The seed of a photo behind everything."""

    @classmethod
    def random(cls, rng: Chance, style: str, paper: Array | None = None) -> "Design":
        paper = rng.colour(0.5) if paper is None else paper
        vivid = 0.1 if style == "circuit" else 0.55
        inks = [rng.unlike(paper, vivid, 90) for _ in range(rng.whole(1, INKS))]
        count = rng.whole(1, 4) if style == "simple" else rng.whole(4, 12)
        kinds = sorted((rng.weighted(STYLES[style]) for _ in range(count)), key=ORDER.index)
        layers = tuple(Layer(kind, rng.seed(), rng.seed(), rng.whole(1, len(inks))) for kind in kinds)
        photo = rng.hit({"cover": 0.7, "pack": 0.12}.get(style, 0))
        return cls((paper, *inks), layers, rng.seed() if photo else None)

    def flavour(self, rng: Chance) -> "Design":
        """The same layout in other colours, with other pictures and words, or both."""
        palette, layers = list(self.palette), list(self.layers)
        change = rng.weighted({"colour": 2, "content": 2, "both": 3, "hue": 3, "brand": 9})
        if change in ("hue", "brand"):  # another flavour throughout, or another brand in the same style
            turn = (
                rng.one([-1, 1]) * rng.uniform(0.5, 3)
                if change == "hue"
                else rng.one([0, rng.normal(0, 0.6)])
            )
            palette = [(hue_turn(turn) @ each).clip(0, 255) for each in palette]
            renewed, loosely = rng.one([0.8, 1]), rng.one([0, 0.02, 0.05])
            for n, layer in enumerate(layers):
                if change == "brand" and rng.hit(renewed):
                    layout = rng.seed() if rng.hit(0.12) else layer.layout
                    nudge = tuple(rng.normal(0, loosely, 3))
                    layers[n] = replace(layer, content=rng.seed(), layout=layout, nudge=nudge)
            return replace(self, palette=tuple(palette), layers=tuple(layers))
        if change != "content":
            for ink in {rng.one([0, 0, 0, *(layer.ink for layer in layers)]) for _ in range(rng.whole(1, 2))}:
                palette[ink] = rng.unlike(palette[ink], 0.8)
        if change != "colour":
            pictures = [n for n, layer in enumerate(layers) if layer.kind in ("picture", "motif", "blocks")]
            for n in {*pictures[-rng.whole(1, 2) :], *rng.integers(len(layers), size=rng.whole(1, 3))}:
                layers[n] = replace(layers[n], content=rng.seed())
        return replace(self, palette=tuple(palette), layers=tuple(layers))

    def revised(self, rng: Chance) -> "Design":
        """Another printing of it, as a catalogue often shows: a little is moved, and small print is new."""
        layers = [
            replace(
                layer,
                content=rng.seed() if layer.kind in ("paragraph", "bars") and rng.hit(0.3) else layer.content,
                nudge=tuple(layer.nudge + rng.normal(0, rng.one([0, 0.012, 0.025]), 3)),
            )
            for layer in self.layers
        ]
        palette = tuple((each + rng.normal(0, 7, 3)).clip(0, 255) for each in self.palette)
        return replace(self, palette=palette, layers=tuple(layers))

    def draw(self, supplies: Supplies, width: int, height: int) -> Array:
        """Opaque RGBA."""
        canvas = paint.flat(height, width, self.palette[0], 255)
        if self.backdrop is not None:
            canvas[..., :3] = supplies.photo(Chance(self.backdrop), width, height)
        for layer in self.layers:
            _draw(canvas, layer, self.palette[layer.ink], supplies)
        return canvas


def hue_turn(radians: float) -> Array:
    """The matrix that turns RGB about its grey axis."""
    return np.asarray(cv2.Rodrigues(np.full(3, radians / 3**0.5))[0])


def _draw(canvas: Array, layer: Layer, ink: Array, supplies: Supplies) -> None:
    (height, width), where, what = canvas.shape[:2], Chance(layer.layout), Chance(layer.content)
    side, style = min(width, height), where.random()
    x, y = width * (0.5 if where.hit(0.5) else where.uniform(0.2, 0.8)), height * where.uniform(0.1, 0.9)
    wide, tall = side * where.uniform(0.35, 0.95), side * where.uniform(0.35, 0.95)
    x, y, wide = x + side * layer.nudge[0], y + side * layer.nudge[1], wide * (1 + 2 * layer.nudge[2])
    if layer.kind == "band":
        paint.lay(canvas, paint.inked(_band(where, height, width), ink), 0, 0)
    elif layer.kind == "picture":
        paint.put(
            canvas, paint.within(supplies.picture(what), 1.1 * wide, 1.2 * wide), x, 0.6 * y + 0.2 * height
        )
    elif layer.kind == "figure":
        paint.put(
            canvas, paint.inked(paint.sized(paint.figure(what), wide, where.one([wide, tall])), ink), x, y
        )
    elif layer.kind in ("word", "glyph"):
        word = supplies.word(style, what) if layer.kind == "word" else what.one(supplies.glyphs)
        sprite = paint.inked(paint.within(word, max(wide, tall), 0.5 * side), ink)
        if height > 1.3 * width and where.hit(0.15):
            sprite, y = paint.turned(paint.inked(paint.within(word, 0.8 * height, wide), ink), 90), height / 2
        paint.put(canvas, sprite if where.hit(0.85) else paint.turned(sprite, where.normal(0, 15)), x, y)
    elif layer.kind == "paragraph":
        line = max(3, side * where.uniform(0.03, 0.08))
        for row in np.arange(y - tall / 2, y + tall / 2, 1.4 * line)[: where.whole(2, 10)]:
            for column in np.arange(x - wide / 2, x + wide / 2, 4.5 * line)[:4]:
                word = paint.sized(supplies.word(style, what), 4 * line, line)
                paint.lay(canvas, paint.inked(word, ink), round(column), round(row))
    elif layer.kind == "bars":
        bars = np.uint8(255) * (what.random((where.one([1, 1, 8]), where.whole(6, 30))) < 0.5)
        cover = cv2.resize(bars, (int(wide / 1.5) + 1, int(tall / 2) + 1), interpolation=cv2.INTER_NEAREST)
        paint.put(canvas, paint.inked(cover, ink), x, y)
    elif layer.kind == "blocks":
        count, size = where.whole(4, 8), round(side * where.uniform(0.55, 0.9))
        bits = (where.random((count, count)) < 0.5) ^ (what.random((count, count)) < 0.12)
        cover = cv2.resize(np.uint8(255) * bits, (size, size), interpolation=cv2.INTER_NEAREST)
        paint.put(canvas, paint.inked(cover, ink), width / 2, height / 2)
    elif layer.kind == "motif":
        columns, rows, size = where.whole(1, 4), where.whole(2, 5), side * where.uniform(0.1, 0.25)
        sprite = paint.inked(paint.sized(paint.figure(what, 48), size, size), ink)
        for row, column in np.argwhere(what.random((rows, columns)) < 0.8):
            paint.put(canvas, sprite, width * (column + 1) / (columns + 1), height * (row + 1) / (rows + 1))
    else:
        _components(canvas, layer.kind, where if layer.kind == "pins" else what, ink)


def _band(rng: Chance, height: int, width: int) -> Array:
    along = np.linspace(0, 1, 24)
    wave = rng.one([0, 0, 0.03, 0.08]) * np.sin(along * rng.uniform(2, 14) + rng.uniform(0, 7))
    edge = rng.uniform(0.1, 0.9) + wave + rng.one([0, 0, 0.3]) * rng.normal() * (along - 0.5)
    other = edge + rng.one([-1, 1]) * rng.one([0.04, 0.12, 0.25, 1, 1])
    points = np.vstack([np.column_stack([along, edge]), np.column_stack([along, other])[::-1]])
    return paint.filled((points if rng.hit(0.85) else points[:, ::-1]) * (width, height), height, width)


def _components(canvas: Array, kind: str, rng: Chance, ink: Array) -> None:
    size = np.array(canvas.shape[1::-1])
    if kind == "pins":
        count, across, axis = rng.whole(6, 22), rng.one([0.07, 0.93, rng.random()]), rng.whole(0, 1)
        places = np.column_stack([np.linspace(0.06, 0.94, count), np.full(count, across)])
        for place in np.roll(places, axis, 1) * size:
            radius = max(1, int(min(0.3 * size[axis] / count, 0.05 * size.min())))
            cv2.circle(canvas, place.astype(int), radius, (*ink, 255), -1, cv2.LINE_AA)
        return
    for _ in range(rng.whole(8, 40)):
        middle, half = (
            rng.uniform(0.08, 0.92, 2) * size,
            size.min() * rng.spread(0.01, 0.12) * rng.uniform(0.5, 1.5, 2),
        )
        shade = rng.one([ink, (25, 25, 28), (200, 200, 195), (170, 150, 110)])
        cv2.rectangle(canvas, (middle - half).astype(int), (middle + half).astype(int), (*shade, 255), -1)


def emblem(rng: Chance, supplies: Supplies, inks: tuple[Array, Array]) -> Array:
    """RGBA, cut tight: a word, a sign, both, or either on a badge. The inks do not change the shape."""
    kind = rng.weighted({"word": 3, "sign": 2, "both": 2, "badge": 4})
    canvas = paint.flat(200, 200, inks[0], 0)
    word, sign = rng.one(supplies.words), supplies.picture(rng)
    if rng.hit(0.6):  # in one ink
        light = cv2.cvtColor(sign, cv2.COLOR_RGBA2GRAY)
        dark = light <= np.median(light[sign[..., 3] > 0]) + rng.one([0, 0, 255])
        sign = paint.inked(sign[..., 3] * dark, inks[kind == "badge"])
    if kind == "badge":
        shape, tall = paint.figure(rng, 128), rng.one([196, rng.uniform(80, 196)])
        for share, ink in ((1, inks[rng.whole(0, 1)]), (0.93, inks[1]), (rng.uniform(0.7, 0.93), inks[0])):
            paint.put(canvas, paint.inked(paint.sized(shape, 196 * share, tall * share), ink), 100, 100)
        both = rng.hit(0.4)
        if both or rng.hit(0.5):
            paint.put(canvas, paint.within(sign, 120, 0.55 * tall), 100, 100 + both * 0.1 * tall)
        else:
            paint.put(canvas, paint.inked(paint.within(word, 150, 0.6 * tall), inks[1]), 100, 100)
        if both:
            paint.put(
                canvas, paint.inked(paint.within(word, 120, 0.2 * tall), inks[1]), 100, 100 - 0.28 * tall
            )
    elif kind == "both":
        beside = rng.hit(0.5)
        paint.put(
            canvas, paint.within(sign, *[60 if beside else 120] * 2), *((32, 100) if beside else (100, 70))
        )
        lettering = paint.inked(paint.within(word, 130 if beside else 180, 55), inks[rng.whole(0, 1)])
        paint.put(canvas, lettering, *((132, 100) if beside else (100, 160)))
    else:
        paint.put(
            canvas, paint.within(paint.inked(word, inks[0]) if kind == "word" else sign, 196, 196), 100, 100
        )
    left, top, width, height = cv2.boundingRect(np.uint8(canvas[..., 3] > 127))
    if min(width, height) < 12:
        return emblem(rng, supplies, inks)
    return canvas[top : top + height, left : left + width].copy()
