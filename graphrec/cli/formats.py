"""Records as a table, JSON Lines or CSV, and the last two read back to resume a run."""

import csv
import io
import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from graphrec.cli.console import printable
from graphrec.cli.jobs import Job, Record
from graphrec.detection import Detection
from graphrec.pipeline.model import Model

FORMULA = ("=", "+", "-", "@")
"""A spreadsheet runs a cell that begins with one of these."""
DIFFERENCES = (
    "differences",
    *(f"worst_{name}" for name in ("left", "top", "right", "bottom", "area", "strength")),
)
"""The columns of a model that looks for them: how many there are, and the first."""
Finished = tuple[str, int | None, str, str | None, bool]
"""A record's path, frame, status and stamp, and whether it has differences."""


class Format:
    """Text for the start of a run, for each record, and for the end."""

    takes_frames = True
    stamp = ""
    """Names the model and the settings, in a file that can be resumed."""
    errors = "backslashreplace"
    """How a file name that is no Unicode is written. In JSON, this gives the escape that reads back."""
    opening = ""
    """What every output in this format begins with, if a run can be resumed from it."""

    def __init__(self, model: Model) -> None:
        self.model = model

    def admit(self, job: Job) -> Job:
        """The job, with a fault if its record could not be written."""
        return job

    def header(self) -> str:
        return ""

    def text(self, record: Record) -> str:
        raise NotImplementedError

    def footer(self) -> Iterable[str]:
        return ()

    def finished(self, lines: Iterator[str]) -> Iterator[Finished]:
        """Each whole record, given as soon as its last line has been taken."""
        raise NotImplementedError


class Table(Format):
    """For people. The path comes last, so that rows line up without waiting for the longest."""

    def __init__(self, model: Model) -> None:
        self.width = min(40, max(9, *(len(printable(label)) for label in model.examples.classes)))
        self.posed = any(example.pose is not None for example in model.examples)
        self.levels = {
            name: min(
                24, max(len(name), *(len(str(each.categories.get(name, ""))) for each in model.examples))
            )
            for name in model.examples.partitionings
        }

    def header(self) -> str:
        numbers = ["score", "left", "top", "right", "bottom", "angle", "scale", *["pose"] * self.posed]
        return self._row("label", numbers, list(self.levels), "path")

    def text(self, record: Record) -> str:
        shown = {"frame": "  frame {}", "time": " at {:.2f} s"}
        where = record.path + "".join(shown[name].format(value) for name, value in record.place.items())
        rows = [row for found in record.detections for row in self._rows(found, where)]
        blank = ["-"] * (7 + self.posed), ["-"] * len(self.levels)
        return "".join(rows) or self._row(f"({record.status})", *blank, where)

    def _rows(self, found: Detection, where: str) -> Iterator[str]:
        yield self._row(found.label, self._numbers(found), found.categories.values(), where)
        for each in found.differences:
            numbers = ["-", *(str(round(edge)) for edge in each.box), *["-"] * (2 + self.posed)]
            yield self._row("(differs)", numbers, ["-"] * len(self.levels), where)

    def _numbers(self, found: Detection) -> list[str]:
        pose = ",".join(str(round(angle)) for angle in _angles(found.pose)) or "-"
        whole = [str(round(value)) for value in (*found.box, found.angle)]
        return [f"{found.score:.2f}", *whole, f"{found.scale:.2f}", *[pose] * self.posed]

    def _row(self, label: object, numbers: Sequence[str], categories: Iterable[object], path: str) -> str:
        kinds = map(str.ljust, map(printable, categories), self.levels.values())
        figures = " ".join(number.rjust(6) for number in numbers)
        return "  ".join([printable(label).ljust(self.width) + " " + figures, *kinds, printable(path)]) + "\n"


