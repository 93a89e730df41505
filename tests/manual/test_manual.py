"""Every Python block of the manual, and every example script, runs in a folder made by the demo."""

import json
import re
import shutil
import subprocess
import sys
import textwrap
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path

import pytest

from graphrec import demo, load
from graphrec.cli import main

ROOT = Path(__file__).parents[2]
SERVICE = ROOT / "examples/web_service.py"
CLICKER = ROOT / "examples/click_button.py"  # tests/flat/test_screen.py gives it a window
BLOCK = re.compile(r"^ *```python\n(.*?)^ *```", re.MULTILINE | re.DOTALL)
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("manual")
    demo.run(folder)
    return folder


@pytest.fixture
def run(original, tmp_path):
    def script(path):
        folder = shutil.copytree(original, tmp_path / "demo")
        done = subprocess.run([sys.executable, path], cwd=folder, capture_output=True, text=True, timeout=300)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return script


@pytest.mark.parametrize(
    "page", [p for p in PAGES if BLOCK.search(p.read_text("utf-8"))], ids=lambda p: p.name
)
def test_a_pages_python_runs_from_top_to_bottom(page, run, tmp_path):
    text, code = page.read_text("utf-8"), ""
    for block in BLOCK.finditer(text):  # each on its own lines, so that a traceback points into the page
        code += "\n" * (text.count("\n", 0, block.start(1)) - code.count("\n")) + textwrap.dedent(block[1])
    script = tmp_path / f"{page.name}.py"
    script.write_text(code, "utf-8")
    run(script)


@pytest.mark.parametrize(
    "script", sorted(set(ROOT.glob("examples/*.py")) - {SERVICE, CLICKER}), ids=lambda path: path.name
)
def test_an_example_runs(script, run):
    assert run(script)


def test_the_web_service_answers_uploads(original):
    model, photo = original / "model.grec", original / "photos/scene-1.jpg"
    with subprocess.Popen([sys.executable, SERVICE, model, "0"], stdout=subprocess.PIPE, text=True) as server:

        def post(content):
            with closing(HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
                connection.request("POST", "/", content)
                response = connection.getresponse()
                return response.status, json.load(response)

        try:
            port = int(server.stdout.readline().rpartition(":")[2])
            (status, refusal), answer = post(bytes(photo)), post(photo.read_bytes())
        finally:
            server.kill()
    assert status == 400 and "not a PNG" in refusal["error"]
    assert answer[1] and answer == (200, [each.to_dict() for each in load(model).detect(photo)])


def test_the_commands_page_names_every_subcommand_and_option():
    page = (ROOT / "docs/command.md").read_text("utf-8")
    for name, command in main.commands.items():
        assert f"graphrec {name}" in page
        for parameter in command.params:
            assert parameter.param_type_name != "option" or any(f"`{flag}" in page for flag in parameter.opts)


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
def test_links_lead_to_files(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text("utf-8"), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!\w+:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []
