from importlib.resources import files

import numpy as np
import pytest
from compiled.wild import WILD, spoiled, texture
from scipy import ndimage

from graphrec import geometry
from graphrec.api.pixels import planes
from graphrec.demo import drawings
from graphrec_ext.parquets import Code, cells, turned_parquets
from graphrec_ext.warp import Mipmap

RADIUS, FLOOR, DARK = 7.5, 0.015, 0.07


def filtered(plane, down, across):
    return ndimage.convolve1d(ndimage.convolve1d(plane, across, 1, mode="nearest"), down, 0, mode="nearest")


def pooled(plane, taps=(1, 4, 6, 4, 1)):
    taps = np.divide(taps, sum(taps))
    return filtered(plane, taps, taps)[::2, ::2]


def slope(plane, floor):
    y, x = (ndimage.convolve1d(plane, [1, 0, -1], axis, mode="nearest") for axis in (0, 1))
    return list(np.array([x, y]) / (x * x + y * y + floor**2) ** 0.25)


def parquets(view, points, radius, floor, rival):
    return turned_parquets([(view, points, rival)], radius, floor)[:3]


def plain_cells(view):
    """Gabor filters with sigma = pi and k = pi / 2, cut at 5 pixels, by direct convolution."""
    view, offsets = np.pad(view.astype(float), [(0, 3 - len(view)), (0, 0), (0, 0)]), np.arange(-5, 6)
    envelope = np.exp(-(offsets**2) / 8) / np.exp(-(offsets**2) / 8).sum()
    turns, roots = np.pi * np.arange(8) / 8, []
    for turn in turns:
        down, across = (envelope * np.exp(0.5j * np.pi * k * offsets) for k in (np.sin(turn), np.cos(turn)))
        flat = down.sum() * across.sum() * filtered(view[0], envelope, envelope)
        roots.append(pooled(np.abs(filtered(view[0] + 0j, down, across) - flat)[::2, ::2] ** 0.5))
    energy, *harmonics = (np.tensordot(np.exp(1j * n * turns) / 8, roots, 1) for n in (0, 2, 4, 6))
    luma, r, b = (pooled(pooled(plane, (1, 2, 1))) for plane in view)
    differences = np.array([r, -(0.299 * r + 0.114 * b) / 0.587, b])
    red, green, blue = np.log(np.maximum(luma + differences + DARK, DARK / 2))
    colour = [red - green, 0.7 * (blue - (red + green) / 2)]
    lanes = [energy.real, (red + green + blue) / 3, *colour, *slope(luma, 0.01)]
    lanes += [part for each in harmonics for part in (each.real, each.imag)]
    return np.dstack(lanes + slope(colour[0], 0.1) + slope(colour[1], 0.1))


def cosines(a, b):
    return (a * b).sum(axis=1) / np.linalg.norm(a, axis=1) / np.linalg.norm(b, axis=1)


@pytest.mark.parametrize("channels", [1, 3])
def test_cells_match_direct_convolution(level, channels):
    rng = np.random.default_rng(channels)
    for size in [(1, 1), (2, 3), (5, 4), (7, 31), (33, 32), (18, 65), (70, 6), (13, 131), (41, 98)]:
        view = planes(rng.integers(256, size=(*size, channels), dtype=np.uint8))
        np.testing.assert_allclose(cells(view), plain_cells(view), atol=2e-3, err_msg=str(size))


@pytest.mark.parametrize(("angle", "least"), [(90, 0.999), (180, 0.999), (30, 0.95), (-133, 0.95)])
def test_a_turned_image_gives_the_same_descriptors(level, angle, least):
    image = Mipmap(drawings.objects()["mint-tea"][16:145, 16:145, :3])
    points = np.random.default_rng(2).uniform(36, 92, (200, 2))
    matrix = geometry.shift(64, 64) @ geometry.turn(angle) @ geometry.shift(-64, -64)

    def describe(matrix):
        view = image.warp(np.linalg.inv(matrix), 129, 129, True)
        return parquets(view, geometry.apply(matrix, points).astype("f4"), RADIUS, 0, 1)

    (_, before, upright), (_, after, turned) = describe(np.eye(3)), describe(matrix)
    errors = np.abs((np.degrees(after - before) + angle + 180) % 360 - 180)
    assert np.median(errors) < 5 and np.median(cosines(upright, turned)) > least
    assert np.median(cosines(upright, np.roll(turned, 1, axis=0))) < 0.5


