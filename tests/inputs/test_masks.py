import numpy as np
import pytest
from PIL import Image
from pycocotools import mask as coco
from skimage.measure import points_in_poly

from graphrec.errors import InputError
from graphrec.inputs.images import read_image
from graphrec.inputs.masks import read_mask
from graphrec.inputs.outlines import Outline, unpack_runs

Y, X = np.mgrid[:45, :62]
INSIDE = np.hypot(X - 35, Y - 20) < 16
WHITE = INSIDE * np.uint8(255)
PICTURE = read_image(WHITE)


def palette(inside, colours):
    image = Image.fromarray(inside.astype(np.uint8))
    image.putpalette(colours)
    return image


FILES = {
    "1-bit.png": Image.fromarray(INSIDE),
    "0-1.png": Image.fromarray(INSIDE.astype(np.uint8)),
    "0-255.bmp": Image.fromarray(WHITE),
    "16-bit 0-1.png": Image.fromarray(INSIDE.astype(np.uint16)),
    "16-bit.png": Image.fromarray(INSIDE * np.uint16(65535)),
    "float.tif": Image.fromarray(INSIDE.astype(np.float32)),
    "palette.png": palette(INSIDE, [0, 0, 0, 128, 0, 0]),
    "palette on white.png": palette(INSIDE, [255, 255, 255, 0, 0, 0]),
    "palette with white first.png": palette(~INSIDE, [255, 255, 255, 0, 0, 0]),
    "grey.gif": Image.fromarray(WHITE),
    "blue.png": Image.fromarray(np.dstack([0 * WHITE, 0 * WHITE, WHITE // 2])),
    "opaque.png": Image.fromarray(WHITE).convert("RGBA"),
    "alpha.png": Image.fromarray(np.dstack([0 * WHITE, WHITE])),
    "grey.jpg": Image.fromarray(WHITE),
    "rgb.jpg": Image.fromarray(WHITE).convert("RGB"),
}


@pytest.mark.parametrize("name", FILES)
def test_files_and_pil_images(tmp_path, name):
    FILES[name].save(tmp_path / name)
    np.testing.assert_array_equal(read_mask(tmp_path / name, PICTURE), INSIDE, strict=True)
    np.testing.assert_array_equal(read_mask(FILES[name], PICTURE), INSIDE, strict=True)


@pytest.mark.parametrize(
    "mask",
    [INSIDE, WHITE.view(bool), WHITE, INSIDE * 1, INSIDE * 0.6 + 0.2, WHITE * 1.0, np.dstack([WHITE] * 3)],
)
def test_arrays(mask):
    assert read_mask(np.asfortranarray(mask), PICTURE).data.tobytes() == INSIDE.tobytes()


def test_empty_and_full():
    assert not read_mask(0 * WHITE, PICTURE).any()
    assert read_mask(np.ones_like(WHITE), PICTURE).all()
    with pytest.raises(InputError, match="NaN"):
        read_mask(WHITE * np.nan, PICTURE)


def test_a_wrong_size_names_both_files(tmp_path):
    Image.fromarray(WHITE).save(tmp_path / "photo.png")
    Image.fromarray(WHITE.T).save(tmp_path / "shape.png")
    with pytest.raises(InputError, match=r"shape.png: it is 45 x 62 .*photo.png is 62 x 45.*upright"):
        read_mask(tmp_path / "shape.png", read_image(tmp_path / "photo.png"))


@pytest.mark.parametrize("factor", [1, 2, 4])
def test_a_mask_follows_a_turned_and_reduced_photo(tmp_path, factor):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(WHITE)).save(tmp_path / "a.jpg", exif=exif, quality=95)
    picture = read_image(tmp_path / "a.jpg", lambda size: factor)
    mask, pixels = read_mask(INSIDE, picture), picture.pixels[..., 0]
    assert mask[pixels > 230].all() and not mask[pixels < 25].any()


@pytest.mark.parametrize("seed", range(5))
def test_polygons_hold_the_pixels_whose_centres_are_inside(seed):
    points = np.random.default_rng(seed).uniform(-15, 75, (7, 2))
    expected = points_in_poly(np.c_[X.ravel(), Y.ravel()] + 0.5, points).reshape(X.shape)
    np.testing.assert_array_equal(read_mask(Outline((tuple(points.ravel()),)), PICTURE), expected)


def test_run_lengths_agree_with_pycocotools():
    text = coco.encode(np.asfortranarray(INSIDE, np.uint8))["counts"].decode()
    np.testing.assert_array_equal(read_mask(Outline(runs=unpack_runs(text)), PICTURE), INSIDE)
    with pytest.raises(InputError, match="do not cover"):
        read_mask(Outline(runs=(3, 10**15)), PICTURE)
