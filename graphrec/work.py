"""Threads, progress and the seed for one call.

There is no OpenMP and no lasting pool, since either hangs a forked child. Kernels release the GIL
and run under a pool made for the call, with BLAS held to one thread.
"""

import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import TypeVar

from graphrec.blas import one_blas_thread
from graphrec.cores import usable_cores

__all__ = ["Work", "abandoned", "checkpoint", "one_blas_thread", "usable_cores"]

T = TypeVar("T")
R = TypeVar("R")

AHEAD = 8
"""Items in hand for each worker."""

abandoned: ContextVar[threading.Event | None] = ContextVar("abandoned", default=None)
"""Set by a batch in its own threads, which Ctrl-C does not reach."""


def checkpoint() -> None:
    """Give up if nobody waits for this thread's answer any more."""
    if (event := abandoned.get()) and event.is_set():
        raise CancelledError


def _new_pool(workers: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(workers - 1, initializer=one_blas_thread.limit_this_thread)


@dataclass(frozen=True)
class Work:
    """How one call may work."""

    workers: int = 1
    seed: int = 0
    progress: bool = False
    channels: str = "rgb"
    """The order of colours in the caller's arrays."""
    _pool: ThreadPoolExecutor | None = field(default=None, compare=False, repr=False)

    @contextmanager
    def running(self) -> Iterator["Work"]:
        """For the length of a call: BLAS has one thread, and every `map` shares one pool."""
        with one_blas_thread():
            if self.workers == 1 or self._pool:
                yield self
                return
            pool = _new_pool(self.workers)
            try:
                yield replace(self, _pool=pool)
            finally:
                pool.shutdown(cancel_futures=True)

    def map(self, function: Callable[[T], R], items: Sequence[T], title: str = "") -> Iterator[R]:
        """Apply a function to each item, on all workers, and yield the results in order.

        Only a few items run ahead of the consumer. Keep each well under a second, so that Ctrl-C
        is quick. With a title, long work shows a progress bar on a terminal.
        """
        results = (self._pooled if min(self.workers, len(items)) > 1 else self._in_turn)(function, items)
        if not (title and self.progress and sys.stderr and sys.stderr.isatty()):
            return results
        from tqdm import tqdm

        return iter(tqdm(results, title, len(items), leave=False, delay=1))

    def _in_turn(self, function: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
        for item in items:
            checkpoint()
            yield function(item)

    def _pooled(self, function: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
        """The calling thread is one of the workers. Were it only to wait, each of its wakings would
        take the GIL from another, and maps within maps could use up the pool."""
        pool = self._pool or _new_pool(self.workers)
        queued: deque[tuple[int, Future[R]]] = deque()
        futures: dict[int, Future[R]] = {}
        over = threading.Event()

        def run(index: int) -> R:
            abandoned.set(over)
            return function(items[index])

        def run_here(index: int) -> None:
            checkpoint()
            futures[index] = future = Future[R]()
            try:
                future.set_result(function(items[index]))
            except Exception as error:  # raised in its turn
                future.set_exception(error)

        try:
            for index in range(len(items)):
                for later in range(index + len(futures), min(index + AHEAD * self.workers, len(items))):
                    futures[later] = pool.submit(run, later)
                    queued.append((later, futures[later]))
                while queued and not futures[index].done():
                    later, future = queued.popleft()
                    if future.cancel():
                        run_here(later)
                yield futures.pop(index).result()
        finally:
            over.set()
            wait([future for future in futures.values() if not future.cancel()])
            if pool is not self._pool:
                pool.shutdown()
