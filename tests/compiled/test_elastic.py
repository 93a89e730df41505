import numpy as np
import pytest
from compiled.wild import spoiled, texture
from scipy import ndimage

from graphrec import geometry
from graphrec_ext import elastic, simd
from graphrec_ext.warp import Mipmap

PIXELS = texture(np.random.default_rng(0), 160, 170)
IMAGE = Mipmap(PIXELS)
START = geometry.shift(85, 80) @ geometry.turn(30) @ geometry.shift(-36, -36)
POINTS = np.array([[12.0, 12], [60, 12], [60, 60], [12, 60]])
CHANGES = {
    3: geometry.shift(3.3, -2.6) @ geometry.turn(2),
    4: geometry.shift(-2.4, 1.7) @ np.diag([1.05, 1.05, 1]),
    6: np.array([[1.04, 0.04, -1.5], [0, 0.96, 2.2], [0, 0, 1]]),
    8: np.array([[1.03, 0, 2.2], [0, 1, -0.6], [0.0008, -0.0006, 1]]),
}


def graph_at(matrix, rows=19, columns=19, colour=True):
    """The graph of what a map shows of the image, with a margin of two nodes."""
    cover = np.pad(np.ones((rows - 4, columns - 4), "f4"), 2)
    return elastic.ElasticGraph(IMAGE.warp(matrix, 4 * rows, 4 * columns, colour), cover, 0, 0, 1, 0)


def match(graph, start=START, freedom=6, moves=2, phases=6, image=IMAGE):
    elastic.match([graph], image, [found := elastic.Match(start)], freedom, moves, phases, with_nodes=True)
    return found, found.nodes() if moves else None


def error(found, truth):
    return np.abs(geometry.apply(found, POINTS) - geometry.apply(truth, POINTS)).max()


@pytest.mark.parametrize("freedom", CHANGES)
@pytest.mark.parametrize(("rows", "columns", "colour"), [(19, 19, True), (17, 23, False)])
def test_a_known_map_is_recovered(level, freedom, rows, columns, colour):
    truth = START @ CHANGES[freedom]
    graph = graph_at(truth, rows, columns, colour)
    moved, _ = match(graph, freedom=freedom, phases=0)  # nodes move by whole cells
    assert error(moved.matrix, truth) < 0.6 * elastic.CELL < error(START, truth)
    record, _ = match(graph, freedom=freedom)
    assert error(record.matrix, truth) < 0.25 and record.coherence > 0.9 and not record.folded
    middle = np.array([2.0 * columns - 2, 2 * rows - 2])
    assert record.place[:2] == pytest.approx(geometry.apply(truth, middle[None])[0], abs=0.25)
    assert record.scale == pytest.approx(geometry.turn_and_scale(truth, middle)[1], abs=0.01)


def test_phase_alone_gives_a_shift_below_a_pixel(level):
    shifted = Mipmap(ndimage.shift(PIXELS, (0.3, -0.45, 0), mode="nearest"))
    start = geometry.shift(40, 40)
    record, _ = match(graph_at(start), start, 4, moves=0, image=shifted)
    assert error(record.matrix, geometry.shift(39.55, 40.3)) < 0.15


def test_the_fit_takes_no_more_freedom_than_it_is_given(level):
    graph = graph_at(START @ CHANGES[8] @ CHANGES[4])
    rigid, similar, affine = (match(graph, freedom=freedom)[0].matrix for freedom in (3, 4, 6))
    assert np.linalg.svd(rigid[:2, :2])[1] == pytest.approx([1, 1], abs=0.005)
    assert np.ptp(np.linalg.svd(similar[:2, :2])[1]) < 1e-9 and not affine[2, :2].any()


def test_nodes_move_to_their_places(level):
    truth = START @ geometry.shift(4, -4)
    record, (seen, own) = match(graph_at(truth), moves=1, phases=0)
    np.testing.assert_array_equal(own, 4 * (np.argwhere(np.ones((15, 15)))[:, ::-1] + 2))
    inner = ((own > 8) & (own < 64)).all(axis=1)
    np.testing.assert_allclose(seen[inner], geometry.apply(truth, own[inner]), atol=1e-3)
    assert record.similarity > 0.7


def test_maps_are_in_the_coordinates_of_the_image_before_it_was_reduced(level):
    graph, enlarge = graph_at(START @ CHANGES[6]), geometry.stretch(4, 4)
    small, (seen, _) = match(graph)
    large, (seen_large, _) = match(graph, enlarge @ START, image=Mipmap(PIXELS, enlarge))
    assert error(large.matrix, enlarge @ small.matrix) < 0.01 and large.scale == pytest.approx(small.scale)
    np.testing.assert_allclose(seen_large, geometry.apply(enlarge, seen), atol=0.01)


def test_the_similarity_tells_a_match_from_another_image(level):
    graph, other = graph_at(START), Mipmap(texture(np.random.default_rng(1), 160, 170))
    (right, _), (wrong, _) = match(graph), match(graph, image=other)
    assert right.similarity > 0.7 > 0.45 > wrong.similarity and wrong.coherence < 0.2


def test_a_mirror_image_is_folded(level):
    mirror = START @ geometry.shift(72, 0) @ np.diag([-1, 1, 1])
    assert match(graph_at(mirror), mirror)[0].folded


@pytest.mark.parametrize("size", [(5, 5), (9, 31), (19, 16), (33, 7)])
def test_the_levels_agree(level, size):
    truth = START @ CHANGES[6]
    record, nodes = match(graph_at(truth, *size))
    simd.use(simd.available()[0])
    expected, expected_nodes = match(graph_at(truth, *size))
    assert error(record.matrix, expected.matrix) < 0.05
    assert record.similarity == pytest.approx(expected.similarity, abs=5e-3)
    np.testing.assert_allclose(nodes[0], expected_nodes[0], atol=0.05)


def test_wild_numbers_stay_within_the_arrays(level):
    rng = np.random.default_rng(2)
    for _ in range(200):
        rows, columns = rng.integers(2, 14, 2)
        view = rng.random((rng.choice([1, 3]), 4 * rows, 4 * columns), "f4")
        given = view, rng.random((rows, columns), "f4").round(), np.array([0, 0, 1, rng.random()]), START
        view, cover, numbers, start = (spoiled(rng, each, rng.choice([0, 0, 0.2])) for each in given)
        image = Mipmap(PIXELS[: rng.integers(1, 160), : rng.integers(1, 170)])
        record, nodes = match(elastic.ElasticGraph(view, cover, *numbers), start, 8, 2, 1, image)
        assert len(nodes[0]) == len(nodes[1]) <= rows * columns
        assert record.folded or np.isfinite(record.place).all()


def test_arguments_that_do_not_fit_are_refused():
    graph, records = graph_at(START), [elastic.Match(START)]
    for call in [
        lambda: elastic.ElasticGraph(np.zeros((3, 16, 15), "f4"), np.ones((4, 4), "f4"), 0, 0, 1, 0),
        lambda: elastic.ElasticGraph(np.zeros((3, 4, 16), "f4"), np.ones((1, 4), "f4"), 0, 0, 1, 0),
        lambda: elastic.match([graph, graph], IMAGE, records, 4),
        lambda: elastic.match([graph], IMAGE, records, 9),
        lambda: elastic.match([None], IMAGE, records, 4, 1),
        lambda: elastic.match([graph], None, records, 4),
        lambda: elastic.match([graph], IMAGE, [None], 4),
        lambda: elastic.Match(np.eye(2)),
    ]:
        with pytest.raises((ValueError, TypeError)):
            call()
