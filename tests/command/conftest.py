import shutil

import pytest
from click.testing import CliRunner

from graphrec.cli import main


def invoke(*arguments, status=0, input=None):
    result = CliRunner().invoke(main, list(map(str, arguments)), input, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("command") / "demo"
    invoke("demo", folder)
    return folder


@pytest.fixture
def run(demo, tmp_path, monkeypatch):
    """Runs the command in a fresh copy of the demo's folder, and checks its exit status."""
    monkeypatch.chdir(shutil.copytree(demo, tmp_path / "demo"))
    return invoke
