"""The dense search: every place, turn and size of each template, on a small level (kernels/edges.c)."""

import math
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from graphrec.api import Array, Work
from graphrec_ext import edges

from . import pyramids
from .pyramids import Mix
from .scene import Scene
from .template import FAINT, Directions, Template

STEP = 1.2
"""Between neighbouring turns or sizes, a template's farthest point moves so many pixels of its level."""
WIDEST_TURN, WIDEST_ZOOM = 12.0, 1.12
"""The largest steps, in degrees and as a factor."""
COARSER = 0.25
"""A size between two levels is sought on the coarser if it is within this many octaves of it."""
CHANCE, HIGHEST_SHARE = 2.1, 0.75
"""Over n random directions, three standard deviations are this over sqrt(n). A bar is raised to it, up to
that."""
FACING = 2.0
"""Points whose edges cross count as twice this many pixels apart, so that the ends of a rod are not passed
over."""
BAND_WORK = 2e8
"""Poses times places in one call of the kernel, which then takes some tenths of a second."""


class Range(NamedTuple):
    """The poses that are sought, from a template's pixels to an image's."""

    rotation: float
    """Degrees either way."""
    least: float
    most: float
    either: bool
    """Whether light for dark is as good."""


class Bar(NamedTuple):
    """What a peak must reach."""

    share: float
    """Of the score of a true copy."""
    caution: float = 0.8
    """The first k of n points may lag by this times sqrt(k (1 - k / n)), since a hidden side may come
    first."""


class Poses(NamedTuple):
    """A template at each of its turns and sizes on one level."""

    table: Array
    points: Array
    maps: Array
    """complex: the scale and turn of each, as a factor of x + iy."""


class Dense:
    """Templates made ready for the dense search."""

    def __init__(self, templates: Sequence[Template], ranges: Sequence[Range], bar: Bar) -> None:
        self.count = len(templates)
        groups = defaultdict[tuple[Mix, int, bool], list[Poses]](list)
        for index, (template, sought) in enumerate(zip(templates, ranges, strict=True)):
            doubled = sought.either or template.outline_unsigned
            for size, scale in enumerate(_scales(template, sought)):
                level = max(0, math.floor(template.top + math.log2(scale) + COARSER))
                if poses := _poses(template, scale, level, sought.rotation, doubled, bar):
                    poses.table["group"], poses.table["size"] = index, size
                    groups[template.mix, level, doubled].append(poses)
        joined = {key: Poses(*map(np.concatenate, zip(*each, strict=True))) for key, each in groups.items()}
        self._banks = {
            key: (edges.Bank(each.table, each.points), each.table["group"].copy(), each.maps)
            for key, each in joined.items()
        }

    def peaks(self, image: Scene, work: Work) -> dict[int, tuple[Array, Array]]:
        """For each template that has any, rough poses (N, 3, 3) and their scores."""
        owners, maps, places, scores = [], [], [], []
        for (mix, level, doubled), (bank, groups, factors) in self._banks.items():
            levels, _ = image.pyramid(mix)
            if level < len(levels):
                peaks = _scanned(levels[level], bank, len(groups), doubled, work)
                owners.append(groups[peaks["pose"]])
                maps.append(factors[peaks["pose"]])
                places.append(pyramids.to_base(np.stack([peaks["x"], peaks["y"]], axis=1), level))
                scores.append(peaks["score"])
        if not owners:
            return {}
        owner, score = np.concatenate(owners), np.concatenate(scores)
        order = np.argsort(owner, kind="stable")
        poses, score = similarities(np.concatenate(maps), np.concatenate(places))[order], score[order]
        starts = np.searchsorted(owner[order], np.arange(self.count + 1)).tolist()
        return {n: (poses[a:b], score[a:b]) for n, (a, b) in enumerate(pairwise(starts)) if b > a}

    def rough_poses(self, image: Scene) -> Array:
        """Those of the first template."""
        return self.peaks(image, Work()).get(0, [np.zeros((0, 3, 3))])[0]


