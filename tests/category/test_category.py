"""The category preset: its views, feature, landmarks and ridge."""

import numpy as np
import pytest
from graphrec_plugins.landmarks import Landmarks
from graphrec_plugins.shape_grid import ShapeGrid

import graphrec
from graphrec.api import Features, Layout, View, Work


def fitted(images, labels, masks, **keywords):
    return graphrec.Recognizer("category", **keywords).fit(images, labels, masks)


def test_size_and_place_do_not_matter(shot, shots):
    examples = shots(0, 30)
    rec = fitted(*examples)
    for label in set(examples[1]):
        image, mask = shot(label, scale=2.5, size=500, centre=(300, 180), ground=200)
        (found,) = rec.detect(image, mask)
        assert found.label == label and found.score > 0.9 and found.scale == pytest.approx(2.5, rel=0.15)
        np.testing.assert_allclose(found.center, np.argwhere(mask).mean(axis=0)[::-1], atol=12)


@pytest.mark.parametrize("learn_masks", [True, False])
@pytest.mark.parametrize("ask_masks", [True, False])
def test_masks_are_optional_on_either_side(shots, learn_masks, ask_masks):
    def on_noise(images, labels, masks):
        rng = np.random.default_rng(len(images))
        grounds = (rng.integers(60, 190, (16, 16, 3), np.uint8).repeat(8, 0).repeat(8, 1) for _ in images)
        return (
            [np.where(m[..., None], i, g) for i, m, g in zip(images, masks, grounds, strict=True)],
            labels,
            masks,
        )

    (images, labels, masks), (queries, truth, query_masks) = on_noise(*shots(-6, 0, 6)), on_noise(*shots(3))
    rec = fitted(images, labels, masks if learn_masks else None)
    assert rec.predict(queries, query_masks if ask_masks else None).tolist() == truth


def test_one_example_scores_above_other_objects(shots):
    images, labels, masks = shots(0)
    rec = fitted(images[:1], labels[:1], masks[:1])
    own, *others = rec.label_scores(images, masks)[:, 0]
    assert own > 0.9 and max(others) < own and min(others) < 0.5
    assert rec.detect(np.zeros((80, 80), np.uint8)) == [] == rec.detect(images[0], np.zeros((128, 128), bool))


def test_mirroring_changes_only_the_handed_part(shots):
    planes = np.random.default_rng(0).random((3, 49, 49), np.float32)
    views = [View(p.copy(), p[0] > 0.3, np.eye(3), True) for p in (planes, planes[..., ::-1])]
    ours, mirrored = (ShapeGrid().describe(view).descriptors.reshape(3, -1) for view in views)
    np.testing.assert_allclose(ours * [[1], [1], [-1]], mirrored, atol=1e-5)
    images, _, masks = shots(25)
    pair = [images[0], images[0][:, ::-1]], ["left", "right"], [masks[0], masks[0][:, ::-1]]
    images, _, masks = shots(23)
    assert (
        fitted(*pair).predict([images[0], images[0][:, ::-1]], [masks[0], masks[0][:, ::-1]]).tolist()
        == pair[1]
    )


@pytest.mark.parametrize("count", [1000, 25])
def test_the_ridge_solves_its_equation(shots, count):
    model = fitted(*shots(-20, -5, 5, 20), memory=("landmarks", {"count": count})).model_
    (channel,), ((spread, weights),) = model.channels, model.readout._fits
    origins = channel.memories[0].origins()
    units = np.vstack([model.channels[0].features_of(example).vectors() for example in range(20)]).astype(
        float
    )
    units /= np.linalg.norm(units, axis=1, keepdims=True)
    kernel = np.exp(1.2 * (units @ units[origins].T - 1) / spread)
    targets = np.eye(5)[model.examples.label_of[channel.owners]]
    expected = np.linalg.solve(kernel.T @ kernel + 0.01 * kernel[origins], kernel.T @ targets)
    assert len(origins) == min(count, 40)
    np.testing.assert_allclose(kernel @ weights, kernel @ expected, atol=0.02)


def test_a_rare_kind_gets_a_landmark():
    rows = 1 + np.random.default_rng(0).normal(0, 0.01, (2000, 16))
    rows[777, :8] = 0
    memory = Landmarks(16)
    memory.begin(Layout("cosine", 1, 16))
    memory.add([Features.of_nodes(np.zeros((2000, 2)), rows)], Work())
    assert len(memory.origins()) == 16 and 777 in memory.origins()


def test_the_history_of_a_model_does_not_show(shots, tmp_path):
    examples, (queries, _, masks) = shots(-9, 0, 9), shots(4)
    few = {"memory": ("landmarks", {"count": 20})}
    first, rest = ([column[part] for column in examples] for part in (slice(12), slice(12, None)))
    expected = fitted(*examples, workers=1, **few).label_scores(queries, masks)
    fitted(*first, workers=3, **few).save(tmp_path / "kinds.grec")
    rec = graphrec.load(tmp_path / "kinds.grec")
    before = rec.label_scores(queries, masks)
    assert np.array_equal(rec.partial_fit(*rest).label_scores(queries, masks), expected)
    assert np.array_equal(rec.forget(rest[1][0]).label_scores(queries, masks), before)


def test_other_parts(shots):
    images, labels, masks = shots(0)
    assert fitted(images, labels, masks, features=["shape-grid", "node"]).score(images, labels, masks) == 1
    with pytest.raises(graphrec.SettingError, match=r"'ridge'.*'vq'"):
        fitted(images, labels, masks, memory="vq")


@pytest.mark.parametrize(("scale", "size"), [(0.5, 90), (1, 128), (1.2, 1500)])
def test_a_plain_background_is_left_out_on_either_side(shot, shots, scale, size):
    images, labels, masks = shots(0)
    plain = [shot(label, 2, scale, size, (0.45 * size, 0.55 * size), ground=255)[0] for label in labels]
    assert fitted(images, labels, masks).predict(plain).tolist() == labels
    assert fitted(plain, labels, None).predict(images, masks).tolist() == labels
    assert fitted(plain, labels, False).label_scores(plain).max(axis=1).min() > 0.7
