"""What became of each candidate, and why."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

import numpy as np

from graphrec import geometry
from graphrec.api import Candidate, Example, Gallery
from graphrec.arrays import Array
from graphrec.pipeline.searcher import Trace

SHOWN = 4
"""The most found objects that get a close-up; and the most rejected ones, when nothing is found."""
RUNNERS_UP = 2


@dataclass(frozen=True, eq=False)
class Verdict:
    """One candidate's fate."""

    candidate: Candidate
    example: Example
    reason: str = ""
    """Why it was not reported; empty if it was."""

    @cached_property
    def outline(self) -> Array:
        return geometry.apply(self.candidate.matrix, self.example.cutout.outline)

    @cached_property
    def center(self) -> Array:
        return geometry.apply(self.candidate.matrix, self.example.cutout.center[None])[0]

    @cached_property
    def breadth(self) -> float:
        """The object's short side in the image."""
        cutout = self.example.cutout
        _, scale = geometry.turn_and_scale(self.candidate.matrix, cutout.center)
        return scale * float(np.ptp(cutout.outline, axis=0).min())

    @property
    def flaws(self) -> str:
        """Its differences in words; empty if it has none."""
        if not (differences := self.candidate.differences):
            return ""
        x, y = np.reshape(differences[0].box, (2, 2)).mean(axis=0)
        places = f"in {len(differences)} places, most " if len(differences) > 1 else ""
        return f"differs {places}at ({x:.0f}, {y:.0f})"

    def __str__(self) -> str:
        (x, y), fate = self.center, f"rejected: {self.reason}" if self.reason else "found"
        return (
            f"{self.example.caption} at ({x:.0f}, {y:.0f}): {votes_text(self.candidate.votes)} votes, "
            f"score {self.candidate.score:.2f}, {fate}{self.flaws and f', {self.flaws}'}"
        )


def votes_text(votes: float) -> str:
    """Three figures, and never an exponent for large counts."""
    return f"{votes:,.0f}" if abs(votes) >= 100 else f"{votes:.3g}"


def _distinct(verdicts: Iterable[Verdict], known: Iterable[Verdict] = ()) -> Iterator[Verdict]:
    """Without those that repeat an earlier one's label at its place."""
    seen = list(known)
    for verdict in verdicts:
        if not any(
            other.example.label == verdict.example.label
            and math.dist(other.center, verdict.center) < other.breadth / 2
            for other in seen
        ):
            seen.append(verdict)
            yield verdict


def leading_votes(examples: Gallery, trace: Trace, count: int) -> list[Verdict]:
    """The read-out's candidates with the most votes."""
    ranked = sorted(trace.proposed, key=lambda candidate: -candidate.votes)
    return list(islice(_distinct(Verdict(each, examples[each.example]) for each in ranked), count))


def verdicts_of(examples: Gallery, trace: Trace, worst_first: bool = False) -> list[Verdict]:
    """The best objects found, or those that differ most; then the best candidates that were rejected."""
    everyone = [Verdict(each, examples[each.example]) for each in trace.verified or trace.proposed]
    by_score = defaultdict[tuple[int, float], list[Verdict]](list)
    for verdict in everyone:
        by_score[verdict.example.id, verdict.candidate.score].append(verdict)
    found, sources = [], set[Verdict]()
    for detection in trace.detections:
        # A detection keeps its candidate's example and score, but its placement may have been refined.
        same = by_score[detection.example, detection.score]
        source = min(same, key=lambda verdict: math.dist(verdict.center, detection.center))
        same.remove(source)
        sources.add(source)
        refined = replace(source.candidate, matrix=detection.matrix, graph=detection.graph)
        found.append(Verdict(refined, source.example))
    if worst_first:
        found.sort(
            key=lambda each: (-sum(x.strength for x in each.candidate.differences), each.candidate.score)
        )
    others = [each for each in everyone if each not in sources]
    rejected = islice(_distinct(others, found), RUNNERS_UP if found else SHOWN)
    holders = [*found, *(each for each in others if not each.candidate.rejected and _silence(trace, each))]
    return [*found[:SHOWN], *(replace(each, reason=_reason(trace, each, holders)) for each in rejected)]


def _silence(trace: Trace, verdict: Verdict) -> str:
    """Why a candidate is not reported even where it is the best; empty if it would be."""
    if verdict.example.label is None:
        return "what a counter-example matches is not reported"
    threshold = trace.query.search.thresholds.of(verdict.example.label)
    return f"its score is below the threshold of {threshold:g}" if verdict.candidate.score < threshold else ""


def _reason(trace: Trace, verdict: Verdict, holders: list[Verdict]) -> str:
    """`holders` may have taken its place."""
    candidate = verdict.candidate
    if candidate.rejected or not trace.verified:
        return candidate.rejected or "the verifier could not place it"
    if silence := _silence(trace, verdict):
        return silence
    better = [each for each in holders if each.candidate.score >= candidate.score]
    if candidate.score <= 0 or not better:
        return "nothing of it matches"
    winner = min(better, key=lambda each: math.dist(each.center, verdict.center))
    return f"{winner.example.caption} ({winner.candidate.score:.2f}) fits this place better"
