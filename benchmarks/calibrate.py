"""Fit the weights of the default preset's score, and print them for graphrec/verifiers/scoring.py.

It uses seeds from 100, which no published figure does, and every second one of the real photos.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logsumexp, softmax

import graphrec
from graphrec import geometry
from graphrec.examples import Example
from graphrec.tables import Array
from graphrec.verifiers.scoring import TERMS
from graphrec.verifiers.templates import Templates
from graphrec.verifiers.trials import Trials

from .cases import CASES, Case, Truth
from .measures import overlap

WEIGHTS = {
    **dict.fromkeys(
        (
            "plain",
            "occluded",
            "relit",
            "turned",
            "scenes",
            "parts",
            "desk-parts",
            "siblings",
            "strangers",
            "edges",
            "flavours",
            "tiny",
        ),
        1.0,
    ),
    **dict.fromkeys(("small", "grey", "mixed", "grey-scenes", "tray-scenes"), 0.5),
    "covers": 2.0,
    "cartons": 3.0,
}
"""How much each case counts."""
TRIED = 24
RIDGE = 2e-4


@dataclass
class Sample:
    """The trials of one case's queries, padded to one length."""

    evidence: Array
    """(queries, trials, 2 sizes, terms)."""
    right: Array
    wrong: Array
    """bool (queries, trials). A trial that is nearly right is neither."""
    closed: bool


def _agreement(example: Example, matrix: Array, truths: list[Truth]) -> float:
    outline = geometry.apply(matrix, example.cutout.outline)
    box = (*outline.min(axis=0), *outline.max(axis=0))
    return max(
        (overlap(box, truth.box) if truth.box else 1 for truth in truths if truth.label == example.label),
        default=0,
    )


def collect(case: Case) -> Sample:
    """Match both graphs of each query's leading candidates, whatever the present weights say of them."""
    recognizer = graphrec.Recognizer(verifier="none", threshold=1, workers=1).fit(
        case.images, case.labels, case.masks
    )
    model, templates = recognizer.model_, Templates()
    evidence = np.zeros((len(case.queries), 2 * TRIED, 2, len(TERMS)), np.float32)
    agreement = np.full(evidence.shape[:2], np.nan)
    for row, (image, truths) in enumerate(zip(case.queries, case.truths, strict=True)):
        trace = recognizer.trace(image)
        if candidates := trace.proposed[: TRIED * (1 if max(image.shape) < 640 else 2)]:
            trials = Trials(model, trace.query, candidates, templates)
            trials.match_coarse(len(candidates))
            evidence[row, : trials.count, 0] = trials.matches["evidence"]
            trials.match_fine(range(trials.count), 2)
            evidence[row, : trials.count, 1] = trials.matches["evidence"]
            for column in np.flatnonzero(trials.matches["folded"] == 0):
                example = model.examples[candidates[column].example]
                agreement[row, column] = _agreement(example, trials.matches["matrix"][column], truths)
    return Sample(np.nan_to_num(evidence), agreement > 0.5, agreement < 0.1, case.measure == "named")


def loss(odds: Array, sample: Sample) -> tuple[float, Array]:
    """A logistic loss and its gradient. Where one label is asked for, the best right trial should beat
    the best wrong one; and everywhere, right ones should have positive odds and wrong ones negative."""
    if not sample.closed:
        signs = np.where(sample.right, -1, 1)
        weights = (sample.wrong + 0.35 * sample.right) / sample.right.sum()
        return float((weights * np.logaddexp(0, signs * odds)).sum()), weights * signs * expit(signs * odds)
    right, wrong = (np.where(side, odds, -99) for side in (sample.right, sample.wrong))
    best, rival, counted = (
        logsumexp(right, axis=1),
        logsumexp(wrong, axis=1),
        sample.right.any(axis=1) / len(odds),
    )
    value = np.logaddexp(0, rival - best) + 0.4 * np.logaddexp(0, -best) + 0.15 * np.logaddexp(0, rival)
    up, down = (counted * (expit(rival - best) + each) for each in (0.15 * expit(rival), 0.4 * expit(-best)))
    gradient = up[:, None] * softmax(wrong, axis=1) * sample.wrong - down[:, None] * softmax(right, axis=1)
    return float(counted @ value), gradient


def fit(samples: dict[str, Sample], size: int) -> tuple[Array, float]:
    """The weights for the coarse (0) or fine (1) graph, and their loss."""
    terms = {name: sample.evidence[:, :, size] for name, sample in samples.items()}
    every = np.concatenate([terms[name][sample.right | sample.wrong] for name, sample in samples.items()])
    spread, mean = every.std(axis=0) + 1e-6, every.mean(axis=0)
    spread[0], mean[0] = 1, 0
    terms = {name: (each - mean) / spread for name, each in terms.items()}

    def objective(weights: Array) -> tuple[float, Array]:
        total, slope = RIDGE * weights[1:] @ weights[1:], 2 * RIDGE * np.r_[0, weights[1:]]
        for name, sample in samples.items():
            value, gradient = loss(terms[name] @ weights.astype(np.float32), sample)
            share = WEIGHTS[name] / sum(WEIGHTS.values())
            total, slope = (
                total + share * value,
                slope + share * np.tensordot(gradient.astype(np.float32), terms[name], 2),
            )
        return total, slope

    bounds = [(0 if sign > 0 else None, 0 if sign < 0 else None) for *_, sign in TERMS.values()]
    result = minimize(objective, np.zeros(len(TERMS)), jac=True, bounds=bounds, tol=1e-6)
    weights = result.x / spread
    weights[0] -= weights @ mean
    return weights, result.fun


def halved(case: Case) -> Case:
    """Every second query of real photos, which no seed can vary; all of any other case."""
    real = case.masks is None and case.measure == "named"
    return replace(case, queries=case.queries[::2], truths=case.truths[::2]) if real else case


def main() -> None:
    samples = {name: collect(halved(CASES[name](100))) for name in WEIGHTS}
    for name, coarse, fine in zip(TERMS, fit(samples, 0)[0], fit(samples, 1)[0], strict=True):
        print(f"{name}: {coarse:.2f}, {fine:.2f}")


if __name__ == "__main__":
    main()
