import numpy as np
import pytest
from compiled.wild import spoiled

from graphrec import geometry
from graphrec_ext.regions import Overlay, Region, places_of

SQUARE = Region(np.ones((100, 100), bool), np.eye(3))
RING = np.abs(np.hypot(*np.indices((101, 101)) - 50) - 40) <= 10
SIMILARITY = geometry.shift(7, -9) @ geometry.turn(130) @ np.diag([1.5, 1.5, 1])
AFFINE = SIMILARITY @ np.array([[1.2, 0.1, 0], [0, 0.9, 0], [0, 0, 1]])


@pytest.mark.parametrize(("freedom", "matrix"), [(3, geometry.turn(-70)), (4, SIMILARITY), (6, AFFINE)])
def test_a_map_of_the_kind_asked_for_is_its_own_nearest(freedom, matrix):
    nearest, mean_square = Region(RING, geometry.stretch(2, 2)).nearest(2 * matrix, freedom)
    np.testing.assert_allclose(nearest, matrix, atol=1e-6)
    assert mean_square < 1e-9


def test_the_nearest_similarity_is_that_of_least_squares():
    pixels = np.argwhere(RING)[:, ::-1]
    source, target = pixels @ [1, 1j], geometry.apply(AFFINE, pixels) @ [1, 1j]
    (turn, _), (squares,), _, _ = np.linalg.lstsq(np.column_stack([source, np.ones(len(source))]), target)
    nearest, mean_square = Region(RING, np.eye(3)).nearest(AFFINE, 4)
    assert complex(*nearest[:2, 0]) == pytest.approx(turn, rel=0.01)
    assert mean_square == pytest.approx(squares / len(source), rel=0.05)
    rigid, _ = Region(RING, np.eye(3)).nearest(AFFINE, 3)
    assert complex(*rigid[:2, 0]) == pytest.approx(turn / abs(turn), rel=0.01)


def test_an_overlay_knows_what_lies_on_what():
    places = [(0, 0), (30, 0), (70, 0), (300, 0)]
    overlay = Overlay([SQUARE] * 4, [geometry.shift(*place) for place in places])
    assert overlay.under(0, 0.5) == [0, 1] and overlay.under(0, 0.25) == [0, 1, 2]
    assert overlay.near(2, [3, 0, 1]) == [0, 1]
    assert overlay.within(1, 80, 100) == pytest.approx(0.5, abs=0.02) and overlay.within(3, 80, 100) == 0
    assert overlay.span(3) == pytest.approx(100 * 100, rel=0.05)


@pytest.mark.parametrize("count", [0, 1, 5, 700])
def test_neighbours_and_places_are_those_of_a_search_of_all_pairs(count):
    rng = np.random.default_rng(count)
    middles, scales = rng.uniform(0, 1500, (count, 2)), np.exp(rng.normal(0, 0.5, count))
    dot = Region(np.ones((1, 1), bool), np.diag([100.0, 100, 1]))  # a point with the size 100
    matrices = [geometry.shift(*at) @ np.diag([by, by, 1]) for at, by in zip(middles, scales, strict=True)]
    smaller = np.minimum.outer(scales, scales)
    alike = np.linalg.norm(middles[:, None] - middles, axis=2) < 100 * smaller / 3
    alike &= np.maximum.outer(scales, scales) < 1.5 * smaller
    leaders = np.arange(count)
    for n in range(count):
        leaders[n] = np.argmax(alike[n] & (leaders == np.arange(count)))
    assert places_of([dot] * count, matrices) == leaders.tolist()

    pair = Region(np.eye(2, dtype=bool), np.diag([100.0, 100, 1]))  # its box reaches from 0 to 100
    overlay, ends = Overlay([pair] * count, matrices), middles + 100 * scales[:, None]
    meet = ((middles[:, None] <= ends) & (ends[:, None] >= middles)).all(axis=2)
    assert [overlay.near(n) for n in range(count)] == [np.flatnonzero(row).tolist() for row in meet]


def test_a_hole_covers_nothing():
    overlay = Overlay(
        [Region(RING, geometry.stretch(2, 2)), SQUARE],
        [np.eye(3), geometry.shift(80, 80) @ np.diag([0.4, 0.4, 1])],
    )
    points = np.array([[100.0, 100], [20, 100], [-5, 100], [np.nan, 0], [1e30, 1e30]])
    assert overlay.covers(0, points).tolist() == [False, True, False, False, False]
    assert overlay.under(0, 0.01) == [0] and overlay.near(0, [1]) == [1]


def test_wild_matrices_stay_within_the_masks():
    rng = np.random.default_rng(0)
    for _ in range(200):
        mask = rng.random(rng.integers(1, 30, 2)) < rng.random()
        mask.flat[rng.integers(mask.size)] = True
        own, placing = spoiled(rng, np.stack([np.eye(3), SIMILARITY]), rng.choice([0, 0.2]))
        region = Region(mask, own)
        overlay = Overlay([region, SQUARE], [placing, np.eye(3)])
        assert region.nearest(placing, 6)[0].shape == (3, 3) and set(overlay.under(0, 0.5)) <= {0, 1}
        assert 0 <= overlay.within(0, 9, 9) <= 1


def test_arguments_that_do_not_fit_are_refused():
    overlay = Overlay([SQUARE], [np.eye(3)])
    for call in [
        lambda: Region(np.zeros((3, 3), bool), np.eye(3)),
        lambda: Region(RING, np.eye(2)),
        lambda: Overlay([SQUARE], []),
        lambda: Overlay([None], [np.eye(3)]),
        lambda: overlay.span(1),
        lambda: overlay.near(0, [-1]),
        lambda: overlay.covers(0, np.zeros((4, 3))),
    ]:
        with pytest.raises((ValueError, TypeError, IndexError)):
            call()
