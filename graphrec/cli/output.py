"""Where records go, and how a run takes up a file that an earlier one left."""

import csv
import fcntl
import os
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

from graphrec.cli.formats import Format
from graphrec.cli.jobs import Record
from graphrec.errors import InputError
from graphrec.inputs.files import reason


@dataclass
class Output:
    """Writes each record as it comes, so that an interruption loses none that was finished."""

    file: BinaryIO
    name: str
    form: Format
    done: Counter[tuple[str, int | None]] = field(default_factory=Counter)
    """How often each image or frame is in the file already."""
    statuses: Counter[str] = field(default_factory=Counter)
    differing: int = 0
    """How many images have a copy with differences."""
    started: bool = False

    def holds(self, path: str, frame: int | None) -> bool:
        """Whether an earlier run left a record for it that no job has claimed."""
        return bool(self.done and self.done[_identity(path), frame])

    def claim(self, path: str, frame: int | None) -> bool:
        """The same; and if so, that record now stands for one job."""
        if held := self.holds(path, frame):
            self.done[_identity(path), frame] -= 1
        return held

    def write(self, record: Record) -> None:
        self._start()
        self._send(self.form.text(record))
        self.statuses[record.status] += 1
        self.differing += any(each.differences for each in record.detections)

    def finish(self) -> None:
        self._start()
        for text in self.form.footer():
            self._send(text)

    def _start(self) -> None:
        if not self.started:
            self._send(self.form.header())
            self.started = True

    def _send(self, text: str) -> None:
        try:
            self.file.write(text.encode("utf-8", self.form.errors))
            self.file.flush()
        except BrokenPipeError:
            raise
        except OSError as error:
            raise InputError(f"{self.name}: cannot write the results: {reason(error)}") from error

    def take_up(self) -> None:
        """Note the file's whole records, and cut off what follows the last."""
        opening = self.form.opening.encode("utf-8", self.form.errors)
        self.file.seek(0)
        if not opening.startswith(self.file.read(len(opening))):
            raise self._refusal("it is not this model's output in this format")
        self.file.seek(0)
        lines = (line.decode("utf-8", "surrogateescape") for line in self.file if line.endswith(b"\n"))
        end, foreign = 0, False
        try:
            for path, frame, status, stamp, differs in self.form.finished(lines):
                if foreign := self.form.stamp not in ("", stamp):
                    break
                self.done[_identity(path), frame] += 1
                self.statuses[status] += 1
                self.differing += differs
                end = self.file.tell()
        except (ValueError, LookupError, TypeError, RecursionError, csv.Error):
            raise self._refusal(f"record {self.done.total() + 1} is damaged") from None
        if foreign:
            raise self._refusal("it was written with another model, command, settings or version")
        self.file.seek(end)
        self.file.truncate()
        self.started = end > 0

    def _refusal(self, cause: str) -> InputError:
        return InputError(
            f"{self.name} cannot be resumed: {cause}. Name another file, or start again with --force"
        )


def _identity(path: str) -> str:
    return os.path.abspath(path)  # noqa: PTH100 (`photos/a.jpg` is `./photos/a.jpg`)


@contextmanager
def opened(path: str | None, form: Format, resume: bool, force: bool) -> Iterator[Output]:
    """Standard output, or a file that no other run is writing."""
    if path is None:
        yield Output(sys.stdout.buffer, "standard output", form)
        return
    regular = Path(path).is_file() or not Path(path).exists()
    file = Path(path).open("a+b" if regular else "wb")  # noqa: SIM115
    try:
        output = Output(file, path, form)
        if regular:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise InputError(f"{path}: another run is writing it") from None
            if resume:
                output.take_up()
            elif file.tell() and not force:
                resuming = "--resume to go on with it, or " if form.opening else ""
                raise InputError(f"{path} exists: use {resuming}--force to replace it")
            else:
                file.truncate(0)
        yield output
    finally:
        with suppress(OSError):  # every write was flushed, and its failure reported
            file.close()
