"""The generator runs briefly here; training does not."""

import cv2
import numpy as np
import pytest
from graphrec_plugins.verifiers import judge

from training import matches, pairs
from training.truth import DIFFERENT, SAME, Truth
from training.world.scenes import THEMES, World
from training.world.supplies import Supplies


@pytest.fixture(scope="module")
def supplies():
    return Supplies.gather(clips=0, words=40)


@pytest.fixture(scope="module")
def worlds(supplies):
    """One of each theme."""
    return {name: World(number, supplies, name) for number, name in enumerate(THEMES)}


@pytest.mark.parametrize("theme", THEMES)
def test_a_scene_shows_its_copies_where_it_says(worlds, theme):
    scene = worlds[theme].scene()
    assert scene.image.dtype == np.uint8 and scene.image.shape[:2] == scene.owners.shape
    assert scene.owners.any()
    for number, placed in enumerate(scene.copies):
        y, x = np.nonzero(scene.owners == number + 1)
        assert (placed.sprite.paint[y - placed.corner[1], x - placed.corner[0], 3] > 127).all()


def test_a_seed_gives_one_world(supplies):
    first, again, other = (World(seed, supplies).scene().image for seed in (3, 3, 4))
    assert np.array_equal(first, again) and not np.array_equal(first, other)


def test_the_true_map_is_labelled_right_and_one_beside_it_wrong(worlds):
    world, tried = worlds["prints"], 0
    examples = pairs.taught(world).model_.examples
    for scene in [world.scene() for _ in range(3)]:
        truth = Truth(scene, world.families, world.light)
        for lesson, example in zip(world.lessons, examples, strict=True):
            own, square = lesson.placed, judge.square_of(example.cutout)
            for copy, shown in zip(scene.copies, truth.shown, strict=True):
                if copy.thing is own.thing and shown > 0.95:
                    here, there = (
                        each.sprite.shot.project(own.sprite.landmarks)[:, :2] + each.corner
                        for each in (own, copy)
                    )
                    matrix = cv2.findHomography(here, there)[0]
                    label = truth.label(lesson, own.outline(), square, matrix, True)
                    assert label.right == label.aligned == 1 and np.mean(label.verdicts == SAME) > 0.8
                    label = truth.label(
                        lesson, own.outline(), square, matrix + np.outer([2000, 0, 0], matrix[2]), True
                    )
                    assert label.right == 0 and (label.verdicts == DIFFERENT).all()
                    tried += 1
    assert tried


def test_the_shipped_judge_picks_pairs_of_both_kinds(supplies, tmp_path):
    pairs.harvest(range(3), supplies, judge.shipped(), tmp_path / "pairs.npz")
    with np.load(tmp_path / "pairs.npz") as stored:
        right = stored["answers"][:, 0]
        assert stored["look"].shape == (len(right), 4, 48, 48) and np.isfinite(stored["look facts"]).all()
        assert stored["example"].max() < len(stored["look example"]) == len(stored["body"])
    assert np.count_nonzero(right == 1) > 10 < np.count_nonzero(right == 0)


def test_matched_parquets_are_nearer_than_others(supplies, tmp_path):
    matches.harvest(range(3), supplies, tmp_path / "matches.npz")
    with np.load(tmp_path / "matches.npz") as stored:
        seen, partners = np.float32(stored["seen"]), np.float32(stored["partners"][:, 0])
    true, shuffled = (
        np.linalg.norm(seen - each, axis=1) for each in (partners, np.roll(partners, 7, axis=0))
    )
    assert len(seen) > 50 and np.mean(true < shuffled) > 0.85
