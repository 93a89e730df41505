import json
import shutil
from dataclasses import replace
from html.parser import HTMLParser
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

import graphrec
from graphrec.demo import drawings
from graphrec.errors import GraphrecError, InputError
from graphrec.evaluation import audit, cross_validate, evaluate, report, write_report
from graphrec.evaluation.metrics import Curve
from graphrec.evaluation.outcomes import Outcome, Truth, pair_up
from graphrec.inputs.sets import ExampleSet, read_examples

AWKWARD = "<b>$x^$ & å"
KINDS = {"cherry-juice": "juice", "plum-juice": "juice", "coffee": "dry", "oat-flakes": "dry"}


@pytest.fixture(scope="module")
def views(tmp_path_factory):
    """Three views of each of four objects, in nested folders."""
    root = tmp_path_factory.mktemp("views")
    for label, kind in KINDS.items():
        (root / kind / label).mkdir(parents=True)
        for view, angle in enumerate((-4, 0, 4)):
            canvas = np.full((128, 128, 3), 255, np.uint8)
            drawings.paste(canvas, drawings.objects()[label], (64, 64), angle, 0.5)
            Image.fromarray(canvas).save(root / kind / label / f"{view}.png")
    return root


def listed(images, labels, poses=None):
    return ExampleSet(list(map(str, images)), labels, None, None, poses, None, "a list")


def view(views, label, number):
    return views / KINDS[label] / label / f"{number}.png"


@pytest.fixture(scope="module")
def recognizer(views):
    return graphrec.Recognizer("category", workers=2).fit(
        [view(views, label, 1) for label in KINDS],
        ["cherry-juice", "plum-juice", 7, AWKWARD],
        poses=[350] * 4,
        categories={"kind": list(KINDS.values())},
    )


def test_accuracy_at_each_level_with_confusions_and_poses(views, recognizer):
    images = [view(views, label, 0) for label in KINDS]
    result = evaluate(
        recognizer, listed(images, ["cherry-juice", "cherry-juice", "7", AWKWARD], [10, 0, 340, 350])
    )
    assert [(tally.name, tally.right, tally.total) for tally in result.tallies] == [
        ("kind", 4, 4),
        ("label", 3, 4),
    ]
    assert result.tallies[-1].confusions() == [("cherry-juice", "plum-juice", 1)]
    assert result.pose_errors == [20, 10, 0]
    assert [outcome.image for outcome in result.mistakes] == [str(images[1])]
    assert not result.warnings
    assert "cherry-juice was taken for plum-juice" in result.summary()
    assert json.loads(json.dumps(result.to_dict()))["accuracy"] == 0.75


def test_learned_images_unknown_labels_and_bad_files_are_reported(views, recognizer, tmp_path):
    copy = shutil.copy(view(views, "coffee", 1), tmp_path / "renamed.png")
    images = [
        view(views, "coffee", 1),
        copy,
        view(views, "coffee", 2),
        view(views, "coffee", 0),
        tmp_path / "no.png",
    ]
    result = evaluate(recognizer, listed(images, ["7", "7", "7", "cofee", "7"]))
    assert [trial.learned for trial in result.trials] == [True, True, False, False]
    assert "learned 2 of the 4" in result.warnings[0] and "'cofee'" in result.warnings[1]
    assert result.tallies[-1].total == 3
    assert len(result.failures) == 1 and "no.png" in result.failures[0]
    with pytest.raises(InputError, match=r"no\.png"):
        evaluate(recognizer, listed(images[-1:], ["7"]))


def test_test_folders_may_be_named_by_category(views, recognizer):
    result = evaluate(recognizer, listed([view(views, "plum-juice", 0)], ["juice"]))
    assert [(tally.name, tally.accuracy) for tally in result.tallies] == [("kind", 1)]


@pytest.mark.parametrize(("by", "levels"), [("view", ["level1", "label"]), ("object", ["level1"])])
def test_cross_validation_tests_each_image_once_and_unseen(views, by, levels):
    blank, examples = graphrec.Recognizer("category", workers=1), read_examples(views)
    result = cross_validate(blank, examples, by, folds=3)
    assert sorted(trial.image for trial in result.trials) == sorted(examples.images)
    assert not result.warnings and not blank.__sklearn_is_fitted__()
    assert [(tally.name, tally.total) for tally in result.tallies] == [(level, 12) for level in levels]
    assert all(outcome.truth.known == (by == "view") for outcome in result.outcomes)
    assert result.accuracy > 0.7


def test_cross_validation_refuses_what_it_cannot_split(views):
    blank, one = graphrec.Recognizer("category"), view(views, "coffee", 0)
    for examples, options, message in [
        (listed([one, view(views, "coffee", 1)], ["a", "b"]), {}, "several images of a label"),
        (listed([one, one], ["a", "b"]), {"by": "object"}, "one label for each image"),
        (listed([one], ["a"]), {"by": "object"}, "two labels"),
        (read_examples(views), {"by": "colour"}, "by view or by object"),
        (read_examples(views), {"folds": 1}, "folds"),
    ]:
        with pytest.raises(GraphrecError, match=message):
            cross_validate(blank, examples, **options)


