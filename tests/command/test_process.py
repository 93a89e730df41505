"""What shows only in a real process: pipes, signals, terminals and imports."""

import json
import os
import pty
import signal
import subprocess
import sys
import termios
from pathlib import Path
from subprocess import PIPE

import pytest

COMMAND = [sys.executable, "-m", "graphrec"]
GEAR = b"examples/gear/front.png\n"


@pytest.fixture
def start(run):
    started = []

    def launch(*arguments, **streams):
        streams = {"stdin": PIPE, "stdout": PIPE, "stderr": PIPE} | streams
        started.append(subprocess.Popen([*COMMAND, *arguments], bufsize=0, **streams))
        return started[-1]

    yield launch
    for process in started:
        with process:
            process.kill()


@pytest.mark.parametrize("arguments", [["--help"], ["detect", "--help"], ["learn", "-h"], ["--version"]])
def test_help_imports_nothing_heavy(arguments):
    done = subprocess.run([sys.executable, "-X", "importtime", *COMMAND[1:], *arguments], capture_output=True)
    assert done.returncode == 0 and b"graphrec" in done.stdout
    assert b"click" in done.stderr and b"numpy" not in done.stderr


@pytest.mark.parametrize("workers", ["1", "2"])
def test_each_path_is_answered_as_it_arrives_and_ctrl_c_is_quiet(start, workers):
    process = start("detect", "model.grec", "--format", "jsonl", "-j", workers)
    for _ in range(2):
        process.stdin.write(GEAR)
        assert json.loads(process.stdout.readline())["status"] == "found"
    process.send_signal(signal.SIGINT)
    assert (process.wait(60), process.stderr.read()) == (-signal.SIGINT, b"")


def test_a_closed_pipe_ends_the_run_quietly(start):
    process = start("detect", "model.grec", "-j", "2")
    process.stdout.close()
    process.stdin.write(GEAR)
    assert (process.wait(60), process.stderr.read()) == (141, b"")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_is_one_line(start):
    with Path("/dev/full").open("wb") as full:
        process = start("detect", "model.grec", "examples", stdout=full)
    assert process.wait(60) == 1
    assert process.stderr.read().endswith(b"cannot write the results: no space left on device\n")


def test_a_killed_run_resumes(start, run):
    process = start("detect", "model.grec", "-o", "found.csv")
    process.stdin.write(GEAR * 2 + b"missing.jpg\n")
    assert b"missing.jpg" in process.stderr.readline()
    process.kill()
    process.wait(60)
    listed = GEAR * 2 + b"missing.jpg\n" + GEAR
    assert (
        "after 3" in run("detect", "model.grec", "-o", "found.csv", "--resume", input=listed, status=3).stderr
    )
    run("detect", "model.grec", "-o", "whole.csv", input=listed, status=3)
    assert Path("found.csv").read_text() == Path("whole.csv").read_text()


def test_progress_goes_to_a_terminal_and_never_among_the_results(start):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 80))
    process, shown = start("detect", "model.grec", "--format", "jsonl", stderr=theirs), b""
    os.set_blocking(ours, False)
    with os.fdopen(ours, "rb", 0) as terminal, os.fdopen(theirs, "wb"):
        for _ in range(5000):
            process.stdin.write(GEAR)
            json.loads(process.stdout.readline())
            if b"images/s" in (shown := shown + (terminal.read(4096) or b"")) or b"s/ images" in shown:
                return
    pytest.fail("no progress bar")
