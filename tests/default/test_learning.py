"""Every way of giving an example, the refusals, and learning and forgetting bit by bit."""

import numpy as np
import pytest
from default.staging import THINGS, desk, error, labels, learn, only, resized, shown, the_one

from graphrec import InputError, Recognizer, geometry
from graphrec.demo import drawings


def photographed(label, ground):
    """The object upright on a ground, with its mask and the matrix from its drawing."""
    height, width, _ = THINGS[label].shape
    image, mask = np.array(np.broadcast_to(ground, (320, 320, 3)), np.uint8), np.zeros((320, 320), bool)
    drawings.paste(image, THINGS[label], (50 + (width - 1) / 2, 70 + (height - 1) / 2))
    mask[70 : 70 + height, 50 : 50 + width] = THINGS[label][..., 3] > 127
    return image, mask, geometry.shift(50, 70)


GROUNDS = {
    "white": 255,
    "black": 0,
    "green": (40, 190, 90),
    "shaded": np.linspace(205, 245, 320)[:, None, None]
    + np.random.default_rng(0).normal(0, 2, (320, 320, 3)),
}


@pytest.mark.parametrize("label", ["cherry-juice", "sardines", "bracket"])
@pytest.mark.parametrize("way", ["mask", "alpha", *GROUNDS])
def test_the_object_is_cut_out_of_its_example(label, way):
    example, mask, placing = photographed(label, GROUNDS.get(way, desk(2)))
    example = np.dstack([example, mask * np.uint8(255)]) if way == "alpha" else example
    recognizer = Recognizer().fit([example], [label], [mask] if way == "mask" else None)
    image, matrix = shown(label, -65, 0.8)
    found = the_one(recognizer.detect(image), label)
    assert error(found, matrix, placing) < 0.6
    corners = geometry.rectangle(np.argwhere(THINGS[label][..., 3] > 127)[:, ::-1])
    np.testing.assert_allclose(found.corners, geometry.apply(matrix, corners), atol=2)


@pytest.mark.parametrize("label", ["cherry-juice", "sardines", "coffee"])
@pytest.mark.parametrize("way", ["box", "tight crop", "loose crop"])
def test_an_example_without_a_mask(label, way):
    photo, mask, placing = photographed(label, desk(2))
    rows, columns = np.nonzero(mask)
    margin = 25 * (way == "loose crop")
    left, top, right, bottom = box = (50 - margin, 70 - margin, columns.max() + margin, rows.max() + margin)
    if way == "box":
        recognizer = Recognizer().fit([photo], [label], boxes=[box])
    else:
        recognizer = Recognizer().fit([photo[top : bottom + 1, left : right + 1]], [label])
        placing = geometry.shift(margin, margin)
    image, matrix = shown(label, -65, 0.8)
    assert error(the_one(recognizer.detect(image), label), matrix, placing) < 1


def test_masks_false_keeps_the_whole_picture():
    example, _, _ = photographed("coffee", 255)
    found = the_one(Recognizer().fit([example], ["coffee"], masks=False).detect(example), "coffee")
    assert found.box == pytest.approx((0, 0, 319, 319), abs=1)


def test_a_small_object_in_a_large_plain_picture_keeps_its_detail():
    example = np.full((1500, 2000, 3), 250, np.uint8)
    placing = drawings.paste(example, THINGS["mint-tea"], (1400, 500))
    image, matrix = shown("mint-tea", 50)
    assert error(the_one(learn({"mint-tea": example}).detect(image), "mint-tea"), matrix, placing) < 0.6


def test_a_flat_black_part_is_learned_from_its_outline():
    part = THINGS["bracket"] * np.array([0, 0, 0, 1], np.uint8)
    image, on_white = desk(), np.where(photographed("bracket", 255)[1], 0, 255).astype(np.uint8)
    drawings.paste(image, part, (160, 160), 140, 0.8)
    for example in (part, on_white):
        assert the_one(learn({"part": example}).detect(image), "part").angle == pytest.approx(140, abs=1)


