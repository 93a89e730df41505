"""One core's limits at the SIMD level in use, and a meter that sets kernels beside them."""

import ctypes
import os
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np

from graphrec_ext import simd

HERE = Path(__file__).parent


def seconds(work: Callable[[], object]) -> float:
    """The CPU time of one call."""
    start = time.process_time()
    work()
    return time.process_time() - start


@cache
def limits() -> dict[str, float]:
    """Per second: `float products`, `byte products`, and `bytes read` in order from main memory."""
    data = np.ones(1 << 28, np.uint8)
    with tempfile.TemporaryDirectory() as folder:
        level, kernels = simd.available().index(simd.level()), HERE.parent / "graphrec_ext/kernels"
        flags = ["-O3", "-ffp-contract=fast", "-shared", "-fPIC", f"-DGR_LEVEL={level}", f"-I{kernels}"]
        subprocess.run(
            [os.environ.get("CC", "cc"), *flags, HERE / "limits.c", "-o", f"{folder}/limits.so"], check=True
        )
        library = ctypes.CDLL(f"{folder}/limits.so")

    def rate(name: str, size: int) -> float:
        function = ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_void_p, ctypes.c_ssize_t)(
            (name.replace(" ", "_"), library)
        )
        start = (data if size == len(data) else np.ones(16, np.float32)).view(np.uint8)
        return function(start.ctypes.data, size) / min(
            seconds(lambda: function(start.ctypes.data, size)) for _ in range(5)
        )

    sizes = {"float products": 10**7, "byte products": 10**7, "bytes read": len(data)}
    return {name: rate(name, size) for name, size in sizes.items()}


@dataclass(frozen=True)
class Kernel:
    """A function to meter: `owner.attribute`, and its work in the units of one limit."""

    name: str
    owner: Any
    attribute: str
    limit: str
    work: Callable[..., float]
    """Takes the call's result, then its arguments."""


class Meter:
    """The time and work of kernels over a stretch of single-threaded work."""

    def __init__(self, kernels: list[Kernel]) -> None:
        self.kernels, self.total = kernels, 0.0
        self.times: Counter[str] = Counter()
        self.work: Counter[str] = Counter()

    def _metered(self, kernel: Kernel) -> Callable[..., Any]:
        function = getattr(kernel.owner, kernel.attribute)

        def call(*arguments: Any, **keywords: Any) -> Any:
            start = time.process_time()
            result = function(*arguments, **keywords)
            end = time.process_time()
            self.times[kernel.name] += end - start
            self.work[kernel.name] += kernel.work(result, *arguments, **keywords)
            self.total -= time.process_time() - end
            return result

        return call

    @contextmanager
    def running(self) -> Iterator[None]:
        with ExitStack() as stack:
            for kernel in self.kernels:
                stack.enter_context(mock.patch.object(kernel.owner, kernel.attribute, self._metered(kernel)))
            start = time.process_time()
            yield
            self.total += time.process_time() - start

    def table(self) -> str:
        """In Markdown."""
        rows = ["| Kernel | Share of the time | Rate | Of the limit |", "|---|---|---|---|"]
        for kernel in self.kernels:
            if spent := self.times[kernel.name]:
                rate = self.work[kernel.name] / spent
                rows.append(
                    f"| {kernel.name} | {spent / self.total:.1%} | {rate / 1e9:.1f} G {kernel.limit}/s "
                    f"| {rate / limits()[kernel.limit]:.0%} of {limits()[kernel.limit] / 1e9:.0f} G |"
                )
        return "\n".join([*rows, f"| Python and NumPy | {1 - self.times.total() / self.total:.1%} | | |"])
