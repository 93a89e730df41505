"""The model-graph preset's answers at every theta from one search, and their tables and plots."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

import graphrec
from graphrec.api import Example, Query, Search
from graphrec.arrays import Array
from graphrec.inputs.images import read_image
from graphrec.work import Work

THETAS = tuple(np.round(np.arange(10, 0, -1) / 10, 1).tolist())
KEEP_ALL = ("scan", {"cache": 10_000})
"""A verifier that describes no example twice."""
Curves = Mapping[str, Sequence[float]]


def sweep(
    recognizer: graphrec.Recognizer, image: Array, mask: Array | None, count: int, weightings: Sequence[str]
) -> dict[str, list[list[Example]]]:
    """For each weighting and each of THETAS: the `count` most similar models of different labels.

    A candidate's score depends on neither theta nor the weighting, so each is verified once. As in the
    paper, only salient examples can be an answer; `rank` would go on to the next most salient labels.
    """
    model = recognizer.model_
    query = Query(read_image(image), mask, Search(theta=THETAS[-1], weighting=weightings[0]), Work(), 1)
    lookups = model.look_up(query)
    proposed = {
        each: model.propose(replace(query, search=replace(query.search, weighting=each)), lookups)
        for each in weightings
    }
    union = {candidate.example: candidate for candidates in proposed.values() for candidate in candidates}
    scores = {
        candidate.example: candidate.score for candidate in model.verify(query, lookups, [*union.values()])
    }
    answers: dict[str, list[list[Example]]] = {}
    for weighting, candidates in proposed.items():
        ranked, answers[weighting] = sorted(candidates, key=lambda each: -scores[each.example]), []
        for theta in THETAS:
            best: dict[object, Example] = {}
            for candidate in ranked:
                if len(best) < count and candidate.votes >= theta * candidates[0].votes:
                    best.setdefault(
                        model.examples[candidate.example].label, model.examples[candidate.example]
                    )
            answers[weighting].append([*best.values()])
    return answers


def table(title: str, curves: Curves, columns: Sequence[object] = THETAS) -> str:
    """In Markdown."""
    rows = [[title, *map(str, columns)], ["---"] * (len(columns) + 1)]
    rows += [[name, *(f"{value:.1f}" for value in values)] for name, values in curves.items()]
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def plot(path: Path, panels: Mapping[str, Curves]) -> None:
    """Panels of curves over theta, two in a row. A title's part after the colon names the y axis."""
    from matplotlib.figure import Figure

    rows, columns = -(-len(panels) // 2), min(len(panels), 2)
    figure = Figure((10, 3.4 * rows), layout="constrained")
    for number, (title, curves) in enumerate(panels.items(), 1):
        axes = figure.add_subplot(rows, columns, number)
        for name, values in curves.items():
            axes.plot(THETAS, values, marker=".", label=name)
        heading, unit = title.split(": ")
        axes.set(title=heading, xlabel="theta (more candidates to the right)", ylabel=unit, xlim=(1.03, 0.07))
        axes.grid(alpha=0.3)
        axes.legend(fontsize="small", loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=90)
