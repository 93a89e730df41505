import itertools
import multiprocessing
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import time
import tracemalloc
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from batch_probes import Probe, echo, text_of, unevenly, with_process
from PIL import Image, ImageSequence

from graphrec.batch import stream
from graphrec.errors import InputError, SettingError
from graphrec.work import Work

SPAWN = multiprocessing.get_context("spawn")


@pytest.fixture(scope="module")
def processes():
    with ProcessPoolExecutor(2, SPAWN) as pool:
        yield pool


@pytest.fixture(params=["one worker", "three workers", "thread pool", "process pool"])
def run(request):
    """`stream`, in each way that it can run on one machine."""
    probe = Probe(3 if request.param == "three workers" else 1)
    with ThreadPoolExecutor(2) as threads:
        executor = {"thread pool": threads}.get(request.param)
        if request.param == "process pool":
            executor = request.getfixturevalue("processes")
        yield lambda answer, images, **options: stream(probe, answer, images, executor, **options)
    assert not batch_threads()


def batch_threads():
    return [thread for thread in threading.enumerate() if thread.name == "graphrec-batch"]


def test_answers_come_in_order(run):
    assert list(run(unevenly, iter(range(30)))) == list(range(30))
    assert list(run(echo, [])) == list(run(echo, iter([]))) == []


def test_an_endless_source_is_read_lazily_and_only_a_little_ahead(run):
    source = itertools.count()
    answers = run(echo, source)
    assert next(source) == 0
    assert list(itertools.islice(answers, 20)) == list(range(1, 21))
    time.sleep(0.05)
    answers.close()
    assert next(source) <= 21 + 6


def test_an_answer_does_not_wait_for_the_next_frame(run):
    frames = queue.Queue()
    answers = run(echo, iter(lambda: frames.get(timeout=30), None))
    for number in range(5):
        frames.put(number)
        assert next(answers) == number
    frames.put(None)
    assert list(answers) == []


def test_frames_are_copied_on_receipt(run):
    def camera():
        buffer = np.zeros((4, 4), np.uint8)
        for number in range(20):
            buffer[:] = number
            yield buffer

    assert [frame[0, 0] for frame in list(run(echo, camera()))] == list(range(20))


def test_the_frames_of_one_pil_image_stay_apart(run, tmp_path):
    first, *rest = (Image.new("L", (4, 4), 40 * number) for number in range(5))
    first.save(tmp_path / "pages.tif", save_all=True, append_images=rest)
    with Image.open(tmp_path / "pages.tif") as pages:
        pictures = list(run(echo, ImageSequence.Iterator(pages)))
    assert [picture.pixels[0, 0, 0] for picture in pictures] == [0, 40, 80, 120, 160]


def test_a_broken_pil_image_fails_in_its_own_place(run, tmp_path):
    path = tmp_path / "cut.png"
    Image.fromarray(np.random.default_rng(0).integers(0, 256, (64, 64), np.uint8)).save(path)
    path.write_bytes(path.read_bytes()[:2000])
    with Image.open(path) as cut:
        before, error, after = run(echo, [1, cut, 3], errors="return")
    assert (before, type(error), after) == (1, InputError, 3)


def test_an_error_is_raised_after_the_answers_before_it(run):
    answers = run(echo, [0, 1, -2, 3])
    assert [next(answers), next(answers)] == [0, 1]
    with pytest.raises(ValueError, match="bad image -2"):
        next(answers)


def test_an_error_can_take_the_place_of_its_answer(run):
    assert list(map(str, run(echo, [0, -1, 2], errors="return"))) == ["0", "bad image -1", "2"]


def test_a_fault_of_the_source_is_always_raised(run):
    def camera():
        yield from (0, 1)
        raise OSError("unplugged")

    answers = run(echo, camera(), errors="return")
    assert [next(answers), next(answers)] == [0, 1]
    with pytest.raises(OSError, match="unplugged"):
        next(answers)


