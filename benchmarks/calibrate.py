"""Fit the weights of the default preset's score, and print them for graphrec/pipeline/verifiers/scoring.py.

It uses seeds from 100, which no published figure does, and every second one of the real photos.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logsumexp, softmax

import graphrec
from graphrec import geometry
from graphrec.arrays import Array
from graphrec.pipeline.examples import Example
from graphrec.pipeline.verifiers.scoring import TERMS
from graphrec.pipeline.verifiers.templates import Templates
from graphrec.pipeline.verifiers.trials import Trials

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
            "rough-parts",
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
WRONG, NEITHER = -1, -2
GROUNDED = ("in colour", "own contrast", "colour edges", "colour flaws")
"""For a plain object these terms describe its ground or its print, so they get no weight."""
TIE_BREAKERS = {"rigid pattern": 6, "flaws": -5, "distortion": -1, "exposure": -1}
"""The least weights of terms that decide between near-identical objects, which the cases lack."""
RIDGE = 2e-4


@dataclass
class Sample:
    """The trials of one case's queries, padded to one length."""

    evidence: Array
    """(queries, trials, 2 sizes, terms)."""
    shows: Array
    """(queries, trials): the number of the true object that each shows, or WRONG, or NEITHER."""
    closed: bool


def _shown(example: Example, matrix: Array, truths: list[Truth]) -> int:
    outline = geometry.apply(matrix, example.cutout.outline)
    box = (*outline.min(axis=0), *outline.max(axis=0))
    overlaps = [(overlap(box, t.box) if t.box else 1) * (t.label == example.label) for t in truths] or [0]
    return int(np.argmax(overlaps)) if max(overlaps) > 0.5 else WRONG if max(overlaps) < 0.1 else NEITHER


def collect(case: Case) -> Sample:
    """Match both graphs of each query's leading candidates, whatever their present scores."""
    recognizer = graphrec.Recognizer(verifier="none", threshold=1, workers=1).fit(
        case.images, case.labels, case.masks
    )
    model, templates = recognizer.model_, Templates()
    evidence = np.zeros((len(case.queries), 2 * TRIED, 2, len(TERMS) + 1), np.float32)
    shows = np.full(evidence.shape[:2], NEITHER)
    for row, (image, truths) in enumerate(zip(case.queries, case.truths, strict=True)):
        trace = recognizer.trace(image)
        if candidates := trace.proposed[: TRIED * (1 if max(image.shape) < 640 else 2)]:
            trials = Trials(model, trace.query, candidates, templates)
            trials.match_coarse(len(candidates))
            evidence[row, : len(trials), 0] = [match.evidence for match in trials.matches]
            trials.match_fine(range(len(trials)), 2)
            evidence[row, : len(trials), 1] = [match.evidence for match in trials.matches]
            for column, (candidate, match) in enumerate(zip(candidates, trials.matches, strict=True)):
                if not match.folded:
                    shows[row, column] = _shown(model.examples[candidate.example], match.matrix, truths)
    return Sample(np.nan_to_num(evidence), shows, case.measure == "named")


def loss(odds: Array, sample: Sample) -> tuple[float, Array]:
    """A logistic loss and its gradient. Each object's best trial should have positive odds, and wrong
    trials negative ones. Where one label is asked for, beating the best wrong trial matters most."""
    groups = sample.shows[:, None] == np.arange(WRONG, sample.shows.max() + 1)[:, None]
    masked = np.where(groups, odds[:, None], -99)
    best, shares, present = logsumexp(masked, axis=2), softmax(masked, axis=2) * groups, groups.any(axis=2)
    rival, right, found = best[:, :1], best[:, 1:], present[:, 1:] / present[:, 1:].sum()
    missing, alarm, contest = (
        (0.3, 0.15 / len(odds), 1) if sample.closed else (1, 1.5 / present[:, 1:].sum(), 0)
    )
    value = (found * (missing * np.logaddexp(0, -right) + contest * np.logaddexp(0, rival - right))).sum()
    beaten = found * contest * expit(rival - right)
    slopes = np.hstack(
        [alarm * expit(rival) + beaten.sum(axis=1, keepdims=True), -found * missing * expit(-right) - beaten]
    )
    return float(value + alarm * np.logaddexp(0, rival).sum()), np.einsum("qg,qgt->qt", slopes, shares)


def fit(samples: dict[str, Sample], size: int) -> Array:
    """The weights (2, terms) of printed and of plain objects, for the coarse (0) or fine (1) graph."""
    every = np.concatenate([each.evidence[each.shows != NEITHER, size, :-1] for each in samples.values()])
    spread, mean = every.std(axis=0) + 1e-6, every.mean(axis=0)
    spread[0], mean[0] = 1, 0
    terms = {}
    for name, sample in samples.items():
        standard, plain = (sample.evidence[:, :, size, :-1] - mean) / spread, sample.evidence[:, :, size, -1:]
        terms[name] = np.concatenate([standard * (1 - plain), standard * plain], axis=2)
    ridge = RIDGE * np.tile(np.arange(len(TERMS)) > 0, 2)

    def objective(weights: Array) -> tuple[float, Array]:
        total, slope = ridge @ weights**2, 2 * ridge * weights
        for name, sample in samples.items():
            value, gradient = loss(terms[name] @ weights.astype(np.float32), sample)
            share = WEIGHTS[name] / sum(WEIGHTS.values())
            total += share * value
            slope += share * np.tensordot(gradient.astype(np.float32), terms[name], 2)
        return total, slope

    bounds = 2 * [(0 if sign > 0 else None, 0 if sign < 0 else None) for sign, *_ in TERMS.values()]
    for name, least in TIE_BREAKERS.items():
        limit = least * spread[column := list(TERMS).index(name)]
        bounds[column] = (limit, None) if least > 0 else (None, limit)
    for name in GROUNDED:
        bounds[len(TERMS) + list(TERMS).index(name)] = (0, 0)
    weights = (
        minimize(objective, np.zeros(len(bounds)), jac=True, bounds=bounds, tol=1e-6).x.reshape(2, -1)
        / spread
    )
    weights[:, 0] -= weights @ mean
    return np.asarray(weights)


def halved(case: Case) -> Case:
    """Every second query of real photos, which no seed can vary; all of any other case."""
    real = case.masks is None and case.measure == "named"
    return replace(case, queries=case.queries[::2], truths=case.truths[::2]) if real else case


def main() -> None:
    samples = {name: collect(halved(CASES[name](100))) for name in WEIGHTS}
    weights = np.stack([fit(samples, 0), fit(samples, 1)], axis=1).reshape(4, -1)
    for name, row in zip(TERMS, weights.T.round(1).tolist(), strict=True):
        print(f"{name}: {row}")


if __name__ == "__main__":
    main()