def test_the_strongest_direction_is_among_the_rivals(level):
    rng = np.random.default_rng(3)
    view = planes(texture(rng, 45, 51))
    for point in rng.uniform(0, 45, (50, 1, 2)).astype("f4"):
        _, (best,), _ = parquets(view, point, RADIUS, 0, 1)
        xy, angles, descriptors = parquets(view, point, RADIUS, 0, 0.3)
        assert best in angles and (xy == point).all() and descriptors.shape == (len(angles), 144)


def test_a_line_has_two_opposite_directions_across_it(level):
    view = np.zeros((1, 33, 33), "f4")
    view[0, 16] = 1
    _, angles, _ = parquets(view, np.float32([[16, 16]]), RADIUS, FLOOR, 0.9)
    assert np.degrees(angles) == pytest.approx([90, 270], abs=0.1)


def test_a_flat_patch_gives_no_parquet(level):
    pixels = texture(np.random.default_rng(4), 40, 100)
    pixels[:, 50:] = (200, 90, 10)
    points = np.array([[80, 20], [20, 20]], "f4")
    assert parquets(planes(pixels), points, RADIUS, FLOOR, 1)[0].tolist() == [[20, 20]]


def test_wild_numbers_stay_within_the_arrays(level):
    rng = np.random.default_rng(5)
    for _ in range(150):
        view = spoiled(rng, rng.random((3, *rng.integers(1, 40, 2)), "f4"), rng.choice([0, 0.002, 0.2]))
        points = spoiled(rng, rng.uniform(-20, 60, (rng.integers(20), 2)).astype("f4"))
        radius, floor, rival = spoiled(rng, np.array([RADIUS, FLOOR, rng.choice([0.01, 1])]), 0.3)
        xy, angles, descriptors = parquets(view, points, radius, floor, rival)
        assert len(xy) == len(angles) == len(descriptors) <= 4 * len(points)


@pytest.mark.parametrize("value", WILD)
def test_a_wild_pixel_spoils_only_the_cells_near_it(level, value):
    view = planes(texture(np.random.default_rng(6), 21, 70))
    clean = cells(view)
    view[:, 10, 0] = value
    np.testing.assert_array_equal(cells(view)[:, 5:], clean[:, 5:])


def test_other_shapes_are_refused():
    for shape in [(2, 8, 8), (1, 0, 8)]:
        with pytest.raises(ValueError, match="planes"):
            cells(np.zeros(shape, "f4"))
    with pytest.raises(ValueError, match="points"):
        parquets(np.zeros((3, 9, 9), "f4"), np.zeros((3, 1), "f4"), RADIUS, FLOOR, 1)


def test_several_views_give_what_each_gives_alone(level):
    rng = np.random.default_rng(7)
    views = [
        (rng.random((colours, *size), "f4"), rng.uniform(0, 30, (count, 2)).astype("f4"), rival)
        for size, colours, count, rival in [((30, 41), 3, 40, 0.3), ((3, 50), 3, 4, 1), ((77, 35), 1, 20, 1)]
    ]
    *tables, counts = turned_parquets(views, RADIUS, FLOOR)
    alone = [parquets(view, points, RADIUS, FLOOR, rival) for view, points, rival in views]
    assert counts == [len(each[0]) for each in alone] and counts[0] > 40 and counts[1:] == [0, 20]
    for table, parts in zip(tables, zip(*alone, strict=True), strict=True):
        np.testing.assert_array_equal(table, np.concatenate(parts))


@pytest.mark.parametrize("count", [1, 31, 32, 70])
def test_the_code_is_two_layers_of_bytes(level, count):
    with np.load(files("graphrec_plugins") / "colour_parquet.npz") as stored:
        arrays = dict(stored)
    rng = np.random.default_rng(count)
    view = Mipmap(texture(rng, 80, 90)).warp(np.eye(3), 80, 90, True)
    views = [(view, rng.uniform(5, 75, (count, 2)).astype("f4"), 1)]
    levels = np.floor(64 + 63 * (turned_parquets(views, RADIUS, FLOOR)[2] / 1.5).clip(-1, 1) + 0.5)
    for name in ("first", "second"):
        sums = levels @ arrays[name][:, 0, 0].T.astype(float)
        levels = np.floor((sums * arrays[f"{name}.scale"] + arrays[f"{name}.bias"]).clip(0, 127) + 0.5)
    off = np.abs(16 * turned_parquets(views, RADIUS, FLOOR, Code(arrays))[2] + 64 - levels)
    assert off.shape == (count, 48) and off.max() <= 1 and off.mean() < 0.05
