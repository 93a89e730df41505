"""Every copy once, and the arguments that choose among them."""

from copy import copy
from functools import cache

import numpy as np
import pytest
from default.staging import THINGS, assert_one_at_each, labels, learn, only, resized, shown, the_one, tray

from graphrec import InputError, Recognizer
from graphrec.demo import drawings

scene = cache(drawings.scene)


def lay(image, *layout):
    """Paste each (label, center, angle, scale), and return the places."""
    return [(label, drawings.paste(image, THINGS[label], *where)) for label, *where in layout]


@pytest.mark.parametrize("seed", range(4))
def test_six_objects_in_clutter(recognizer, seed):
    image, truth = scene(seed, 6)
    found = recognizer.detect(image)
    assert_one_at_each(found, [(each.label, each.matrix) for each in truth], within=1)
    assert [each.score for each in found] == sorted((each.score for each in found), reverse=True)


@pytest.mark.parametrize(
    ("label", "rows", "columns"), [("bracket", 6, 8), ("gear", 6, 8), ("coffee", 11, 14)]
)
def test_dozens_on_a_tray(recognizer, label, rows, columns):
    rng, image = np.random.default_rng(1), tray(90 * rows, 90 * columns)
    centers = (np.argwhere(np.ones((columns, rows))) + 0.5) * 90
    places = lay(image, *[(label, center, rng.uniform(0, 360), 0.35) for center in centers])
    assert_one_at_each(recognizer.detect(image), places)


