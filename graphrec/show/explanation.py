"""Why an image got its answer, in the manner of the model-graph paper's figure 2."""

import math
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from graphrec import geometry
from graphrec.detection import Detections
from graphrec.inputs.files import PathLike
from graphrec.pipeline.model import Model
from graphrec.pipeline.searcher import Trace
from graphrec.show.canvas import (
    ACCENT,
    BAD,
    FAINT,
    GOOD,
    INK,
    PAPER,
    RULE,
    as_pil,
    encoded,
    fitted,
    save_picture,
)
from graphrec.show.comparison import Comparison
from graphrec.show.graphs import VERDICTS, CloseUp, ramp
from graphrec.show.overlay import REJECTED, Mark, annotate, marks_of
from graphrec.show.sheet import example_name, tile
from graphrec.show.text import wrap, write
from graphrec.show.verdicts import Verdict, leading_votes, verdicts_of, votes_text
from graphrec.work import one_blas_thread

MARGIN, GAP, SIDE, WIDTH = 24, 12, 264, 1200
PHOTO = (2 * SIDE + GAP, 405)
BARS, BAR = 10, 40


@dataclass(frozen=True)
class Explanation:
    """A figure, and the same in words as its `str`. It shows itself in Jupyter."""

    headline: str
    detections: Detections = field(repr=False)
    verdicts: list[Verdict] = field(repr=False)
    """The candidates that have a row in the figure."""
    image: Image.Image = field(repr=False)

    def save(self, path: PathLike) -> None:
        """Write the figure, in the format that the name's ending gives."""
        save_picture(self.image, path)

    def __str__(self) -> str:
        return "\n  ".join([self.headline, *map(str, self.verdicts)])

    def _repr_png_(self) -> bytes:
        return encoded(self.image)


def explain(model: Model, trace: Trace) -> Explanation:
    """The candidates with their votes, each one's graph over the image, the reconstruction from
    that graph, and why it was found or rejected."""
    verdicts, leaders = (
        verdicts_of(model.examples, trace, model.inspects),
        leading_votes(model.examples, trace, BARS),
    )
    headline, photo = _headline(model, trace, verdicts), _photo(trace, verdicts)
    title = wrap(headline, 20, WIDTH - 2 * MARGIN)
    top = MARGIN + 28 * len(title) + 40
    rows_top = top + max(photo.height, BAR * len(leaders)) + 56
    height = rows_top + len(verdicts) * (SIDE + GAP) + 52 if verdicts else rows_top - 32

    sheet = Image.new("RGB", (WIDTH, height), PAPER)
    pen = ImageDraw.Draw(sheet)
    for number, line in enumerate(title):
        write(pen, (MARGIN, MARGIN + 12 + 28 * number), line, 20, INK, WIDTH - 2 * MARGIN)
    source = trace.query.picture.source
    _heading(pen, MARGIN, top, Path(source).name if source else "Image", PHOTO[0])
    sheet.paste(photo, (MARGIN, top))
    if leaders:
        _votes(sheet, leaders, _column(2) + GAP, top)
    if verdicts and not model.channels:
        _pixel_rows(sheet, trace, verdicts, rows_top)
    elif verdicts:
        with one_blas_thread():
            _rows(sheet, trace, verdicts, rows_top, model.verifier is not None)
    return Explanation(headline, trace.detections, verdicts, sheet)


def _headline(model: Model, trace: Trace, verdicts: list[Verdict]) -> str:
    count, shown = len(trace.detections), sum(not verdict.reason for verdict in verdicts)
    flawed = sum(bool(each.differences) for each in trace.detections)
    if count == 1:
        return f"Found {trace.detections[0].label}{', which differs from its example' * flawed}."
    if count:
        differing = f", {flawed or 'none'} with differences" * model.inspects
        order = "worst" if model.inspects else "best"
        return f"Found {count} objects{differing}{f'; the {order} {shown} follow' * (shown < count)}."
    if verdicts:
        best = verdicts[0]
        return (
            f"Nothing found. The best candidate, {best.example.caption} ({best.candidate.score:.2f}), "
            f"was rejected: {best.reason}."
        )
    if not model.channels:
        return "Nothing found. No place shows enough of any example's edges."
    if not any(len(lookup.frames) for lookup in trace.lookups):
        return "Nothing found. The image gives no features: it is too plain or too small."
    return "Nothing found. No example got enough votes to be a candidate."


def _column(number: int) -> int:
    return MARGIN + number * (SIDE + GAP)


def _heading(pen: ImageDraw.ImageDraw, x: int, top: int, text: str, room: float = SIDE) -> None:
    write(pen, (x, top - 15), text, 14, FAINT, room)


def _photo(trace: Trace, verdicts: list[Verdict]) -> Image.Image:
    """The image with what was found, or else the best candidate. What a mask left out is dimmed."""
    query = trace.query
    photo = fitted(as_pil(query.picture.pixels), *PHOTO)
    if query.mask is not None:
        outside = Image.fromarray(~query.mask * np.uint8(170)).resize(photo.size)
        photo.paste(PAPER, mask=outside)
    marks = marks_of(trace.detections) or [
        Mark(each.outline, f"rejected {each.example.caption}: {each.candidate.score:.2f}", REJECTED)
        for each in verdicts[:1]
    ]
    return annotate(photo, marks, max(photo.size) / max(query.picture.size))


