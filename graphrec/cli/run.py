"""One run of `find`, `detect` or `predict`: jobs in, records out."""

import itertools
import logging
import sys
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from graphrec.batch import stream
from graphrec.cli import formats
from graphrec.cli.console import complain, notice
from graphrec.cli.film import Films
from graphrec.cli.jobs import STDIN, Job, Record, Unwritable, Worker, jobs_of
from graphrec.cli.output import Output, opened
from graphrec.cli.remaining import remaining
from graphrec.cli.stamp import stamp_of
from graphrec.errors import GraphrecError
from graphrec.inputs.entries import counted
from graphrec.inputs.files import find_images
from graphrec.inputs.frames import frame_count
from graphrec.inputs.windows import size_within
from graphrec.recognizer import Recognizer

CONNECT_SECONDS = 10


@dataclass(frozen=True)
class Run:
    """The options that `find`, `detect` and `predict` share."""

    images: Sequence[str]
    form: str
    output: str | None
    resume: bool
    force: bool
    draw: str | None
    every: int
    mask: str | None
    coco_ids: str | None
    null: bool
    scheduler: str | None
    quiet: bool

    def __call__(self, recognizer: Recognizer, search: "partial[Any]") -> Output:
        """Search every image. The result has the counts."""
        recognizer._ready()
        form = self._format(recognizer)
        jobs = map(form.admit, jobs_of(self.images, self.null, self.mask, self.draw))
        if form.opening and self.output:
            form.stamp = stamp_of(recognizer, search, self.mask, self.every)
        worker = Worker(search, str(Path.cwd()) if self.scheduler else "")
        sizes = set[tuple[int, int]]()
        with ExitStack() as stack:
            client = stack.enter_context(_connected(self.scheduler)) if self.scheduler else None
            output = stack.enter_context(opened(self.output, form, self.resume, self.force))
            if output.done and not self.quiet:
                notice(f"Resuming after {counted(output.done.total(), 'image')}.")
            bar = stack.enter_context(self._progress(recognizer, output))
            films = stack.enter_context(Films(self.every))
            records = self._records(recognizer, worker, remaining(jobs, output, self.every), client)
            for job, record in stack.enter_context(closing(records)):
                films.add(job, record.drawn)
                if job.recorded:
                    continue
                output.write(record)
                sizes.add(record.size)
                if record.error:
                    if bar is not None:
                        bar.clear()
                    complain(record.error)
                if bar is not None:
                    bar.update()
            films.finish()
            output.finish()
        sizes = {_searched(size, search.keywords["region"]) for size in sizes - {(0, 0)}}
        self._sum_up(output, set(map(recognizer.smallest_sought, sizes)))
        return output

    def _format(self, recognizer: Recognizer) -> formats.Format:
        if self.form != "coco":
            kinds = {"table": formats.Table, "jsonl": formats.JsonLines, "csv": formats.Csv}
            return kinds[self.form](recognizer.model_)
        from graphrec.cli.coco import CocoResults, CocoSet

        return CocoResults(recognizer.model_, self.coco_ids) if self.coco_ids else CocoSet(recognizer.model_)

    def _records(
        self, recognizer: Recognizer, worker: Worker, jobs: Iterator[Job], client: Any
    ) -> Generator[tuple[Job, Record], None, None]:
        started: deque[Job] = deque()

        def noted(job: Job) -> Job:
            started.append(job)
            return job

        jobs = map(noted, jobs)
        first = [] if STDIN in self.images else list(itertools.islice(jobs, 2))
        # A lone image goes as a list, so that it gets every worker.
        batch = first if len(first) == 1 else itertools.chain(first, jobs)
        with closing(stream(recognizer, worker, batch, client, "return")) as outcomes:
            for outcome in outcomes:
                if isinstance(outcome, Unwritable):
                    raise outcome
                job = started.popleft()
                yield job, outcome if isinstance(outcome, Record) else Record.of_error(job, outcome)

    @contextmanager
    def _progress(self, recognizer: Recognizer, output: Output) -> Iterator[Any]:
        """A bar on a terminal, unless the results themselves appear there."""
        if self.quiet or not recognizer.progress or output.file.isatty() or not sys.stderr.isatty():
            yield None
            return
        from tqdm import tqdm

        total = None if STDIN in self.images else sum(map(self._expected, find_images(self.images)))
        with tqdm(total=total, initial=output.done.total(), unit=" images", leave=False, delay=1) as bar:
            yield bar

    def _expected(self, path: str) -> int:
        """How many records a file will have. Only those that are named are opened to see."""
        return -(-frame_count(path) // self.every) if path in self._named else 1

    @cached_property
    def _named(self) -> set[str]:
        return set(self.images)

    def _sum_up(self, output: Output, sought: set[float | None]) -> None:
        counts = output.statuses
        if self.quiet or (counts.total() == 1 and not (counts["none"] or self.output or self.draw)):
            return
        if lengths := sorted({round(each) for each in sought if each}):
            least = str(lengths[0]) + f" to {lengths[-1]}" * (len(lengths) > 1)
            notice(f"Searched for objects from {least} px up; --set min_size=N changes that.")
        if counts.total() == 1 and not (self.output or self.draw):
            return
        words = {"found": "with objects", "none": "without", "error": "failed"}
        shares = ", ".join(f"{counts[status]} {word}" for status, word in words.items() if counts[status])
        shares += f"; {output.differing} with differences" * bool(output.differing)
        written = " and ".join(filter(None, [self.output, self.draw]))
        notice(
            counted(counts.total(), "image") + (shares and f": {shares}") + (written and f". Wrote {written}")
        )


def _searched(size: tuple[int, int], region: Any) -> tuple[int, int]:
    return size if region is None else size_within(region, size)


@contextmanager
def _connected(address: str) -> Iterator[Any]:
    """A client of a Dask scheduler."""
    try:
        from distributed import Client
        from distributed.comm import CommClosedError
    except ImportError:
        raise GraphrecError('--scheduler needs Dask: pip install "graphrec[dask]"') from None
    # It would log a traceback for a lost scheduler.
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, RuntimeError) as error:
        raise GraphrecError(f"cannot reach a Dask scheduler at {address}: {error}") from error
    try:
        if not client.nthreads():
            notice(f"Waiting for a worker to join {address}")
        yield client
    except Exception as error:
        if isinstance(error, CancelledError | CommClosedError) or client.status != "running":
            raise GraphrecError(f"lost the Dask scheduler at {address}") from error
        raise
    finally:
        client.close()
