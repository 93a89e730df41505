"""On a real Dask cluster: a scheduler and worker processes, over TCP on 127.0.0.1."""

import itertools
import json
import logging
import os
import queue
import signal
import socket
import time
from pathlib import Path

import dask
import pytest
from batch_probes import Probe, die_on_0, die_on_150, echo, with_process, with_task
from click.testing import CliRunner
from clips import write_clip
from distributed import Client, KilledWorker, LocalCluster
from PIL import Image

import graphrec
from graphrec.batch import stream
from graphrec.cli import main
from graphrec.demo import drawings


@pytest.fixture(scope="module")
def cluster():
    with (
        dask.config.set({"distributed.scheduler.allowed-failures": 1}),
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            protocol="tcp",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            silence_logs=logging.CRITICAL,
        ) as cluster,
    ):
        yield cluster


def parcels(client):
    """The batches whose model the scheduler or any worker holds."""
    held = client.run(lambda dask_worker: list(dask_worker.plugins), on_error="ignore").values()
    scheduler = client.cluster.scheduler
    return {
        name
        for name in itertools.chain(scheduler.plugins, scheduler.worker_plugins, *held)
        if "graphrec" in name
    }


def eventually(condition):
    return any(condition() or time.sleep(0.05) for _ in range(600))


@pytest.fixture
def client(cluster):
    with Client(cluster, set_as_default=False) as client:
        client.wait_for_workers(2, timeout=120)
        yield client
        assert eventually(lambda: not parcels(client) and not cluster.scheduler.tasks)


@pytest.fixture(scope="module")
def recognizer():
    objects = drawings.objects()
    return graphrec.Recognizer().fit(list(objects.values()), list(objects))


@pytest.fixture(scope="module")
def scenes():
    return [drawings.scene(seed, 2)[0] for seed in range(3)]


def test_errors_keep_their_place_and_equal_images_their_own_answers(client):
    for executor in (client, client.get_executor()):
        answers = stream(Probe(), echo, [1, 1, -2, 1], executor, errors="return")
        assert list(map(str, answers)) == ["1", "1", "bad image -2", "1"]


def test_a_long_batch_takes_few_tasks_and_still_never_waits_for_a_later_image(client):
    source = queue.Queue()
    for number in range(1003):
        source.put(number)
    answers = stream(Probe(), with_task, iter(lambda: source.get(timeout=60), None), client)
    numbers, tasks = zip(*itertools.islice(answers, 1003), strict=True)
    assert numbers == tuple(range(1003)) and len(set(tasks)) < 500
    source.put(None)
    assert list(answers) == []


def test_the_command_gives_the_answers_of_one_process(client, recognizer, scenes, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    recognizer.save("model.grec")
    Path("photos").mkdir()
    for number, scene in enumerate(scenes):
        Image.fromarray(scene).save(f"photos/{number}.jpg")
    write_clip("clip.mp4", scenes[:2])
    detect = ["detect", "model.grec", "photos", "clip.mp4", "missing.jpg", "--format", "jsonl"]
    remote = CliRunner().invoke(main, [*detect, "--scheduler", client.scheduler.address, "--draw", "drawn"])
    assert (remote.exit_code, remote.stdout) == (3, CliRunner().invoke(main, detect).stdout)
    assert [json.loads(line)["status"] for line in remote.stdout.splitlines()] == ["found"] * 5 + ["error"]
    assert len(list(Path("drawn/photos").iterdir())) == 3
    assert len(list(graphrec.read_frames("drawn/clip.mp4"))) == 2


def test_a_worker_that_is_killed_midway_changes_no_answer(client, recognizer, scenes):
    expected = [recognizer.detect(scene) for scene in scenes] * 8
    victim = min(client.run(os.getpid).values())
    answers = recognizer.detect_many(iter(scenes * 8), executor=client)
    first = list(itertools.islice(answers, 4))
    os.kill(victim, signal.SIGKILL)
    assert all(expected) and [*first, *answers] == expected


def test_a_late_worker_joins_in_and_each_gets_the_model_once(cluster, client, tmp_path):
    answers, seen = stream(Probe(log=tmp_path / "log"), with_process, itertools.count(), client), set()
    for expected, (number, process) in enumerate(itertools.islice(answers, 20_000)):
        assert number == expected
        seen.add(process)
        if number == 5:
            cluster.scale(3)
        if len(seen) == 3:
            break
    answers.close()
    assert len(seen) == 3 and sorted(map(int, (tmp_path / "log").read_text().split())) == sorted(seen)


def test_a_client_that_vanishes_leaves_no_model_behind(cluster, client):
    with Client(cluster, set_as_default=False) as other:
        answers = stream(Probe(), echo, itertools.count(), other)
        assert next(answers) == 0 and parcels(client)
    assert eventually(lambda: not parcels(client))
    answers.close()


def test_an_image_that_kills_its_workers_fails_alone(client):
    answers = list(stream(Probe(), die_on_150, range(200), client, errors="return"))
    assert isinstance(answers.pop(150), KilledWorker) and answers == [*range(150), *range(151, 200)]


def test_images_that_wait_behind_a_fatal_one_are_not_blamed(cluster, client, monkeypatch):
    monkeypatch.setattr(cluster.scheduler, "allowed_failures", 0)
    fatal, *others = stream(Probe(), die_on_0, range(8), client, errors="return")
    assert isinstance(fatal, KilledWorker) and others == list(range(1, 8))


def test_a_scheduler_that_does_not_answer_is_named(recognizer, tmp_path, monkeypatch):
    monkeypatch.setattr("graphrec.cli.run.CONNECT_SECONDS", 0.2)
    recognizer.save(model := str(tmp_path / "model.grec"))
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        result = CliRunner().invoke(main, ["detect", model, "a.jpg", "--scheduler", address])
    assert result.exit_code == 1 and f"cannot reach a Dask scheduler at {address}" in result.stderr
