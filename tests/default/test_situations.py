"""What users of template matchers expect: trays, strips, look-alikes, and thin, faint or small parts."""

import numpy as np
import pytest
from default.staging import THINGS, degrees_apart, desk, labels, learn, only, resized, shown, the_one, tray
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage

import graphrec
from graphrec import Recognizer, geometry
from graphrec.demo import drawings


def drawn(width, height, *shapes):
    """RGBA from (method of ImageDraw, coordinates, colour), with smooth edges."""
    image = Image.new("RGBA", (4 * width, 4 * height))
    for method, xy, colour in shapes:
        getattr(ImageDraw.Draw(image), method)([4 * each for each in xy], colour)
    return np.array(image.reduce(4))


def filmed(image, seed=0, blur=0.6):
    noise = np.random.default_rng(seed).normal(0, 1.5, (*image.shape[:2], 1))
    return (ndimage.gaussian_filter(np.float32(image), (blur, blur, 0)) + noise).clip(0, 255).astype(np.uint8)


def on_ground(rgba, shade, blur=0.6, seed=1):
    """As a user would crop it."""
    image = np.full((rgba.shape[0] + 20, rgba.shape[1] + 20, 3), shade, np.uint8)
    drawings.paste(image, rgba, (np.array(image.shape[1::-1]) - 1) / 2)
    return filmed(image, seed, blur)


