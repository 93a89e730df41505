"""The parts preset finds each copy once, and exactly."""

import json
from functools import partial

import numpy as np
import pytest
from compiled.wild import texture
from flat.workshop import (
    BELT,
    STEEL,
    coin,
    disc,
    frame,
    grid,
    keyed_wheel,
    learn,
    lever,
    origin,
    paired,
    pin,
    portrait,
    slab,
    turn_between,
    wheel,
)
from PIL import Image

from graphrec import Recognizer


@pytest.fixture(scope="module")
def levers():
    return learn(portrait(lever))


@pytest.mark.parametrize("seed", range(3))
def test_the_pose_is_within_a_twentieth_of_a_pixel_and_of_a_degree(levers, seed):
    placed = grid([lever] * 6, seed)
    for found, (_, _, _, angle) in zip(
        paired(levers.detect(frame(placed, seed=seed)), placed, 0.05), placed, strict=True
    ):
        assert turn_between(found.angle, angle) < 0.05
        assert found.scale == pytest.approx(1) and found.score > 0.95 and found.symmetry == 1


@pytest.mark.parametrize(("scale", "side"), [(0.12, 19), (0.3, 41), (5, 601)])
def test_examples_keep_their_own_resolution(scale, side):
    placed = [(lever, side + 0.3, side + 0.6, 71, scale)]
    found = learn(portrait(lever, scale, side)).detect(frame(placed, (2 * side, 2 * side)))
    assert turn_between(paired(found, placed, 0.2, side)[0].angle, 71) < 0.25 / scale


def test_an_example_beyond_the_longest_is_reduced_and_still_placed():
    strip = np.repeat(texture(np.random.default_rng(0), 40, 800, 1)[..., 0], 3, axis=1)
    (found,) = learn(strip[5:35, 100:2300], rotation=0).detect(strip)
    assert found.matrix @ (1100, 15, 1) == pytest.approx((1200, 20, 1), abs=0.3)


def test_a_mirror_image_or_another_size_is_another_part(levers):
    placed = grid([lever, lambda z: lever(z.conj())] * 3)
    placed[2], placed[4] = (*placed[2], 0.85), (*placed[4], 1.15)
    paired(levers.detect(frame(placed)), placed[:1])
    wide = paired(learn(portrait(lever), scale=1.25).detect(frame(placed)), placed[::2], 0.1)
    assert [each.scale for each in wide] == pytest.approx([1, 0.85, 1.15], abs=0.003)


def test_a_mirror_image_that_differs_by_one_notch_is_refused_and_says_so():
    def plate(z):
        return np.maximum(slab(z, 0, 80, 60), -disc(z, 20 + 30j, 5))

    placed = grid([plate, lambda z: plate(z.conj())])
    trace = learn(portrait(plate)).trace(frame(placed))
    paired(trace.detections, placed[:1])
    assert [each.rejected for each in trace.verified if each.rejected] == ["it is a mirror image"]


@pytest.mark.parametrize(("shape", "order"), [(wheel, 7), (coin, 0), (keyed_wheel, 1)])
def test_a_symmetric_part_is_turned_least_and_a_nearly_symmetric_one_truly(shape, order):
    placed = grid([shape] * 6)
    for found, (*_, angle) in zip(
        paired(learn(portrait(shape)).detect(frame(placed)), placed), placed, strict=True
    ):
        assert found.symmetry == order and not found.differences
        assert abs(found.angle) <= (180 / order if order else 0) + 0.1
        assert not order or turn_between(found.angle, angle, 360 / order) < 0.2


def test_packed_coins_are_each_found_and_have_no_burrs():
    placed = [(coin, 60.3 + 50 * x + 25 * (y % 2), 60 + 43.3 * y, 0) for x in range(6) for y in range(5)]
    assert not any(each.differences for each in paired(learn(portrait(coin)).detect(frame(placed)), placed))


def test_overlapped_copies_are_found_once_each(levers):
    placed = [(lever, 150, 150, 10), (lever, 172, 140, 100), (lever, 230, 160, -150)]
    paired(levers.detect(frame(placed)), placed)


def test_a_whole_is_not_reported_as_its_parts():
    shapes = [partial(pin, length=length) for length in (70, 95, 120)]
    placed = grid(shapes * 2)
    found = paired(
        learn(*(portrait(each, side=161) for each in shapes)).detect(frame(placed)), placed, side=161
    )
    assert [each.label for each in found] == [0, 1, 2] * 2


def test_unlike_examples_of_one_label_are_each_sought():
    shapes = [partial(pin, length=length) for length in (120, 100)]
    placed, examples = grid(shapes), [portrait(each, side=161) for each in shapes]
    found = paired(learn(*examples, labels=["pin"] * 2).detect(frame(placed)), placed, side=161)
    assert [each.example for each in found] == [0, 1]


