"""The threads of one call."""

import threading

import pytest

from graphrec.work import AHEAD, Work

pytestmark = pytest.mark.parametrize("workers", [1, 2, 5])


def test_maps_within_maps_share_the_workers(workers):
    threads = set()

    def square(n):
        threads.add(threading.get_ident())
        return n * n

    with Work(workers).running() as work:
        totals = list(work.map(lambda n: sum(work.map(square, range(n))), range(40)))
    assert totals == [sum(k * k for k in range(n)) for n in range(40)]
    assert len(threads) <= workers


def test_the_first_error_comes_in_its_turn(workers):
    def fussy(n):
        if n in (7, 8):
            raise ValueError(n)
        return n

    got = []
    with pytest.raises(ValueError, match="7"):
        got.extend(Work(workers).map(fussy, range(99)))
    assert got == list(range(7))


def test_little_runs_ahead_and_no_thread_outlives_the_call(workers):
    before, started = set(threading.enumerate()), []
    with Work(workers).running() as work:
        results = work.map(started.append, range(10_000))
        next(results)
        results.close()
    assert len(started) <= AHEAD * workers
    assert set(threading.enumerate()) <= before