def test_an_object_is_found_once_by_its_own_label_inside_the_frame():
    def answer(label, *box):
        return SimpleNamespace(label=label, box=box)

    truths = [
        Truth("a", True, (0, 0, 9, 9)),
        Truth("b", True, (50, 0, 59, 9)),
        Truth("a", True, (20, 20, 29, 29)),
    ]
    answers = [
        answer("b", 0, 0, 9, 9),
        answer("a", -30, 0, 9, 9),
        answer("a", 0, 0, 9, 9),
        answer("a", 51, 0, 60, 9),
    ]
    assert pair_up(truths, answers, (100, 100)) == [
        *zip([None, truths[0], None, truths[1]], answers, strict=True),
        (truths[2], None),
    ]
    assert pair_up([], answers[:1], (100, 100)) == [(None, answers[0])]
    assert Outcome("x", Truth("stranger", False), None).right


def test_the_curve_against_scikit_learn():
    from sklearn.metrics import precision_recall_curve

    rng = np.random.default_rng(0)
    scores = rng.random(200).round(1)
    right = rng.random(200) < scores
    curve = Curve.of(list(zip(scores, right, strict=True)), right.sum())
    precision, recall, thresholds = precision_recall_curve(right, scores)
    assert np.allclose([curve.precision, curve.recall], [precision[-2::-1], recall[-2::-1]])
    assert np.allclose(curve.thresholds, thresholds[::-1])

    curve = Curve.of([(0.9, True), (0.8, False), (0.7, True), (0.3, False)], 4)
    assert curve.average_precision == pytest.approx(1 / 4 + 2 / 3 / 4)
    assert curve.best() == pytest.approx((4 / 7, 0.5))
    assert Curve.of([], 3).average_precision == 0 and Curve.of([], 0).best() is None


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.texts, self.links = [], []
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.texts.append(data)


def test_the_report_stands_alone_and_keeps_labels_as_text(views, recognizer, tmp_path):
    images = [shutil.copy(view(views, label, 0), tmp_path / f"{label}.png") for label in KINDS]
    result = evaluate(recognizer, listed(images, [AWKWARD] * 4, [0] * 4))
    images[0].unlink()
    write_report(result, tmp_path / "report.html")
    page = Page(tmp_path / "report.html")
    assert AWKWARD in page.texts and "25.0%" in page.texts
    assert all(link.startswith("data:image/") for link in page.links)
    assert (
        len(page.links) == 2 + 2 + 3 * 2
    )  # charts, photos that still exist, and two examples for each mistake


def test_the_report_stays_small_with_a_thousand_labels(views, recognizer, tmp_path):
    result = evaluate(recognizer, listed([view(views, "coffee", 0)], ["7"]))
    (trial,), (outcome,) = result.trials, result.outcomes
    outcomes = [
        replace(outcome, truth=Truth(f"n{n}", True), answer=replace(outcome.answer, label=f"n{n // 2}"))
        for n in range(1000)
    ]
    write_report(replace(result, trials=[replace(trial, outcomes=outcomes)]), tmp_path / "report.html")
    assert {f"n{n}" for n in range(1000)} <= set(Page(tmp_path / "report.html").texts)
    assert (tmp_path / "report.html").stat().st_size < 1.5e6


def test_a_report_is_refused_early_and_clearly(monkeypatch, tmp_path):
    with pytest.raises(InputError, match="folder does not exist"):
        report.check_report(tmp_path / "no" / "report.html")
    with pytest.raises(InputError, match=r"must end in \.html"):
        report.check_report(tmp_path / "model.grec")
    monkeypatch.setattr(report, "find_spec", lambda name: None)
    with pytest.raises(GraphrecError, match=r"graphrec\[plot\]"):
        report.check_report(tmp_path / "report.html")


def test_audit_finds_twins_and_weak_examples_only():
    objects = drawings.objects()
    recognizer = graphrec.Recognizer("category", workers=1).fit(list(objects.values()), list(objects))
    assert audit(recognizer) == []

    def resized(label, factor):
        image = Image.fromarray(objects[label])
        return image.resize((round(image.width * factor), round(image.height * factor)))

    dim = drawings.product(1)[20:-20, 20:-20, :3] // 16 + 100
    tiny = Image.fromarray(drawings.product(2)).resize((30, 36))
    added = [resized("coffee", 1.5), resized("gear", 0.8), dim, tiny]
    findings = audit(recognizer.partial_fit(added, ["coffee", "cog", "dim", "tiny"]))
    assert [(each.kind, each.examples) for each in findings] == [
        ("conflict", (7, 9)),
        ("weak", (10,)),
        ("weak", (11,)),
        ("duplicate", (5, 8)),
    ]
    assert "'gear'" in str(findings[0]) and "'cog'" in str(findings[0])
