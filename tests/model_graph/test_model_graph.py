"""The model-graph preset as a whole, beside a plain statement of the paper's equations."""

from dataclasses import dataclass

import numpy as np
import pytest
from graphrec_plugins.parquet import Parquet
from graphrec_plugins.readouts.network import Network
from scipy.ndimage import gaussian_filter

import graphrec
from graphrec.api import Calculator, Features, SettingError, View
from graphrec.api.gabor import GaborBank, unit_amplitudes

DISC = np.hypot(*np.mgrid[-40:40, -40:40]) < 34
LABELS = ["a", "a", "b", "b", "c", "c", "d", "d"]
KINDS = {"half": [0, 0, 0, 0, 1, 1, 1, 1], "pair": ["w", "x", "w", "x", "y", "y", "z", "z"]}


def texture(seed, variant=0, size=80):
    """A disc of blobs on black. Variants of one seed are alike."""
    noise = [np.random.default_rng(key).normal(size=(size, size)) for key in (seed, (seed, variant))]
    blobs = gaussian_filter(noise[0] + 0.35 * noise[1], 1.3)
    return np.uint8((128 + 300 * blobs).clip(0, 255) * DISC)


def scene(*placed, shape=(200, 300)):
    canvas = np.zeros(shape, np.uint8)
    for image, x, y in placed:
        canvas[y : y + 80, x : x + 80] = image
    return canvas


