import json
import shutil
from pathlib import Path

import pytest
from PIL import Image

import graphrec

COFFEE, GEAR, PLUM = (f"examples/{name}/front.png" for name in ("coffee", "gear", "plum-juice"))


def labels(path="new.grec"):
    return [example.label for example in graphrec.load(path).examples_.values()]


def test_counter_examples_are_learned_shown_left_out_of_answers_and_forgotten(run):
    Path("set.csv").write_text(
        f"path,label,category\nexamples/cherry-juice/front.png,None,juice\n{GEAR},gear,part"
    )
    assert "and 1 counter-example." in run("learn", "set.csv", "--not", PLUM, "-o", "new.grec").stdout
    run("learn", "--not", "examples/coffee", "-o", "new.grec", "--add")
    assert labels() == ["None", "gear", None, None]
    for form in ("table", "csv", "jsonl"):
        assert "gear" in run("detect", "new.grec", GEAR, "--format", form).stdout
    coco = json.loads(run("detect", "new.grec", PLUM, "--format", "coco").stdout)
    assert [each["name"] for each in coco["categories"]] == ["None", "gear"] and not coco["annotations"]
    facts = json.loads(run("info", "new.grec", "--format", "json").stdout)
    assert (len(facts["labels"]), facts["counter_examples"]) == (2, 2)
    assert run("info", "new.grec", "--examples").stdout.count("(counter-example)") == 2
    Path("test.csv").write_text(f"path,label\n{GEAR},gear\n{PLUM},\n")
    result = json.loads(run("evaluate", "new.grec", "test.csv", "--format", "json").stdout)
    assert result["accuracy"] == 1 and result["learned"] == [GEAR, PLUM]
    run("forget", "new.grec", "--not")
    assert labels() == ["None", "gear"]


def test_counter_examples_alone_make_no_usable_model(run):
    run("learn", "-o", "new.grec", status=2)
    run("learn", "--not", PLUM, "-o", "new.grec", status=2)
    run("learn", "--not", PLUM, "-o", "new.grec", "--add")
    assert "only counter-examples" in run("detect", "new.grec", PLUM, status=1).stderr


def test_skip_bad_learns_the_rest_and_lists_every_fault(run):
    Path("cut.png").write_bytes(Path(COFFEE).read_bytes()[:500])
    Image.new("RGB", (64, 64), "red").save("flat.png")
    rows = [
        "cut.png,a,1",
        f"{COFFEE},coffee,2",
        "flat.png,b,3",
        f"{PLUM},,",
        f"{PLUM},d,left",
        f"{GEAR},gear,5",
        "gone.png,c,6",
    ]
    Path("set.csv").write_text("\n".join(["path,label,pose", *rows]))
    result = run("learn", "set.csv", "-o", "new.grec", "--skip-bad", status=3)
    assert "Learned 2 examples, and left out 5." in result.stdout
    assert all(
        f"Left out {name}" in result.stderr
        for name in ("cut.png", "flat.png", PLUM, "set.csv: line 6", "gone.png")
    )
    assert [(x.label, x.pose) for x in graphrec.load("new.grec").examples_.values()] == [
        ("coffee", 2),
        ("gear", 5),
    ]
    run("learn", "flat.png", "cut.png", "-o", "none.grec", "--skip-bad", status=1)
    assert not Path("none.grec").exists()
    run("learn", PLUM, "-o", "new.grec", "--add", "--skip-bad")


def test_skip_bad_leaves_out_a_coco_photo_of_the_wrong_size(run):
    document = json.loads(Path("photos.json").read_text())
    wrong, right = document["images"] = document["images"][:2]
    wrong["width"] *= 2
    kept = [each for each in document["annotations"] if each["image_id"] in (wrong["id"], right["id"])]
    Path("two.json").write_text(json.dumps({**document, "annotations": kept}))
    run("learn", "two.json", "-o", "new.grec", status=1)
    assert wrong["file_name"] in run("learn", "two.json", "-o", "new.grec", "--skip-bad", status=3).stderr
    sources = {Path(each.source).name for each in graphrec.load("new.grec").examples_.values()}
    assert sources == {Path(right["file_name"]).name}


def test_skip_bad_leaves_out_what_gives_no_features(run, shot):
    for name in ("coffee", "gear"):
        Image.fromarray(shot(name)[0]).save(f"{name}.png")
    Image.open("coffee.png").resize((8, 8)).save("tiny.png")
    arguments = [
        "learn",
        "coffee.png",
        "coffee.png",
        "tiny.png",
        "gear.png",
        "--preset",
        "model-graph",
        "-o",
        "new.grec",
    ]
    assert "no features" in run(*arguments, status=1).stderr
    errors = run(*arguments, "--skip-bad", status=3).stderr
    assert "Left out tiny.png: it gives no features" in errors and errors.count("already learned") == 1
    assert labels() == ["coffee", "gear"]


def test_typed_thresholds_reach_labels_that_are_numbers(run):
    graphrec.Recognizer().fit([COFFEE], [7]).save("new.grec")
    run(
        "learn",
        GEAR,
        "--label",
        "gear",
        "-o",
        "new.grec",
        "--add",
        "--set",
        'threshold={"7": 1, "gear": 0.25}',
    )
    assert graphrec.load("new.grec").threshold == {7: 1, "gear": 0.25}
    facts = json.loads(run("info", "new.grec", "--format", "json").stdout)
    assert [each["threshold"] for each in facts["labels"]] == [1, 0.25]
    assert "'gear'" in run("detect", "new.grec", GEAR, "--set", 'threshold={"gaer": 1}', status=1).stderr


def test_save_thresholds_stores_them_and_nothing_else(run):
    before = graphrec.load("model.grec").get_params()
    arguments = ["evaluate", "model.grec", "photos.json", "--format", "json"]
    result = json.loads(run(*arguments, "--save-thresholds", "--set", "transform=affine").stdout)
    saved = {each["label"]: each["threshold"] for each in result["saved_thresholds"]}
    after = graphrec.load("model.grec")
    assert list(saved) == after.classes_.tolist() and after.get_params() == {**before, "threshold": saved}
    assert (
        json.loads(run(*arguments, "--report", "report.html").stdout)["thresholds"]
        == result["saved_thresholds"]
    )


def test_photos_without_boxes_raise_the_threshold_of_a_label_that_raises_false_alarms(run):
    graphrec.Recognizer().fit([COFFEE, GEAR], ["coffee", "gear"]).save("new.grec")
    rows = []
    for turn in range(1, 7):
        Image.open(COFFEE).rotate(5 * turn, expand=True).save(f"{turn}.png")
        rows.append(f"{turn}.png,{'coffee' if turn == 1 else ''}")
    Path("set.csv").write_text("\n".join(["path,label", *rows]))
    assert (
        "Thresholds saved in new.grec" in run("evaluate", "new.grec", "set.csv", "--save-thresholds").stdout
    )
    assert graphrec.load("new.grec").threshold["coffee"] > 0.5


@pytest.mark.parametrize(("more", "status"), [([], 1), (["--cross-validate", "view"], 2)])
def test_thresholds_are_not_fitted_to_the_examples_themselves(run, more, status):
    shutil.copy("model.grec", "before.grec")
    run("evaluate", "model.grec", "examples", "--save-thresholds", *more, status=status)
    assert Path("model.grec").read_bytes() == Path("before.grec").read_bytes()
