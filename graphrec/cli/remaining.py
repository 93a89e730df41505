"""The jobs that a run has still to do, with one for each page or frame."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from graphrec.cli.jobs import Job
from graphrec.cli.output import Output
from graphrec.errors import InputError
from graphrec.inputs.files import is_video
from graphrec.inputs.frames import has_frames, read_frames


def remaining(jobs: Iterable[Job], output: Output, every: int) -> Iterator[Job]:
    """Those without a record. A file that fails partway ends with a job that carries its fault."""
    for job in jobs:
        if output.claim(job.path, None):
            continue
        if job.fault or not (output.form.takes_frames and has_frames(job.path)):
            yield job
            continue
        try:
            yield from _frames(job, output, every)
        except InputError as error:
            yield Job(job.path, fault=str(error))


def _frames(job: Job, output: Output, every: int) -> Iterator[Job]:
    """A drawn video appears only once it is whole. To finish one, its recorded frames are searched again."""
    from graphrec.cli.drawing import check_replaceable, page_place

    film = job.drawing if is_video(job.path) else None
    if film and output.holds(job.path, 0) and Path(film).exists():
        job, film = replace(job, drawing=None), None
    if film:
        check_replaceable(film)

    def wanted(number: int) -> bool:
        return number % every == 0 and (bool(film) or not output.claim(job.path, number))

    for frame in read_frames(job.path, wanted):
        if film:
            yield replace(job, frame=frame, filmed=True, recorded=output.claim(job.path, frame.number))
        else:
            yield replace(job, frame=frame, drawing=job.drawing and page_place(job.drawing, frame.number))