def test_leaving_the_loop_stops_the_threads_and_the_reading(run):
    reading = []

    def camera():
        for number in itertools.count():
            reading.append(number)
            time.sleep(0.01)
            reading.pop()
            yield number

    for number in run(echo, camera()):
        if number == 3:
            break
    assert not batch_threads() and not reading


def test_a_silent_source_does_not_hold_up_the_stop():
    frames = queue.Queue()
    frames.put(0)
    seen = []
    answers = stream(Probe(3), lambda _, image: seen.append(image), iter(frames.get, None))
    next(answers)
    time.sleep(0.05)
    answers.close()
    (reader,) = batch_threads()
    frames.put(1)
    reader.join(30)
    assert not reader.is_alive() and seen == [0]


def test_threads_work_side_by_side_and_a_lone_image_gets_every_worker():
    together = threading.Barrier(3, timeout=30)

    def workers(probe, image):
        together.wait()
        return probe.workers

    assert list(stream(Probe(3), workers, range(6))) == [1] * 6
    assert list(stream(Probe(3), lambda probe, _: probe.workers, [0])) == [3]


def test_ctrl_c_ends_the_work_in_progress():
    def endless(probe, image):
        if image == 0:
            threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGINT)).start()
        return list(Work().map(time.sleep, [0.01] * 2000)), finished.append(image)

    finished = []
    with pytest.raises(KeyboardInterrupt):
        list(stream(Probe(2), endless, range(4), errors="return"))
    assert not finished and not batch_threads()


def test_python_exits_cleanly_in_mid_stream():
    script = (
        "import itertools, batch_probes as b; from graphrec.batch import stream\n"
        "answers = stream(b.Probe(2), b.unevenly, itertools.count()); print(next(answers))"
    )
    folder = Path(sys.modules["batch_probes"].__file__).parent
    done = subprocess.run([sys.executable, "-c", script], cwd=folder, capture_output=True, timeout=60)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"0\n", b"")


def test_memory_stays_flat():
    answers = stream(Probe(2), echo, itertools.repeat(np.zeros((16, 16), np.uint8)))
    next(answers)
    tracemalloc.start()
    try:
        assert sum(1 for _ in itertools.islice(answers, 3000)) == 3000
        assert tracemalloc.get_traced_memory()[0] < 100_000
    finally:
        tracemalloc.stop()
        answers.close()


def test_each_process_gets_the_model_once(processes, tmp_path):
    answers = list(stream(Probe(log=tmp_path / "log"), with_process, range(40), processes))
    assert sorted(map(int, (tmp_path / "log").read_text().split())) == sorted({pid for _, pid in answers})


def test_processes_read_the_file_that_the_caller_meant(processes, tmp_path, monkeypatch):
    processes.submit(int).result()
    monkeypatch.chdir(tmp_path)
    Path("here.txt").write_text("here")
    assert list(stream(Probe(), text_of, ["here.txt"], processes)) == ["here"]


def test_a_worker_on_another_machine_is_sent_the_model(tmp_path):
    class Elsewhere(Executor):
        """Runs tasks in this process, where it hides the caller's files from them."""

        lock = threading.Lock()

        def submit(self, function, parcel, *arguments):
            future = Future()
            with self.lock:
                future.set_result(
                    function(tmp_path / parcel.parent.name, *pickle.loads(pickle.dumps(arguments)))
                )
            return future

    assert list(stream(Probe(log=tmp_path / "log"), echo, range(20), Elsewhere())) == list(range(20))
    assert len((tmp_path / "log").read_text().split()) == 1


@pytest.mark.parametrize("options", [{"errors": "ignore"}, {"executor": 4}, {"executor": "127.0.0.1:8786"}])
def test_wrong_options_are_refused_at_the_call(options):
    with pytest.raises(SettingError, match=next(iter(options))):
        stream(Probe(), echo, [], **options)
