"""Threads, progress and the seed for one call.

There is no OpenMP and no lasting pool, since either hangs a forked child. Kernels release the GIL
and run under a pool made for the call, with BLAS held to one thread.
"""

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any, TypeVar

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


def usable_cores() -> int:
    """The cores that this process may run on."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


class _BlasLimit:
    """The limit is global, so overlapping calls share it and the last one to leave lifts it."""

    def __init__(self) -> None:
        self.reset()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self.reset)

    def reset(self) -> None:
        self.lock, self.users = threading.Lock(), 0

    @staticmethod
    @cache
    def libraries() -> list[Any]:
        from threadpoolctl import ThreadpoolController

        return list(ThreadpoolController().select(user_api="blas").lib_controllers)

    def set(self, counts: list[int]) -> None:
        for library, count in zip(self.libraries(), counts, strict=True):
            library.set_num_threads(count)
            # Newer threadpoolctl ignores all but the thread that last set a limit, until that lets go.
            if hasattr(library, "clear_controlling_thread"):
                library.clear_controlling_thread()

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with self.lock:
            if not self.users:
                self.before = [library.num_threads for library in self.libraries()]
                self.set([1] * len(self.before))
            self.users += 1
        try:
            yield
        finally:
            with self.lock:
                self.users -= 1
                if not self.users:
                    self.set(self.before)


one_blas_thread = _BlasLimit()


@dataclass(frozen=True)
class Work:
    """How one call may work."""

    workers: int = 1
    seed: int = 0
    progress: bool = False
    _pool: ThreadPoolExecutor | None = field(default=None, compare=False, repr=False)

    @contextmanager
    def running(self) -> Iterator["Work"]:
        """For the length of a call: BLAS has one thread, and every `map` shares one pool."""
        with one_blas_thread():
            if self.workers == 1 or self._pool:
                yield self
                return
            pool = ThreadPoolExecutor(self.workers - 1)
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
        pool = self._pool or ThreadPoolExecutor(self.workers - 1)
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
