"""The last stage: one Detection for each object, from candidates that may repeat and overlap."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from graphrec import geometry
from graphrec.api import Candidate, Example, Gallery, Query
from graphrec.api.symmetry import symmetry_of
from graphrec.arrays import Array
from graphrec.detection import ALTERNATIVES, Detection, Graph, Label
from graphrec_ext.regions import Overlay

SAME_PLACE = 0.5
"""A candidate is taken for a better one's object when that covers this share of it."""
HIDDEN, MUCH_SMALLER = 0.45, 0.4
"""...unless one hides the other; or that matches only this share as well there, and it has under this
share of that one's area."""


class Selected(NamedTuple):
    """A candidate that is to be reported."""

    candidate: Candidate
    alternatives: tuple[tuple[Label, float], ...]
    visible: float


def every_copy(
    examples: Gallery,
    query: Query,
    candidates: Sequence[Candidate],
    limit: int | None = None,
    allowed: Array | None = None,
) -> list[Selected]:
    """Open set: each object above its label's threshold once, best first. `allowed` is true for each
    example that may be reported. What is not reported still holds its place, so a counter-example silences
    its rivals, and a lower threshold only adds detections."""
    places = _Places(examples, candidates)
    taken, kept, reported = set[int](), set[int](), list[tuple[int, list[int]]]()
    for index, candidate in enumerate(candidates):
        if candidate.score < query.search.threshold or len(reported) == limit:
            break
        if index in taken or candidate.rejected or not candidate.score > 0 or places.explained(index, kept):
            continue
        rivals = places.taken_by(index)
        taken.update(rivals)
        kept.add(index)
        label = examples[candidate.example].label
        passes = label is not None and candidate.score >= query.search.thresholds.of(label)
        if passes and (allowed is None or allowed[candidate.example]):
            reported.append((index, rivals))
    return [places.selected(query, *each) for each in reported]


def best_labels(
    examples: Gallery, query: Query, candidates: Sequence[Candidate], count: int
) -> list[Selected]:
    """Closed set: the best placement of each of the leading labels."""
    candidates = [*candidates, *unplaced(examples, query, candidates, count)]
    places, first = _Places(examples, candidates), dict[int, int]()
    for index, candidate in enumerate(candidates):
        first.setdefault(examples.label_of[candidate.example], index)
    return [places.selected(query, i, places.taken_by(i)) for i in list(first.values())[:count]]


def unplaced(examples: Gallery, query: Query, candidates: Sequence[Candidate], count: int) -> list[Candidate]:
    """Stand-ins with a score of 0, in the middle of the image, to make up `count` labels."""
    seen = {int(examples.label_of[candidate.example]) for candidate in candidates}
    if len(seen) >= count:
        return []
    _, firsts = np.unique(examples.label_of, return_index=True)
    middle = (np.array(query.picture.size) - 1) / 2
    return [
        Candidate(
            example,
            0.0,
            geometry.shift(*(middle - examples[example].cutout.center)),
            rejected="no votes",
        )
        for example in [first for label, first in enumerate(firsts.tolist()) if label not in seen][
            : count - len(seen)
        ]
    ]


class _Places:
    """Where each candidate's mask lies in the image."""

    def __init__(self, examples: Gallery, candidates: Sequence[Candidate]) -> None:
        self.candidates = candidates
        self.examples = [examples[candidate.example] for candidate in candidates]
        regions = [example.cutout.region for example in self.examples]
        self.overlay = Overlay(regions, [candidate.matrix for candidate in candidates])
        self.settled = dict[int | None, list[int]]()
        for index, candidate in enumerate(candidates):
            self.settled.setdefault(candidate.place, []).append(index)

    def _covered(self, index: int, other: int) -> tuple[Graph, Array] | None:
        """One candidate's graph and those of its nodes that another covers, if there are any."""
        graph = self.candidates[index].graph
        if graph is None or not len(covered := self.overlay.covers(other, graph.xy).nonzero()[0]):
            return None
        return graph, covered

    def _hidden_share(self, index: int, other: int) -> float:
        graph, covered = self._covered(index, other) or (None, [])
        return 0.0 if graph is None or graph.hidden is None else graph.hidden[covered].sum() / len(covered)

    def lies_under(self, index: int, other: int) -> bool:
        """Whether another candidate shows where this one's graph is hidden; or, being much smaller, lies
        where it does not match."""
        if (hidden := self._hidden_share(index, other)) > 0.5 and hidden > 2 * self._hidden_share(
            other, index
        ):
            return True
        is_small = self.overlay.span(other) < MUCH_SMALLER * self.overlay.span(index)
        if not (is_small and (found := self._covered(index, other))):
            return False
        graph, covered = found
        return bool(graph.similarities[covered].mean() < HIDDEN * graph.similarities.mean())

    def taken_by(self, index: int) -> list[int]:
        """The candidates that show the same object as this one."""
        if (place := self.candidates[index].place) is not None:
            return self.settled[place]
        return [
            other
            for other in self.overlay.under(index, SAME_PLACE)
            if other <= index
            or self.candidates[other].graph is None
            or not (self.lies_under(index, other) or self.lies_under(other, index))
        ]

    def explained(self, index: int, found: set[int]) -> bool:
        """Whether most of what a candidate's graph matches belongs to objects already found."""
        graph = self.candidates[index].graph
        if graph is None or self.candidates[index].place is not None:
            return False
        claims = [
            self.overlay.covers(other, graph.xy)
            for other in self.overlay.near(index)
            if other in found and not self.lies_under(other, index)
        ]
        weights = np.square(graph.similarities)
        return bool(claims and weights @ np.any(claims, axis=0) > SAME_PLACE * weights.sum())

    def selected(self, query: Query, index: int, rivals: list[int]) -> Selected:
        """One candidate, with what the others and the frame say about it."""
        alternatives: dict[Label, float] = {}
        for other in rivals:
            rival = self.examples[other].label
            if rival is not None and rival != self.examples[index].label and self.candidates[other].score > 0:
                alternatives.setdefault(rival, float(self.candidates[other].score))
        visible = self.overlay.within(index, *query.picture.size)
        return Selected(self.candidates[index], tuple(alternatives.items())[:ALTERNATIVES], visible)


def detection_of(example: Example, selected: Selected) -> Detection:
    """The answer for one candidate."""
    candidate, alternatives, visible = selected
    assert example.label is not None
    cutout, matrix = example.cutout, candidate.matrix / candidate.matrix[2, 2]
    landmarks = cutout.landmarks
    if candidate.outline is not None:
        landmarks = np.vstack([landmarks[:5], candidate.outline])
    points = geometry.apply(matrix, landmarks)
    points.flags.writeable = matrix.flags.writeable = False
    xs, ys = points[5:].T.tolist()
    angle, scale = geometry.turn_and_scale(matrix, cutout.center)
    return Detection(
        label=example.label,
        score=float(candidate.score),
        box=(min(xs), min(ys), max(xs), max(ys)),
        center=(float(points[0, 0]), float(points[0, 1])),
        angle=angle,
        scale=scale,
        symmetry=symmetry_of(cutout).order if candidate.symmetry is None else candidate.symmetry,
        visible=visible,
        example=example.id,
        pose=example.pose if candidate.pose is None else candidate.pose,
        categories=dict(example.categories),
        alternatives=alternatives,
        matrix=matrix,
        corners=points[1:5],
        outline=points[5:],
        graph=candidate.graph,
        differences=candidate.differences,
        example_contours=cutout.contours if candidate.outline is None else (),
    )
