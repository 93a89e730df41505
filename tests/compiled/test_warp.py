import numpy as np
import pytest
from compiled.wild import spoiled
from scipy import ndimage

from graphrec import geometry
from graphrec_ext.warp import Mipmap

SIZES = [(1, 1), (2, 9), (8, 8), (17, 33), (31, 15), (9, 300)]


def bilinear(pixels, matrix, height, width):
    """Luma, red - luma and blue - luma, with the edge repeated."""
    x, y = geometry.apply(matrix, np.indices((height, width))[::-1].reshape(2, -1).T).T
    red, green, blue = (
        ndimage.map_coordinates(plane / 255, [y, x], order=1, mode="nearest").reshape(height, width)
        for plane in np.broadcast_to(pixels, (*pixels.shape[:2], 3)).transpose(2, 0, 1)
    )
    luma = 0.299 * red + 0.587 * green + 0.114 * blue
    return np.stack([luma, red - luma, blue - luma])


def halved(pixels):
    rows, columns = pixels.shape[0] // 2, pixels.shape[1] // 2
    return (pixels[: 2 * rows, : 2 * columns].reshape(rows, 2, columns, 2, -1).sum(axis=(1, 3)) + 2) // 4


@pytest.mark.parametrize("channels", [1, 3])
def test_a_warp_is_bilinear(level, channels):
    rng = np.random.default_rng(channels)
    for source, size in zip(SIZES * 2, SIZES + SIZES[::-1], strict=True):
        pixels = rng.integers(256, size=(*source, channels), dtype=np.uint8)
        matrix = geometry.shift(*rng.uniform(-2, 6, 2)) @ geometry.turn(rng.uniform(-60, 60))
        matrix[2, :2] = rng.uniform(0, 0.002, 2)
        expected, image = bilinear(pixels, matrix, *size), Mipmap(pixels)
        np.testing.assert_allclose(image.warp(matrix, *size, True), expected, atol=2e-4)
        np.testing.assert_allclose(image.warp(matrix, *size, False), expected[:1], atol=2e-4)


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize(("zoom", "halvings"), [(1.7, 0), (2, 1), (3.5, 1), (4, 2), (8, 3), (50, 3)])
def test_a_reduction_reads_the_nearest_halving(level, channels, zoom, halvings):
    pixels = smaller = np.random.default_rng(0).integers(256, size=(71, 135, channels), dtype=np.uint8)
    for _ in range(halvings):
        smaller = halved(smaller)
    matrix, shrink = geometry.stretch(zoom, zoom), 0.5**halvings
    expected = bilinear(smaller, geometry.stretch(shrink, shrink) @ matrix, 19, 37)
    np.testing.assert_allclose(Mipmap(pixels).warp(matrix, 19, 37, True), expected, atol=2e-4)


@pytest.mark.parametrize("width", [16, 17, 513, 514, 1031])
def test_halving_is_exact_at_any_width(level, width):
    pixels = np.random.default_rng(width).integers(256, size=(17, width, 3), dtype=np.uint8)
    got = Mipmap(pixels).warp(geometry.stretch(2, 2), 8, width // 2, True)
    np.testing.assert_allclose(got, bilinear(halved(pixels), np.eye(3), 8, width // 2), atol=2e-4)


def test_several_warps_of_a_placed_image_are_those_of_its_pixels(level):
    pixels, placing = (
        np.random.default_rng(2).integers(256, size=(99, 150, 3), dtype=np.uint8),
        geometry.turn(9),
    )
    views = [(geometry.shift(3, 4), 140, 150, True), (geometry.stretch(3, 3), 9, 7, False)]
    placed = Mipmap(pixels, placing).warps([(placing @ matrix, *rest) for matrix, *rest in views])
    for got, view in zip(placed, views, strict=True):
        np.testing.assert_allclose(got, Mipmap(pixels).warp(*view), atol=2e-4)


def test_any_matrix_reads_only_the_image(level):
    rng = np.random.default_rng(1)
    for size in SIZES * 20:
        image = Mipmap(np.full((*size, rng.choice([1, 3])), 51, np.uint8))
        planes = image.warp(spoiled(rng, rng.normal(size=(3, 3)), 0.3), 5, 21, False)
        np.testing.assert_allclose(planes, 0.2, atol=1e-6)


@pytest.mark.parametrize("shape", [(9, 9), (9, 9, 2), (9, 9, 4), (0, 9, 3)])
def test_other_shapes_are_refused(shape):
    with pytest.raises(ValueError, match="shape"):
        Mipmap(np.zeros(shape, np.uint8))


@pytest.mark.parametrize(("matrix", "height"), [(np.eye(2), 4), (np.eye(3), 0)])
def test_a_warp_needs_a_matrix_and_a_size(matrix, height):
    with pytest.raises(ValueError, match="3 x 3"):
        Mipmap(np.zeros((9, 9, 1), np.uint8)).warp(matrix, height, 4, False)
