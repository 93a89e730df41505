import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import graphrec

COFFEE, GEAR, TEA = (f"examples/{name}/front.png" for name in ("coffee", "gear", "mint-tea"))


def labels(path="new.grec"):
    return [example.label for example in graphrec.load(path).examples_.values()]


def test_learn_says_what_it_inferred_and_gives_the_librarys_model(run):
    said = run("learn", "examples", "-o", "new.grec").stdout
    assert "8 examples of 8 labels" in said and "coffee (1)" in said
    paths = sorted(Path("examples").glob("*/*.png"))
    library = graphrec.Recognizer().fit(paths, [path.parent.name for path in paths])
    assert graphrec.load("new.grec").detect("photos/scene-1.jpg") == library.detect("photos/scene-1.jpg")


def test_a_model_is_replaced_only_when_asked(run):
    before = Path("model.grec").read_bytes()
    assert "--force" in run("learn", COFFEE, "-o", "model.grec", status=1).stderr
    run("learn", COFFEE, "-o", "model.grec", "--add", "--force", status=2)
    assert Path("model.grec").read_bytes() == before
    run("learn", COFFEE, "--label", "007", "-o", "model.grec", "--force")
    assert labels("model.grec") == ["007"]


def test_adding_the_same_picture_again_is_a_plain_notice(run):
    run("learn", COFFEE, "--label", "茶", "-o", "new.grec", "--add")
    result = run("learn", COFFEE, TEA, "--label", "茶", "-o", "new.grec", "--add")
    assert result.stderr == f"skipped {COFFEE}: already learned as '茶'\n"
    assert "Learned 1 example." in result.stdout and labels() == ["茶", "茶"]


def test_every_bad_file_is_listed_and_nothing_is_written(run):
    Path("examples/coffee/cut.png").write_bytes(Path(COFFEE).read_bytes()[:500])
    Image.new("RGB", (64, 64), "red").save("examples/gear/flat.png")
    before = Path("model.grec").read_bytes()
    for how in (["new.grec"], ["model.grec", "--add"], ["model.grec", "--force"]):
        errors = run("learn", "examples", "-o", *how, status=1).stderr
        assert "cut.png" in errors and "flat.png" in errors
    assert Path("model.grec").read_bytes() == before and not list(Path().glob("*new.grec*"))


def test_manifests_coco_and_masks_are_learned(run):
    Path("list.csv").write_bytes(
        f"\ufeffPath;Label;Pose\r\n{COFFEE};007;12,5\r\n".replace("/", "\\").encode()
    )
    run("learn", "list.csv", "photos.json", "-o", "new.grec")
    first, *others = graphrec.load("new.grec").examples_.values()
    assert (first.label, first.pose) == ("007", 12.5)
    assert len(others) == len(json.loads(Path("photos.json").read_text())["annotations"])

    mask = np.zeros(Image.open(COFFEE).size[::-1], bool)
    mask[20:120, 20:120] = True
    Path("cut").mkdir()
    Image.fromarray(mask).save("cut/front.png")
    run("learn", COFFEE, "--masks", "cut", "-o", "masked.grec")
    assert graphrec.load("masked.grec").examples_[0].cutout.size == pytest.approx(100, abs=3)
    run("learn", GEAR, "--whole", "-o", "whole.grec")
    assert (
        graphrec.load("whole.grec").examples_[0].cutout.mask.mean()
        > graphrec.load("model.grec").model_.examples[-1].cutout.mask.mean()
    )


@pytest.mark.parametrize(
    ("typed", "value"),
    [
        ("scale=0.5,2", (0.5, 2)),
        ("scale=[0.5, 2]", (0.5, 2)),
        ("min-size = 64", 64),
        ("transform=rigid", "rigid"),
    ],
)
def test_settings_are_read_as_typed_and_saved(run, typed, value):
    run("learn", COFFEE, "-o", "new.grec", "--set", typed)
    assert getattr(graphrec.load("new.grec"), typed.split("=")[0].strip().replace("-", "_")) == value


@pytest.mark.parametrize("features", ["square,node", '["square", {}]', "('square', 'node')"])
def test_adding_may_repeat_the_settings_but_not_change_them(run, features):
    options = ["-o", "new.grec", "--add", "--preset", "model-graph", "--set"]
    run("learn", COFFEE, *options, f"features={features}")
    run("learn", GEAR, *options, f"features={features}")
    assert "features" in run("learn", TEA, *options, "features=parquet", status=2).stderr
    assert len(labels()) == 2


@pytest.mark.parametrize(
    ("typed", "named"),
    [("rotaton=3", "rotation"), ("rotation", "KEY=VALUE"), ("threshold=NaN", "nan"), ("memory=vg", "vq")],
)
def test_a_wrong_setting_is_named(run, typed, named):
    assert named in run("learn", COFFEE, "-o", "new.grec", "--set", typed, status=2).stderr


def test_typed_labels_reach_a_models_numbers(run):
    graphrec.Recognizer().fit([COFFEE, GEAR], [7, 0]).save("new.grec")
    run("learn", TEA, "--label", "7", "-o", "new.grec", "--add")
    assert labels() == [7, 0, 7]
    run("forget", "new.grec", "0")
    assert labels() == [7, 7]


def test_forget_takes_labels_and_ids_or_changes_nothing(run):
    ids = {each.label: number for number, each in graphrec.load("model.grec").examples_.items()}
    assert "did you mean 'coffee'" in run("forget", "model.grec", "gear", "cofee", status=1).stderr
    assert "99" in run("forget", "model.grec", "gear", "--example", 99, status=1).stderr
    run("forget", "model.grec", status=2)
    said = run("forget", "model.grec", "gear", "--example", ids["gear"], "--example", ids["coffee"]).stdout
    assert "Forgot 2 examples" in said and set(labels("model.grec")) == set(ids) - {"gear", "coffee"}


def test_a_model_that_has_forgotten_everything_can_learn_again(run):
    run("forget", "model.grec", *labels("model.grec"))
    run("info", "model.grec")
    assert "no examples" in run("detect", "model.grec", "photos", status=1).stderr
    run("learn", "examples/gear", "--label", "gear", "-o", "model.grec", "--add")
    assert labels("model.grec") == ["gear"]


def test_simultaneous_additions_lose_nothing(run):
    names = ["a", "b", "c"]
    for name, source in zip(names, (COFFEE, GEAR, TEA), strict=True):
        shutil.copy(source, f"{name}.png")
    learn = [sys.executable, "-m", "graphrec", "learn", "--add", "-o", "new.grec"]
    runs = [subprocess.Popen([*learn, f"{name}.png"], stdout=subprocess.DEVNULL) for name in names]
    assert [each.wait(120) for each in runs] == [0, 0, 0]
    assert sorted(labels()) == names
