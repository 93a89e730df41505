"""How a recogniser shows itself in Jupyter."""

import numpy as np

from graphrec import markup
from graphrec.api import Gallery
from graphrec.inputs.entries import counted
from graphrec.show.canvas import data_uri
from graphrec.show.sheet import tile

TILES = 24


def recognizer_html(call: str, examples: Gallery | None) -> str:
    """The settings, and the first example of each of the first labels."""
    settings = f"<code>{markup.text(call)}</code>"
    if examples is None:
        return markup.block(f"<p>{settings} has learned nothing yet.</p>")
    _, firsts, counts = np.unique(examples.label_of, return_index=True, return_counts=True)
    figures = [
        '<figure style="margin:0;width:96px;font-size:12px;overflow-wrap:anywhere">'
        f'<img alt="" width="96" src="{data_uri(tile(examples[first].cutout, 96))}">'
        f"<figcaption>{markup.text(examples[first].caption)} ({count})</figcaption></figure>"
        for first, count in zip(firsts[:TILES], counts, strict=False)
    ]
    counters = (
        f", with {counted(examples.counter_examples, 'counter-example')}" if examples.counter_examples else ""
    )
    return markup.block(
        f"<p>{settings} Labels: {len(examples.classes):,}. Examples: {len(examples):,}{counters}.</p>",
        f'<div style="display:flex;flex-wrap:wrap;gap:8px">{"".join(figures)}</div>',
        markup.rest(len(examples.labels), TILES),
    )
