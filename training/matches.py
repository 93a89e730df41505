"""Parquets that show the same point of a thing in a lesson and in a scene, for learning their code."""

from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np

from graphrec.api import Features
from graphrec.arrays import Array
from training.pairs import query_of, save, taught
from training.world.chance import Chance
from training.world.scenes import Placed, Scene, World
from training.world.supplies import Supplies

PARTNERS = 4
"""A scene's parquet may match several: of other views, grounds and directions."""
EACH_COPY, STRAYS, TRIED = 14, 50, 80
"""Parquets kept of each copy and of each scene's clutter, and those of a copy that are tried."""
NEAR, SIZES, TURN = 5.0, 0.22, 0.5
"""How far partners may be off: in pixels of a view, in the logarithm of size, and in radians."""
PLAIN = ("colour-parquet", {"learned": False})


def _complex(xy: Array) -> Array:
    return xy[:, 0] + 1j * xy[:, 1]


def _partners(placed: Placed, points: Array, seen: Array, own: Placed, frames: Array) -> Array:
    """bool (seen, frames): whether a lesson's parquet has the place, size and turn of a scene's."""
    here, there = (_complex(each.sprite.shot.project(placed.sprite.landmarks)) for each in (placed, own))
    here, there = here - here.mean(), there - there.mean()
    similarity = np.vdot(here, there) / (np.vdot(here, here) + 1e-9)
    projected = own.sprite.shot.project(points)
    shows = np.abs(
        own.sprite.nearness_at(projected[:, :2]) / projected[:, 2] - 1
    ) * own.sprite.shot.focal < 0.1 * max(own.sprite.shot.size)
    if (
        abs(similarity) ** 2 * np.vdot(here, here).real < 0.75 * np.vdot(there, there).real
    ):  # seen from elsewhere
        shows[:] = False
    steps, partners = _complex(frames[:, 2:]), np.zeros((len(seen), len(frames)), bool)
    gaps = _complex(projected[shows, :2] + own.corner).astype(np.complex64)[:, None] - _complex(frames)
    rows, columns = np.nonzero(np.abs(gaps) < NEAR * np.abs(steps))
    rows = np.flatnonzero(shows)[rows]
    ratios = np.log(similarity * _complex(seen[rows, 2:]) / steps[columns] + 1e-9)
    partners[rows, columns] = (np.abs(ratios.real) < SIZES) & (np.abs(ratios.imag) < TURN)
    return partners


def _gather(
    rng: Chance,
    world: World,
    scene: Scene,
    lessons: list[tuple[Features, Array]],
    seen: Features,
    frames: Array,
    columns: dict[str, list],
) -> None:
    x, y = frames[:, :2].round().astype(int).clip(0, np.array(scene.owners.shape[::-1]) - 1).T
    owners = scene.owners[y, x]
    if len(strays := np.flatnonzero(owners == 0)):
        columns["strays"].append(seen.descriptors[rng.choice(strays, STRAYS)])
    for number, placed in enumerate(scene.copies):
        own = [n for n, lesson in enumerate(world.lessons) if lesson.placed.thing is placed.thing]
        rows = np.flatnonzero(owners == number + 1)
        if not own or not len(rows):
            continue
        chances = np.abs(_complex(frames[rows, 2:]))  # or the finest view would have nearly all
        rows = rng.choice(rows, min(TRIED, len(rows)), replace=False, p=chances / chances.sum())
        nearness = placed.sprite.nearness_at(frames[rows, :2] - placed.corner)
        rows, nearness = rows[nearness > 0], nearness[nearness > 0]
        points = placed.sprite.shot.unproject(frames[rows, :2] - placed.corner, nearness)
        partners = np.hstack(
            [_partners(placed, points, frames[rows], world.lessons[n].placed, lessons[n][1]) for n in own]
        )
        known, starts = (
            [lessons[n][0].descriptors for n in own],
            np.cumsum([0, *(len(lessons[n][1]) for n in own)]),
        )
        family = next(n for n, each in enumerate(world.families) if placed.thing in each)
        for row in np.flatnonzero(partners.any(axis=1))[:EACH_COPY]:
            found = np.flatnonzero(partners[row])
            found = np.array(
                [
                    known[n][at - starts[n]]
                    for at, n in zip(found, np.searchsorted(starts, found, "right") - 1, strict=True)
                ]
            )
            nearest = np.argsort(np.square(found - seen.descriptors[rows[row]]).sum(axis=1))[:PARTNERS]
            columns["seen"].append(seen.descriptors[rows[row]].copy())
            columns["partners"].append(found[np.resize(nearest, PARTNERS)])
            columns["points"].append(
                [*points[row] / (np.ptp(placed.sprite.landmarks, axis=0).max() + 1e-9), family]
            )


def harvest(seeds: range, supplies: Supplies, path: Path) -> None:
    """Write the matches of some worlds."""
    cv2.setNumThreads(1)
    supplies.leftovers.clear()
    columns = defaultdict[str, list](list)
    for seed in seeds:
        world = World(seed, supplies)
        if (recognizer := taught(world, features=PLAIN)) is None:
            continue
        model, before = recognizer.model_, len(columns["seen"])
        lessons = [model.channels[0].describe_example(each) for each in model.examples]
        for scene in [world.scene() for _ in range(2 + len(lessons) // 12)]:
            views = [view for run in model.views.query_views(query_of(recognizer, scene)) for view in run]
            _gather(world.rng, world, scene, lessons, *model.channels[0].describe(views), columns)
            world.clear_away(scene)
        columns["world"] += [seed] * (len(columns["seen"]) - before)
    columns["strays"] = np.concatenate(columns["strays"])
    save(
        path,
        **{
            name: np.array(values, np.int64 if name == "world" else np.float16)
            for name, values in columns.items()
        },
    )