def strewn(things, shade, pitch, columns=3, blur=0.6, scale=1):
    """An image of each (label, RGBA) at some angle, and each one's label, centre and angle."""
    rng, rows = np.random.default_rng(5), -(-len(things) // columns)
    image, truth = np.full((pitch * rows, pitch * columns, 3), shade, np.uint8), []
    for n, (label, rgba) in enumerate(things):
        place, angle = (
            pitch * (np.array([n % columns, n // columns]) + 0.5) + rng.uniform(-4, 4, 2),
            rng.uniform(-180, 180),
        )
        matrix = drawings.paste(image, rgba, place, angle, scale)
        truth.append((label, geometry.apply(matrix, geometry.centroid(rgba[..., 3] > 127)[None])[0], angle))
    return filmed(image, 2, blur), [each for each in truth if each[0] is not None]


def assert_exactly(found, truth, period=360):
    assert sorted(labels(found)) == sorted(label for label, _, _ in truth)
    for label, center, angle in truth:
        nearest = min(found, key=lambda each: np.hypot(*(each.center - center)))
        assert nearest.label == label and np.hypot(*(nearest.center - center)) < 3
        assert not period or degrees_apart(nearest.angle, angle, period) < 3


def numbered(number):
    pack = Image.fromarray(resized(THINGS["mint-tea"], 0.7)[0])
    pen = ImageDraw.Draw(pack)
    pen.rectangle((20, 20, 76, 44), "white")
    pen.text((48, 32), str(number), "black", ImageFont.load_default(18), "mm")
    return np.array(pack)


@pytest.mark.parametrize("count", [2, 5, 40])
def test_more_shots_of_a_still_object_never_hurt(count):
    image, truth = strewn([("coffee", THINGS["coffee"])] * 4, 235, 280, 2)
    shots = [on_ground(THINGS["coffee"], 235, seed=seed) for seed in range(count)]
    one, many = (
        learn(only("sardines", "gear")).partial_fit(some, ["coffee"] * len(some))
        for some in (shots[:1], shots)
    )
    assert_exactly(many.detect(image), truth)
    assert many.detect(image)[-1].score > one.detect(image)[-1].score - 0.05


@pytest.mark.parametrize("count", [3, 60])
def test_look_alikes_that_differ_in_a_number(count, tmp_path):
    numbers = list(range(203, 203 + 5 * count, 5))
    image, truth = strewn([(n, numbered(n)) for n in (numbers[:: count // 3] * 2)], 190, 210)
    learn({n: numbered(n) for n in numbers}).save(tmp_path / "packs.grec")
    recognizer = graphrec.load(tmp_path / "packs.grec")
    assert_exactly(recognizer.detect(image), truth)
    assert recognizer.predict([image[:210, 210:420]]).tolist() == [truth[1][0]]
    recognizer.forget(numbers[0])  # it led the family
    assert labels(recognizer.detect(image[:210, 210:420])) == [truth[1][0]]


@pytest.mark.parametrize("masks", [None, False])
def test_upright_look_alikes_that_correlate_like_exact_copies(masks):
    numbers, image = [203, 208, 263], tray(220, 600, (190, 190, 190))
    for n, number in enumerate(numbers):
        drawings.paste(image, numbered(number), (100 + 200 * n, 110))
    crops = [image[:, 200 * n + 20 : 200 * n + 180] for n in range(3)]
    recognizer = Recognizer().fit(crops, numbers, masks=masks)
    for n, number in enumerate(numbers):
        assert labels(recognizer.detect(filmed(image[:, 200 * n : 200 * n + 200], n))) == [number]


@pytest.mark.parametrize(("count", "columns"), [(40, 40), (144, 12)], ids=["strip", "tray"])
def test_copies_of_half_the_size_in_a_wide_image(count, columns):
    example = resized(THINGS["sardines"], 0.6)[0]
    image, truth = strewn([("it", example)] * count, 200, 200, columns, scale=0.52)
    assert_exactly(learn({"it": example}).detect(image), truth)


@pytest.mark.parametrize("width", [7, 11])
def test_a_pencil(width):
    middle = width / 2
    pencil = drawn(
        210,
        width,
        ("polygon", (0, middle, 22, 0, 210, 0, 210, width, 22, width), (200, 150, 20)),
        ("rectangle", (190, 0, 210, width), (150, 40, 60)),
    )
    image, truth = strewn([("it", pencil)] * 6, 235, 240)
    assert_exactly(learn({"it": on_ground(pencil, 235)}).detect(image), truth)


def test_a_faint_and_blurred_part():
    part = THINGS["bracket"].copy()
    part[..., :3] = 95
    image, truth = strewn([("it", part)] * 6, 113, 250, blur=2.2)
    assert_exactly(learn({"it": on_ground(part, 113, 2.2)}).detect(image), truth)


def test_a_long_pin_is_not_two_short_ones():
    pins = {
        n: drawn(
            n, 44, ("ellipse", (0, 0, 44, 44), (60, 50, 40)), ("rectangle", (30, 11, n, 33), (60, 50, 40))
        )
        for n in (110, 145, 220)
    }
    image, truth = strewn([*pins.items()] * 2, 220, 260)
    assert_exactly(learn({n: on_ground(pin, 220) for n, pin in pins.items()}).detect(image), truth)


def test_pins_that_differ_by_a_sixth_of_their_length():
    steel = 90, 90, 100
    pins = {
        n: drawn(n, 50, ("rectangle", (0, 0, 20, 50), steel), ("rectangle", (20, 13, n, 37), steel))
        for n in (130, 152, 178, 208)
    }
    image, truth = strewn([*pins.items()] * 4, 215, 250, 4)
    assert_exactly(learn({n: on_ground(pin, 215) for n, pin in pins.items()}).detect(image), truth)


def test_touching_tiles_are_no_larger_tile():
    tile = drawn(
        56,
        56,
        ("rectangle", (0, 0, 56, 56), (20, 60, 110)),
        ("rectangle", (3, 3, 53, 53), (150, 200, 240)),
        ("polygon", (12, 10, 46, 24, 16, 46), (20, 60, 110)),
    )
    image, centers = tray(420, 480, (40, 40, 40)), 70.5 + 56 * np.argwhere(np.ones((6, 5)))
    for center in centers:
        drawings.paste(image, tile, center)
    assert_exactly(
        learn({"it": on_ground(tile, 40)}).detect(filmed(image)), [("it", each, 0) for each in centers]
    )


@pytest.mark.parametrize("label", ["bracket", "sardines"])
def test_mirror_images_are_not_reported(label):
    rgba = resized(THINGS[label], 0.7)[0]
    image, truth = strewn([("it", rgba), (None, rgba[:, ::-1])] * 3, 235, 200)
    assert_exactly(learn({"it": on_ground(rgba, 235)}).detect(image), truth)


@pytest.mark.parametrize("axis", ["upright", "diagonal"])
def test_the_mirror_image_of_a_nearly_symmetric_tag_is_not_reported(axis):
    cells = np.random.default_rng(3).random((6, 6)) < 0.5
    cells = np.hstack([cells[:, :3], cells[:, 2::-1]]) if axis == "upright" else cells & cells.T
    cells[0, 1], cells[4, 2] = ~cells[0, 1], ~cells[4, 2]
    inks = (
        ("rectangle", (12 * x, 12 * y, 12 * x + 12, 12 * y + 12), "white") for y, x in np.argwhere(cells) + 1
    )
    tag = drawn(96, 96, ("rectangle", (0, 0, 96, 96), (10, 20, 50)), *inks)
    image, truth = strewn([("it", tag), (None, tag[:, ::-1])] * 3, 225, 170)
    assert_exactly(learn({"it": on_ground(tag, 225)}).detect(image), truth)


@pytest.mark.parametrize("seed", range(12))
def test_a_crop_of_an_image_is_its_first_find(seed):
    image, rng = drawings.scene(seed, 6)[0], np.random.default_rng(seed)
    crops = ((*rng.integers(0, 340, 2), *rng.integers(24, 140, 2)) for _ in range(99))
    x, y, width, height = next(
        c for c in crops if image[c[1] : c[1] + c[3], c[0] : c[0] + c[2]].std((0, 1)).max() > 30
    )
    first = learn({"it": image[y : y + height, x : x + width]}).detect(image)[0]
    assert geometry.apply(first.matrix, np.array([[width / 2, height / 2]]))[0] == pytest.approx(
        (x + width / 2, y + height / 2), abs=1
    )


def test_a_crop_is_found_even_if_it_gets_no_votes_there(monkeypatch):
    image = drawings.scene(1, 6)[0]
    recognizer = Recognizer().fit([image[200:290, 300:360]], ["it"], masks=False)
    readout = type(recognizer.model_.readout)
    propose = readout.propose

    def elsewhere(*arguments):
        return [each for each in propose(*arguments) if np.hypot(*(each.matrix[:2, 2] - (300, 200))) > 150]

    monkeypatch.setattr(readout, "propose", elsewhere)
    assert recognizer.detect(image)[0].corners[0] == pytest.approx((300, 200), abs=1)


def uneven_washer(keyway=False):
    rng, turns = np.random.default_rng(0), np.radians(np.arange(0, 360, 36))
    teeth = (
        66
        + (54 + rng.uniform(-1, 1, (10, 1))) * np.column_stack([np.cos(turns), np.sin(turns)])
        + rng.uniform(-0.7, 0.7, (10, 2))
    )
    shapes = [("ellipse", (x - 9, y - 9, x + 9, y + 9), "black") for x, y in teeth]
    shapes += [("ellipse", (14, 14, 118, 118), "black"), ("ellipse", (37, 36, 97, 96), (0, 0, 0, 0))]
    return drawn(132, 132, *shapes, *[("rectangle", (61, 26, 71, 40), (0, 0, 0, 0))] * keyway)


def test_a_slightly_uneven_washer_is_symmetric_but_not_with_a_keyway():
    image, truth = strewn([("it", uneven_washer())] * 6, 240, 170)
    found = learn({"it": on_ground(uneven_washer(), 240)}).detect(image)
    assert_exactly(found, truth, 36)
    assert all(each.symmetry == 10 and abs(each.angle) <= 18 for each in found)
    keyed = on_ground(uneven_washer(keyway=True), 240)
    assert the_one(learn({"it": keyed}).detect(keyed), "it").to_dict()["symmetry"] == 1


def test_nearly_plain_examples_are_not_found_on_table_tops():
    y, x = np.mgrid[:120, :160]
    shades = [(170, 140, 100), (200, 200, 195), (90, 70, 50)]
    plain = {
        n: filmed(np.add(shade, (x / 12 + 5 * np.sin(y / 9 + n))[..., None]), n)
        for n, shade in enumerate(shades)
    }
    recognizer = Recognizer().fit(
        [*plain.values(), THINGS["coffee"]], [*plain, "coffee"], masks=[False] * 3 + [None]
    )
    for seed, shade in enumerate(shades):
        grain = ndimage.gaussian_filter(np.random.default_rng(seed).normal(0, 60, (480, 640)), (2, 14))
        assert recognizer.detect(filmed(np.add(shade, grain[..., None]), seed)) == []


def test_the_background_of_a_box_does_not_widen_the_answer():
    photo = desk(2)
    corners = geometry.apply(
        drawings.paste(photo, THINGS["coffee"], (160, 160), 45), geometry.hull(THINGS["coffee"][..., 3] > 127)
    )
    recognizer = Recognizer().fit([photo], ["coffee"], boxes=[(*corners.min(axis=0), *corners.max(axis=0))])
    image, matrix = shown("coffee", 0, 0.8)
    corners = geometry.apply(matrix, geometry.hull(THINGS["coffee"][..., 3] > 127))
    assert the_one(recognizer.detect(image), "coffee").box == pytest.approx(
        (*corners.min(axis=0), *corners.max(axis=0)), abs=16
    )


def test_a_boxed_print_is_outlined_as_far_as_it_shows():
    card = THINGS["oat-flakes"][12:-12, 12:-12, :3]
    image, (height, width) = desk(3), card.shape[:2]
    image[40 : 40 + height, 50 : 50 + width] = card
    image[40 + height // 2 : 60 + height, 30 : 70 + width] = 60, 110, 90
    found = the_one(Recognizer().fit([card], ["card"], masks=False).detect(image), "card")
    assert found.box == pytest.approx((50, 40, 50 + width, 40 + height // 2), abs=18)
    assert found.corners.max(axis=0) == pytest.approx((50 + width, 40 + height), abs=4)


def test_a_lower_threshold_only_adds_detections(recognizer):
    image = drawings.scene(5, 6, {**THINGS, **{str(n): drawings.product(n) for n in range(4)}})[0]
    lists = [recognizer.set_params(threshold=each).detect(image) for each in (0.7, 0.5, 0.2, 0.01)]
    assert all(lists[-1][: len(each)] == each for each in lists) and len(lists[-1]) > len(lists[0]) > 0


@pytest.mark.parametrize("label", ["bracket", "gear"])
def test_all_nodes_of_a_perfect_plain_part_are_the_same(recognizer, label):
    graph = the_one(recognizer.detect(shown(label, 30)[0]), label).graph
    assert np.mean(graph.similarities > 0.5) > 0.97 and graph.hidden.max() < 0.5