def _scanned(grey: Array, bank: edges.Bank, poses: int, doubled: bool, work: Work) -> Array:
    field, (height, width) = edges.Field(grey, bank, doubled, FAINT), grey.shape
    rows = min(BAND_WORK / (poses * width), height / work.workers)
    band = edges.TILE_ROWS * math.ceil(rows / edges.TILE_ROWS)
    return np.concatenate(list(work.map(lambda top: field.peaks(top, top + band), range(0, height, band))))


def similarities(factors: Array, places: Array) -> Array:
    """(N, 3, 3): the maps that multiply x + iy by a factor, and then move the origin to a place."""
    poses = np.zeros((len(factors), 3, 3))
    poses[:, 0, 0] = poses[:, 1, 1] = factors.real
    poses[:, 0, 1], poses[:, 1, 0] = -factors.imag, factors.imag
    poses[:, :2, 2], poses[:, 2, 2] = places, 1
    return poses


def _scales(template: Template, sought: Range) -> list[float]:
    step = min(1 + STEP * 2**template.top / template.radius, WIDEST_ZOOM)
    count = math.ceil(math.log(sought.most / sought.least) / math.log(step)) + 1
    return list(np.geomspace(sought.least, sought.most, count).tolist())


def _spread_points(directions: Directions) -> Array:
    """complex: good whole pixels, from the anchor, each far from those before it."""
    x, y = directions.origin
    worth = directions.worth[y % 2 :: 2, x % 2 :: 2]
    rows, columns = np.nonzero(worth)
    points, worth = (columns - x // 2) + 1j * (rows - y // 2), np.square(worth[rows, columns])
    vectors = directions.vectors[y % 2 :: 2, x % 2 :: 2][rows, columns]
    facing = np.square(vectors / np.abs(vectors)) * FACING
    gaps, chosen = np.full(len(points), 1e6), []
    for _ in range(min(len(points), edges.MOST_POINTS)):
        index = np.argmax(gaps * worth)
        chosen.append(points[index])
        np.minimum(gaps, np.abs(points - points[index]) + np.abs(facing - facing[index]), out=gaps)
    return np.array(chosen)


def _poses(
    template: Template, scale: float, level: int, rotation: float, doubled: bool, bar: Bar
) -> Poses | None:
    directions = template.directions(scale / 2**level, doubled)
    points = _spread_points(directions)
    if not len(points):
        return None
    step = min(math.degrees(STEP * 2**template.top / template.radius), WIDEST_TURN)
    half = math.ceil(rotation / step)
    angles = np.linspace(-rotation, rotation, 2 * half + 1)[rotation >= 180 :]
    turns = np.exp(-1j * np.radians(angles))[:, None]
    # Each point moves to a whole pixel, and takes the vector of the place that it then stands for.
    placed = np.round(points * turns)
    back = np.round(2 * placed / turns + complex(*directions.origin))
    height, width = directions.vectors.shape
    vectors = directions.vectors[
        back.imag.astype(int).clip(0, height - 1), back.real.astype(int).clip(0, width - 1)
    ]
    vectors = vectors * (np.square(turns) if doubled else turns)
    listed = np.zeros((len(angles), edges.MOST_POINTS, 4), np.int16)
    stored = np.round(edges.POINT_UNIT * vectors)
    listed[:, : len(points)] = np.stack([placed.real, placed.imag, stored.real, stored.imag], axis=2)
    perfect = edges.UNIT * (stored * vectors.conj()).real.sum(axis=1)
    counts = np.minimum(np.arange(1, edges.MOST_POINTS // edges.STAGE + 1) * edges.STAGE, len(points))
    share = max(bar.share, min(CHANCE / math.sqrt(len(points)), HIGHEST_SHARE))
    shares = (share * counts - bar.caution * np.sqrt(counts * (1 - counts / len(points)))) / len(points)
    table = np.zeros(len(angles), edges.POSE)
    table["turn"], table["turns"] = np.arange(len(angles)), len(angles) * (rotation >= 180)
    table["stages"], table["perfect"] = math.ceil(len(points) / edges.STAGE), np.maximum(perfect, 1)
    table["bars"] = perfect[:, None] * shares
    return Poses(table, listed, scale * turns[:, 0])
