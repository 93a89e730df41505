"""Drawn objects and scenes for the default preset's tests, and the errors of an answer."""

import numpy as np
import pytest
from PIL import Image

from benchmarks import scenery
from benchmarks.datasets import Shot
from graphrec import Recognizer, geometry
from graphrec.demo import drawings

THINGS = drawings.objects()
PARTS = ["bracket", "gear"]
PACKS = [label for label in THINGS if label not in PARTS]


def learn(things, **settings):
    """A recogniser with one example for each label."""
    return Recognizer(workers=1, **settings).fit(list(things.values()), list(things))


def only(*labels):
    return {label: THINGS[label] for label in labels}


def desk(seed=0):
    """320 x 320 of clutter."""
    return _DESKS[seed % len(_DESKS)].copy()


_DESKS = [drawings.clutter(320, 320, seed) for seed in range(5)]


def tray(height=320, width=320, colour=(222, 226, 230)):
    noise = np.random.default_rng(0).normal(0, 2, (height, width, 1))
    return (colour + noise).clip(0, 255).astype(np.uint8)


def shown(label, angle=0, scale=1, center=(161.3, 157.6), seed=0):
    """One object on a desk, and its matrix."""
    image = desk(seed)
    return image, drawings.paste(image, THINGS[label], center, angle, scale)


def mapped(label, linear):
    """The same, through any 3 x 3 map about the object's middle."""
    shot, image = Shot(THINGS[label][..., :3].copy(), THINGS[label][..., 3] > 127), desk(1)
    matrix = geometry.shift(160, 160) @ linear @ scenery.placing(shot, (0, 0))
    scenery.paste(image, shot, matrix)
    return image, matrix


def resized(image, factor):
    """An image of another size, and the matrix to it."""
    height, width = image.shape[:2]
    size = round(width * factor), round(height * factor)
    pixels = np.array(Image.fromarray(image).resize(size, Image.Resampling.BICUBIC))
    return pixels, geometry.stretch(size[0] / width, size[1] / height)


def grey(image):
    """One plane; or three equal ones, where there is alpha to keep."""
    return np.asarray(Image.fromarray(image).convert("LA").convert("RGBA" if image.shape[2] == 4 else "L"))


def error(found, matrix, to_example=None):
    """The mean distance in pixels between where the answer and `matrix` put the drawing's points."""
    points = np.argwhere(THINGS[found.label][..., 3] > 127)[::37, ::-1].astype(float)
    answer = found.matrix if to_example is None else found.matrix @ to_example
    return np.linalg.norm(geometry.apply(answer, points) - geometry.apply(matrix, points), axis=1).mean()


def labels(detections):
    return [found.label for found in detections]


def the_one(detections, label):
    assert labels(detections) == [label], detections
    return detections[0]


def degrees_apart(a, b, period=360):
    return abs((a - b + period / 2) % period - period / 2)


def assert_one_at_each(detections, places, within=4):
    """`places` holds a label and a matrix for every object."""
    assert sorted(labels(detections)) == sorted(label for label, _ in places), detections
    for label, matrix in places:
        center = geometry.apply(matrix, geometry.centroid(THINGS[label][..., 3] > 127)[None])[0]
        nearest = min(np.hypot(*(center - found.center)) for found in detections if found.label == label)
        assert nearest == pytest.approx(0, abs=within), (label, center)