EXAMPLES = [texture(n // 2, n % 2) for n in range(8)]


def learned(count=8, categories=None, **keywords):
    recognizer = graphrec.Recognizer("model-graph", **{"workers": 1, **keywords})
    return recognizer.fit(
        EXAMPLES[:count], LABELS[:count], [DISC] * count, poses=range(count), categories=categories
    )


@pytest.fixture(scope="module")
def recognizer():
    return learned()


def parquets(image, mask, is_example=True):
    """Each parquet as {member: (place, unit jet)} of its valid nodes (eqs. 2 and 6, figure 13)."""
    jets, energetic = unit_amplitudes(graphrec.jets(image))
    inside = energetic & (True if mask is None else mask[4::10, 4::10])
    valid = inside if is_example else energetic
    return [
        {
            (i, j): ((10 * (x + j) + 4, 10 * (y + i) + 4), jets[y + i, x + j])
            for i, j in np.ndindex(3, 3)
            if valid[y + i, x + j]
        }
        for y, x in np.ndindex(valid.shape[0] - 2, valid.shape[1] - 2)
        if inside[y : y + 3, x : x + 3].sum() >= 5
    ]


def match(first, second, threshold):
    """Eqs. 3 to 5."""
    shared = first.keys() & second.keys()
    return bool(shared) and sum(first[v][1] @ second[v][1] for v in shared) / len(shared) >= threshold


@pytest.fixture(scope="module")
def dictionary():
    """Algorithm 1 twice: (parquet, threshold, source) of each entry, and its observations by example."""
    features, entries = [parquets(image, DISC) for image in EXAMPLES], []
    for threshold in (0.9, 0.95):
        chosen = []
        for source, table in enumerate(features):
            for parquet in table:
                if not any(match(parquet, *entry[:2]) for entry in chosen):
                    chosen.append((parquet, threshold, source))
        entries += chosen
    return entries, np.array(
        [[sum(match(f, *entry[:2]) for f in table) for table in features] for entry in entries]
    )


def plain_saliencies(counts, found, categories, weighting):
    """Eqs. 9 to 12, and 26."""
    names = list(dict.fromkeys(categories))
    counts = counts @ np.equal.outer(categories, names)
    p = counts / counts.sum(axis=1, keepdims=True)
    information = np.log(len(names)) + (p * np.log(p + (p == 0))).sum(axis=1)
    return dict(
        zip(names, (found * (information if weighting == "entropy" else 1)) @ (counts > 0), strict=True)
    )


def plain_score(pairs):
    """Eqs. 17 to 24, for one candidate's corresponding features."""
    image, model = ({place: jet for pair in pairs for place, jet in pair[side].values()} for side in (0, 1))
    moves = {(a - x, b - y) for a, b in image for x, y in model}
    sums = (
        sum(jet @ image.get((x + dx, y + dy), 0 * jet) for (x, y), jet in model.items()) for dx, dy in moves
    )
    return max(sums, default=0) / max(len(model), 1)


def test_table_2_and_figure_11():
    counts = np.array([[7, 2], [7, 12], [4, 4], [3, 1], [7, 0], [3, 2], [0, 2], [0, 2]])
    entries, categories = np.indices(counts.shape).reshape(2, -1).repeat(counts.ravel(), axis=1)
    network = Network.of_observations(entries, categories, counts.shape)
    information = [0.1634, 0.035, 0, 0.1307, 0.6931, 0.0201, 0.6931, 0.6931]
    np.testing.assert_allclose(network.information, information, atol=2e-4)
    weights = [network.saliencies(np.array([t]), network.information[[t]]) for t in range(8)]
    expected = [
        [0.1634, 0.035, 0, 0.1307, 0.6931, 0.0201, 0, 0],
        [0.1634, 0.035, 0, 0.1307, 0, 0.0201, 0.6931, 0.6931],
    ]
    np.testing.assert_allclose(np.transpose(weights), expected, atol=2e-4)


@pytest.mark.parametrize("weighting", ["entropy", "uniform"])
@pytest.mark.parametrize(("categories", "theta"), [(None, 0.1), (KINDS, (0.6, 0.2))])
def test_saliencies_candidates_and_scores_follow_the_equations(dictionary, weighting, categories, theta):
    (entries, counts), image = (
        dictionary,
        scene((texture(1, 2), 10, 0), (texture(2, 2) // 2, 80, 3), shape=(90, 160)),
    )
    table = [(f, t) for f in parquets(image, None) for t, entry in enumerate(entries) if match(f, *entry[:2])]
    found = np.isin(range(len(entries)), [t for _, t in table])
    recognizer = learned(categories=categories, theta=theta, weighting=weighting)
    trace = recognizer.trace(image)
    candidates = set(range(8))
    for (name, column), factor in zip(
        (categories or {"example": range(8)}).items(), np.ravel(theta), strict=True
    ):
        saliencies = plain_saliencies(counts, found, column, weighting)
        salient = {c for c, value in saliencies.items() if value >= factor * max(saliencies.values())}
        assert recognizer.saliencies(image)[name] == pytest.approx(saliencies)
        assert set(recognizer.salient_categories(image)[name]) == salient
        candidates &= {example for example in range(8) if column[example] in salient}
    assert {each.example for each in trace.proposed} == candidates and len(candidates) > 1
    for example in candidates:
        expected = plain_score([(f, entries[t][0]) for f, t in table if entries[t][2] == example])
        best = max(each.score for each in trace.verified if each.example == example)
        assert best == pytest.approx(expected, abs=1e-5)


def test_the_answer_has_its_place_pose_and_graph(recognizer):
    [found] = recognizer.rank(scene((EXAMPLES[4], 130, 60)))
    assert (found.label, found.pose, found.example) == ("c", 4, 4) and found.score > 0.97
    np.testing.assert_allclose(found.matrix, [[1, 0, 130], [0, 1, 60], [0, 0, 1]])
    np.testing.assert_allclose(found.graph.xy - found.graph.example_xy - (130, 60), 0)
    assert found.graph.similarities.mean() == pytest.approx(found.score)


def test_asking_for_more_labels_finds_each_object_and_keeps_the_first(recognizer):
    image = scene((EXAMPLES[0], 10, 10), (texture(3, 2), 183, 94))
    ranked = recognizer.rank(image, n=4)
    assert ranked[0] == recognizer.rank(image)[0] and [each.label for each in ranked[:2]] == ["a", "d"]
    assert len({each.label for each in ranked}) == 4
    assert [each.score for each in ranked] == sorted((each.score for each in ranked), reverse=True)
    assert ranked[1].center == pytest.approx((223, 134), abs=5)


def test_detect_gives_each_copy_once_and_nothing_for_the_unknown(recognizer):
    found = recognizer.detect(scene((EXAMPLES[2], 10, 20), (EXAMPLES[2], 200, 100), (texture(9), 100, 0)))
    assert sorted((each.label, *each.matrix[:2, 2]) for each in found) == [("b", 10, 20), ("b", 200, 100)]
    for empty in (texture(9), scene(), scene() + 255, np.eye(3, dtype=np.uint8), EXAMPLES[0][:, 30:45]):
        assert recognizer.detect(empty) == []
    assert recognizer.rank(scene())[0].score == 0 and recognizer.salient_categories(scene()) == {
        "example": []
    }


def test_detect_finds_an_example_that_repeats_itself_and_so_has_few_entries():
    woven = np.tile(texture(0)[30:50, 30:50], (16, 16))
    recognizer = graphrec.Recognizer("model-graph").fit([woven], ["cloth"])
    assert [each.label for each in recognizer.detect(woven)] == ["cloth"]
    assert recognizer.detect(woven[:60, :60]) == []


def test_one_example_is_found_although_its_entries_carry_no_information():
    single = learned(1)
    assert single.saliencies(EXAMPLES[0]) == {"example": {0: 0}}
    assert [each.label for each in single.detect(scene((EXAMPLES[0], 50, 50)))] == ["a"]


def test_an_empty_intersection_is_decided_by_the_finest_partitioning():
    images = [*(texture(n) for n in range(3)), texture(3)]
    masks = [DISC & (np.arange(80) < 50)] * 3 + [DISC]
    recognizer = graphrec.Recognizer("model-graph", theta=1).fit(
        images, list("abcd"), masks, categories={"coarse": [0, 0, 0, 1], "fine": list("abcd")}
    )
    image = scene(*((each, 100 * (n % 2), 100 * (n // 2)) for n, each in enumerate(images)))
    assert recognizer.salient_categories(image) == {"coarse": [0], "fine": ["d"]}
    assert recognizer.predict([image]).tolist() == ["d"]


def test_theta_chooses_the_partitionings():
    recognizer = learned(categories=KINDS)
    for theta, names in (
        (0.5, ["half", "pair", "example"]),
        ((0.5, 0.5), ["half", "pair"]),
        ({"label": 1}, ["half", "pair", "label"]),
    ):
        assert list(recognizer.set_params(theta=theta).saliencies(EXAMPLES[0])) == names
    for theta in ((0.5,), {"colour": 0.5}):
        with pytest.raises(SettingError, match="theta"):
            recognizer.set_params(theta=theta).predict(EXAMPLES[:1])


def test_a_bunch_graph_explains_an_image_that_is_half_of_each_of_two_examples():
    left = np.arange(80) < 40
    halves = [scene((texture(0), 0, 0), shape=(120, 120)), scene((texture(1), 30, 20), shape=(120, 120))]
    image, graphs = np.where(left, texture(0), texture(1)), []
    for bunch in (1, 2):
        recognizer = graphrec.Recognizer("model-graph", theta=0.1, verifier=("scan", {"bunch": bunch}))
        [found] = recognizer.fit(halves, ["a", "a"], [each > 0 for each in halves]).rank(image)
        assert found.center == pytest.approx((40, 40), abs=2) and found.score > 0.9
        graphs.append(found.graph)
    assert (
        len(graphs[1].xy) > len(graphs[0].xy)
        and graphs[1].xy[:, 0].min() < 20 < 60 < graphs[1].xy[:, 0].max()
    )


def test_splits_workers_forgetting_and_saving_change_nothing(recognizer, tmp_path):
    other = learned(3, workers=3).partial_fit([texture(9)], ["x"], [DISC], poses=[0])
    other.partial_fit(EXAMPLES[3:], LABELS[3:], [DISC] * 5, poses=range(3, 8)).forget("x").save(
        tmp_path / "m.grec"
    )
    image = scene((texture(2, 3), 33, 41))
    for each in (other, graphrec.load(tmp_path / "m.grec")):
        assert [*each.saliencies(image)["example"].values()] == [
            *recognizer.saliencies(image)["example"].values()
        ]
        assert each.rank(image)[0].score == recognizer.rank(image)[0].score


@dataclass
class Corners(Calculator):
    """Jets at points that lie on no grid."""

    def describe(self, view):
        from scipy.ndimage import maximum_filter

        xy = np.argwhere((view.grey == maximum_filter(view.grey, 7)) & (view.grey > 0.5))[:, ::-1]
        return Features.of_nodes(xy, np.abs(GaborBank().at(view.grey, xy)))


@pytest.mark.parametrize(
    "keywords",
    [
        {"features": ["parquet", ("parquet", {"step": 8, "size": 2, "scales": 3})]},
        {"features": Corners()},
        {"features": "square", "memory": "neural-map"},
        {"verifier": "none"},
    ],
    ids=["two grids", "no grid", "best match", "no verifier"],
)
def test_other_parts_name_and_place_the_object(keywords):
    recognizer = learned(**keywords)
    [found] = recognizer.rank(scene((EXAMPLES[2], 80, 40), shape=(160, 240)))
    assert found.label == "b" and found.center == pytest.approx((120, 80), abs=4)
    assert recognizer.detect(scene()) == []


@pytest.mark.parametrize("shape", [(1, 1), (24, 90), (25, 25), (47, 66)])
@pytest.mark.parametrize("is_example", [True, False])
def test_parquets_are_those_with_a_majority_in_the_mask(shape, is_example):
    rng = np.random.default_rng(0)
    grey, mask = rng.random(shape, np.float32), rng.random(shape) < 0.7
    features = Parquet().describe(View(grey[None], mask, np.eye(3), is_example))
    expected = parquets(grey, mask, is_example) if min(shape) > 24 else []
    got = [
        features.xy[members[valid]].tolist()
        for members, valid in zip(features.members, features.valid, strict=True)
    ]
    assert got == [[list(place) for place, _ in parquet.values()] for parquet in expected]
