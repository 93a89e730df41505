"""Both presets behind each of the recogniser's verbs; and `find` and `region`, for every preset."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from flat.workshop import coin, disc, frame, grid, learn, lever, portrait, wheel
from PIL import Image

import graphrec
from graphrec import InputError, Recognizer, SettingError, show
from graphrec.show.overlay import FLAW

SHAPES = [lever, wheel, coin]
PLACED = [(shape, 70 + 140 * n, 75, 0) for n, shape in enumerate(SHAPES)]
IMAGE = frame(PLACED, noise=0)


def chipped(z):
    return np.maximum(lever(z), -disc(z, 10 - 10j, 5))


@pytest.fixture(params=["parts", "screen"])
def recognizer(request):
    return learn(*(portrait(each, noise=0) for each in SHAPES), preset=request.param)


def test_a_model_survives_saving_and_pickling_and_may_widen_its_search(recognizer, tmp_path):
    found = recognizer.detect(IMAGE)
    recognizer.save(tmp_path / "model.grec")
    assert len(found) == 3
    assert graphrec.load(tmp_path / "model.grec").detect(IMAGE) == found
    assert pickle.loads(pickle.dumps(recognizer)).detect(IMAGE) == found
    wider = graphrec.load(tmp_path / "model.grec", scale=(1, 1.5), polarity="any")
    assert [each.label for each in wider.detect(255 - frame([(lever, 200, 150, 0, 1.3)], noise=0))] == [0]


def test_examples_come_and_go(recognizer):
    assert {each.label for each in recognizer.forget(1).detect(IMAGE)} == {0, 2}
    recognizer.partial_fit([portrait(wheel, noise=0)], ["wheel"])
    assert {each.label for each in recognizer.detect(IMAGE)} == {0, 2, "wheel"}


def test_the_closed_set_always_answers(recognizer):
    assert recognizer.predict([portrait(each, seed=1) for each in SHAPES]).tolist() == [0, 1, 2]
    ranked = recognizer.rank(portrait(chipped), n=3)
    assert [each.label for each in ranked[:1]] == [0] and len(ranked) == 3
    assert len(recognizer.rank(np.zeros((50, 50), np.uint8))) == 1


def test_a_mask_confines_the_search(recognizer):
    mask = np.broadcast_to(np.arange(420) > 280, IMAGE.shape)
    assert [each.label for each in recognizer.detect(IMAGE, mask)] == [2]
    assert [each.label for each in recognizer.detect(IMAGE, mask, region=(100, 0, 419, 200))] == [2]


@pytest.mark.parametrize("shape", [(1, 1), (1, 300), (3, 2), (40, 40)])
def test_a_tiny_image_holds_nothing(recognizer, shape):
    assert recognizer.detect(np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)) == []


def test_executors_search_a_region(recognizer):
    with ThreadPoolExecutor(2) as pool:
        answers = list(recognizer.detect_many([IMAGE] * 2, pool, region=(0, 0, 139, 150)))
    assert [[each.label for each in found] for found in answers] == [[0], [0]]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"preset": "parts", "min_size": 30}, "cannot honour min_size"),
        ({"preset": "screen", "transform": "affine"}, "cannot honour transform"),
        ({"preset": "screen", "polarity": "dark"}, "polarity must be one of same, any"),
        ({"polarity": "any"}, "cannot honour polarity"),
        ({"preset": "parts", "features": "parquet", "memory": "vq"}, "'edges' works from pixels"),
        ({"verifier": "strict"}, "'strict' needs edge poses"),
    ],
)
def test_a_wrong_setting_is_refused_by_name(settings, message):
    with pytest.raises(SettingError, match=message):
        Recognizer(**settings).fit([portrait(lever)], ["lever"])


@pytest.mark.parametrize("preset", ["default", "parts", "screen"])
@pytest.mark.parametrize("as_file", [False, True])
def test_a_region_gives_the_whole_images_coordinates(preset, as_file, tmp_path):
    image = frame([(lever, 80, 75, 0), (lever, 300, 210, 0)], noise=0)
    Image.fromarray(image).save(tmp_path / "image.png")
    example = portrait(lever, noise=0)
    whole = max(graphrec.find(example, image, preset), key=lambda each: each.center)
    (found,) = graphrec.find(
        example, tmp_path / "image.png" if as_file else image, preset, region=(201, 133, 900, 299)
    )
    for name in ("box", "center", "matrix", "corners", "outline"):
        assert getattr(found, name) == pytest.approx(getattr(whole, name), abs=0.3)
    assert found.graph is None or found.graph.xy.min() > 133


def test_a_region_of_a_photo_that_is_reduced_as_it_is_decoded(tmp_path):
    Image.fromarray(frame([(lever, 1000, 700, 30, 5)], (1600, 1200))).save(tmp_path / "photo.jpg")
    (found,) = graphrec.find(
        portrait(lever), tmp_path / "photo.jpg", region=(603, 301, 1400, 1100), min_size=300
    )
    assert found.matrix @ (65, 65, 1) == pytest.approx((1000, 700, 1), abs=2)


@pytest.mark.parametrize("region", [(500, 0, 600, 100), (10, 10, 5, 50), (1, 2, 3), "all", (0, 0, np.nan, 9)])
def test_a_bad_region_is_refused(recognizer, region):
    with pytest.raises(InputError, match="region"):
        recognizer.detect(IMAGE, region=region)


def test_find_names_an_example_after_its_file_and_checks_its_settings(tmp_path):
    Image.fromarray(portrait(lever)).save(tmp_path / "lever.png")
    assert [each.label for each in graphrec.find(tmp_path / "lever.png", IMAGE, "parts", rotation=0)] == [
        "lever"
    ]
    with pytest.raises(SettingError, match="unknown setting 'turn'"):
        graphrec.find(tmp_path / "lever.png", IMAGE, turn=3)


def test_explain_begins_with_the_worst_copy():
    placed = grid([lever] * 5 + [chipped])
    explanation = learn(portrait(lever)).explain(frame(placed))
    assert explanation.headline == "Found 6 objects, 1 with differences; the worst 4 follow."
    assert np.hypot(*(explanation.verdicts[0].center - placed[5][1:3])) < 10
    assert ", differs at (" in str(explanation.verdicts[0])


def test_explain_says_why_a_screen_refuses_a_copy():
    explanation = learn(portrait(lever), preset="screen").explain(frame([(chipped, 99, 99, 0)]))
    assert explanation.headline.endswith("it differs from the example.")


def test_a_drawing_has_the_true_outline_and_frames_a_difference():
    image = frame([(chipped, 100, 100, 0)])
    (found,) = learn(portrait(lever)).detect(image)
    drawn = np.asarray(show.draw(image, [found])).astype(int)
    changed, red = (drawn != image[..., None]).any(axis=2), np.abs(drawn - FLAW).max(axis=2) < 40
    assert len(found.contours) == 2 and changed[99:102, 61:65].any()  # round the hole
    assert not changed[120:135, 95:115].any()  # where the hull would pass
    assert np.argwhere(red).mean(axis=0) == pytest.approx((92, 110), abs=3)


def test_tags_leave_a_row_of_small_objects_in_sight():
    image = frame([(coin, 100 + 26 * n, 150, 0, 0.4) for n in range(8)])
    found = learn(portrait(coin, 0.4, 31), labels=["a long name"]).detect(image)
    changed = (np.asarray(show.draw(image, found)) != image[..., None]).any(axis=2)
    assert len(found) == 8 and not any(changed[145:156, 95 + 26 * n : 106 + 26 * n].any() for n in range(8))
    assert changed[:135].any() and changed[165:].any()
