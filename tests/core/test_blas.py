import os
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from graphrec.work import Work, one_blas_thread


def counts():
    return [library.num_threads for library in one_blas_thread.libraries()]


def test_any_thread_can_hold_blas_to_one_thread_and_let_it_go():
    np.eye(2) @ np.eye(2)
    before = counts()

    def held():
        with one_blas_thread():
            return counts()

    with ThreadPoolExecutor(1) as pool:
        assert held() == pool.submit(held).result() == held() == [1] * len(before)
    assert counts() == before


class Shared:
    internal_api, threading_layer, num_threads = "openblas", "pthreads", 8

    def set_num_threads(self, count):
        self.num_threads = count


class PerThread(Shared, threading.local):
    internal_api = "mkl"


@pytest.fixture
def both_kinds(monkeypatch):
    libraries = [Shared(), PerThread()]
    monkeypatch.setattr(one_blas_thread, "libraries", lambda: libraries)


def test_a_limit_for_each_thread_reaches_every_worker(both_kinds):
    together = threading.Barrier(3, timeout=60)

    def seen(_):
        together.wait()
        return counts()

    def overlapping():
        with one_blas_thread():
            inside = counts()
        return inside, counts()

    with Work(3).running() as work, ThreadPoolExecutor(1) as other:
        assert list(work.map(seen, range(3))) == [[1, 1]] * 3
        assert other.submit(overlapping).result() == ([1, 1], [1, 8])
    assert counts() == [8, 8]


def test_a_child_forked_during_a_call_is_not_limited(both_kinds):
    with one_blas_thread():
        child, seen = os.fork(), [counts()]
    with one_blas_thread():
        seen.append(counts())
    seen.append(counts())
    if not child:
        os._exit(seen != [[8, 8], [1, 1], [8, 8]])
    assert os.waitpid(child, 0)[1] == 0 and seen == [[1, 1], [1, 1], [8, 8]]
