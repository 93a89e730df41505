"""Many images, lazily and in order: on threads, on any executor, or on a Dask cluster."""

import sys
from collections.abc import Callable, Generator, Iterable, Iterator, Sized
from concurrent.futures import Executor
from contextlib import AbstractContextManager, closing
from functools import partial
from typing import Any

from graphrec.batch.feed import Feed, received
from graphrec.batch.runners import Answer, Failure, Recognizing, Runner, attempt, on_executor, on_threads
from graphrec.config.settings import work_of
from graphrec.errors import SettingError

Outcomes = Generator[Any, None, None]


def stream(
    recognizer: Recognizing,
    answer: Answer,
    images: Iterable[Any],
    executor: Any = None,
    errors: str = "raise",
) -> Outcomes:
    """Yield `answer(recognizer, image)` for each image, in order.

    Nothing is read before the first answer is asked for, and only a few images are read ahead, so
    `images` may be endless. An answer never waits for a later image. `executor` is a
    `concurrent.futures` executor or a `distributed.Client`, for which `answer` must pickle. With
    `errors="return"`, an exception is yielded in place of the answer that it prevented.
    """
    if errors not in ("raise", "return"):
        raise SettingError(f"errors must be 'raise' or 'return', not {errors!r}")
    if executor is not None:
        outcomes = _fed(
            partial(_opener(executor), executor, recognizer.single_threaded(), answer), iter(images)
        )
    elif (threads := _threads(recognizer, images)) > 1:
        outcomes = _fed(partial(on_threads, threads, recognizer.single_threaded(), answer), iter(images))
    else:
        outcomes = (attempt(answer, recognizer, received(image)) for image in images)
    return _results(outcomes, errors)


def _threads(recognizer: Recognizing, images: Iterable[Any]) -> int:
    """One thread for each worker. A lone image needs none: the recogniser shares it out itself."""
    workers = work_of(recognizer.get_params()).workers
    return min(workers, len(images)) if isinstance(images, Sized) else workers


def _opener(executor: Any) -> Callable[..., AbstractContextManager[Runner]]:
    if isinstance(executor, Executor):
        return on_executor
    if "distributed" in sys.modules and isinstance(executor, sys.modules["distributed"].Client):
        from graphrec.batch.cluster import on_cluster

        return on_cluster
    raise SettingError(
        f"executor must be a concurrent.futures executor or a distributed.Client, not {executor!r}"
    )


def _fed(open_runner: Callable[[], AbstractContextManager[Runner]], images: Iterator[Any]) -> Outcomes:
    with open_runner() as runner, Feed(images, runner) as feed:
        yield from feed


def _results(outcomes: Outcomes, errors: str) -> Outcomes:
    with closing(outcomes):
        for outcome in outcomes:
            if not isinstance(outcome, Failure):
                yield outcome
            elif errors == "return":
                yield outcome.error
            else:
                raise outcome.error
