"""A save that is killed at any moment loses nothing: 200 kills with GRAPHREC_THOROUGH=1."""

import itertools
import time

import numpy as np
from faults.children import FORK
from saved_models.regenerate import answer, learn, queries

import graphrec


def save_for_ever(recognizers, path, saved):
    for recognizer in itertools.cycle(recognizers):
        recognizer.save(path)
        saved.release()


def test_kills_during_saves(tmp_path, rounds):
    path, rng = tmp_path / "model.grec", np.random.default_rng(0)
    recognizers, whole = [learn("model-graph").forget("gear"), learn("model-graph")], []
    for recognizer in recognizers:
        recognizer.save(path)
        whole.append(path.read_bytes())

    wanted, midway = rounds(10, 200), 0
    for _ in range(50 * wanted):
        saved = FORK.Semaphore(0)
        child = FORK.Process(target=save_for_ever, args=(recognizers, path, saved))
        child.start()
        unblocked = saved.acquire(timeout=60)
        time.sleep(rng.uniform(0, 0.01))
        child.kill()
        child.join()
        assert unblocked, "the last kill left the model locked"
        assert path.read_bytes() in whole
        midway += (tmp_path / ".model.grec.part").exists()  # only kills that caught a file half made count
        if midway == wanted:
            break
    assert midway == wanted
    assert answer(graphrec.load(path), queries()[0])["label"] == "mint-tea"
    recognizers[0].save(path)
    assert list(tmp_path.iterdir()) == [path]
