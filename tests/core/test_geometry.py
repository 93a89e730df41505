import numpy as np
import pytest
from scipy.spatial import ConvexHull

from graphrec import geometry

POINTS = np.random.default_rng(0).uniform(-50, 50, (7, 2))
TILTED = np.array([[1.1, 0.2, 5], [-0.1, 0.9, -3], [0.002, -0.001, 1]])


def test_a_turn_is_counter_clockwise_on_screen():
    right_then_up = geometry.apply(geometry.shift(10, 20) @ geometry.turn(90), np.array([[1, 0]]))
    np.testing.assert_allclose(right_then_up, [[10, 19]])


def test_a_stretch_keeps_the_images_edges():
    edges = geometry.apply(geometry.stretch(2, 0.5), np.array([[-0.5, -0.5], [9.5, 9.5]]))
    np.testing.assert_allclose(edges, [[-0.5, -0.5], [19.5, 4.5]])


def test_points_go_through_a_perspective_map_whatever_their_layout():
    mapped = np.column_stack([POINTS, np.ones(7)]) @ TILTED.T
    for points in (POINTS, np.asfortranarray(POINTS), POINTS.tolist()):
        np.testing.assert_allclose(geometry.apply(3 * TILTED, points), mapped[:, :2] / mapped[:, 2:])
    assert geometry.apply(TILTED, POINTS[:0]).shape == (0, 2)
    for matrix, points in ((TILTED[:2], POINTS), (TILTED, mapped)):
        with pytest.raises(ValueError):
            geometry.apply(matrix, points)


def test_the_scale_of_a_perspective_map_is_local():
    for point in POINTS:
        origin, *ends = geometry.apply(TILTED, point + 1e-4 * np.array([[0, 0], [1, 0], [0, 1]]))
        area = np.linalg.det((ends - origin) / 1e-4)
        assert geometry.turn_and_scale(TILTED, point)[1] == pytest.approx(area**0.5, rel=1e-4)


@pytest.mark.parametrize("seed", range(5))
def test_hull_and_centroid_of_a_mask(seed):
    mask = np.random.default_rng(seed).random((41, 57)) < 0.02
    points, hull = np.argwhere(mask)[:, ::-1], geometry.hull(mask)
    exact = ConvexHull(points)
    assert {tuple(corner) for corner in hull} <= {tuple(point) for point in points}
    (x, y), (next_x, next_y) = hull.T, np.roll(hull, -1, axis=0).T
    assert (x * next_y - next_x * y).sum() / 2 == pytest.approx(exact.volume, rel=0.02)  # positive: clockwise
    np.testing.assert_allclose(geometry.centroid(mask), points.mean(axis=0))


def test_one_pixel_is_its_own_hull():
    assert geometry.hull(np.pad([[True]], [(2, 1), (3, 4)])).tolist() == [[3, 2]]


def test_a_rectangle_runs_clockwise_from_the_top_left():
    assert geometry.rectangle(np.array([[3, 1], [0, 5]])).tolist() == [[0, 1], [3, 1], [3, 5], [0, 5]]