def test_look_alikes_are_told_apart_and_a_counter_example_silences_its_copies():
    shapes = [lever, *(lambda z, at=at: np.maximum(lever(z), -disc(z, at, 3)) for at in (10, 25))]
    placed, examples = grid(shapes * 2), list(map(portrait, shapes))
    found = paired(learn(*examples).detect(frame(placed)), placed)
    assert [each.label for each in found] == [0, 1, 2] * 2
    assert all(len(each.alternatives) == 2 and each.alternatives[0][1] < each.score for each in found)
    paired(learn(*examples, labels=["good", None, None]).detect(frame(placed)), placed[::3])


def test_parts_of_one_shape_are_told_apart_by_colour_even_at_the_backgrounds_brightness():
    def painted(grey, colour):
        share = (grey[..., None] - float(BELT)) / (STEEL - BELT)
        return (share * colour + (1 - share) * (60, 150, 60)).clip(0, 255).astype(np.uint8)

    colours, placed = [(220, 70, 50), (70, 110, 250)], grid([lever] * 2)
    recognizer = learn(*(painted(portrait(lever), each) for each in colours))
    for label, colour in enumerate(colours):
        found = paired(recognizer.detect(painted(frame(placed), colour)), placed)
        assert all(each.label == label and not each.differences for each in found)


def test_a_faint_blurred_part_is_found_in_noise():
    camera, placed = {"shade": BELT + 16, "blur": 2, "noise": 2.5}, grid([lever] * 6)
    paired(learn(portrait(lever, **camera)).detect(frame(placed, **camera)), placed, 1.5)


def test_a_copy_that_the_frame_cuts_is_found_without_differences(levers):
    (found,) = paired(levers.detect(frame(placed := [(lever, 28, 100, 0)])), placed, 0.2)
    assert 0.6 < found.visible < 0.9 and not found.differences


def test_alpha_says_nothing_of_the_background():
    alpha = portrait(lever, noise=0, blur=0, shade=255, background=0)
    recognizer, placed = learn(np.dstack([np.full_like(alpha, 140), alpha])), grid([lever] * 3)
    for background in (30, 240):
        paired(recognizer.detect(frame(placed, shade=140, background=background)), placed)


def test_polarity_any_accepts_a_negative(levers):
    negative = 255 - frame(placed := grid([lever] * 3))
    assert not levers.detect(negative)
    found = paired(learn(portrait(lever), polarity="any").detect(negative), placed, 0.1)
    assert not any(each.differences for each in found)


def test_rotation_bounds_the_search_but_not_the_measurement():
    placed = [(lever, 80, 80, 2), (lever, 250, 150, 40)]
    (found,) = paired(learn(portrait(lever), rotation=0).detect(frame(placed)), placed[:1])
    assert found.angle == pytest.approx(2, abs=0.05)


def test_a_box_and_a_mask_keep_the_coordinates_of_the_whole_picture():
    image = frame(placed := grid([lever] * 3))
    mask = np.zeros(image.shape, bool)
    mask[:, :140] = image[:, :140] > (STEEL + BELT) / 2
    for how in ({"boxes": [(5, 10, 135, 140)]}, {"masks": [mask]}):
        found = Recognizer("parts").fit([image], ["lever"], **how).detect(image)
        origins = sorted((each.matrix @ (*placed[0][1:3], 1))[:2].tolist() for each in found)
        assert np.array(origins) == pytest.approx(np.array([each[1:3] for each in placed]), abs=0.1)


def test_nothing_is_found_in_clutter_or_noise(levers):
    rng = np.random.default_rng(0)
    assert not levers.detect(texture(rng, 300, 400)) and not levers.detect(
        rng.integers(256, size=(300, 400), dtype="u1")
    )


def test_a_tray_of_a_thousand_gives_one_answer_on_any_number_of_workers():
    tray = np.tile(frame([(lever, 20.3, 19.6, 33, 0.3)], (40, 40)), (25, 40))
    recognizer = learn(portrait(lever, 0.3, 41))
    found = recognizer.detect(tray)
    assert len({tuple(origin(each, 41) // 40) for each in found}) == len(found) == 1000
    assert recognizer.set_params(workers=3).detect(tray) == found


@pytest.mark.parametrize("name", ["leds", "gaps", "clips"])
def test_real_frames(data, name):
    truths = np.array(json.loads((data / "parts/truth.json").read_text())[name])
    example, image = (np.array(Image.open(data / f"parts/{name}{end}.png")) for end in ("-example", ""))
    whole = [each for each in learn(example).detect(image) if each.visible > 0.95]
    middles = np.array([each.matrix[:2] @ (*(np.array(example.shape[::-1]) - 1) / 2, 1) for each in whole])
    assert len(whole) == len(truths)
    assert np.linalg.norm(middles[:, None] - truths[:, :2], axis=2).min(axis=0).max() < 6
