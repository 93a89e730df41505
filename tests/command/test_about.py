import json
import shutil
import subprocess
from pathlib import Path

import pytest
from click.testing import CliRunner
from PIL import Image

from graphrec.cli import main
from graphrec.config import registry
from graphrec_ext import simd


def test_info_shows_the_model_and_its_doubtful_examples(run):
    Image.open("examples/coffee/front.png").resize((105, 147)).save("twin.png")
    run("learn", "twin.png", "-o", "model.grec", "--add")
    said = run("info", "model.grec", "--draw", "sheet.png").stdout
    assert simd.level() in said and "mint-tea" in said and "twin" in said.partition("Worth a look")[2]
    assert min(Image.open("sheet.png").size) > 100
    assert "examples/gear/front.png" in run("info", "model.grec", "--examples").stdout
    facts = json.loads(run("info", "model.grec", "--format", "json").stdout)
    assert (len(facts["labels"]), facts["bytes"]) == (9, Path("model.grec").stat().st_size)
    assert "conflict" in [finding["kind"] for finding in facts["findings"]]


def test_plugins_lists_the_parts_and_the_failures(run, monkeypatch):
    monkeypatch.setitem(registry.installed().failures, "broken", "ImportError: no luck")
    said = run("plugins").stdout
    assert ["memory", "vq", "graphrec"] in [line.split()[:3] for line in said.splitlines()]
    assert "broken  ImportError: no luck" in said


def test_explain_says_and_draws_why(run):
    assert "Found coffee" in run("explain", "model.grec", "examples/coffee/front.png", "-o", "why.png").stdout
    assert min(Image.open("why.png").size) > 400


def test_evaluate_prints_figures_and_writes_a_report(run):
    result = run("evaluate", "model.grec", "photos.json", "--format", "json", "--report", "report.html")
    assert json.loads(result.stdout)["detection"]["f1"] > 0.9
    assert "<html" in Path("report.html").read_text()
    assert (
        "does not exist"
        in run("evaluate", "model.grec", "photos.json", "--report", "no/r.html", status=1).stderr
    )


def test_evaluate_warns_of_learned_images_and_names_bad_ones(run):
    Path("examples/gear/empty.png").touch()
    result = run("evaluate", "model.grec", "examples", status=3)
    assert "8 of 8" in result.stdout and "learned 8" in result.stderr and "empty.png" in result.stderr


def test_one_folder_is_cross_validated_without_a_model(run):
    for path in list(Path("examples").glob("*/front.png")):
        Image.open(path).rotate(90, expand=True).save(path.with_name("turned.png"))
    assert "16 of 16" in run("evaluate", "examples", "--cross-validate", "view", "--folds", 2).stdout
    run("evaluate", "examples", status=2)


@pytest.mark.parametrize(
    ("words", "offered"),
    [
        ("de", "detect"),
        ("detect m --format js", "jsonl"),
        ("learn x --preset ne", "neural-map"),
        ("detect m --set rot", "rotation="),
    ],
)
def test_the_shell_is_offered_completions(words, offered):
    asked = {"COMP_WORDS": f"graphrec {words}", "COMP_CWORD": str(len(words.split()))}
    result = CliRunner().invoke(main, env={"_GRAPHREC_COMPLETE": "bash_complete", **asked})
    assert f"plain,{offered}" in result.stdout.splitlines()


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
def test_bash_takes_the_completion_script(run):
    script = run("completion", "bash").stdout + "\ncomplete -p graphrec"
    assert b"_graphrec_completion" in subprocess.run(["bash", "-c", script], capture_output=True).stdout
