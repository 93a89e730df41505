"""An evaluation as one HTML page that needs no other file."""

import os
from collections import Counter
from importlib import resources
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from graphrec import geometry
from graphrec.errors import GraphrecError, InputError
from graphrec.evaluation.metrics import Tally
from graphrec.evaluation.outcomes import Outcome
from graphrec.evaluation.plots import charts
from graphrec.evaluation.results import Evaluation
from graphrec.inputs.files import PathLike, natural
from graphrec.inputs.images import read_image
from graphrec.show.canvas import as_pil, data_uri, fitted, write_file
from graphrec.show.overlay import PALETTE, Mark, annotate
from graphrec.show.sheet import tile

PICTURES, MATRIX, PHOTO = 24, 32, (340, 255)


def check_report(path: PathLike) -> None:
    """Raise now if `write_report` would have to refuse, so that no long evaluation is wasted."""
    if missing := [name for name in ("jinja2", "matplotlib") if find_spec(name) is None]:
        raise GraphrecError(f'a report needs {" and ".join(missing)}: pip install "graphrec[plot]"')
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{os.fspath(path)}: a report's name must end in .html")
    if not os.path.isdir(Path(path).parent):  # noqa: PTH112 (Path.is_dir raises without permission)
        raise InputError(f"{os.fspath(path)}: its folder does not exist")


def write_report(evaluation: Evaluation, path: PathLike) -> None:
    """Write the figures, charts, confusions and worst mistakes. Needs the `plot` extra."""
    check_report(path)
    import jinja2

    source = resources.files(__package__).joinpath("report.html").read_text("utf-8")
    template = jinja2.Template(
        source, autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined
    )
    mistakes = evaluation.mistakes
    page = template.render(
        evaluation=evaluation,
        charts=charts(evaluation),
        levels=[(tally, _matrix(tally)) for tally in reversed(evaluation.tallies)],
        mistakes=[_mistake(outcome) for outcome in mistakes[:PICTURES]],
        mistake_count=len(mistakes),
    )
    write_file(path, page.encode(errors="backslashreplace"))


def _matrix(tally: Tally) -> dict[str, Any]:
    """The confusion matrix; of many values, only those in the commonest confusions."""
    values = {value for pair in tally.counts for value in pair if value is not None}
    chosen = values if len(values) <= MATRIX else set()
    for true, given, _ in tally.confusions():
        wider = chosen | {true, true if given is None else given}
        chosen = wider if len(wider) <= MATRIX else chosen
    names = sorted(chosen, key=natural)
    columns: list[str | None] = [*names]
    columns += [None] if any(given is None for _, given in tally.counts) else []
    totals = Counter({value: total for value, _, total in tally.by_value()})
    rows = [
        (true, totals[true], [tally.counts[true, given] for given in columns])
        for true in names
        if totals[true]
    ]
    return {"columns": columns, "rows": rows, "shown": len(chosen), "values": len(values)}


def _mistake(outcome: Outcome) -> dict[str, Any]:
    expected, matched = (
        each and data_uri(tile(each.cutout, 96)) for each in (outcome.expected, outcome.matched)
    )
    return {"outcome": outcome, "photo": _photo(outcome), "expected": expected, "matched": matched}


def _photo(outcome: Outcome) -> str | None:
    """The test image with the true box and the answer's outline; None if the file has gone since."""
    try:
        picture = read_image(outcome.image, lambda size: max(1, max(size) / max(PHOTO)))
    except InputError:
        return None
    photo, marks = fitted(as_pil(picture.pixels), *PHOTO), []
    if outcome.answer:
        marks.append(Mark(outcome.answer.outline, "answer", PALETTE[0]))
    if outcome.truth and outcome.truth.box:
        marks.append(Mark(geometry.rectangle(np.reshape(outcome.truth.box, (2, 2))), "truth", PALETTE[1]))
    return data_uri(annotate(photo, marks, max(photo.size) / max(picture.size)))