def test_packs_that_touch_on_a_shelf(recognizer):
    image = tray(330, 660, (70, 60, 55))
    flavours = np.random.default_rng(2).choice(["cherry-juice", "plum-juice"], 21).tolist()
    layout = [
        (label, (60 + 89.6 * (n % 7), 85 + 150 * (n // 7)), 0, 0.7) for n, label in enumerate(flavours[:14])
    ]
    places = lay(image, *layout)
    assert_one_at_each(recognizer.detect(image), places)


@pytest.mark.parametrize(
    ("under", "over", "shift", "angle"),
    [
        ("bracket", "bracket", 45, 100),
        ("bracket", "bracket", 20, 180),
        ("bracket", "gear", 60, 0),
        ("gear", "gear", 115, 30),
        ("sardines", "coffee", 105, 25),
    ],
)
def test_parts_that_lie_across_each_other(recognizer, under, over, shift, angle):
    image = tray(340, 420)
    places = lay(image, (under, (150, 170), 10, 1), (over, (150 + shift, 160), angle, 1))
    assert_one_at_each(recognizer.detect(image), places)


def test_a_small_object_on_top_of_a_large_one(recognizer):
    image = tray(420, 420)
    places = lay(image, ("oat-flakes", (210, 210), 5, 1.8), ("sardines", (220, 250), 40, 0.55))
    assert_one_at_each(recognizer.detect(image), places)


def test_objects_on_the_seams_of_a_large_image_are_found_once(recognizer):
    image = tray(640, 1100)
    places = lay(image, *[("mint-tea", center, 33, 0.35) for center in [(550, 320), (550, 100), (200, 320)]])
    assert_one_at_each(recognizer.detect(image), places)


def test_several_views_of_an_object_give_one_detection():
    rgba = THINGS["coffee"]
    views = [rgba, np.rot90(rgba), resized(rgba, 0.6)[0], rgba[:150], rgba[60:]]
    recognizer = Recognizer().fit(views, ["coffee"] * len(views))
    assert the_one(recognizer.detect(shown("coffee", 25)[0]), "coffee").alternatives == ()


def test_a_look_alike_is_an_alternative_and_no_detection():
    mark = THINGS["coffee"].copy()
    mark[60:85, 55:85, :3] = 255
    found = the_one(learn({**only("coffee"), "marked": mark}).detect(shown("coffee", 25)[0]), "coffee")
    ((label, score),) = found.alternatives
    assert label == "marked" and 0 < score < found.score


def test_limit_keeps_the_best(recognizer):
    image, _ = scene(0, 6)
    everything = recognizer.detect(image)
    for limit in (0, 1, 4, 100):
        assert recognizer.detect(image, limit=limit) == everything[:limit]


def test_labels_keeps_those_and_limit_counts_only_them(recognizer):
    image, _ = scene(0, 6)
    everything = recognizer.detect(image)
    wanted = everything[2::2]
    assert recognizer.detect(image, labels=labels(wanted)) == wanted
    assert recognizer.detect(image, labels=labels(wanted), limit=1) == wanted[:1]
    assert recognizer.detect(image, labels=wanted[0].label) == wanted[:1]
    assert recognizer.detect(image, labels=[]) == []
    with pytest.raises(InputError, match="no label 'cola'"):
        recognizer.detect(image, labels=["cola"])


def test_an_unwanted_object_is_not_taken_for_a_wanted_look_alike(recognizer):
    recognizer.set_params(threshold=0.05)
    found = recognizer.detect(shown("plum-juice")[0], labels=["cherry-juice"])
    assert [each for each in found if each.scale > 0.7] == []


def test_a_higher_threshold_only_shortens_the_list(recognizer):
    image, _ = scene(1, 6)
    everything = recognizer.detect(image)
    assert recognizer.set_params(threshold=everything[2].score).detect(image) == everything[:3]


def test_a_mask_confines_the_search(recognizer):
    image, truth = scene(2, 6)
    for placed in truth:
        left, top, right, bottom = np.clip(placed.box, 0, None).astype(int)
        mask = np.zeros(image.shape[:2], bool)
        mask[top:bottom, left:right] = True
        the_one(recognizer.detect(image, mask), placed.label)
        the_one(recognizer.detect(np.dstack([image, mask * np.uint8(255)])), placed.label)
        assert recognizer.predict([image], [mask]).tolist() == [placed.label]
        assert sorted(labels(recognizer.detect(image, ~mask))) == sorted(
            each.label for each in truth if each is not placed
        )
    assert recognizer.detect(image, np.zeros(image.shape[:2], bool)) == []


@pytest.mark.parametrize("workers", [2, 5])
def test_workers_change_no_answer(recognizer, workers):
    threaded = Recognizer(workers=workers).fit(list(THINGS.values()), list(THINGS))
    images = [scene(seed, 6)[0] for seed in range(2)]
    assert [threaded.detect(image) for image in images] == [recognizer.detect(image) for image in images]
    assert threaded.rank(images[0], n=8) == recognizer.rank(images[0], n=8)
    np.testing.assert_array_equal(threaded.label_scores(images), recognizer.label_scores(images))


@pytest.mark.parametrize("workers", [3, 16])
def test_workers_that_share_a_large_image_change_no_answer(recognizer, workers):
    image = np.vstack([np.hstack([scene(4 * row + n, 6)[0] for n in range(4)]) for row in range(3)])
    searcher = copy(recognizer).set_params(min_size=48)
    alone = searcher.detect(image)
    assert len(alone) == 72
    assert searcher.set_params(workers=workers).detect(image) == alone


def test_predict_names_what_rank_puts_first(recognizer):
    images = [shown(label, 40 * n, 0.3 + 0.1 * n, seed=n)[0] for n, label in enumerate(THINGS)]
    images += [drawings.product(seed) for seed in range(8)] + [scene(seed, 6)[0] for seed in range(4)]
    predicted = recognizer.predict(images).tolist()
    assert predicted == [recognizer.rank(image)[0].label for image in images]
    assert predicted[: len(THINGS)] == list(THINGS)


def test_rank_gives_each_label_once_with_those_present_first(recognizer):
    image, truth = scene(3, 6)
    ranked = recognizer.rank(image, n=100)
    assert sorted(labels(ranked)) == sorted(THINGS)
    assert set(labels(ranked[:6])) == {each.label for each in truth}
    assert [each.score for each in ranked] == sorted((each.score for each in ranked), reverse=True)
