"""A calculator that sees what the judge cannot has a say in the score."""

from dataclasses import dataclass

import numpy as np
import pytest
from PIL import Image, ImageDraw
from scipy import ndimage

from graphrec import Recognizer
from graphrec.api import Calculator, Features
from graphrec.demo import drawings

SIDE, KNOWN = 64, 16


@dataclass
class Unsigned(Calculator):
    """Edges at twice their angle, on a grid of 3 x 3: the same for a picture and for its negative."""

    conclusive = 0.8

    def describe(self, view):
        down, across = (ndimage.gaussian_filter(view.grey, 1, order) for order in ((1, 0), (0, 1)))
        edges = ndimage.gaussian_filter((across + 1j * down) ** 2 / (np.hypot(across, down) + 1e-3), 2.5)
        step = 6 if view.is_example else 3
        grid = np.lib.stride_tricks.sliding_window_view(np.pad(edges, 6), (13, 13))[::step, ::step, ::6, ::6]
        keep = np.abs(grid).mean(axis=(2, 3)) > 0.005
        if view.mask is not None:
            keep &= view.mask[::step, ::step]
        return Features.of_nodes(
            step * np.argwhere(keep)[:, ::-1], grid[keep].reshape(-1, 9).view(np.float32)
        )


def icon(seed):
    """Dark strokes on white."""
    rng, image = np.random.default_rng(seed), Image.new("L", (SIDE, SIDE), 245)
    pen = ImageDraw.Draw(image)
    pen.line(rng.integers(6, SIDE - 6, 10).tolist(), 20, 4)
    pen.circle(rng.integers(16, SIDE - 16, 2).tolist(), int(rng.integers(7, 13)), outline=20, width=3)
    return np.asarray(image)


@pytest.fixture(scope="module")
def negatives():
    """The known icons and as many unknown ones, light on dark; and each one's centre."""
    screen, centres = np.full((4 * 90, 8 * 90), 10, np.uint8), []
    for seed in range(2 * KNOWN):
        x, y = seed % 8 * 90 + 8 + seed % 5, seed // 8 * 90 + 8 + seed % 7
        screen[y : y + SIDE, x : x + SIDE] = 255 - icon(seed)
        centres.append((x + (SIDE - 1) / 2, y + (SIDE - 1) / 2))
    return screen, centres


def learned(calculator):
    recognizer = Recognizer(features=calculator, rotation=0, scale=1, workers=1)
    return recognizer.fit([icon(seed) for seed in range(KNOWN)], range(KNOWN), masks=False)


def test_a_feature_blind_to_contrast_finds_negatives_and_nothing_else(negatives):
    screen, centres = negatives
    recognizer = learned(Unsigned())
    found = recognizer.detect(screen)
    assert sorted(each.label for each in found) == list(range(KNOWN))
    for each in found:
        assert each.center == pytest.approx(centres[each.label], abs=3)
    assert recognizer.detect(drawings.clutter(300, 300, 0)) == []
    assert recognizer.score([255 - icon(seed) for seed in range(KNOWN)], range(KNOWN)) == 1


def test_without_its_say_the_judge_refuses_most_of_them(negatives):
    class Silent(Unsigned):
        conclusive = None

    assert len(learned(Silent()).detect(negatives[0])) < KNOWN / 2
