"""A batch on a Dask cluster.

The model travels as a worker plugin, which the scheduler also hands to workers that join later or
are restarted. Scattered data would be lost with the workers that held it.
"""

import itertools
import pickle
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import TYPE_CHECKING, Any

import cloudpickle
from distributed import Client, KilledWorker, SchedulerPlugin, WorkerPlugin, get_worker

from .runners import AHEAD, Answer, Failure, Runner, Ticket, attempt, portable

if TYPE_CHECKING:
    from ..recognizer import Recognizer

RECOUNT_SECONDS = 1.0


class _Parcel(WorkerPlugin):
    """The model on one worker. The first task opens it, so the worker's event loop never stalls."""

    def __init__(self, contents: bytes) -> None:
        self.contents = contents

    def setup(self, worker: Any) -> None:
        self.lock = threading.Lock()

    def open(self) -> tuple[Answer, "Recognizer"]:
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


def _task(name: str, image: Any) -> Any:
    parcel: Any = get_worker().plugins.get(name)
    if parcel is None:  # the batch was stopped while this task waited
        return Failure(RuntimeError("the model is no longer on this worker"))
    answer, recognizer = parcel.open()
    return attempt(answer, recognizer, image)


@contextmanager
def on_cluster(client: Client, recognizer: "Recognizer", answer: Answer) -> Iterator[Runner]:
    """Compute on the client's workers, however many there are at the time."""
    name, numbers = f"graphrec-{uuid.uuid4().hex}", itertools.count()
    threads, counted = sum(client.nthreads().values()), time.monotonic()

    def start(image: Any) -> Ticket:
        nonlocal threads, counted
        if time.monotonic() > counted + RECOUNT_SECONDS:
            threads, counted = sum(client.nthreads().values()), time.monotonic()
        # As a partial, so that Dask does not search the image for keys.
        future = client.submit(partial(_task, name, portable(image)), key=(name, next(numbers)))

        def result() -> Any:
            try:
                return future.result()
            except KilledWorker as error:  # every worker that tried this image died
                return Failure(error)
            finally:
                future.release()

        return Ticket(result, future.release)

    client.register_plugin(_Janitor(name, client.id), name=name)
    try:
        client.register_plugin(_Parcel(cloudpickle.dumps((answer, recognizer))), name=name)
        # Twice the usual lead, to cover the round trip through the scheduler.
        yield Runner(start, lambda: 2 * AHEAD * max(threads, 1))
    finally:
        if client.status == "running":
            with suppress(OSError, ValueError):  # a worker has just died, or the model never arrived
                client.unregister_worker_plugin(name)
            client.unregister_scheduler_plugin(name)