@pytest.mark.parametrize(
    ("image", "mask", "reason"),
    [
        (np.full((100, 100, 3), (200, 30, 30), np.uint8), None, "one flat colour"),
        (np.zeros((100, 100), np.uint8), np.ones((100, 100), bool), "one flat colour"),
        (desk(), np.zeros((320, 320), bool), "mask is empty"),
        (np.zeros((320, 320, 4), np.uint8), None, "one flat colour"),
    ],
    ids=["flat", "flat and all masked", "empty mask", "transparent"],
)
def test_an_example_with_nothing_to_learn_is_refused(recognizer, image, mask, reason):
    with pytest.raises(InputError, match=f"image 1: .*{reason}"):
        recognizer.partial_fit([drawings.product(0), image], ["good", "bad"], [None, mask])
    assert recognizer.classes_.tolist() == sorted(THINGS)


def odd_examples():
    rng = np.random.default_rng(3)
    yield from THINGS.items()
    for length in (32, 40, 64, 700):
        for label in ("coffee", "bracket", "gear"):
            yield f"{label} of {length}", resized(THINGS[label], length / max(THINGS[label].shape))[0]
    yield "opaque of 32", resized(desk(4), 0.1)[0]
    yield "photo", desk(1)
    yield "grey photo", desk(2)[..., 1]
    yield "faint photo", desk(3) // 6 + 100
    yield "noise", rng.integers(256, size=(96, 96, 3), dtype=np.uint8)
    yield "strip", desk(1)[100:132]
    yield "part on white", photographed("bracket", 255)[0]
    yield "square on white", np.pad(np.zeros((60, 60), np.uint8), 20, constant_values=255)
    yield "rod on white", np.pad(np.full((14, 200), 60, np.uint8), 20, constant_values=255)
    yield "stripes", np.tile(np.arange(120, dtype=np.uint8) // 10 % 2 * 255, (90, 1))


@pytest.mark.parametrize(("name", "example"), [pytest.param(*each, id=each[0]) for each in odd_examples()])
def test_every_example_finds_itself(name, example):
    found = the_one(learn({name: example}).detect(example), name)
    assert found.scale == pytest.approx(1, abs=0.05) and abs(found.angle) < 3


@pytest.fixture(scope="module")
def shop():
    """Twenty packages, and a small view of each."""
    things = {f"pack{seed}": drawings.product(seed) for seed in range(20)}
    images = [desk(n)[:200, :200] for n in range(20)]
    for n, (image, rgba) in enumerate(zip(images, things.values(), strict=True)):
        drawings.paste(image, rgba, (100, 100), 53 * n, 0.35 + n / 70)
    return things, images


def test_a_model_grown_from_one_example_answers_like_a_fresh_fit(shop):
    things, images = shop
    grown, fresh = Recognizer(), learn(things)
    for label, rgba in things.items():
        grown.partial_fit([rgba], [label])
    for label, image in zip(things, images, strict=True):
        score = the_one(fresh.detect(image), label).score
        assert the_one(grown.detect(image), label).score == pytest.approx(score, abs=0.05)


def test_forgetting_leaves_the_rest_as_a_fresh_fit_would(shop):
    things, images = shop
    kept = dict(list(things.items())[1::3])
    shrunk, fresh = learn(things), learn(kept)
    for label in sorted(things.keys() - kept):
        shrunk.forget(label)
    for label, image in zip(things, images, strict=True):
        assert labels(shrunk.detect(image)) == labels(fresh.detect(image)) == [label] * (label in kept)


def test_a_forgotten_object_can_be_learned_again(recognizer):
    image, _ = shown("gear", 30)
    assert recognizer.forget("gear").detect(image) == []
    assert the_one(recognizer.partial_fit([THINGS["gear"]], ["cog"]).detect(image), "cog").example == len(
        THINGS
    )


def test_colour_can_join_a_model_that_began_in_grey():
    recognizer = learn({"coffee": np.ascontiguousarray(THINGS["coffee"][..., 1])})
    for label, rgba in only("cherry-juice", "plum-juice").items():
        recognizer.partial_fit([rgba], [label])
    for label in ("cherry-juice", "plum-juice"):
        the_one(recognizer.detect(shown(label, 75, 0.5)[0]), label)


def test_a_small_change_describes_only_what_it_adds(recognizer, monkeypatch):
    calculator, described = type(recognizer.model_.channels[0].calculator), []
    describe = calculator.describe_each
    monkeypatch.setattr(calculator, "describe_each", lambda *given: described.append(1) or describe(*given))
    learn({"new": drawings.product(0)})
    alone = len(described)
    recognizer.partial_fit([drawings.product(0)], ["new"]).forget("coffee")
    assert 0 < len(described) - alone <= alone
