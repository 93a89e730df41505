"""What became of each candidate, and why."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np

from .. import geometry
from ..examples import Example
from ..stages import Candidate
from ..tables import Array

if TYPE_CHECKING:
    from ..model import Model
    from ..recognizer import Trace

SHOWN = 4
"""The most found objects that get a close-up; and the most rejected ones, when nothing is found."""
RUNNERS_UP = 2


@dataclass(frozen=True)
class Verdict:
    """One candidate's fate."""

    candidate: Candidate
    example: Example
    reason: str
    """Why it was not reported; empty if it was."""

    @property
    def outline(self) -> Array:
        return geometry.apply(self.candidate.matrix, self.example.cutout.outline)

    @property
    def center(self) -> Array:
        return geometry.apply(self.candidate.matrix, self.example.cutout.center[None])[0]

    def __str__(self) -> str:
        (x, y), fate = self.center, f"rejected: {self.reason}" if self.reason else "found"
        return (
            f"{self.example.label} at ({x:.0f}, {y:.0f}): {votes_text(self.candidate.votes)} votes, "
            f"score {self.candidate.score:.2f}, {fate}"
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
            and np.hypot(*(other.center - verdict.center)) < 0.35 * np.ptp(other.outline, axis=0).max()
            for other in seen
        ):
            seen.append(verdict)
            yield verdict


def leading_votes(model: "Model", trace: "Trace", count: int) -> list[Verdict]:
    """The read-out's candidates with the most votes."""
    ranked = sorted(trace.proposed, key=lambda candidate: -candidate.votes)
    return list(islice(_distinct(Verdict(each, model.examples[each.example], "") for each in ranked), count))


def verdicts_of(model: "Model", trace: "Trace") -> list[Verdict]:
    """The best objects found, then the best candidates that were rejected."""
    verdicts = [_verdict(model, trace, candidate) for candidate in trace.verified]
    if not verdicts:
        why = "the verifier could not place it"
        verdicts = [Verdict(each, model.examples[each.example], why) for each in trace.proposed]
    found = [verdict for verdict in verdicts if not verdict.reason]
    rejected = _distinct((verdict for verdict in verdicts if verdict.reason), found)
    return [*found[:SHOWN], *islice(rejected, RUNNERS_UP if found else SHOWN)]


def _verdict(model: "Model", trace: "Trace", candidate: Candidate) -> Verdict:
    example, threshold = model.examples[candidate.example], trace.query.search.threshold
    verdict = Verdict(candidate, example, "")
    for found in trace.detections:
        if (found.example, found.score) == (example.id, candidate.score) and np.allclose(
            found.center, verdict.center
        ):
            return verdict
    if candidate.rejected:
        reason = candidate.rejected
    elif candidate.score < threshold:
        reason = f"its score is below the threshold of {threshold:g}"
    elif candidate.score <= 0:
        reason = "nothing of it matches"
    else:
        better = [found for found in trace.detections if found.score >= candidate.score]
        winner = min(better, key=lambda found: np.hypot(*(found.center - verdict.center)), default=None)
        reason = (
            f"{winner.label} ({winner.score:.2f}) fits this place better" if winner else "another fits better"
        )
    return Verdict(candidate, example, reason)
