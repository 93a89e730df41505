"""Pages and videos through the command."""

import csv
import json
import os
import sys
import weakref
from pathlib import Path

import numpy as np
import pytest
from clips import write_clip
from PIL import Image

import graphrec
from graphrec.cli import remaining
from graphrec.demo import drawings

SHOWN = ["coffee", None, "sardines", "coffee", None, "sardines"]


def frame_of(label):
    frame = np.full((240, 320, 3), 90, np.uint8)
    if label:
        drawings.paste(frame, drawings.objects()[label], (110, 120))
    return frame


@pytest.fixture
def clip(run):
    """Stored on its side, as a phone stores it."""
    frames = [np.rot90(frame_of(label), -1) for label in SHOWN]
    return write_clip(Path("clip.mp4"), frames, turn=90, movflags="faststart")


@pytest.fixture
def detect(run):
    def records(*arguments, **how):
        result = run("detect", "model.grec", "--format=jsonl", *arguments, **how)
        return [json.loads(line) for line in result.stdout.splitlines()]

    return records


def labels(records):
    return [next((each["label"] for each in record["detections"]), None) for record in records]


@pytest.mark.parametrize("workers", [1, 3])
def test_a_video_is_answered_frame_by_frame(clip, detect, workers):
    found = detect(clip, "-j", workers)
    assert labels(found) == SHOWN
    assert [(each["frame"], each["time"]) for each in found] == [(n, n / 10) for n in range(6)]
    assert found[0]["detections"][0]["center"] == pytest.approx((110, 120), abs=4)
    assert [each["frame"] for each in detect(clip, "--every", 4)] == [0, 4]


def test_every_format_says_which_frame(clip, run):
    arguments = ["detect", "model.grec", clip, "examples/gear", "--every=4", "--format"]
    assert "clip.mp4  frame 4 at 0.40 s" in run(*arguments, "table").stdout
    rows = csv.DictReader(run(*arguments, "csv").stdout.splitlines())
    assert [(row["frame"], row["time"]) for row in rows] == [("0", "0.0"), ("4", "0.4"), ("", "")]
    first, second, still = json.loads(run(*arguments, "coco").stdout)["images"]
    assert (first["width"], second["frame"], second["time"], "frame" in still) == (320, 4, 0.4, False)


def test_pages_are_answered_and_drawn_one_by_one(detect):
    first, *rest = (Image.fromarray(frame_of(label)) for label in SHOWN[:3])
    Path("scans").mkdir()
    first.save("scans/a.tif", save_all=True, append_images=rest)
    found = detect("scans", "--draw", "drawn")
    assert labels(found) == SHOWN[:3] and [each["frame"] for each in found] == [0, 1, 2]
    assert "time" not in found[0]
    assert sorted(map(str, Path("drawn").rglob("*.jpg"))) == [f"drawn/a.tif/{n}.jpg" for n in range(3)]


def test_a_folders_videos_are_mentioned(clip, run):
    clip.rename("examples/gear/clip.MOV")
    result = run("detect", "model.grec", "examples/gear")
    assert "passed over 1 video" in result.stderr and "clip" not in result.stdout


def test_a_truncated_video_gives_its_frames_and_then_an_error(clip, detect):
    os.truncate(clip, clip.stat().st_size - 300)
    *found, failed, later = detect(clip, "examples/gear", "--draw", "drawn", status=3)
    assert found and labels(found) == SHOWN[: len(found)] and later["status"] == "found"
    assert failed["status"] == "error" and failed["error"].startswith("clip.mp4: the video is truncated")
    assert len(list(graphrec.read_frames("drawn/clip.mp4"))) == len(found)


def test_draw_writes_a_video_and_replaces_only_its_own(clip, detect):
    for every in (1, 2):
        detect(clip, "--draw", "drawn", "--every", every)
        frames = list(graphrec.read_frames("drawn/clip.mp4"))
        assert [frame.time for frame in frames] == [n / 10 for n in range(0, 6, every)]
        for frame, label in zip(frames, SHOWN[::every], strict=True):
            changed = np.abs(frame.picture.pixels - frame_of(label).astype(int)).max(axis=2) > 80
            assert (changed.mean() > 0.01) == bool(label)
    Path("drawn/clip.mp4").write_bytes(clip.read_bytes())
    assert "not drawn by" in detect(clip, "--draw", "drawn", status=3)[0]["error"]
    assert Path("drawn/clip.mp4").read_bytes() == clip.read_bytes()


@pytest.mark.parametrize("name", ["found.jsonl", "found.csv"])
@pytest.mark.parametrize("film_is_done", [False, True])
def test_a_video_resumes_to_the_same_records_and_a_whole_film(clip, run, name, film_is_done):
    arguments, film = ["detect", "model.grec", clip, "-o", name, "--draw", "drawn"], Path("drawn/clip.mp4")
    run(*arguments)
    whole = Path(name).read_bytes()
    os.truncate(name, len(whole) * 2 // 3)
    if not film_is_done:
        film.unlink()
    assert "Resuming after" in run(*arguments, "--resume").stderr
    assert Path(name).read_bytes() == whole and len(list(graphrec.read_frames(film))) == 6


@pytest.mark.parametrize("workers", [1, 2])
def test_only_a_few_frames_are_held_at_once(run, monkeypatch, workers):
    held, counts = [], []

    def watched(*arguments):
        for frame in graphrec.read_frames(*arguments):
            held.append(weakref.ref(frame))
            counts.append(sum(each() is not None for each in held))
            yield frame

    monkeypatch.setattr(remaining, "read_frames", watched)
    run("detect", "model.grec", write_clip("long.mp4", [frame_of(None)[:64, :64]] * 80), "-j", workers)
    assert len(counts) == 80 and max(counts) < 12


def test_the_progress_bar_counts_frames(clip, run, monkeypatch):
    import tqdm

    bars, plain = [], tqdm.tqdm

    def noted(**keywords):
        bars.append(plain(**keywords, file=sys.stdout))
        return bars[-1]

    monkeypatch.setattr(tqdm, "tqdm", noted)
    monkeypatch.setattr("click.testing._NamedTextIOWrapper.isatty", lambda self: True, raising=False)
    run("detect", "model.grec", clip, "examples/gear", "--every", 2, "-o", "found.csv")
    assert [(bar.n, bar.total) for bar in bars] == [(4, 4)]
