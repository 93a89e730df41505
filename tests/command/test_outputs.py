"""Nothing that a user has is written over, and no answer is lost to a full disk."""

import json
import resource
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from clips import write_clip
from PIL import Image

import graphrec

PHOTO, GEAR = "photos/scene-1.jpg", "examples/gear/front.png"
DETECT = ["detect", "model.grec"]


@pytest.mark.parametrize(
    ("arguments", "victim"),
    [
        ([*DETECT, PHOTO, "--force", "-o"], "model.grec"),
        ([*DETECT, "photos", "--force", "-o"], PHOTO),
        ([*DETECT, PHOTO, "--mask", GEAR, "--force", "-o"], GEAR),
        (["predict", "model.grec", "photos", "--coco-ids", "photos.json", "--force", "-o"], "photos.json"),
        (["learn", "examples", "--force", "-o"], GEAR),
        (["learn", "photos.json", "--force", "-o"], "photos.json"),
        (["evaluate", "model.grec", "photos.json", "--report"], "model.grec"),
    ],
)
@pytest.mark.parametrize("link", [Path.symlink_to, Path.hardlink_to, None])
def test_no_output_may_be_an_input(run, arguments, victim, link):
    before, name = Path(victim).read_bytes(), "other.html" if link else victim
    if link:
        link(Path(name), victim)
    assert name in run(*arguments, name, status=1).stderr
    assert Path(victim).read_bytes() == before


def test_nor_may_a_drawing_that_is_searched(run):
    run(*DETECT, GEAR, "examples/coffee", "--draw", "drawn")
    before = Path(own := "drawn/gear/front.png").read_bytes()
    assert "one of the inputs" in run("explain", "model.grec", own, "-o", own, status=1).stderr
    result = run(*DETECT, GEAR, "examples/coffee", "--mask", own, "--draw", "drawn", status=3)
    assert "one of the inputs" in result.stderr and Path(own).read_bytes() == before


def process(*arguments, **how):
    return subprocess.run(
        [sys.executable, "-m", "graphrec", *arguments], capture_output=True, text=True, **how
    )


def test_nor_the_list_on_standard_input(run):
    Path("list.txt").write_text(PHOTO)
    with Path("list.txt").open() as listed:
        assert "one of the inputs" in process(*DETECT, "-o", "list.txt", "--force", stdin=listed).stderr
    assert Path("list.txt").read_text() == PHOTO


@pytest.mark.parametrize(("given", "drawn"), [("big.jpg", 1), ("clip.mp4", 3)])
def test_a_full_disk_stops_the_drawing_and_resume_finishes_it(run, given, drawn):
    shutil.copy(PHOTO, "big.jpg")
    write_clip("clip.mp4", [np.asarray(Image.open(f"photos/scene-{n}.jpg")) for n in (1, 2, 3)])
    Image.new("RGB", (64, 64)).save("small.png")
    arguments = [*DETECT, "small.png", given, "-o", "found.jsonl", "--draw", "drawn", "--resume", "--limit=1"]
    full = process(*arguments, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (12_000, 12_000)))
    assert (full.returncode, full.stderr) == (1, f"Error: drawn/{given}: cannot write it: file too large\n")
    assert [path.name for path in Path("drawn").iterdir()] == ["small.png"]
    run(*arguments)
    statuses = [json.loads(line)["status"] for line in Path("found.jsonl").read_text().splitlines()]
    assert statuses == ["none", *["found"] * drawn]
    assert len(list(graphrec.read_frames(f"drawn/{given}"))) == drawn
