"""`find`, regions, boxes, and differences in the command's results."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
from flat.workshop import disc, frame, lever, portrait
from PIL import Image


@pytest.fixture
def run(run):
    def chipped(z):
        return np.maximum(lever(z), -disc(z, 10 - 10j, 5))

    Image.fromarray(portrait(lever)).save("lever.png")
    Image.fromarray(frame([(lever, 80, 80, 0)])).save("good.png")
    Image.fromarray(frame([(chipped, 80, 80, 0), (lever, 300, 200, 0)])).save("bad.png")
    run(
        "learn",
        "good.png",
        "--box",
        "15,15,145,145",
        "--label",
        "lever",
        "--preset",
        "parts",
        "-o",
        "parts.grec",
    )
    return run


def test_find_needs_no_model(run):
    record = json.loads(
        run("find", "lever.png", "bad.png", "--format", "jsonl", "--draw", "drawn-here").stdout
    )
    assert [(each["label"], each["differences"]) for each in record["detections"]] == [("lever", [])] * 2
    assert Path("drawn-here/bad.png").exists()
    assert "one of the inputs" in run("find", "lever.png", "bad.png", "-o", "lever.png", status=1).stderr


def test_differences_are_in_every_format_and_may_fail_the_run(run):
    def output(form):
        return run("detect", "parts.grec", "bad.png", "--format", form).stdout

    (difference,) = json.loads(output("jsonl"))["detections"][1]["differences"]
    assert np.reshape(difference["box"], (2, 2)).mean(axis=0) == pytest.approx((90, 72), abs=2)
    good, bad = csv.DictReader(output("csv").splitlines())
    assert (good["differences"], good["worst_area"], bad["differences"]) == ("0", "", "1")
    assert float(bad["worst_left"]) == pytest.approx(difference["box"][0], abs=0.01)
    assert json.loads(output("coco"))["annotations"][1]["differences"] == [difference]
    assert output("table").splitlines()[3].startswith("(differs)")
    run("detect", "parts.grec", "good.png", "--fail-on-differences")
    run("detect", "parts.grec", "good.png", "bad.png", "--fail-on-differences", status=4)
    run("detect", "parts.grec", "absent.png", "bad.png", "--fail-on-differences", status=3)
    assert (
        "looks for none" in run("detect", "model.grec", "bad.png", "--fail-on-differences", status=2).stderr
    )


@pytest.mark.parametrize("name", ["found.csv", "found.jsonl"])
def test_a_resumed_run_remembers_differences_and_its_region(run, name):
    detect = ["detect", "parts.grec", "bad.png", "-o", name, "--resume", "--fail-on-differences"]
    run(*detect, status=4)
    run(*detect, "good.png", status=4)
    assert "another model, command, settings" in run(*detect, "--region", "0,0,200,200", status=1).stderr


def test_a_region_confines_each_subcommand(run):
    for command in ("detect", "predict"):
        result = run(command, "parts.grec", "bad.png", "--region", "200,100,419,299", "--format", "jsonl")
        (found,) = json.loads(result.stdout)["detections"]
        assert found["matrix"][0][2] == pytest.approx(220, abs=0.1)
    assert "Found lever." in run("explain", "parts.grec", "bad.png", "--region", "200,100,419,299").stdout
    for wrong in ("1,2,3", "9,9,1,1", "a,b,c,d", "0,0,inf,9"):
        assert (
            "left, top, right and bottom"
            in run("detect", "parts.grec", "bad.png", "--region", wrong, status=2).stderr
        )
