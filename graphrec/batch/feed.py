"""Reading a source of images ahead of its consumer.

Asking a camera for its next frame blocks, and answers must not wait for that, so the source is read
by other threads than the consumer's, one at a time. A thread takes an image only when it is free to
start on it, which keeps a live stream fresh.
"""

import atexit
import threading
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future
from typing import Any, Self

import numpy as np

from graphrec.batch.runners import Failure, Runner, Ticket
from graphrec.inputs.files import is_upload, naming, upload_bytes
from graphrec.inputs.images import is_pil, read_image
from graphrec.work import abandoned

LAST_FRAME_SECONDS = 0.5
"""How long stopping waits for a read in progress, so that the caller can then close its camera."""


def received(image: Any) -> Any:
    """The image, safe from a source that writes its next frame into the same buffer."""
    try:
        if is_pil(image):
            return read_image(image)
        if is_upload(image):
            with naming("the image"):
                return upload_bytes(image)
        if isinstance(image, memoryview) or hasattr(image, "__array__"):
            return np.asanyarray(image).copy()
    except Exception as error:
        return Failure(error)
    return image


class Feed:
    """Starts each image on the runner as room allows, and yields the outcomes in order."""

    def __init__(self, images: Iterator[Any], runner: Runner) -> None:
        self.images, self.runner = images, runner
        self.changed = threading.Condition()
        self.slots: deque[Future[Ticket]] = deque()
        self.reader: threading.Thread | None = None
        self.exhausted = False
        self.stopped = threading.Event()
        # Daemons, since nothing can wake a thread from a source that never gives another image.
        self.threads = [
            threading.Thread(target=self._serve, name="graphrec-batch", daemon=True)
            for _ in range(runner.threads)
        ]

    def __enter__(self) -> Self:
        atexit.register(self._stop)  # for an iterator that is neither finished nor closed
        return self

    def __exit__(self, *_: object) -> None:
        self._stop()
        atexit.unregister(self._stop)

    def __iter__(self) -> Iterator[Any]:
        for thread in self.threads:
            thread.start()
        while True:
            with self.changed:
                self.changed.wait_for(lambda: self.slots or self.exhausted)
                if not self.slots:
                    return
            outcome = self.slots[0].result().result()
            with self.changed:
                self.slots.popleft()
                self.changed.notify_all()
            yield outcome

    def _stop(self) -> None:
        with self.changed:
            self.stopped.set()
            self.changed.notify_all()
            reader = self.reader
        for thread in self.threads:
            if thread.is_alive() and thread is not threading.current_thread():
                thread.join(LAST_FRAME_SECONDS if thread is reader else None)
        for slot in self.slots:
            if slot.done() and not slot.exception():
                slot.result().cancel()

    def _serve(self) -> None:
        abandoned.set(self.stopped)
        while self._await_turn():
            slot: Future[Ticket] = Future()
            try:
                image = received(next(self.images))
            except StopIteration:
                self._end_turn(None, last=True)
            except BaseException as error:
                slot.set_exception(error)
                self._end_turn(slot, last=True)
            else:
                self._end_turn(slot, last=False)
                self._start(slot, image)

    def _await_turn(self) -> bool:
        """Wait to be the one reader, with room for another image. False when there will be no more."""
        with self.changed:
            while not (self.exhausted or self.stopped.is_set()):
                if self.reader is None and len(self.slots) < self.runner.ahead():
                    self.reader = threading.current_thread()
                    return True
                self.changed.wait()
            return False

    def _end_turn(self, slot: Future[Ticket] | None, last: bool) -> None:
        with self.changed:
            if slot is not None:
                self.slots.append(slot)
            self.reader, self.exhausted = None, last
            self.changed.notify_all()

    def _start(self, slot: Future[Ticket], image: Any) -> None:
        if self.stopped.is_set():
            return
        try:
            slot.set_result(self.runner.start(image))
        except BaseException as error:
            slot.set_exception(error)