def _votes(sheet: Image.Image, leaders: list[Verdict], left: int, top: int) -> None:
    pen, start = ImageDraw.Draw(sheet), left + BAR + 4
    room, most = WIDTH - MARGIN - start, max(leaders[0].candidate.votes, 1e-12)
    # A read-out that ignores position puts every candidate in the middle.
    placed = np.ptp([leader.center for leader in leaders], axis=0).max() > 16
    _heading(pen, left, top, "Candidates and their votes")
    for number, leader in enumerate(leaders):
        y, votes = top + number * BAR, leader.candidate.votes
        sheet.paste(tile(leader.example.cutout, BAR - 3), (left, y))
        write(pen, (start, y + 9), leader.example.caption, 14, INK, room - 130)
        if placed:
            place = "at ({:.0f}, {:.0f})".format(*leader.center)
            write(pen, (start + room, y + 9), place, 12, FAINT, anchor="rm")
        end = start + max(1, (room - 70) * votes / most)
        pen.rectangle((start, y + 21, end, y + 32), ACCENT)
        write(pen, (end + 6, y + 27), votes_text(votes), 12, INK)


def _row_headings(pen: ImageDraw.ImageDraw, top: int, second: str, third: str) -> None:
    pen.line((MARGIN, top - 38, WIDTH - MARGIN, top - 38), RULE)
    for number, heading in enumerate(("Example", second, third, "Verdict")):
        _heading(pen, _column(number), top, heading)


def _pixel_rows(sheet: Image.Image, trace: Trace, verdicts: list[Verdict], top: int) -> None:
    """For a model that compares pixels, and has no graphs."""
    pen = ImageDraw.Draw(sheet)
    _row_headings(pen, top, "The image, aligned with it", "Where their pixels differ")
    for verdict in verdicts:
        comparison = Comparison(trace.query.picture, verdict.example.cutout, verdict.candidate, SIDE)
        for number, panel in enumerate(
            (tile(verdict.example.cutout, SIDE), comparison.copy(), comparison.difference())
        ):
            sheet.paste(panel, (_column(number), top))
        _words(pen, verdict, top, verdict.flaws and f"It {verdict.flaws}.")
        top += SIDE + GAP


def _rows(sheet: Image.Image, trace: Trace, verdicts: list[Verdict], top: int, verified: bool) -> None:
    pen = ImageDraw.Draw(sheet)
    close_ups = [CloseUp(trace.query.picture, each.example.cutout, each.candidate) for each in verdicts]
    # A stand-in grid measures similarity in its own way, so it gets no colours beside a verifier's graphs.
    coloured = [each for each in close_ups if each.candidate.graph is not None or not verified]
    similarities = np.concatenate([[], *(each.graph.similarities for each in coloured)])
    low = np.percentile(similarities, 2) if len(similarities) else 0
    lowest = float(np.clip(math.floor(10 * low) / 10, 0, 0.8))

    _row_headings(pen, top, "Its graph on the image", "Reconstruction from the graph's jets")
    for verdict, close_up in zip(verdicts, close_ups, strict=True):
        sheet.paste(tile(verdict.example.cutout, SIDE), (_column(0), top))
        sheet.paste(close_up.overlay(SIDE, lowest if close_up in coloured else None), (_column(1), top))
        sheet.paste(close_up.reconstruction(SIDE), (_column(2), top))
        _words(pen, verdict, top, _about_nodes(verdict, verified))
        top += SIDE + GAP

    if any(each.graph.hidden is not None for each in coloured):
        for number, (name, colour) in enumerate(VERDICTS.items()):
            pen.circle((_column(1) + 6 + number * SIDE // 3, top + 10), 5, colour)
            write(pen, (_column(1) + 15 + number * SIDE // 3, top + 10), name, 12, FAINT, anchor="lm")
        return
    scale = Image.fromarray(ramp(np.linspace(0, 1, SIDE))[None]).resize((SIDE, 10))
    sheet.paste(scale, (_column(1), top))
    for share, text, anchor in ((0, f"{lowest:g}", "lm"), (0.5, "node similarity", "mm"), (1, "1", "rm")):
        write(pen, (_column(1) + share * SIDE, top + 22), text, 12, FAINT, anchor=anchor)


def _about_nodes(verdict: Verdict, verified: bool) -> str:
    if verdict.candidate.graph is not None:
        return f"{len(verdict.candidate.graph.xy)} nodes"
    if verified:
        return "Dropped before a close match. The grid only shows where it was tried."
    return "There is no verifier. The grid only shows where image and example are alike."


def _words(pen: ImageDraw.ImageDraw, verdict: Verdict, y: float, remark: str) -> None:
    candidate, x = verdict.candidate, _column(3)
    room = WIDTH - MARGIN - x
    angle, scale = geometry.turn_and_scale(candidate.matrix, verdict.example.cutout.center)
    fate = f"Rejected: {verdict.reason}" if verdict.reason else "Found"
    for text, size, colour in (
        (verdict.example.caption, 18, INK),
        *((line, 15, BAD if verdict.reason else GOOD) for line in wrap(fate, 15, room)[:4]),
        (f"Score {candidate.score:.2f}, {votes_text(candidate.votes)} votes", 15, INK),
        (f"Angle {round(angle)}°, scale {scale:.2f}", 13, FAINT),
        (f"Example {example_name(verdict.example)}", 13, FAINT),
        *((line, 13, FAINT) for line in wrap(remark, 13, room)),
    ):
        write(pen, (x, y + 0.7 * size), text, size, colour, room)
        y += 1.55 * size
