"""Hard views of known objects, colour and grey, and images that hold nothing known."""

import numpy as np
import pytest
from default.staging import (
    PACKS,
    PARTS,
    THINGS,
    desk,
    error,
    grey,
    labels,
    learn,
    mapped,
    only,
    shown,
    the_one,
    tray,
)
from PIL import Image, ImageFilter

from benchmarks.scenery import relit
from graphrec import geometry
from graphrec.demo import drawings


@pytest.mark.parametrize("label", ["cherry-juice", "mint-tea", "sardines", "bracket"])
@pytest.mark.parametrize(("squash", "bend"), [(0.8, (0, 0)), (1, (0.0015, 0)), (0.85, (-0.0007, 0.001))])
def test_moderate_perspective(recognizer, label, squash, bend):
    image, matrix = mapped(label, geometry.turn(35) @ [[squash, 0, 0], [0, 1, 0], [*bend, 1]])
    assert error(the_one(recognizer.detect(image), label), matrix) < 1.5


@pytest.mark.parametrize("label", THINGS)
@pytest.mark.parametrize("towards", [(1, 0), (0.3, -1)])
def test_two_fifths_hidden(recognizer, label, towards):
    image, _ = shown(label, 20)
    along = towards[0] * np.arange(320) + towards[1] * np.arange(320)[:, None]
    hidden = along < np.quantile(along[(image != desk()).any(axis=2)], 0.4)
    the_one(recognizer.detect(np.where(hidden[..., None], desk(3), image)), label)


@pytest.mark.parametrize("label", ["oat-flakes", "mint-tea", "bracket"])
@pytest.mark.parametrize("center", [(30, 160), (160, 290), (270, 55)])
def test_cut_by_the_frame(recognizer, label, center):
    image, matrix = shown(label, 15, center=center)
    found = the_one(recognizer.detect(image), label)
    points = geometry.apply(matrix, np.argwhere(THINGS[label][..., 3] > 127)[:, ::-1])
    assert found.visible == pytest.approx(((points > -0.5) & (points < 319.5)).all(axis=1).mean(), abs=0.04)
    assert found.box == pytest.approx((*points.min(axis=0), *points.max(axis=0)), abs=4)


@pytest.mark.parametrize("label", THINGS)
def test_blur(recognizer, label):
    image = Image.fromarray(shown(label, -50)[0]).filter(ImageFilter.GaussianBlur(2.5))
    the_one(recognizer.detect(image), label)


@pytest.mark.parametrize(("seed", "label"), list(enumerate(THINGS)))
def test_other_light_with_noise_and_jpeg(recognizer, seed, label):
    the_one(recognizer.detect(relit(np.random.default_rng(seed), shown(label, 70, 0.8, seed=seed)[0])), label)


@pytest.mark.parametrize("label", ["cherry-juice", "plum-juice", "gear"])
@pytest.mark.parametrize(
    "gains", [(1, 0.85, 0.65), (0.7, 0.85, 1), (0.45, 0.45, 0.45)], ids=["warm", "cool", "dim"]
)
def test_another_white_balance(recognizer, label, gains):
    the_one(recognizer.detect((shown(label, 130, 0.8)[0] * gains).astype(np.uint8)), label)


def test_colour_alone_separates_look_alikes():
    twins = {"blue": THINGS["sardines"], "red": THINGS["sardines"][..., [2, 1, 0, 3]]}
    recognizer = learn(twins)
    for label, rgba in twins.items():
        image = desk()
        drawings.paste(image, rgba, (160, 160), 40, 0.8)
        the_one(recognizer.detect(image), label)


SIBLINGS = [("cherry-juice", "plum-juice"), ("plum-juice", "cherry-juice")]


@pytest.mark.parametrize(("seed", "scale"), list(enumerate([0.5, 0.8, 1.1])))
@pytest.mark.parametrize(("known", "sibling"), SIBLINGS)
def test_an_unlearned_flavour_is_not_taken_for_its_sibling(known, sibling, seed, scale):
    assert learn(only(known, "coffee")).detect(shown(sibling, 100 * seed, scale, seed=seed)[0]) == []


