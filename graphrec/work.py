"""Threads, progress and the seed for one call.

There is no OpenMP and no lasting pool, since either hangs a forked child. Kernels release the GIL
and run under a pool made for the call, with BLAS held to one thread.
"""

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar

T = TypeVar("T")
R = TypeVar("R")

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
        pool = ThreadPoolExecutor(min(self.workers, len(items)))
        running: deque[Future[R]] = deque()
        over = threading.Event()

        def run(index: int) -> R:
            abandoned.set(over)
            return function(items[index])

        try:
            for index in range(len(items)):
                running.append(pool.submit(run, index))
                if len(running) > 8 * self.workers:
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()
        finally:
            over.set()
            pool.shutdown(cancel_futures=True)
