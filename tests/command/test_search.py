import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import graphrec

PHOTO, EMPTY = "photos/scene-1.jpg", "photos/scene-6.jpg"


def records(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


@pytest.fixture
def detect(run):
    return lambda *arguments, **how: records(run("detect", "model.grec", "--format=jsonl", *arguments, **how))


@pytest.mark.parametrize("workers", [1, 3])
def test_detect_gives_the_librarys_answers_in_order(detect, workers):
    photos, recognizer = sorted(map(str, Path("photos").iterdir())), graphrec.load("model.grec")
    found = detect("photos", "-j", workers)
    assert [record["path"] for record in found] == photos
    assert [record["status"] for record in found] == ["found"] * 5 + ["none"]
    for record, detections in zip(found, recognizer.detect_many(photos), strict=True):
        assert record["detections"] == [each.to_dict() for each in detections]


def test_a_failure_never_looks_like_an_empty_scene(run):
    Path("cut.jpg").write_bytes(Path(PHOTO).read_bytes()[:3000])
    Path("bare").mkdir()
    bad = ["cut.jpg", "missing.jpg", "bare", "photos.json"]
    result = run("detect", "model.grec", *bad, EMPTY, PHOTO, "--format", "jsonl", status=3)
    *failed, empty, full = records(result)
    for name, record in zip(bad, failed, strict=True):
        assert (record["path"], record["status"], record["detections"]) == (name, "error", None)
        assert record["error"].count(name) == 1 and record["error"] in result.stderr
    assert (empty["status"], empty["detections"], full["status"]) == ("none", [], "found")


def test_labels_limit_and_threshold_narrow_the_answer(detect, run):
    first, second, *_, last = everything = detect(PHOTO)[0]["detections"]
    assert detect(PHOTO, "--limit", 1)[0]["detections"] == [first]
    assert detect(PHOTO, "--label", second["label"])[0]["detections"] == [second]
    assert detect(PHOTO, "--threshold", last["score"] + 1e-6)[0]["detections"] == everything[:-1]
    assert "no label 'nope'" in run("detect", "model.grec", PHOTO, "--label", "nope", status=1).stderr


def test_predict_always_names_the_best_labels(run):
    found = records(run("predict", "model.grec", "examples", EMPTY, "-n", 2, "--format", "jsonl"))
    assert all(len(record["detections"]) == 2 for record in found)
    assert all(record["detections"][0]["label"] == Path(record["path"]).parent.name for record in found[:-1])


def test_masks_confine_the_search(detect):
    left = np.zeros((480, 640), bool)
    left[:, :214] = True
    Path("masks").mkdir()
    Image.fromarray(left).save("masks/scene-1.png")
    (one,) = detect(PHOTO, "--mask", "masks/scene-1.png")
    assert one["detections"] and all(each["center"][0] < 214 for each in one["detections"])
    same, unmasked = detect(PHOTO, EMPTY, "--masks", "masks", status=3)
    assert same == one and "no mask" in unmasked["error"]


@pytest.mark.parametrize(
    ("listed", "options"),
    [
        (f"{EMPTY}\nexamples/gear\n", ["-"]),
        (f"\ufeff{EMPTY}\r\n\r\nexamples/gear", []),
        (f"{EMPTY}\0examples/gear\0", ["--null"]),
    ],
)
def test_paths_come_from_standard_input(detect, listed, options):
    assert [each["path"] for each in detect(*options, input=listed)] == [EMPTY, "examples/gear/front.png"]


def test_what_is_no_list_is_refused_on_standard_input(run):
    for content in (Path(PHOTO).read_bytes(), f"{PHOTO}\n".encode("utf-16"), b"x" * 200_000):
        result = run("detect", "model.grec", input=content, status=1)
        assert "must list paths" in result.stderr and not result.stdout


def test_any_file_name_survives(detect):
    names = ["é 茶.JPG", "two\nlines.jpg", "-dash.jpg"]
    for name in names:
        shutil.copy("examples/gear/front.png", name)
    assert [(each["path"], each["status"]) for each in detect("--", *names)] == [(n, "found") for n in names]
    undecodable = os.fsdecode(b"caf\xe9.jpg")
    assert detect(undecodable, status=3)[0]["path"] == undecodable


def test_drawings_keep_their_photos_apart(run):
    for name in ("a/1.jpg", "b/1.jpg", "b/1.bmp"):
        Path("shots", name).parent.mkdir(parents=True, exist_ok=True)
        Image.open(PHOTO).save(Path("shots", name))
    for _ in range(2):  # the second run replaces the drawings, and does not search them
        assert "3 images" in run("detect", "model.grec", "shots", "--draw", "shots/drawn").stderr
    drawn = sorted(str(path.relative_to("shots/drawn")) for path in Path("shots/drawn").rglob("*.*"))
    assert drawn == ["a/1.jpg", "b/1.bmp.jpg", "b/1.jpg"]
    change = np.asarray(Image.open("shots/drawn/a/1.jpg"), int) - np.asarray(Image.open(PHOTO))
    assert 0.005 < np.mean(np.abs(change).max(axis=2) > 60) < 0.3


def test_no_picture_ever_replaces_a_users_own(run):
    before = Path(shutil.copy(PHOTO, ".")).read_bytes()
    assert "another folder" in run("detect", "model.grec", "photos", "--draw", "photos", status=1).stderr
    assert "not drawn by" in run("detect", "model.grec", PHOTO, "--draw", ".", status=3).stderr
    run("detect", "model.grec", "--draw", "photos", input="scene-1.jpg", status=3)
    run("explain", "model.grec", "examples/gear/front.png", "-o", PHOTO, status=1)
    run("info", "model.grec", "--draw", PHOTO, status=1)
    assert Path(PHOTO).read_bytes() == Path("scene-1.jpg").read_bytes() == before


@pytest.mark.parametrize(
    ("arguments", "status", "named"),
    [
        (["missing.grec", PHOTO], 1, "missing.grec"),
        ([PHOTO, "model.grec"], 1, "not a graphrec model"),
        (["model.grec", PHOTO, "-o", "nowhere/found.csv"], 1, "nowhere/found.csv"),
        (["model.grec", PHOTO, "-o", "model.grec"], 1, "exists"),
        (["model.grec", PHOTO, "--draw", "photos.json"], 1, "photos.json"),
        (["model.grec", PHOTO, "--mask", "missing.png"], 1, "missing.png"),
        (["model.grec", PHOTO, "--coco-ids", "ABOUT.txt"], 1, "not a COCO file"),
        (["model.grec", PHOTO, "--threshold", "50"], 2, "from 0 to 1"),
        (["model.grec", PHOTO, "--set", "path=x"], 2, "unknown setting"),
        (["model.grec", PHOTO, "--set", "preset=category"], 2, "preset"),
        (["model.grec", PHOTO, "-j", "0"], 2, "workers"),
        (["model.grec", PHOTO, "--resume"], 2, "-o FILE"),
        (["model.grec", PHOTO, "--scheduler", ""], 2, "empty"),
    ],
)
def test_a_mistake_is_named_before_any_result(run, arguments, status, named):
    result = run("detect", *arguments, status=status)
    assert named in result.stderr and not result.stdout


def test_it_says_what_sizes_it_searched(run):
    assert graphrec.load("model.grec").smallest_sought((640, 480)) == 48
    assert "Searched for objects from 48 px up" in run("detect", "model.grec", EMPTY).stderr
    assert "from 90 px up" in run("detect", "model.grec", "photos", "--set", "min_size=90").stderr
    assert not run("detect", "model.grec", EMPTY, "--quiet").stderr
