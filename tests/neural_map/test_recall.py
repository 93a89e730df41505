"""The exact index, and the Neural Map's recall against eqs. 2 to 6."""

import numpy as np
import pytest
from graphrec_plugins.neural_map import NeuralMap
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from graphrec import InputError
from graphrec.api import Features, Layout, Work
from graphrec.api.exact import ExactIndex
from graphrec_ext import exact as kernel


def found(matches, count):
    dense = np.zeros((len(matches), count), bool)
    dense[matches.features(), matches.entries] = True
    return dense


@given(
    seed=st.integers(0, 99),
    count=st.sampled_from([1, 2, 15, 16, 17, 255, 257, 1000, 4097, 9000]),
    width=st.integers(1, 40),
    band=st.sampled_from([0, 0.05, 100]),
)
def test_the_index_gives_what_brute_force_does(level, seed, count, width, band):
    rng = np.random.default_rng(seed)
    points, queries = (
        (rng.normal(size=(n, width)) * 0.8 ** np.arange(width)).astype("f4") for n in (count, 23)
    )
    distances, matches = cdist(queries, points), ExactIndex(points).nearest(queries, band)
    limit, got = distances.min(axis=1, keepdims=True) + band, found(matches, count)
    assert got[distances <= limit].all() and not got[distances > limit * (1 + 2e-5)].any()
    np.testing.assert_allclose(-matches.similarities, distances[matches.features(), matches.entries], 1e-5)


def test_tails_never_hide_the_nearest(level):
    points, queries = np.split(
        np.random.default_rng(0).normal(size=(3300, 30)) * 0.7 ** np.arange(30), [3000]
    )
    tails = [np.linalg.norm(rows[:, 6:], axis=1) for rows in (points, queries)]
    got = found(ExactIndex(points[:, :6], tails[0]).nearest(queries[:, :6], 0, tails[1]), 3000)
    assert got[np.arange(300), cdist(queries, points).argmin(axis=1)].all() and got.sum() < 3000


def test_the_index_refuses_bad_input():
    index = ExactIndex(np.eye(8))
    for call in (
        lambda: ExactIndex(np.zeros((0, 3))),
        lambda: ExactIndex(np.full((2, 3), np.nan)),
        lambda: index.nearest(np.zeros((1, 9))),
        lambda: index.nearest(np.eye(8), -1),
    ):
        with pytest.raises(InputError):
            call()
    assert len(index.nearest(np.zeros((0, 8)))) == 0
    outputs = np.zeros(1, np.int64), np.zeros(7, np.int32), np.zeros(7, np.float32)
    with pytest.raises(ValueError, match="shape"):
        kernel.shortlist(
            index.leaves, index.tails, index.boxes, np.zeros((1, 8), "f4"), index.tails[:1], 0, *outputs
        )


def unit(rows):
    return rows / np.linalg.norm(rows, axis=-1, keepdims=True).clip(1e-300)


def plain_recall(neurons, learned, novel, by_node):
    def nodes(table):
        rows = table.descriptors[table.members].astype(float) * table.valid[..., None]
        return (unit(rows) if by_node else rows).reshape(len(table), -1)

    ours, theirs = nodes(novel), nodes(learned)
    similarities = unit(ours) @ unit(theirs).T  # eq. 2
    if by_node:
        similarities = ours @ theirs.T / (novel.valid @ learned.valid.T.astype(float)).clip(1)
    distances = cdist(*(1 - unit(rows) @ unit(neurons.astype(float)).T for rows in (ours, theirs)))  # eq. 3
    candidates = distances <= distances.min(axis=1, keepdims=True) + 1e-5  # eqs. 4 and 5
    best = np.where(candidates, similarities, -2).argmax(axis=1)  # eq. 6
    return best, similarities[np.arange(len(best)), best], candidates.sum(axis=1)


def table(rng, count, members, width, validity=1.0):
    descriptors = np.abs(1 + rng.normal(size=(count + members, width)) * 0.85 ** np.arange(width))
    rows = np.arange(count)[:, None] + np.arange(members)
    valid = (rng.random(rows.shape) < validity) | (np.arange(members) == 0)
    return Features(np.zeros((len(descriptors), 2), "f4"), descriptors.astype("f4"), rows.astype("i4"), valid)


def taught(features, similarity="cosine", **parameters):
    memory = NeuralMap(**parameters)
    memory.begin(Layout(similarity, features.members.shape[1], features.descriptors.shape[1]))
    memory.add([features], Work())
    return memory


@pytest.mark.parametrize("similarity", ["cosine", "node-cosine"])
@pytest.mark.parametrize(
    ("members", "width", "neurons"), [(1, 40, 100), (5, 13, 30), (9, 7, 2), (3, 30, 200)]
)
def test_recall_is_equations_3_to_6(level, similarity, members, width, neurons):
    rng = np.random.default_rng(members)
    learned, novel = table(rng, 2500, members, width, 0.9), table(rng, 200, members, width, 0.9)
    memory = taught(learned, similarity, neurons=neurons)
    best, similarities, _ = plain_recall(memory.gas.neurons, learned, novel, similarity == "node-cosine")
    matches = memory.query(novel)
    np.testing.assert_array_equal(memory.origins()[matches.entries], best)
    np.testing.assert_allclose(matches.similarities, similarities, atol=1e-5)


def test_similarity_decides_within_the_band(level):
    rng = np.random.default_rng(0)
    rows = np.repeat(1 + rng.random((30, 12)), 20, axis=0) + rng.normal(0, 1e-4, (600, 12))
    learned, novel = (Features.of_nodes(np.zeros((len(r), 2)), r) for r in (rows, 1 + rng.random((99, 12))))
    memory = taught(learned, neurons=3)
    best, _, candidates = plain_recall(memory.gas.neurons, learned, novel, False)
    assert 2 < candidates.mean() < 19
    np.testing.assert_array_equal(memory.origins()[memory.query(novel).entries], best)


def test_codes_are_equation_3():
    features = table(np.random.default_rng(0), 50, 5, 8)
    memory = taught(features, neurons=10)
    np.testing.assert_allclose(
        memory.code(features), cdist(features.vectors(), memory.gas.neurons, "cosine"), atol=1e-6
    )


def test_equal_features_are_one_entry():
    features = table(np.random.default_rng(0), 20, 5, 8)
    memory = taught(Features.join([features] * 3))
    assert memory.origins().tolist() == [*range(20)]
    assert memory.observations().entries.tolist() == [*range(20)] * 3


def test_a_threshold_drops_the_weak_matches():
    rng = np.random.default_rng(0)
    learned, novel = table(rng, 200, 5, 8), table(rng, 100, 5, 8)
    every = taught(learned, neurons=10).query(novel)
    threshold = float(np.median(every.similarities))
    strong, close = (
        taught(learned, neurons=10, threshold=threshold).query(novel),
        every.similarities > threshold,
    )
    assert np.array_equal(strong.features(), np.flatnonzero(close))
    assert np.array_equal(strong.entries, every.entries[close])
