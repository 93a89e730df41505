"""Format 2: pictures that stay compressed, and what a model makes of them."""

import pickle

import numpy as np
import pytest
from graphrec_plugins import nearest
from PIL import Image

import graphrec
from graphrec import ModelError, Recognizer
from graphrec.api import Cutout, PackedCutout, packed_cutouts
from graphrec.demo import drawings
from graphrec.packing import Packed
from graphrec.pipeline.intake import DuplicateWarning
from graphrec.saving import storage


def photo(seed):
    """A drawing with a camera's noise, too large to be kept exactly."""
    picture = drawings.clutter(260, 190, seed)
    return (picture + np.random.default_rng(seed).normal(0, 3, picture.shape)).clip(0, 255).astype(np.uint8)


PHOTOS = [photo(seed) for seed in range(4)]
SCENE = np.pad(np.hstack(PHOTOS[:2]), [(31, 20), (17, 40), (0, 0)])


@pytest.fixture(scope="module")
def learned():
    return Recognizer(memory=("nearest", {"bits": 4}), workers=1).fit(PHOTOS[:3], list("abc"), masks=False)


@pytest.fixture
def path(learned, tmp_path):
    learned.save(tmp_path / "model.grec")
    return tmp_path / "model.grec"


def answers(recognizer):
    return [each.to_dict() for each in recognizer.detect(SCENE)]


@pytest.mark.parametrize(
    "array", [PHOTOS[0][:37, 5:44], PHOTOS[0][:1, :1, :1], PHOTOS[0][:33, :7, 0] > 128, PHOTOS[0] // 128]
)
def test_masks_small_pictures_and_flat_ones_are_kept_exactly(array):
    np.testing.assert_array_equal(np.asarray(Packed.of(array)), array, strict=True)


@pytest.mark.parametrize("picture", [PHOTOS[0], np.hstack(PHOTOS)[..., 1:2]])
def test_a_photo_is_kept_closely_in_a_fraction_of_its_bytes(picture):
    packed = Packed.of(picture)
    assert packed.coding == "jpeg" and len(packed.data) < picture.size / 3
    assert np.asarray(packed).shape == picture.shape and (np.asarray(packed) - 1.0 * picture).std() < 5


@pytest.mark.parametrize("array", [PHOTOS[0], PHOTOS[0][:9], PHOTOS[0][..., 0] > 128])
def test_bytes_that_are_not_of_the_shape_claimed_are_refused(array):
    packed, (height, *rest) = Packed.of(array), array.shape
    for shape, data in [
        ((height + 1, *rest), packed.data),
        ((height - 1, *rest), packed.data),
        (array.shape, packed.data[:0]),
        (array.shape, packed.data[::-1].copy()),
    ]:
        with pytest.raises(ModelError, match="damaged"):
            np.asarray(Packed(packed.coding, shape, data))
    with pytest.raises(ValueError, match="cannot be packed"):
        Packed(packed.coding, (10**5, 10**5, 3), packed.data)


def test_copies_of_compressed_examples_are_placed_exactly(learned):
    found = {each.label: each.matrix for each in learned.detect(SCENE)}
    np.testing.assert_allclose(found["a"][:2], [[1, 0, 17], [0, 1, 31]], atol=0.1)
    np.testing.assert_allclose(found["b"][:2], [[1, 0, 207], [0, 1, 31]], atol=0.1)


def test_saving_and_pickling_change_no_answer_and_no_byte(learned, path):
    opened, content = graphrec.load(path), path.read_bytes()
    assert len(content) < 3 * 110_000
    assert answers(opened) == answers(pickle.loads(pickle.dumps(learned))) == answers(learned)
    opened.save(path)
    assert path.read_bytes() == content
    with pytest.warns(DuplicateWarning):
        opened.partial_fit(PHOTOS[:1], ["a"], masks=False)


def test_opening_adding_and_forgetting_unpack_no_other_picture(path, monkeypatch):
    unpacked, unpack = [], Packed.__array__
    monkeypatch.setattr(Packed, "__array__", lambda self, *_, **__: unpacked.append(self) or unpack(self))
    opened = graphrec.load(path).partial_fit(PHOTOS[3:], ["d"], masks=False).forget("b")
    opened.save(path)
    new = opened.examples_[3].cutout
    assert unpacked == [new.packed_pixels, new.packed_mask]


def test_only_a_bounded_number_of_pictures_stay_unpacked(learned, path, monkeypatch):
    expected = answers(learned)
    monkeypatch.setattr(packed_cutouts, "UNPACKED_BYTES", 0)
    opened = graphrec.load(path, workers=2)
    assert answers(opened) == expected
    first, second = (opened.examples_[n].cutout for n in (0, 1))
    pixels = first.pixels
    assert first.pixels is pixels and second.mask.all() and first.pixels is not pixels


def test_a_growing_model_narrows_its_codes_once_they_are_many(monkeypatch, tmp_path):
    recognizer = Recognizer(workers=1).fit(PHOTOS[:1], ["a"], masks=False)
    (channel,) = recognizer.model_.channels
    monkeypatch.setattr(nearest, "MANY_FEATURES", 2 * channel.counts[0])
    recognizer.partial_fit(PHOTOS[1:], list("bcd"), masks=False).save(tmp_path / "model.grec")
    opened = graphrec.load(tmp_path / "model.grec")
    assert [each.memories[0].segments[0].bits for each in (channel, *opened.model_.channels)] == [8, 4]
    assert answers(opened) == answers(recognizer) and sorted(each["label"] for each in answers(opened)) == [
        "a",
        "b",
    ]


def test_without_compression_every_pixel_is_kept(tmp_path):
    recognizer = Recognizer(views=("pyramid", {"compress": False})).fit(PHOTOS[:1], ["a"], masks=False)
    recognizer.save(tmp_path / "model.grec")
    np.testing.assert_array_equal(
        graphrec.load(tmp_path / "model.grec").examples_[0].cutout.pixels, PHOTOS[0]
    )


@pytest.mark.parametrize(("height", "width"), [(90, 3000), (3000, 100), (20, 24), (1500, 1100)])
def test_the_measures_of_thin_tiny_and_large_examples_are_accepted(height, width, tmp_path):
    picture = np.array(Image.fromarray(PHOTOS[0]).resize((width, height), Image.Resampling.NEAREST))
    recognizer = Recognizer(workers=1).fit([picture] * 2, ["a", "b"], [False, np.tri(height, width, 9, bool)])
    recognizer.save(tmp_path / "model.grec")
    for number, example in graphrec.load(tmp_path / "model.grec").examples_.items():
        np.testing.assert_array_equal(example.cutout.landmarks, recognizer.examples_[number].cutout.landmarks)


@pytest.mark.parametrize("column", range(16))
def test_measures_that_do_not_fit_the_picture_are_refused(path, column):
    state = storage.read(path)
    state["model"]["measures"] = measures = state["model"]["measures"].copy()
    measures[1, column] = -1e10
    storage.write(path, state)
    with pytest.raises(ModelError, match=r"model\.grec.*(matrix|measures)"):
        graphrec.load(path)


def test_an_empty_mask_is_refused_when_it_is_unpacked():
    cutout = PackedCutout.of(Cutout(PHOTOS[0], np.zeros(PHOTOS[0].shape[:2], bool), np.eye(3)))
    with pytest.raises(ModelError, match="no picture"):
        cutout.warp(np.eye(3), 9, 9)


def test_an_open_model_outlives_its_file_being_overwritten(learned, path):
    opened = graphrec.load(path)
    with path.open("r+b") as file:
        file.write(bytes(path.stat().st_size))
    assert answers(opened) == answers(learned)
