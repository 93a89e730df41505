"""Joins the drawn frames of each video into a video."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from graphrec.arrays import Array
from graphrec.cli.jobs import Job, Unwritable
from graphrec.saving import atomic


class Films:
    """Takes every job in order. A film is in its place only once its last frame is written."""

    def __init__(self, every: int) -> None:
        self.every, self.path, self.stack = every, "", ExitStack()
        self.writer: Any = None

    def add(self, job: Job, drawn: Array | None) -> None:
        if not (job.filmed and job.frame and job.frame.number):
            self.finish()
        if job.filmed and job.drawing and drawn is not None:
            self.path = job.drawing
            with self._writing():
                self.writer = self.writer or self._start(job.path)
                self.writer(drawn)

    def _start(self, source: str) -> Any:
        from graphrec.cli.drawing import SIGNATURE
        from graphrec.inputs.video import length_and_rate, video_writer

        Path(self.path).parent.mkdir(parents=True, exist_ok=True)
        Path(self.path).unlink(missing_ok=True)  # or a resumed run would take an older film for this one
        file = self.stack.enter_context(atomic.replacing(self.path))
        rate = length_and_rate(source)[1] / self.every
        return self.stack.enter_context(video_writer(file, rate, SIGNATURE))

    def finish(self) -> None:
        if self.writer:
            self.writer = None
            with self._writing():
                self.stack.close()

    @contextmanager
    def _writing(self) -> Iterator[None]:
        from av import FFmpegError

        try:
            yield
        except (OSError, FFmpegError) as error:
            raise Unwritable.at(self.path, error) from error

    def __enter__(self) -> "Films":
        return self

    def __exit__(self, *failure: Any) -> None:
        with suppress(Exception):  # what stopped the run is reported, not what it then breaks
            self.stack.__exit__(*failure)
