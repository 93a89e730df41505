from collections import defaultdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphrec.api.matching import BunchGraph, spacing
from graphrec_ext import bunches


def bunches_of(xy, jets):
    """Eq. 18."""
    graph = defaultdict(list)
    for place, jet in zip(xy, jets, strict=True):
        graph[tuple(place)].append(jet / np.linalg.norm(jet))
    return graph


def node_similarities(model, image, translation):
    """Eq. 19 at each node of the model graph."""
    return {
        place: max((a @ b for a in bunch for b in image.get(tuple(place + translation), [])), default=0)
        for place, bunch in model.items()
    }


@given(st.integers(1, 30), st.integers(1, 70), st.integers(1, 45), st.integers(1, 6))
def test_the_scan_is_equation_23_at_every_translation(level, model_jets, image_jets, width, side):
    rng = np.random.default_rng(model_jets * image_jets)
    tables = [
        (start + 7.0 * rng.integers(side, size=(count, 2)), rng.random((count, width)) + 0.01)
        for start, count in ((3, model_jets), (-20, image_jets))
    ]
    model, image = (BunchGraph.of(*table, 7) for table in tables)
    plain = [bunches_of(*table) for table in tables]
    scores = model.scan(image)
    around = np.concatenate([scores.translations().reshape(-1, 2), [scores.origin - 7]])
    expected = [np.mean(list(node_similarities(*plain, t).values())) for t in around]
    np.testing.assert_allclose(scores.at(around), expected, atol=1e-5)

    [(best, translation)] = scores.peaks(np.inf, np.zeros(2))
    assert best == pytest.approx(max(expected), abs=1e-5)
    xy, values = model.similarities(image, translation)
    assert dict(zip(map(tuple, xy), values, strict=True)) == pytest.approx(
        node_similarities(*plain, translation), abs=1e-5
    )


def test_a_bunch_graph_matches_an_image_that_mixes_its_candidates(level):
    xy, jets = np.array([[0.0, 0], [10, 0], [0, 10], [10, 10]]), np.eye(8)
    first, second = BunchGraph.of(xy, jets[:4], 10), BunchGraph.of(xy + 50, jets[4:], 10)
    image = BunchGraph.of(xy + 20, jets[[0, 1, 6, 7]], 10)
    placements = [graph.scan(image).peaks(np.inf, np.zeros(2))[0] for graph in (first, second)]
    assert [(score, *translation) for score, translation in placements] == [(0.5, 20, 20), (0.5, -30, -30)]
    merged = BunchGraph.merge([first, second], [translation for _, translation in placements])
    assert (merged.size, len(merged.jets), merged.scan(image).at(np.zeros(2))) == (4, 8, 1)


def test_spacing_is_that_of_the_grid_despite_gaps_and_repeats():
    grid = 6.0 * np.argwhere(np.random.default_rng(0).random((9, 9)) < 0.7)
    assert spacing(grid) == spacing(grid.repeat(2, axis=0)) == 6
    assert spacing(grid[:1]) == spacing(grid[:0]) == np.inf


def test_the_kernel_refuses_a_grid_that_it_could_not_index():
    jets, cells = np.ones((2, 3), np.float32), np.array([[-(2**31)] * 2, [2**31 - 1] * 2], np.int32)
    with pytest.raises(ValueError, match="too large"):
        bunches.scan(jets, cells, jets, cells)
