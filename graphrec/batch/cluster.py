"""A batch on a Dask cluster.

The model travels as a worker plugin, which the scheduler also hands to workers that join later or
are restarted. Scattered data would be lost with the workers that held it.
"""

import ctypes
import itertools
import os
import pickle
import platform
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import cloudpickle
import numpy as np
from distributed import Client, KilledWorker, SchedulerPlugin, WorkerPlugin, get_worker

from graphrec.batch.runners import AHEAD, Answer, Failure, Recognizing, Runner, Ticket, attempt, portable
from graphrec.inputs.images import Picture

RECOUNT_SECONDS = 1.0
BUNDLE = 16
"""The most images in one task."""
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # malloc.h


def _keep_freed_memory(keep: bool) -> None:
    """Dask tells glibc to hand back freed memory at once. Every array of every image is then paged in
    afresh, so for the length of a batch glibc gets the limits that it would have grown to by itself.
    Without this, 640 x 480 scenes take 1.65 times as long."""
    trim, mapping = os.environ.get("MALLOC_TRIM_THRESHOLD_", ""), os.environ.get("MALLOC_MMAP_THRESHOLD_")
    if trim.isdigit() and not mapping and platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(M_TRIM_THRESHOLD, max(int(trim), 64 << 20) if keep else int(trim))
        mallopt(M_MMAP_THRESHOLD, 32 << 20 if keep else 128 << 10)


class _Parcel(WorkerPlugin):
    """The model on one worker. The first task opens it, so the worker's event loop never stalls."""

    def __init__(self, contents: bytes) -> None:
        self.contents = contents

    def setup(self, worker: Any) -> None:
        self.lock = threading.Lock()
        _keep_freed_memory(True)

    def teardown(self, worker: Any) -> None:
        _keep_freed_memory(
            any(isinstance(each, _Parcel) and each is not self for each in worker.plugins.values())
        )

    def open(self) -> tuple[Answer, Recognizing]:
        with self.lock:
            if self.contents:
                self.opened, self.contents = pickle.loads(self.contents), b""
            return self.opened


class _Janitor(SchedulerPlugin):
    """Takes the model off the workers if its client is killed or disconnects in mid-batch."""

    def __init__(self, name: str, client: str) -> None:
        self.name, self.client = name, client

    def remove_client(self, scheduler: Any, client: str) -> None:
        if client == self.client:
            scheduler.remove_plugin(self.name)
            if self.name in scheduler.worker_plugins:
                scheduler.loop.add_callback(scheduler.unregister_worker_plugin, None, self.name)


def _task(name: str, images: list[Any]) -> list[Any]:
    outcomes = []
    for image in images:
        parcel: Any = get_worker().plugins.get(name)
        if parcel is None:  # the batch was stopped
            outcomes.append(Failure(RuntimeError("the model is no longer on this worker")))
        else:
            answer, recognizer = parcel.open()
            outcomes.append(attempt(answer, recognizer, image))
    return outcomes


@dataclass(eq=False)
class _Bundle:
    """The images of one task."""

    images: list[Any] = field(default_factory=list)
    future: Any = None
    outcomes: list[Any] | None = None

    def release(self) -> None:
        if self.future is not None:
            self.future.release()


class _Dispatcher:
    """Turns images into tasks.

    A scheduler handles only a few hundred tasks a second, so paths are bundled while every worker is
    busy anyway. Bundles start small, to share a short batch out evenly. No answer waits for one to fill.
    """

    def __init__(self, client: Client, name: str) -> None:
        self.client, self.name, self.numbers = client, name, itertools.count()
        self.lock, self.filling = threading.Lock(), _Bundle()
        self.started, self.size = 0, 1
        self.uncollected: set[_Bundle] = set()
        self._count_threads()

    def _count_threads(self) -> None:
        self.threads, self.counted = max(1, sum(self.client.nthreads().values())), time.monotonic()

    def ahead(self) -> int:
        """Twice the usual lead, to cover the round trip through the scheduler."""
        return 2 * AHEAD * self.threads * self.size

    def start(self, image: Any) -> Ticket:
        if time.monotonic() > self.counted + RECOUNT_SECONDS:
            self._count_threads()
        with self.lock:
            self.started += 1
            grown = min(BUNDLE, 1 + self.started // (8 * self.threads))
            heavy = isinstance(image, np.ndarray | Picture | bytes) or getattr(image, "frame", None)
            self.size = 1 if heavy else grown
            bundle = self.filling
            bundle.images.append(portable(image))
            self._send_if_due()
            return Ticket(partial(self._outcome, bundle, len(bundle.images) - 1), bundle.release)

    def _send_if_due(self, wanted: _Bundle | None = None) -> None:
        bundle, hungry = self.filling, len(self.uncollected) < AHEAD * self.threads
        if bundle.images and (hungry or bundle is wanted or len(bundle.images) >= self.size):
            bundle.future, self.filling = self._submit(bundle.images), _Bundle()
            self.uncollected.add(bundle)

    def _submit(self, images: list[Any]) -> Any:
        # As a partial, so that Dask does not search the images for keys.
        return self.client.submit(partial(_task, self.name, images), key=(self.name, next(self.numbers)))

    def _outcome(self, bundle: _Bundle, index: int) -> Any:
        if bundle.outcomes is None:
            with self.lock:
                self._send_if_due(bundle)
            outcomes = _collected(bundle.future)
            with self.lock:
                self.uncollected.remove(bundle)
                bundle.outcomes = self._one_by_one(bundle) if isinstance(outcomes, KilledWorker) else outcomes
                self._send_if_due()
        return bundle.outcomes[index]

    def _one_by_one(self, suspects: _Bundle) -> list[Any]:
        """The scheduler blames every task that a dead worker was given, begun or not. So each image is
        tried with nothing else of this batch on the cluster; the lock keeps new ones back."""
        for other in self.uncollected:
            other.future.exception()  # waits
        trials = (_collected(self._submit([image])) for image in suspects.images)
        return [Failure(each) if isinstance(each, KilledWorker) else each[0] for each in trials]


def _collected(future: Any) -> list[Any] | KilledWorker:
    try:
        return list(future.result())
    except KilledWorker as error:
        return error
    finally:
        future.release()


@contextmanager
def on_cluster(client: Client, recognizer: Recognizing, answer: Answer) -> Iterator[Runner]:
    """Compute on the client's workers, however many there are at the time."""
    name = f"graphrec-{uuid.uuid4().hex}"
    dispatcher = _Dispatcher(client, name)
    client.register_plugin(_Janitor(name, client.id), name=name)
    try:
        client.register_plugin(_Parcel(cloudpickle.dumps((answer, recognizer))), name=name)
        yield Runner(dispatcher.start, dispatcher.ahead)
    finally:
        if client.status == "running":
            with suppress(OSError, ValueError):  # a worker has just died, or the model never arrived
                client.unregister_worker_plugin(name)
            client.unregister_scheduler_plugin(name)
