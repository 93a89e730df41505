from dataclasses import replace

import numpy as np
import pytest
from graphrec_plugins import vq
from hypothesis import given
from hypothesis import strategies as st

from graphrec.api import Features, Layout, ModelError, SettingError, Work
from graphrec.api.threshold import ThresholdIndex, subset
from graphrec_ext import threshold as kernels

SIMILARITIES = ("node-cosine", "cosine")


def brute_force(first, second, similarity):
    """Every pair's similarity: eqs. 3 and 4, or one cosine over the whole feature."""
    axes = 2 if similarity == "node-cosine" else (1, 2)
    a, b = (f.descriptors[f.members].astype(float) * f.valid[..., None] for f in (first, second))
    a, b = (x / np.sqrt((x * x).sum(axis=axes, keepdims=True)).clip(1e-300) for x in (a, b))
    products = np.tensordot(a, b, ((1, 2), (1, 2)))
    if similarity == "cosine":
        return products
    return products / (a.any(axis=2).astype(float) @ b.any(axis=2).T).clip(1)


def clustered(seed, count, members, width, invalid=0.2, noise=0.3):
    """Noisy copies of a few features, so that many similarities lie near any high threshold."""
    rng = np.random.default_rng(seed)
    centres = rng.normal(size=(7, members, width)) * rng.random(width) ** 2
    nodes = centres[rng.integers(7, size=count)]
    nodes += rng.normal(size=nodes.shape) * centres.std() * noise * rng.random((count, 1, 1)) * 2
    nodes *= 10 ** rng.uniform(-1, 1, (count, 1, 1)) * (rng.random((count, members, 1)) > 0.02)
    return Features(
        np.zeros((count * members, 2), np.float32),
        np.float32(nodes.reshape(-1, width)),
        np.arange(count * members, dtype=np.int32).reshape(count, members),
        rng.random((count, members)) >= invalid,
    )


def assert_same_matches(matches, exact, threshold):
    got = np.zeros(exact.shape, bool)
    got[matches.features(), matches.entries] = True
    assert got.sum() == len(matches.entries)
    assert got[exact >= threshold].all() and not got[exact < threshold - 3e-6].any()
    np.testing.assert_allclose(matches.similarities, exact[got], atol=2e-6)


def learned(tables, threshold, similarity="node-cosine", workers=1):
    memory = vq.Dictionary(threshold)
    memory.begin(Layout(similarity, tables[0].members.shape[1], tables[0].descriptors.shape[1]))
    for table in tables:
        memory.add([table], Work(workers))
    return memory


@given(
    st.sampled_from(SIMILARITIES),
    st.integers(1, 300),
    st.integers(1, 11),
    st.integers(1, 70),
    st.sampled_from([0, 0.2, 0.8]),
    st.sampled_from([0.05, 0.5, 0.9, 0.95, 0.999]),
)
def test_the_search_gives_what_brute_force_does(level, similarity, count, members, width, invalid, threshold):
    features = clustered(count, count + 50, members, width, invalid)
    entries, queries = subset(features, slice(50, None)), subset(features, slice(100))
    index = ThresholdIndex(entries, threshold, similarity)
    index.add(np.arange(count))
    assert_same_matches(index.search(queries), brute_force(queries, entries, similarity), threshold)


@pytest.mark.parametrize("similarity", SIMILARITIES)
def test_the_search_is_exact_for_features_unlike_those_its_codes_were_fitted_on(level, similarity):
    alike, others = clustered(0, 700, 3, 20, 0, noise=0.001), clustered(1, 400, 3, 20)
    index = ThresholdIndex(replace(alike, descriptors=alike.descriptors + 100), 0.95, similarity)
    index.features = others
    index.add(np.arange(400))
    assert_same_matches(index.search(others), brute_force(others, others, similarity), 0.95)


def test_wide_features_and_more_matches_than_one_kernel_call_holds():
    for features in (clustered(0, 60, 150, 40, 0), clustered(0, 1100, 1, 3, 0)):
        index = ThresholdIndex(features, 0.5, "cosine")
        index.add(np.arange(len(features)))
        assert_same_matches(index.search(features), brute_force(features, features, "cosine"), 0.5)


def test_at_threshold_one_a_feature_matches_itself_alone(level):
    features = clustered(0, 100, 9, 40, 0)
    index = ThresholdIndex(features, 1)
    index.add(np.arange(100))
    assert index.search(features).entries.tolist() == list(range(100))


@pytest.mark.parametrize("similarity", SIMILARITIES)
def test_the_dictionary_is_algorithm_1_and_counts_against_its_final_entries(level, similarity):
    features = clustered(3, 1000, 4, 12, invalid=0.1)
    exact, entries = brute_force(features, features, similarity), []
    for feature in range(len(features)):
        if not (exact[feature, entries] >= 0.93).any():
            entries.append(feature)
    memory = learned([features], 0.93, similarity)
    assert 20 < len(entries) < 800 and memory.origins().tolist() == entries
    assert_same_matches(memory.observations(), exact[:, entries], 0.93)
    assert_same_matches(memory.query(features), exact[:, entries], 0.93)


def test_the_dictionary_depends_on_neither_workers_nor_splits():
    tables = [
        clustered(5, 1500, 5, 10),
        clustered(6, 0, 5, 10),
        clustered(7, 1, 5, 10),
        clustered(5, 700, 5, 10),
    ]
    whole = learned([Features.join(tables)], 0.9).state()
    for workers in (1, 3):
        np.testing.assert_equal(learned(tables, 0.9, workers=workers).state(), whole)


def test_a_restored_dictionary_answers_the_same_and_a_damaged_one_is_refused():
    features = clustered(0, 200, 9, 40)
    memory, fresh = learned([features], 0.9), vq.Dictionary(0.9)
    fresh.begin(memory.layout)
    fresh.restore(memory.state())
    np.testing.assert_equal(vars(fresh.query(features)), vars(memory.query(features)))
    for name in ("members", "origins", "entries", "starts"):
        with pytest.raises(ModelError):
            fresh.restore({**memory.state(), name: memory.state()[name] + 10_000})
    with pytest.raises(ModelError, match="order"):
        fresh.restore({**memory.state(), "starts": memory.state()["starts"][::-1]})


@pytest.mark.parametrize("threshold", [0, 1.01, np.nan, "high", True])
def test_an_impossible_threshold_is_refused(threshold):
    with pytest.raises(SettingError, match="threshold"):
        vq.Dictionary(threshold)


def test_the_kernels_refuse_indices_out_of_range():
    ones, pair = np.ones((1, 1), np.float32), np.zeros((1, 2), np.int32)
    good, bad = (kernels.Table(ones, np.full((1, 1), row, np.int32), ones) for row in (0, -1))
    with pytest.raises(ValueError, match="member"):
        kernels.compare(good, bad, True, pair)
    with pytest.raises(ValueError, match="range"):
        kernels.compare(good, good, True, pair + 1)
    with pytest.raises(ValueError, match="range"):
        kernels.refine(np.zeros((1, 64), np.int8), pair[0, :1], np.zeros((1, 64), np.uint8), pair - 1)
