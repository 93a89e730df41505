import pickle

import numpy as np
import pytest
from PIL import Image
from sklearn import config_context
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.metrics import top_k_accuracy_score
from sklearn.model_selection import GridSearchCV, cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.validation import check_is_fitted

from graphrec import InputError, Recognizer, load
from graphrec.demo import drawings


@pytest.fixture(scope="module")
def views():
    """Three objects on white, each at four angles, in one array."""
    images, labels = np.full((12, 144, 144, 3), 255, np.uint8), ["coffee", "mint-tea", "sardines"] * 4
    for number, (image, label) in enumerate(zip(images, labels, strict=True)):
        drawings.paste(image, drawings.objects()[label], (72, 72), number // 3 * 90, 0.55)
    return images, labels


def test_a_clone_has_the_settings_and_nothing_learned(views):
    original = Recognizer(scale=(0.5, 2), features=("colour-parquet", {}), threshold=0.3).fit(*views)
    twin = clone(original)
    assert is_classifier(twin) and twin.get_params() == original.get_params()
    check_is_fitted(original)
    with pytest.raises(NotFittedError):
        check_is_fitted(twin)


def test_it_ends_a_pipeline(views):
    images, labels = views
    bgr = images[..., ::-1]
    pipeline = make_pipeline(FunctionTransformer(np.flip, kw_args={"axis": -1}), Recognizer())
    pipeline.set_params(recognizer__workers=1).fit(bgr[:3], labels[:3], recognizer__poses=[0, 0, 0])
    assert pipeline.score(bgr[3:], labels[3:]) == 1
    assert pipeline.classes_.tolist() == labels[:3]
    assert pickle.loads(pickle.dumps(pipeline)).predict(bgr[3:6]).tolist() == labels[3:6]
    assert "Recognizer" in pipeline._repr_html_()


@pytest.mark.parametrize("form", ["array", "list", "paths"])
def test_cross_validation_takes_images_in_any_form(views, form, tmp_path):
    images, labels = views
    if form == "paths":
        paths = [str(tmp_path / f"{number}.png") for number in range(len(images))]
        for image, path in zip(images, paths, strict=True):
            Image.fromarray(image).save(path)
        images = np.array(paths)
    images = list(images) if form == "list" else images
    assert cross_val_score(Recognizer(), images, labels, cv=2, error_score="raise").tolist() == [1, 1]


def test_masks_are_split_with_their_images_and_scores_follow_classes(views):
    images, labels = views
    masks = list(images.min(axis=3) < 250)
    scores = cross_val_predict(
        Recognizer(), images, labels, cv=2, method="predict_proba", params={"masks": masks}
    )
    assert top_k_accuracy_score(labels, scores, k=1) == 1


def test_a_grid_search_refits_with_its_best_setting(views):
    images, labels = views
    upright_then_turned = [(np.arange(3), np.arange(3, 12))]
    search = GridSearchCV(Recognizer(), {"rotation": [0, 180]}, cv=upright_then_turned, error_score="raise")
    search.fit(images, [labels.index(label) for label in labels])
    assert search.best_score_ == 1 and search.predict(images[:3]).tolist() == [0, 1, 2]
    assert search.best_estimator_.rotation == search.best_params_["rotation"]


def test_no_seed_is_the_default_seed(views, tmp_path):
    images, labels = views
    Recognizer(random_state=None).fit(images[:3], labels[:3]).save(tmp_path / "model")
    assert load(tmp_path / "model").rank(images[3]) == Recognizer().fit(images[:3], labels[:3]).rank(
        images[3]
    )


def test_classes_and_weights(views):
    images, labels = views
    recognizer = Recognizer().partial_fit(images[:2], labels[:2], classes=np.unique(labels))
    assert recognizer.score(images[:3], labels[:3], sample_weight=np.array([1, 2, 5])) == 3 / 8
    with pytest.raises(InputError, match="'sardines' is not among"):
        recognizer.partial_fit(images[2:3], labels[2:3], classes=labels[:2])
    for weights in ([0, 0], [1], [1, np.nan], "ab"):
        with pytest.raises(InputError, match="weight"):
            recognizer.score(images[:2], labels[:2], sample_weight=weights)


def test_metadata_is_routed_through_clones_and_pipelines(views):
    images, labels = views
    with config_context(enable_metadata_routing=True):
        plain = make_pipeline(FunctionTransformer(), Recognizer()).fit(images[:3], labels[:3])
        assert plain.score(images[:3], labels[:3]) == 1 and plain.predict_proba(images[:1]).shape == (1, 3)
        asking = Recognizer().set_fit_request(poses="angles").set_score_request(sample_weight=True)
        pipeline = clone(make_pipeline(FunctionTransformer(), asking))
        pipeline.fit(images[:2], labels[:2], angles=[10, 20])
        assert [each.pose for each in pipeline[-1].examples_.values()] == [10, 20]
        assert pipeline.score(images[:3], labels[:3], sample_weight=[1, 2, 5]) == 3 / 8
        routed = {"angles": np.arange(6), "sample_weight": np.ones(6)}
        assert cross_val_score(pipeline, images[:6], labels[:6], cv=2, params=routed).tolist() == [1, 1]
