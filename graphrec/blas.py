"""Holds BLAS to one thread while graphrec's own threads work."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

Counts = list[tuple[Any, int]]


def _set(counts: Counts) -> None:
    for library, count in counts:
        library.set_num_threads(count)
        # threadpoolctl ignores all but the thread that last set OpenBLAS's limit, until that lets go.
        if hasattr(library, "clear_controlling_thread"):
            library.clear_controlling_thread()


def _is_per_thread(library: Any) -> bool:
    kind = library.internal_api
    return bool(kind == "mkl" or (kind == "openblas" and library.threading_layer == "openmp"))


class BlasLimit:
    """Most libraries have one limit for the process: overlapping calls share it, and the last to leave
    lifts it. MKL, and OpenBLAS on OpenMP, have one for each thread."""

    def __init__(self) -> None:
        self.lock, self.users, self.own = threading.Lock(), 0, threading.local()
        self.before: Counts = []
        os.register_at_fork(
            before=self.lock.acquire, after_in_parent=self.lock.release, after_in_child=self._lift_in_child
        )

    @staticmethod
    @cache
    def libraries() -> list[Any]:
        from threadpoolctl import ThreadpoolController

        return list(ThreadpoolController().select(user_api="blas").lib_controllers)

    def _limit(self, per_thread: bool) -> Counts:
        before = [(each, each.num_threads) for each in self.libraries() if _is_per_thread(each) == per_thread]
        _set([(library, 1) for library, _ in before])
        return before

    def limit_this_thread(self) -> None:
        """For the life of a pool's thread."""
        self.own.before = self._limit(per_thread=True)

    def _lift_in_child(self) -> None:
        """The calls that held the limit go on in the parent alone."""
        _set([*(self.before if self.users else []), *vars(self.own).pop("before", [])])
        self.users = 0
        self.lock.release()

    @contextmanager
    def __call__(self) -> Iterator[None]:
        process, outermost = os.getpid(), not hasattr(self.own, "before")
        with self.lock:
            if not self.users:
                self.before = self._limit(per_thread=False)
            self.users += 1
        try:
            if outermost:
                self.limit_this_thread()
            yield
        finally:
            if process == os.getpid():
                _set(vars(self.own).pop("before", []) if outermost else [])
                with self.lock:
                    self.users -= 1
                    _set([] if self.users else self.before)


one_blas_thread = BlasLimit()
