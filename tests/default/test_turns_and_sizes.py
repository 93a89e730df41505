"""Any turn and any size with no settings, and the settings that narrow the search."""

import numpy as np
import pytest
from default.staging import (
    PACKS,
    THINGS,
    degrees_apart,
    error,
    labels,
    learn,
    only,
    resized,
    shown,
    the_one,
    tray,
)

from graphrec.demo import drawings


@pytest.mark.parametrize("label", [*PACKS, "bracket"])
@pytest.mark.parametrize("angle", [0, 11, 57, 90, 146, 180, -101, -34])
def test_any_turn(recognizer, label, angle):
    image, matrix = shown(label, angle, 0.9, seed=angle)
    found = the_one(recognizer.detect(image), label)
    assert -180 < found.angle <= 180 and degrees_apart(found.angle, angle) < 1
    assert error(found, matrix) < 1


@pytest.mark.parametrize("label", ["oat-flakes", "sardines", "bracket"])
@pytest.mark.parametrize("length", [50, 58, 70, 85, 105, 130, 170, 230, 290])
def test_any_size_from_48_pixels_to_the_frame(recognizer, label, length):
    scale = length / max(THINGS[label].shape)
    image, matrix = shown(label, 8 if length > 200 else 3 * length, scale, seed=length // 7)
    found = the_one(recognizer.detect(image), label)
    assert found.scale == pytest.approx(scale, rel=0.03)
    assert error(found, matrix) < 1


def test_a_small_example_is_found_filling_twelve_megapixels(recognizer):
    small = drawings.clutter(300, 400, 2)
    matrix = drawings.paste(small, THINGS["sardines"], (200, 150), 4, 1.75)
    photo, enlarging = resized(small, 10)
    assert photo.shape == (3000, 4000, 3)
    assert error(the_one(recognizer.detect(photo), "sardines"), enlarging @ matrix) < 10


@pytest.mark.parametrize(
    ("factor", "scale"), [(20, 0.94), (20, 0.3), (28.8, 0.6)], ids=["12MP", "12MP-far", "24MP"]
)
def test_a_huge_example_is_found_small(factor, scale):
    example, enlarging = resized(np.ascontiguousarray(THINGS["sardines"][..., :3]), factor)
    image, matrix = shown("sardines", 30, scale)
    assert error(the_one(learn({"sardines": example}).detect(image), "sardines"), matrix, enlarging) < 1


@pytest.mark.parametrize("label", ["mint-tea", "sardines", "bracket"])
@pytest.mark.parametrize("length", [50, 120])
def test_an_example_of_32_pixels_is_found_larger(label, length):
    side = max(THINGS[label].shape)
    example, shrinking = resized(THINGS[label], 32 / side)
    image, matrix = shown(label, 25, length / side)
    assert error(the_one(learn({label: example}).detect(image), label), matrix, shrinking) < length / 25


def test_min_size_reaches_below_48_pixels(recognizer):
    image, matrix = shown("sardines", 40, 32 / 212)
    assert error(the_one(recognizer.set_params(min_size=30).detect(image), "sardines"), matrix) < 1


def test_min_size_leaves_out_smaller_objects(recognizer):
    image = tray()
    drawings.paste(image, THINGS["coffee"], (100, 160))
    drawings.paste(image, THINGS["sardines"], (250, 160), 90, 0.4)
    assert sorted(labels(recognizer.detect(image))) == ["coffee", "sardines"]
    assert labels(recognizer.set_params(min_size=150).detect(image)) == ["coffee"]


def test_a_large_image_is_searched_down_to_a_24th_of_its_length(recognizer):
    image = np.full((600, 2400, 3), 220, np.uint8)
    matrix = drawings.paste(image, THINGS["sardines"], (1900, 410), 70, 104 / 212)
    assert error(the_one(recognizer.detect(image), "sardines"), matrix) < 1


@pytest.fixture(params=["when learning", "afterwards"])
def narrowed(request, recognizer):
    if request.param == "afterwards":
        return recognizer.set_params
    return lambda **settings: learn(only("coffee", "sardines"), **settings)


def test_rotation_narrows_the_search(narrowed):
    recognizer = narrowed(rotation=30)
    for angle in (-29, 0, 29):
        assert the_one(recognizer.detect(shown("coffee", angle)[0]), "coffee").angle == pytest.approx(
            angle, abs=1
        )
    for angle in (-70, 90, 180):
        assert recognizer.detect(shown("coffee", angle)[0]) == []


@pytest.mark.parametrize(
    ("scale", "within", "beyond"),
    [(1.25, (0.8, 1, 1.25), (0.45,)), ((0.3, 0.6), (0.3, 0.42, 0.6), (1.1,)), ((1.4, 1.4), (1.4,), (0.7,))],
)
def test_scale_narrows_the_search(narrowed, scale, within, beyond):
    recognizer = narrowed(scale=scale)
    for each in within:
        found = the_one(recognizer.detect(shown("coffee", 10, each)[0]), "coffee")
        assert found.scale == pytest.approx(each, rel=0.02)
    for each in beyond:
        assert recognizer.detect(shown("coffee", 10, each)[0]) == []


def test_on_a_conveyor_belt_the_pose_is_still_refined(narrowed):
    image, matrix = shown("sardines", 4, 1.04)
    assert error(the_one(narrowed(rotation=0, scale=1).detect(image), "sardines"), matrix) < 0.5


def test_a_narrow_search_describes_fewer_features(recognizer):
    def features(recognizer):
        return len(recognizer.trace(shown("coffee")[0]).lookups[0].frames)

    assert features(recognizer) > features(recognizer.set_params(rotation=0, scale=1))
