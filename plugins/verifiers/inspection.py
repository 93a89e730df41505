"""The verifier for parts: what each one is, how sure that is, and where it departs from its example."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from graphrec.api import Candidate, Difference, Gallery, Lookup, Query, Verifier

from ..flat.crowds import crowd_of, excuse_neighbours
from ..flat.fitting import distinct
from ..flat.template import to_anchored
from ..flat.trials import MOST_TWINS, Bench, Trial, by_example
from ..flat.twins import turns_of

CLOSE, COMPARABLE = 0.1, 0.5
"""A rival is compared by its pixels if it scores within this, and has this share of the leader's edges."""
AGREEMENT, FAIR_MISFIT = 0.35, 0.01
"""Pixels that agree make up for this share of the missing edges; less and less from that misfit on."""
FLAWED = 0.2
"""The most that differences take from a perfect score."""
RUNNER_UP = 0.99
"""Of the winner's score, the most that a rival gets."""


@dataclass
class Inspection(Verifier):
    """Tells touching and overlapped copies apart, chooses among look-alikes by their pixels, refuses mirror
    images and other sizes, and finds each copy's differences."""

    supplies = frozenset({"rotation", "scale", "differences"})
    needs = frozenset({"edge poses"})

    def verify(
        self, examples: Gallery, query: Query, lookups: Sequence[Lookup], candidates: Sequence[Candidate]
    ) -> list[Candidate]:
        bench = Bench(query)
        parts, near = crowd_of(bench, list(bench.trials(examples, candidates)))
        bench.compare([trials[0] for trials in parts.values()])
        rivals = {place: _rivals(trials) for place, trials in parts.items()}
        bench.compare([trial for each in rivals.values() for trial in each])
        winners = {
            place: min([parts[place][0], *rivals[place]], key=lambda each: each.demerit) for place in parts
        }
        bench.try_twins(winners.values())
        excuse_neighbours(bench, winners, near)
        answers = (each for place in parts for each in _answers(place, winners[place], parts[place]))
        return sorted(answers, key=lambda each: -each.score)


def _rivals(trials: list[Trial]) -> list[Trial]:
    """Those that may yet prove to be the leader's part. Where it is flawless, its own example's cannot."""
    leader = trials[0]
    close = [
        each
        for each in trials[1:]
        if each.score >= leader.score - CLOSE
        and each.length >= COMPARABLE * leader.length
        and (leader.comparison.blobs or each.subject is not leader.subject)
    ]
    return [
        group[row]
        for subject, group, poses in by_example(close)
        for row in distinct(subject.template, poses, 1)[:MOST_TWINS]
    ]


def _score(winner: Trial) -> float:
    misfit, score = winner.comparison.misfit, winner.score
    if winner.subject.template.outline_unsigned:
        score *= score  # chance finds twice as many edges, and there is no background to compare
    else:
        score += (1 - score) * AGREEMENT * math.exp(-misfit / FAIR_MISFIT)
    flaw = min(FLAWED, math.sqrt(misfit)) if winner.comparison.blobs else 0
    return score * (1 - flaw * max(0, 2 * score - 1))  # damage alone takes no part below a half


def _answers(place: int, winner: Trial, trials: list[Trial]) -> Iterator[Candidate]:
    """The winner, and the best pose of each other example there."""

    def answer(trial: Trial, score: float, rejected: str) -> Candidate:
        cutout, proposed, pixel = trial.subject.cutout, trial.proposed, trial.scale**2
        blobs = sorted(trial.comparison.blobs, key=lambda blob: -blob[5])
        return Candidate(
            proposed.example,
            score,
            trial.pose @ to_anchored(cutout),
            proposed.votes,
            rejected=rejected,
            place=place,
            differences=tuple(Difference(blob[:4], blob[4] * pixel, blob[5] * pixel) for blob in blobs),
            symmetry=turns_of(cutout).order,
        )

    score, seen = _score(winner), {winner.proposed.example}
    yield answer(winner, score, winner.rejected)
    for trial in trials:
        if trial.proposed.example not in seen:
            seen.add(trial.proposed.example)
            worse = min(FLAWED, math.sqrt(max(0, trial.comparison.misfit - winner.comparison.misfit)))
            rejected = trial.rejected or (winner.rejected and "another example explains it better")
            yield answer(trial, min(trial.score, RUNNER_UP * score * (1 - worse)), rejected)
