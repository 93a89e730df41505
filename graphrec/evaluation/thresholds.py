"""A threshold for each label, fitted to labelled photos and shrunk towards the preset's.

Reporting a detection raises F1 if its chance of being right exceeds F1 / 2. So a label's threshold t earns

    gain(t) = sum over its detections with a score of t or more of (right - F1 / 2).

The best t would sit beside one detection's score, and follow every accident of a few photos. Instead
exp(gain / TEMPERATURE) serves as the likelihood in a model of two levels,

    shared ~ Normal(the preset's threshold, SHARED),    each label's t ~ Normal(shared, OWN),

and each threshold is its posterior mean, summed on a grid. A label without detections gets the shared one.
"""

import copy
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from graphrec.arrays import Array
from graphrec.config import settings
from graphrec.config.recipe import preset_named
from graphrec.detection import Label
from graphrec.errors import InputError
from graphrec.evaluation.metrics import Curve
from graphrec.evaluation.outcomes import spelled
from graphrec.evaluation.results import Trial
from graphrec.evaluation.trials import FLOOR, evaluate
from graphrec.inputs.sets import ExampleSet

if TYPE_CHECKING:
    from graphrec.recognizer import Recognizer

Find = tuple[Label, float, bool]
"""A detection's label and score, and whether it is right."""
SHARED, OWN = 0.15, 0.1
"""How far a user's photos are expected to move all thresholds, and one label's from the others."""
TEMPERATURE = 1.0
GRID = np.linspace(-0.5, 1.5, 401)
"""Wider than the scores, so that its ends do not bend the prior."""


def fit_thresholds(recognizer: "Recognizer", example_set: ExampleSet) -> dict[Label, float]:
    """For each label, the threshold at which `detect` is expected to have the best F1 on photos like these.

    Photos that the model learned, or that cannot be read, are left out. A label that is neither shown
    nor detected in the rest keeps its own threshold, if it has one. The recogniser is not changed.
    """
    usual = preset_named(recognizer.preset).search.threshold
    lenient = copy.copy(recognizer).set_params(threshold=min(FLOOR, usual))
    boxed = replace(example_set, boxes=example_set.boxes or [None] * len(example_set.images))
    trials = [trial for trial in evaluate(lenient, boxed).trials if not trial.learned]
    shown = [
        each.truth.label for trial in trials for each in trial.outcomes if each.truth and each.truth.known
    ]
    if not shown:
        raise InputError("thresholds need photos that show the model's labels, and that it has not learned")
    finds = [find for trial in trials for find in _finds(trial)]
    tested = {*shown, *(spelled(label) for label, _, _ in finds)}
    own = settings.search_of(recognizer.get_params()).thresholds.own
    return {
        label: value if spelled(label) in tested else own.get(label, value)
        for label, value in fitted(finds, len(shown), recognizer.model_.examples.classes, usual).items()
    }


def _finds(trial: Trial) -> Iterator[Find]:
    """Where a label has no box, the photo may hold any number of it, so further copies count neither way."""
    anywhere = {each.truth.label for each in trial.outcomes if each.truth and each.truth.box is None}
    for outcome in trial.outcomes:
        if answer := outcome.answer:
            right = outcome.truth is not None and outcome.truth.label == spelled(answer.label)
            if right or spelled(answer.label) not in anywhere:
                yield answer.label, answer.score, right


def fitted(finds: Sequence[Find], objects: int, labels: Iterable[Label], usual: float) -> dict[Label, float]:
    """From the detections at a low threshold, the number of objects to find, and the preset's threshold."""
    best = Curve.of([(score, right) for _, score, right in finds], objects).best()
    # Where next to nothing is found, F1 is near 0, and false alarms would cost nothing.
    cost = max(best[0] if best else 0, 0.5) / 2
    rows = {label: row for row, label in enumerate(labels)}
    gains = np.zeros((len(rows), len(GRID)))
    for label, score, right in finds:
        gains[rows[label], : GRID.searchsorted(score, "right")] += right - cost
    likelihoods = np.exp((gains - gains.max(axis=1, keepdims=True)) / TEMPERATURE)
    near = _bell(GRID[:, None] - GRID, OWN)
    near /= near.sum(axis=0)
    # For each label and shared threshold: the evidence, and the mean of the label's own threshold.
    evidence = likelihoods @ near
    means = (likelihoods * GRID) @ near / evidence
    support = np.log(evidence).sum(axis=0)
    shared = np.exp(support - support.max()) * _bell(GRID - usual, SHARED)
    thresholds = (means @ shared / shared.sum()).clip(min(FLOOR, usual), 1)
    return dict(zip(rows, thresholds.round(3).tolist(), strict=True))


def _bell(distance: Array, deviation: float) -> Array:
    return np.exp(-0.5 * np.square(distance / deviation))


def set_thresholds(recognizer: "Recognizer", threshold: Any) -> None:
    """Give a recogniser a threshold that was meant for another model, less the labels that it lacks."""
    if isinstance(threshold, Mapping):
        threshold = {
            label: threshold[label] for label in recognizer.model_.examples.classes if label in threshold
        }
    recognizer.set_params(threshold=threshold)
