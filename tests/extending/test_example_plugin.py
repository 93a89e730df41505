"""The example package: installed by pip into a scratch folder, offline, and used through the command."""

import importlib.util
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from graphrec import Recognizer
from graphrec.demo import drawings

ROOT = Path(__file__).parents[2]
PACKAGE = ROOT / "examples" / "graphrec-daisy"
PLACES = {"mint-tea": (90, 100), "sardines": (235, 130)}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("daisy")
    source = shutil.copytree(PACKAGE, folder / "source")  # pip leaves its build in the source
    offline = [
        "--no-index",
        "--no-deps",
        "--no-build-isolation",
        "--disable-pip-version-check",
        "--no-cache-dir",
    ]
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "-q", *offline, "--target", folder / "site", source],
        check=True,
    )
    (folder / "examples").mkdir()
    scene = drawings.clutter(240, 340, 0)
    for label in (*PLACES, "coffee"):
        example = Image.fromarray(drawings.objects()[label])
        example.thumbnail((120, 120))
        example.save(folder / "examples" / f"{label}.png")
        if label in PLACES:
            drawings.paste(scene, np.asarray(example), PLACES[label], angle=12)
    Image.fromarray(scene).save(folder / "scene.png")
    return folder


def command(folder, *arguments, installed=True):
    paths = [str(folder / "site")] * installed + [str(ROOT)]
    return subprocess.run(
        [sys.executable, "-c", "from graphrec.cli import main; main()", *arguments],
        cwd=folder,
        env={**os.environ, "PYTHONPATH": os.pathsep.join(paths)},
        capture_output=True,
        text=True,
    )


def test_it_is_listed(folder):
    assert "graphrec-daisy 1.0.0" in command(folder, "plugins").stdout


@pytest.mark.parametrize("features", ["daisy", '["colour-parquet", "daisy"]'], ids=["alone", "beside"])
def test_it_learns_saves_loads_and_detects(folder, tmp_path, features):
    model, settings = tmp_path / "daisy.grec", ["--set", f"features={features}", "--set", "rotation=20"]
    learned = command(folder, "learn", "examples", "-o", model, *settings, "--set", "scale=1.3")
    assert learned.returncode == 0, learned.stderr
    found = json.loads(command(folder, "detect", model, "scene.png", "--format", "jsonl").stdout)[
        "detections"
    ]
    assert sorted(each["label"] for each in found) == sorted(PLACES)
    for each in found:
        np.testing.assert_allclose([*each["center"], each["angle"]], [*PLACES[each["label"]], 12], atol=3)
    without = command(folder, "detect", model, "scene.png", installed=False)
    assert without.returncode and "install the package graphrec-daisy" in without.stderr
    assert "Traceback" not in without.stderr


def test_it_finds_an_object_at_any_angle_and_over_a_range_of_sizes(monkeypatch):
    spec = importlib.util.spec_from_file_location("graphrec_daisy", PACKAGE / "graphrec_daisy.py")
    monkeypatch.setitem(sys.modules, spec.name, module := importlib.util.module_from_spec(spec))
    spec.loader.exec_module(module)
    monkeypatch.setattr("graphrec.config.registry._registry", None)
    examples = {label: np.asarray(Image.fromarray(drawings.objects()[label]).reduce(2)) for label in PLACES}
    recognizer = Recognizer(features=module.Daisy(), workers=1).fit(list(examples.values()), list(examples))
    for seed, (angle, scale) in enumerate(zip(range(-169, 180, 47), np.geomspace(0.6, 1.8, 8), strict=True)):
        label, scene = list(examples)[seed % 2], drawings.clutter(224, 224, seed)
        drawings.paste(scene, examples[label], (110, 114), angle, scale)
        (found,) = recognizer.detect(scene)
        assert found.label == label and found.scale == pytest.approx(scale, rel=0.05)
        np.testing.assert_allclose([*found.center, found.angle], [110, 114, angle], atol=3)


def test_the_guide_shows_the_same_code():
    assert (PACKAGE / "graphrec_daisy.py").read_text() in (ROOT / "docs" / "plugins.md").read_text()
