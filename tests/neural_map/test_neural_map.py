"""The second paper's features, vote and preset, and its memory behind model graphs."""

import pickle

import numpy as np
import pytest
from graphrec_plugins.grids import Grid, Node, Square
from graphrec_plugins.readouts.taxonomy import branches_of, descend

import graphrec
from graphrec.api import View, Work

SMALL = ("neural-map", {"neurons": 40})


def view_of(mask):
    return View(np.random.default_rng(0).random((1, *mask.shape), np.float32), mask, np.eye(3), True)


def disc(radius):
    return np.hypot(*(np.mgrid[:90, :110] - 45)) < radius


@pytest.mark.parametrize(
    ("square", "five"),
    [
        (Square(), [[-10, -10], [10, -10], [0, 0], [-10, 10], [10, 10]]),
        (Square(neighbours="nearest"), [[0, -10], [-10, 0], [0, 0], [10, 0], [0, 10]]),
    ],
)
def test_nodes_and_squares_are_the_jets_inside_the_mask(square, five):
    view = view_of(disc(33))
    inside = {(x, y) for x in range(4, 110, 10) for y in range(4, 90, 10) if view.mask[y, x]}
    nodes, squares = Node().describe(view), square.describe(view)
    assert set(map(tuple, nodes.centres())) == inside
    assert set(map(tuple, squares.centres())) == {
        at for at in inside if inside.issuperset(map(tuple, np.add(at, five)))
    }
    jets = graphrec.jets(view.grey, points=(squares.centres()[:, None] + five).reshape(-1, 2))
    np.testing.assert_allclose(squares.vectors(), np.abs(jets).reshape(-1, 200), atol=1e-6)  # eq. 1


def test_grids_are_thinned_to_the_smallest_example_by_the_seed():
    views = [view_of(disc(radius)) for radius in (40, 25, 33)]
    fewest = len(Node().describe(views[1]))

    def kept(seed, view):
        grid = Grid()
        grid.fit(views, Work(seed=seed))
        table = grid.describe(view)
        assert table.members.shape == (1, fewest)
        return set(map(tuple, table.xy[table.members[table.valid]]))

    assert [len(kept(0, view)) for view in views] == [fewest] * 3
    assert kept(0, views[0]) == kept(0, views[0]) != kept(1, views[0])
    assert kept(0, view_of(disc(15))) == set(map(tuple, Node().describe(view_of(disc(15))).xy))


@pytest.mark.parametrize(
    ("votes", "winner"),
    [
        ({"animal cow": 35, "animal dog": 34, "animal horse": 31, "fruit pear": 69}, "animal cow"),
        ({"animal cow": 35, "animal dog": 34, "animal horse": 31, "fruit pear": 70}, "animal cow"),
        ({"animal cow": 35, "animal dog": 34, "animal horse": 31, "fruit pear": 71}, "fruit pear"),
        ({"a x": 50, "a y": 50, "b x": 45, "b y": 46, "c x": 90}, "a x"),
        ({"a x 1": 6, "a x 2": 5, "a y 1": 9, "b z 1": 10}, "a y 1"),
        ({"a": 1, "b": 2}, "b"),
    ],
)
def test_the_30_per_cent_rule(votes, winner):
    branches = branches_of([tuple(path.split()) for path in votes])
    examples, _ = descend(branches, np.array(list(votes.values()), float), 0.3)
    assert list(votes)[examples[0]] == winner and sorted(examples) == [*range(len(votes))]


@pytest.mark.parametrize("features", ["grid", "square", "node"])
@pytest.mark.parametrize("memory", [SMALL, ("vq", {"threshold": 0.95})], ids=["neural-map", "vq"])
def test_the_preset_names_each_level(shots, features, memory):
    images, labels, masks = shots(-4, 0, 4)
    families = {label: f"family {index // 6}" for index, label in enumerate(labels)}
    rec = graphrec.Recognizer("neural-map", features=features, memory=memory)
    rec.fit(images, labels, masks, categories={"family": [families[label] for label in labels]})
    for image, label, mask in zip(*shots(0 if features == "grid" else 2), strict=True):
        (found,) = rec.detect(image, mask)
        assert (found.label, dict(found.categories)) == (label, {"family": families[label]})
        ranked = rec.rank(image, mask, n=5)
        assert ranked[0] == found and len({each.label for each in ranked}) == 5
        assert sorted(ranked, key=lambda each: -each.score) == list(ranked)
    assert rec.detect(np.zeros((128, 128), np.uint8)) == []


@pytest.mark.parametrize("features", ["parquet", "square", "node"])
@pytest.mark.parametrize("memory", [SMALL, "vq"], ids=["neural-map", "vq"])
def test_either_memory_serves_model_graphs(shot, shots, features, memory):
    images, labels, masks = shots(0)
    rec = graphrec.Recognizer("model-graph", features=features, memory=memory).fit(images, labels, masks)
    for label in labels:
        (found,) = rec.rank(*shot(label, size=180, centre=(94, 84)))
        assert found.label == label and len(found.graph.xy)
        np.testing.assert_allclose(found.matrix[:2, 2], (30, 20), atol=3)


def gas_of(rec):
    return rec.model_.channels[0].memories[0].gas


def fitted(examples, **keywords):
    return graphrec.Recognizer("neural-map", memory=SMALL, **keywords).fit(*examples)


def test_the_seed_decides_the_gas_and_the_workers_do_not(shots):
    one, many, other = (fitted(shots(0, 9), workers=n, random_state=s) for n, s in ((1, 0), (3, 0), (1, 1)))
    assert np.array_equal(gas_of(one).weights, gas_of(many).weights)
    assert not np.array_equal(gas_of(one).weights, gas_of(other).weights)


def test_partial_fit_goes_on_with_the_gas_and_forget_rebuilds_it(shots, tmp_path):
    examples = shots(0, 9)
    first, rest = ([column[part] for column in examples] for part in (slice(8), slice(8, None)))
    rec = fitted(first)
    before = gas_of(rec)
    rec.save(tmp_path / "map.grec")
    twins = [graphrec.load(tmp_path / "map.grec"), pickle.loads(pickle.dumps(rec))]
    rec.partial_fit(*rest)
    assert before.seen < gas_of(rec).seen < 1.5 * before.seen
    assert rec.predict(examples[0], examples[2]).tolist() == examples[1]
    for twin in twins:
        assert np.array_equal(gas_of(twin.partial_fit(*rest)).weights, gas_of(rec).weights)
    assert np.array_equal(gas_of(rec.forget(rest[1][0])).weights, before.weights)


def test_a_closed_set_answer_needs_no_match_above_the_threshold(shots):
    rec = graphrec.Recognizer("neural-map", features="grid", memory=("vq", {"threshold": 1})).fit(*shots(0))
    images, labels, masks = shots(0)
    images = [image // 2 + np.uint8(9) for image in images]
    assert rec.detect(images[0], masks[0]) == []
    assert rec.predict(images, masks).tolist() == labels
