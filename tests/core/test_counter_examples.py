import pickle

import numpy as np
import pytest
from default.staging import THINGS, desk, labels

import graphrec
from graphrec import InputError, NotFittedError, Recognizer, show
from graphrec.config.presets import PRESETS
from graphrec.demo import drawings

NAMES = ["coffee", "mint-tea", "sardines"]


@pytest.fixture(params=PRESETS)
def taught(request, shot):
    """Its first example is a counter-example, the sardines; and a cut-out of each object."""
    shots = map(shot, ["sardines", "coffee", "mint-tea"])
    images = [np.dstack([image, mask * np.uint8(255)]) for image, mask in shots]
    recognizer = Recognizer(request.param, workers=1)
    recognizer.fit(images, [None, "coffee", "mint-tea"], categories={"kind": [None, "bean", "leaf"]})
    return recognizer, dict(zip(["sardines", "coffee", "mint-tea"], images, strict=True))


def test_none_is_never_an_answer(taught):
    recognizer, images = taught
    assert recognizer.classes_.tolist() == ["coffee", "mint-tea"]
    assert recognizer.detect(images["sardines"]) == []
    (found,) = recognizer.detect(images["coffee"])
    assert (found.label, found.categories) == ("coffee", {"kind": "bean"})
    ranked = recognizer.rank(images["sardines"], n=5)
    assert sorted(labels(ranked)) == ["coffee", "mint-tea"]
    assert all(label is not None for each in (found, *ranked) for label, _ in each.alternatives)
    queries = [images[name] for name in NAMES]
    first = recognizer.rank(images["sardines"])[0].label
    assert recognizer.predict(queries).tolist() == ["coffee", "mint-tea", first]
    scores = recognizer.label_scores(queries)
    assert scores.shape == (3, 2) and scores[:2].argmax(axis=1).tolist() == [0, 1]
    assert recognizer.score(queries, ["coffee", "mint-tea", None]) == 1


def test_they_are_saved_pickled_forgotten_and_added(taught, tmp_path):
    recognizer, images = taught
    recognizer.save(tmp_path / "model.grec")
    for twin in (graphrec.load(tmp_path / "model.grec"), pickle.loads(pickle.dumps(recognizer))):
        assert twin.examples_[0].label is None and twin.detect(images["sardines"]) == []
        assert twin.detect(images["coffee"]) == recognizer.detect(images["coffee"])
    assert list(recognizer.forget(None).examples_) == [1, 2]
    with pytest.raises(InputError, match="no counter-examples"):
        recognizer.forget(None)
    recognizer.partial_fit([images["sardines"]], [None], classes=NAMES)
    assert recognizer.detect(images["sardines"]) == []
    assert labels(recognizer.detect(images["mint-tea"])) == ["mint-tea"]


def test_a_look_alike_is_silenced_at_any_threshold_and_the_object_beside_it_is_not():
    image = np.hstack([desk(0), desk(1)])
    drawings.paste(image, THINGS["cherry-juice"], (160, 160), 10)
    sibling = THINGS["cherry-juice"].copy()
    sibling[-34:-14, 10:60, :3] = 255
    drawings.paste(image, sibling, (480, 160), -20)
    recognizer = Recognizer(workers=1, threshold=0.01).fit([THINGS["cherry-juice"]], ["cherry"])

    def on(x):
        return [
            each for each in recognizer.detect(image) if np.hypot(*np.subtract(each.center, (x, 160))) < 20
        ]

    assert labels(on(160)) == labels(on(480)) == ["cherry"]
    recognizer.partial_fit([sibling], [None])
    for threshold in (0, 0.01, None, {"cherry": 0}):
        recognizer.threshold = threshold
        assert labels(on(160)) == ["cherry"] and on(480) == []


def test_a_model_of_nothing_but_counter_examples_waits_for_labels():
    recognizer = Recognizer(workers=1).partial_fit([THINGS["gear"]], [None])
    with pytest.raises(NotFittedError, match="only counter-examples"):
        recognizer.detect(desk())
    with pytest.warns(UserWarning, match="already learned as a counter-example"):
        recognizer.partial_fit([THINGS["gear"]], [None])
    recognizer.partial_fit([THINGS["coffee"]], [7], categories={"kind": ["bean"]})
    assert recognizer.predict([THINGS["gear"]]).tolist() == [7]
    assert not recognizer.forget(7).forget(None).examples_


def test_the_pictures_call_them_counter_examples(taught):
    recognizer, images = taught
    why = str(recognizer.explain(images["sardines"]))
    assert "what a counter-example matches is not reported" in why and "None" not in why
    page = recognizer._repr_html_()
    assert "Labels: 2." in page and "counter-example (1)" in page
    assert show.contact_sheet(recognizer, [None]).width < show.contact_sheet(recognizer).width
    if recognizer.preset == "model-graph":
        assert set(recognizer.saliencies(images["sardines"])["kind"]) == {"bean", "leaf"}
        assert None not in recognizer.salient_categories(images["sardines"])["kind"]
