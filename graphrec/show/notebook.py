"""How detections and recognisers show themselves in Jupyter."""

from collections.abc import Sequence
from html import escape
from typing import TYPE_CHECKING

import numpy as np

from graphrec.detection import Detection
from graphrec.inputs.entries import counted
from graphrec.show.canvas import data_uri
from graphrec.show.sheet import tile

if TYPE_CHECKING:
    from graphrec.recognizer import Recognizer

ROWS, TILES = 50, 24


def _text(value: object) -> str:
    return escape(str(value)).encode(errors="backslashreplace").decode()


def _block(*parts: str) -> str:
    """The classes keep MathJax away from labels with dollar signs."""
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _rest(count: int, shown: int) -> str:
    return f"<p>and {count - shown:,} more</p>" if count > shown else ""


def _cells(detection: Detection) -> dict[str, str]:
    pose = () if detection.pose is None else np.atleast_1d(detection.pose)
    return {
        "label": str(detection.label),
        "score": f"{detection.score:.2f}",
        "center": "{:.1f}, {:.1f}".format(*detection.center),
        "angle": f"{detection.angle:.1f}°",
        "scale": f"{detection.scale:.2f}",
        "box": ", ".join(str(round(edge)) for edge in detection.box),
        "pose": ", ".join(f"{angle:.0f}°" for angle in pose),
        "categories": " / ".join(map(str, detection.categories.values())),
        "alternatives": ", ".join(f"{label} {score:.2f}" for label, score in detection.alternatives[:2]),
    }


def detections_html(detections: Sequence[Detection]) -> str:
    """A table with a row for each detection, without the columns that would be empty."""
    if not detections:
        return _block("<p>Nothing found.</p>")
    rows = [_cells(detection) for detection in detections[:ROWS]]
    names = [name for name in rows[0] if any(row[name] for row in rows)]
    head = "".join(f"<th>{name}</th>" for name in names)
    body = "".join(f"<tr>{''.join(f'<td>{_text(row[name])}</td>' for name in names)}</tr>" for row in rows)
    table = f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"
    return _block(table, _rest(len(detections), ROWS))


def recognizer_html(recognizer: "Recognizer") -> str:
    """The settings, and the first example of each of the first labels."""
    settings = f"<code>{_text(repr(recognizer))}</code>"
    if not recognizer.__sklearn_is_fitted__():
        return _block(f"<p>{settings} has learned nothing yet.</p>")
    model = recognizer.model_
    _, firsts, counts = np.unique(model.label_of, return_index=True, return_counts=True)
    figures = [
        '<figure style="margin:0;width:96px;font-size:12px;overflow-wrap:anywhere">'
        f'<img alt="" width="96" src="{data_uri(tile(model.examples[first].cutout, 96))}">'
        f"<figcaption>{_text(model.examples[first].caption)} ({count})</figcaption></figure>"
        for first, count in zip(firsts[:TILES], counts, strict=False)
    ]
    counters = (
        f", with {counted(model.counter_examples, 'counter-example')}" if model.counter_examples else ""
    )
    return _block(
        f"<p>{settings} Labels: {len(model.classes):,}. Examples: {len(model.examples):,}{counters}.</p>",
        f'<div style="display:flex;flex-wrap:wrap;gap:8px">{"".join(figures)}</div>',
        _rest(len(model.labels), TILES),
    )
