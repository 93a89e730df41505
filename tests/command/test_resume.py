import fcntl
import itertools
import shutil
from pathlib import Path

import pytest

import graphrec
from graphrec.cli.formats import Csv, JsonLines
from graphrec.cli.output import opened

GEAR = "examples/gear/front.png"


@pytest.fixture
def inputs(run):
    awkward = shutil.copy(GEAR, '=two\n"lines", é.png')
    return ["photos/scene-2.jpg", awkward, "missing.jpg", GEAR, GEAR, "photos/scene-6.jpg"]


@pytest.mark.parametrize(("name", "form"), [("found.jsonl", JsonLines), ("found.csv", Csv)])
def test_a_file_cut_anywhere_resumes_to_the_same_bytes(run, inputs, name, form):
    detect, path = ["detect", "model.grec", *inputs, "-o", name], Path(name)
    run(*detect, status=3)
    whole, model, starts = path.read_bytes(), graphrec.load("model.grec").model_, {}
    line_ends = itertools.accumulate(map(len, whole.splitlines(keepends=True)))
    for cut in sorted({*range(0, len(whole), 23), *(end - back for end in line_ends for back in (0, 1))}):
        path.write_bytes(whole[:cut])
        with opened(name, form(model), resume=True, force=False) as output:
            assert starts.setdefault(output.done.total(), path.read_bytes()) == path.read_bytes()
    assert list(starts) == list(range(len(inputs) + 1))
    for start in starts.values():
        path.write_bytes(whole[: len(start) + 20])
        run(*detect, "--resume", status=3)
        assert path.read_bytes() == whole


def test_resuming_follows_the_images_and_not_their_places(run):
    run("detect", "model.grec", "examples/gear", "examples/coffee", "-o", "found.jsonl", "--resume")
    result = run("detect", "model.grec", Path("examples").absolute(), "-o", "found.jsonl", "--resume")
    assert "Resuming after 2 images" in result.stderr
    assert len(Path("found.jsonl").read_text().splitlines()) == 8


@pytest.mark.parametrize("name", ["found.jsonl", "found.csv"])
@pytest.mark.parametrize("content", [b"my notes", b"path,label\na.jpg,mug\n", b'{"path": 1\n{"path": "a"}\n'])
def test_a_foreign_file_is_left_alone(run, name, content):
    Path(name).write_bytes(content)
    assert "cannot be resumed" in run("detect", "model.grec", GEAR, "-o", name, "--resume", status=1).stderr
    assert "--resume" in run("detect", "model.grec", GEAR, "-o", name, status=1).stderr
    assert Path(name).read_bytes() == content
    run("detect", "model.grec", GEAR, "-o", name, "--force")
    assert content not in Path(name).read_bytes()


def test_two_runs_never_write_one_file(run):
    with Path("found.csv").open("w") as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        assert (
            "another run" in run("detect", "model.grec", GEAR, "-o", "found.csv", "--resume", status=1).stderr
        )


@pytest.mark.parametrize("name", ["found.jsonl", "found.csv"])
def test_only_the_same_search_is_resumed(run, name):
    rest = [GEAR, "-o", name, "--resume"]
    run("detect", "model.grec", *rest)
    before = Path(name).read_bytes()
    graphrec.load("model.grec").forget("coffee").save("less.grec")
    options = [["--threshold=0.123"], ["--set=rotation=5"], ["--label=gear"], ["--limit=1"], ["--every=2"]]
    others = [["detect", "model.grec", *each] for each in (*options, ["--mask", GEAR])]
    for other in (["detect", "less.grec"], ["predict", "model.grec"], *others):
        assert "another model, command, settings" in run(*other, *rest, status=1).stderr
    graphrec.load("model.grec").save("copy.grec")
    run("detect", "copy.grec", "-j", 3, "--quiet", "--set", "rotation=180", *rest)
    assert Path(name).read_bytes() == before


def test_records_that_name_no_run_are_not_resumed(run):
    Path("found.jsonl").write_text(run("detect", "model.grec", GEAR, "--format=jsonl").stdout)
    assert "version" in run("detect", "model.grec", GEAR, "-o", "found.jsonl", "--resume", status=1).stderr
