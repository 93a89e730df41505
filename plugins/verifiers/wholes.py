"""Of two answers for the same pixels, the one that explains more of the image comes first."""

from collections.abc import Sequence
from operator import attrgetter

from graphrec.api import Candidate, Example
from graphrec_ext.regions import Overlay

PARTLY, WHOLLY = 0.75, 0.9
"""Mean similarities: of a graph that shows in part, and of one that shows whole."""
WITHIN, NEARLY = 0.7, 0.8
"""A partial match gives way to a whole one that holds this share of it, and has this share of its score."""


def wholes_first(examples: Sequence[Example], candidates: list[Candidate]) -> list[Candidate]:
    """From candidates that are best first, the same with such partial matches just behind."""
    graphs = {n: each.graph for n, each in enumerate(candidates) if each.graph and not each.rejected}
    shown = {n: graph.similarities.mean() for n, graph in graphs.items()}
    parts = [n for n in graphs if shown[n] < PARTLY and candidates[n].score > 0.5]
    if not parts:
        return candidates
    overlay = Overlay(
        [examples[each.example].cutout.region for each in candidates], [each.matrix for each in candidates]
    )
    wholes = {n for n in graphs if shown[n] > WHOLLY}
    for part in parts:
        candidate, weights = candidates[part], graphs[part].similarities
        for whole in sorted(wholes.intersection(overlay.near(part))):
            is_close = NEARLY * candidate.score < candidates[whole].score <= candidate.score
            if is_close and weights @ overlay.covers(whole, graphs[part].xy) > WITHIN * weights.sum():
                candidate.score = 0.999 * candidates[whole].score
    return sorted(candidates, key=attrgetter("score"), reverse=True)