@pytest.mark.parametrize(("known", "sibling"), SIBLINGS)
def test_an_unlearned_flavour_is_seldom_taken_for_its_sibling_and_never_surely(known, sibling):
    recognizer = learn(only(known, "coffee"))
    own, other = (
        np.array(
            [
                max((found.score for found in recognizer.detect(image)), default=0)
                for image, _ in (shown(label, 37 * n, 0.5 + 0.03 * n, seed=n) for n in range(21))
            ]
        )
        for label in (known, sibling)
    )
    assert np.count_nonzero(other) <= 3
    assert other.max() < 0.55 and own.min() > 0.85


@pytest.mark.parametrize(
    "in_grey", [(), ("mint-tea", "gear", "coffee"), tuple(THINGS)], ids=["none", "some", "all"]
)
def test_grey_and_colour_mix(in_grey):
    recognizer = learn({label: grey(rgba) if label in in_grey else rgba for label, rgba in THINGS.items()})
    for seed, label in enumerate(THINGS):
        image, _ = shown(label, 47 * seed, 0.9, seed=seed)
        assert (labels(recognizer.detect(image)), labels(recognizer.detect(grey(image)))) == (
            [label],
            [label],
        )


def test_grey_in_three_planes_is_grey(recognizer):
    image = grey(shown("coffee", 20)[0])
    assert recognizer.detect(np.dstack([image] * 3)) == recognizer.detect(image) != []


@pytest.mark.parametrize("label", PARTS)
@pytest.mark.parametrize(
    "colour", [(250, 250, 250), (15, 15, 15), (30, 70, 170), (40, 150, 70), (240, 110, 90)]
)
def test_a_plain_part_on_any_ground(recognizer, label, colour):
    image = tray(colour=colour)
    drawings.paste(image, THINGS[label], (150, 170), 62, 0.7)
    assert the_one(recognizer.detect(image), label).scale == pytest.approx(0.7, rel=0.03)


@pytest.mark.parametrize("label", THINGS)
def test_a_single_example_needs_no_rivals_and_scores_the_same(recognizer, label):
    alone, (image, _) = learn(only(label)), shown(label, -120, 0.7)
    score = the_one(recognizer.detect(image), label).score
    assert the_one(alone.detect(image), label).score == pytest.approx(score, abs=0.05)
    for other in {"mint-tea", "sardines", *PARTS} - {label}:
        assert alone.detect(shown(other, 30, 0.9)[0]) == []


@pytest.mark.parametrize("seed", range(4))
def test_unknown_packages_and_clutter_give_nothing(recognizer, seed):
    assert (
        recognizer.detect(
            drawings.scene(seed, 6, {str(n): drawings.product(6 * seed + n) for n in range(6)})[0]
        )
        == []
    )


@pytest.mark.parametrize("label", PACKS)
def test_a_mirror_image_scores_below_the_object(recognizer, label):
    image, _ = shown(label, 10)
    assert recognizer.rank(image[:, ::-1])[0].score < recognizer.rank(image)[0].score - 0.1


NOISE = np.random.default_rng(0).integers(256, size=(240, 320, 3), dtype=np.uint8)
EMPTY = {
    "noise": NOISE,
    "grey noise": NOISE[..., 0],
    "blotches": np.asarray(Image.fromarray(NOISE[:24, :32]).resize((320, 240))),
    "black": np.zeros_like(NOISE),
    "white": np.full_like(NOISE, 255),
    "the gear's colour": np.full_like(NOISE, (176, 138, 58)),
    "ramp": np.tile(np.arange(256, dtype=np.uint8), (200, 1)),
    "chequers": (np.indices((240, 320)) // 20).sum(axis=0).astype(np.uint8) % 2 * 255,
    "transparent": np.dstack([NOISE, np.zeros((240, 320), np.uint8)]),
    "one pixel": NOISE[:1, :1],
    "tiny": NOISE[:9, :11],
    "strip": np.tile(NOISE[:9], (1, 8, 1)),
}


@pytest.mark.parametrize("name", EMPTY)
def test_nothing_is_detected_in_an_empty_image_but_a_closed_set_still_answers(recognizer, name):
    assert recognizer.detect(EMPTY[name]) == []
    (best,) = recognizer.rank(EMPTY[name])
    assert 0 <= best.score < 0.5 and np.isfinite(best.matrix).all()
    assert recognizer.predict([EMPTY[name]]).tolist() == [best.label]