class JsonLines(Format):
    """One object for each image."""

    opening = '{"path": '

    def text(self, record: Record) -> str:
        found = None if record.error else [detection.to_dict() for detection in record.detections]
        fields = {"path": record.path, **record.place, "status": record.status, "detections": found}
        fields |= {"error": record.error} if record.error else {}
        fields |= {"run": self.stamp} if self.stamp else {}
        return json.dumps(fields, ensure_ascii=False) + "\n"

    def finished(self, lines: Iterator[str]) -> Iterator[Finished]:
        for x in map(json.loads, lines):
            differs = any("differences" in each and each["differences"] for each in x["detections"] or ())
            yield x["path"], x.get("frame"), x["status"], x.get("run"), differs


class Csv(Format):
    """One row for each detection, or one for an image without any. Text is quoted and numbers are not."""

    errors = "surrogateescape"

    def __init__(self, model: Model) -> None:
        self.poses = max(len(_angles(example.pose)) for example in model.examples)
        self.levels = model.examples.partitionings
        self.inspected = DIFFERENCES if model.inspects else ()
        self.columns = [
            *("path", "status", "count", "rank", "label", "score", "left", "top", "right", "bottom"),
            *("center_x", "center_y", "angle", "scale", "visible", "example"),
            *(["pose"] if self.poses == 1 else [f"pose{n + 1}" for n in range(self.poses)]),
            *(f"category:{name}" for name in self.levels),
            *self.inspected,
            *("error", "frame", "time", "run"),
        ]
        self.opening = self.header()

    def header(self) -> str:
        return _csv([self.columns])

    def text(self, record: Record) -> str:
        path = f"./{record.path}" if _is_formula(record.path) else record.path
        start = [path, record.status, None if record.error else len(record.detections)]
        end = [record.place.get("frame"), record.place.get("time"), self.stamp]
        rows = [[rank, *self._cells(found), None] for rank, found in enumerate(record.detections, 1)]
        blank = [*[None] * (len(self.columns) - len(start) - len(end) - 1), _as_text(printable(record.error))]
        return _csv([*start, *row, *end] for row in rows or [blank])

    def _cells(self, found: Detection) -> list[Any]:
        pose = [round(angle, 2) for angle in _angles(found.pose)]
        return [
            _as_text(found.label),
            round(found.score, 4),
            *(round(value, 2) for value in (*found.box, *found.center, found.angle)),
            *(round(found.scale, 4), round(found.visible, 2), found.example),
            *(pose + [None] * (self.poses - len(pose))),
            *(_as_text(found.categories[name]) for name in self.levels),
            *_worst_difference(found)[: len(self.inspected)],
        ]

    def finished(self, lines: Iterator[str]) -> Iterator[Finished]:
        rows = csv.reader(lines)
        next(rows, None)
        differs = False
        for row in rows:
            # A row that was cut at a line break within its path or label is short.
            if len(row) == len(self.columns):
                path, status, count, rank, *_, frame, _, stamp = row
                differs |= bool(self.inspected) and row[self.columns.index(DIFFERENCES[0])] not in ("", "0")
                if status != "found" or rank == count:
                    yield path, int(frame) if frame else None, status, stamp, differs
                    differs = False


def _worst_difference(found: Detection) -> list[Any]:
    if not found.differences:
        return [0, *[None] * (len(DIFFERENCES) - 1)]
    worst = found.differences[0]
    return [len(found.differences), *(round(value, 2) for value in (*worst.box, worst.area, worst.strength))]


def _angles(pose: float | Sequence[float] | None) -> Sequence[float]:
    return () if pose is None else pose if isinstance(pose, Sequence) else (pose,)


def _is_formula(text: str) -> bool:
    return text.lstrip().startswith(FORMULA) or text.startswith(("\t", "\r", "\n"))


def _as_text(value: Any) -> Any:
    return f"'{value}" if isinstance(value, str) and _is_formula(value) else value


def _csv(rows: Iterable[Sequence[Any]]) -> str:
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n").writerows(rows)
    return text.getvalue()
