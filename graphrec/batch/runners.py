"""Where a batch's answers are computed: on its own threads, or on the caller's executor."""

import itertools
import os
import pickle
import tempfile
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, Self

from graphrec.work import one_blas_thread, usable_cores


class Recognizing(Protocol):
    """What a batch asks of a recogniser."""

    def get_params(self) -> dict[str, Any]: ...

    def single_threaded(self) -> Self: ...


Answer = Callable[[Any, Any], Any]

AHEAD = 2
"""Images in hand for each worker: enough that none stands idle behind one slow image."""


@dataclass(frozen=True)
class Failure:
    """What an answer raised. A fault of the executor or of the source is raised, not wrapped."""

    error: Exception


@dataclass(frozen=True)
class Ticket:
    """An image that has been started."""

    result: Callable[[], Any]
    cancel: Callable[[], object] = lambda: None


@dataclass(frozen=True)
class Runner:
    """How a feed starts its images."""

    start: Callable[[Any], Ticket]
    ahead: Callable[[], int]
    """How many images may be started and not yet consumed."""
    threads: int = 1


def attempt(answer: Answer, recognizer: Recognizing, image: Any) -> Any:
    """The answer for one image, or its Failure."""
    if isinstance(image, Failure):  # it could not even be received
        return image
    try:
        with one_blas_thread():
            return answer(recognizer, image)
    except Exception as error:
        return Failure(error)


def portable(image: Any) -> Any:
    """A path made absolute, since another process may work in another folder."""
    return Path(image).absolute() if isinstance(image, str | os.PathLike) else image


@contextmanager
def on_threads(threads: int, recognizer: Recognizing, answer: Answer) -> Iterator[Runner]:
    """Compute on the feed's own threads."""

    def start(image: Any) -> Ticket:
        outcome = attempt(answer, recognizer, image)
        return Ticket(lambda: outcome)

    yield Runner(start, lambda: AHEAD * threads, threads)


@contextmanager
def on_executor(executor: Executor, recognizer: Recognizing, answer: Answer) -> Iterator[Runner]:
    """Compute on any executor.

    The interface cannot address a worker, so the model is left in a file that each one reads once.
    A worker on another machine says that it lacks the model, and that task is sent again with it.
    """
    ahead = AHEAD * (getattr(executor, "_max_workers", None) or usable_cores())
    if isinstance(executor, ThreadPoolExecutor):

        def share(image: Any) -> Ticket:
            future = executor.submit(attempt, answer, recognizer, image)
            return Ticket(future.result, future.cancel)

        yield Runner(share, lambda: ahead)
        return

    with tempfile.TemporaryDirectory(prefix="graphrec-") as folder:
        parcel, numbers = Path(folder, "model"), itertools.count()
        with parcel.open("wb") as file:
            pickle.dump((answer, recognizer), file, pickle.HIGHEST_PROTOCOL)

        def send(image: Any) -> Ticket:
            task = (parcel, next(numbers), portable(image))
            future = executor.submit(_remote, *task)

            def result() -> Any:
                outcome = future.result()
                if isinstance(outcome, _NoModel):
                    return executor.submit(_remote, *task, parcel.read_bytes()).result()
                return outcome

            return Ticket(result, future.cancel)

        yield Runner(send, lambda: ahead)


class _NoModel:
    """A worker's reply when it cannot see the model's file."""


_held: dict[Path, tuple[Answer, Recognizing]] = {}
_holding = threading.Lock()


def _remote(parcel: Path, number: int, image: Any, contents: bytes | None = None) -> Any:
    """One task, in a worker. `number` keeps an executor that merges equal calls from doing so."""
    with _holding:
        if parcel not in _held:
            if contents is None and not parcel.exists():
                return _NoModel()
            for older in list(_held)[:-1]:
                if not older.exists():  # its batch is over
                    del _held[older]
            _held[parcel] = pickle.loads(contents or parcel.read_bytes())
        answer, recognizer = _held[parcel]
    return attempt(answer, recognizer, image)
