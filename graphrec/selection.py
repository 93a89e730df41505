"""The last stage: one Detection for each object, from candidates that may repeat and overlap."""

from collections.abc import Sequence

import numpy as np

from . import geometry
from .detection import Detection, Detections, Label
from .model import Model
from .stages import Candidate, Query
from .tables import Array

SAME_PLACE = 0.5
"""A candidate is taken for a better one's object when that covers this share of it."""
HIDDEN = 0.45
"""...unless that is much larger, and matches only this share as well there: then it lies underneath."""
ALTERNATIVES = 5


def every_copy(model: Model, query: Query, candidates: Sequence[Candidate], limit: int | None) -> Detections:
    """Open set: each object above the threshold once, best first."""
    places = _Places(model, candidates)
    free, kept, found = np.ones(len(candidates), bool), list[int](), Detections()
    for index, candidate in enumerate(candidates):
        if candidate.score < query.search.threshold or len(found) == limit:
            break
        if (
            free[index]
            and not candidate.rejected
            and candidate.score > 0
            and not places.explained(index, kept)
        ):
            rivals = places.taken_by(index)
            free &= ~rivals
            kept.append(index)
            if query.allowed is None or query.allowed[candidate.example]:
                found.append(places.detection(query, index, rivals))
    return found


def best_labels(model: Model, query: Query, candidates: Sequence[Candidate], count: int) -> Detections:
    """Closed set: the best placement of each of the leading labels."""
    candidates = [*candidates, *unplaced(model, query, candidates, count)]
    places, first = _Places(model, candidates), dict[int, int]()
    for index, candidate in enumerate(candidates):
        first.setdefault(model.label_of[candidate.example], index)
    return Detections(places.detection(query, i, places.taken_by(i)) for i in list(first.values())[:count])


def unplaced(model: Model, query: Query, candidates: Sequence[Candidate], count: int) -> list[Candidate]:
    """Stand-ins with a score of 0, in the middle of the image, to make up `count` labels."""
    seen = {int(model.label_of[candidate.example]) for candidate in candidates}
    if len(seen) >= count:
        return []
    _, firsts = np.unique(model.label_of, return_index=True)
    middle = (np.array(query.picture.size) - 1) / 2
    return [
        Candidate(
            example,
            0.0,
            geometry.shift(*(middle - model.examples[example].cutout.center)),
            rejected="no votes",
        )
        for example in [first for label, first in enumerate(firsts.tolist()) if label not in seen][
            : count - len(seen)
        ]
    ]


class _Places:
    """Where each candidate's mask lies in the image, as a spread of points."""

    def __init__(self, model: Model, candidates: Sequence[Candidate]) -> None:
        self.model, self.candidates = model, candidates
        self.examples = [model.examples[candidate.example] for candidate in candidates]
        if candidates:
            matrices = np.stack([candidate.matrix for candidate in candidates])
            self.points = geometry.apply(matrices, np.stack([each.cutout.samples for each in self.examples]))
            self.low, self.high = self.points.min(axis=1), self.points.max(axis=1)
            self.spans = (self.high - self.low).prod(axis=1)

    def covered(self, index: int, points: Array) -> Array:
        """Which points of the image lie on a candidate's mask."""
        cutout = self.examples[index].cutout
        back = geometry.inverse(self.candidates[index].matrix @ cutout.matrix)
        height, width = cutout.mask.shape
        x, y = np.moveaxis(np.rint(geometry.apply(back, points)), -1, 0)
        inside = (x >= 0) & (x < width) & (y >= 0) & (y < height)
        return inside & cutout.mask.ravel()[np.where(inside, y * width + x, 0).astype(np.intp)]

    def near(self, index: int) -> Array:
        """Which candidates' bounding boxes meet this one's."""
        return np.asarray(((self.low <= self.high[index]) & (self.high >= self.low[index])).all(axis=1))

    def lies_under(self, index: int, other: int) -> bool:
        """Whether a much smaller candidate is where this one's graph does not match."""
        graph = self.candidates[index].graph
        if graph is None or self.spans[other] > 0.4 * self.spans[index]:
            return False
        hidden = graph.similarities[self.covered(other, graph.xy)]
        return bool(len(hidden) and hidden.mean() < HIDDEN * graph.similarities.mean())

    def taken_by(self, index: int) -> Array:
        """Which candidates show the same object as this one."""
        near, taken = np.flatnonzero(self.near(index)), np.zeros(len(self.candidates), bool)
        taken[near] = self.covered(index, self.points[near]).mean(axis=1) >= SAME_PLACE
        for other in np.flatnonzero(taken).tolist():
            taken[other] = self.candidates[other].graph is None or not self.lies_under(index, other)
        return taken

    def explained(self, index: int, found: list[int]) -> bool:
        """Whether most of what a candidate's graph matches belongs to objects already found."""
        graph = self.candidates[index].graph
        if graph is None:
            return False
        claimed = np.zeros(len(graph.xy), bool)
        for other in np.compress(self.near(index)[found], found).tolist():
            if not self.lies_under(other, index):
                claimed |= self.covered(other, graph.xy)
        weights = np.square(graph.similarities)
        return bool(weights[claimed].sum() > SAME_PLACE * weights.sum())

    def detection(self, query: Query, index: int, rivals: Array) -> Detection:
        """The answer for one candidate."""
        candidate, example = self.candidates[index], self.examples[index]
        if self.model.verifier:
            candidate = self.model.verifier.polish(self.model, query, candidate)
        cutout, matrix = example.cutout, candidate.matrix / candidate.matrix[2, 2]
        alternatives: dict[Label, float] = {}
        for other in np.flatnonzero(rivals).tolist():
            if self.examples[other].label != example.label and self.candidates[other].score > 0:
                alternatives.setdefault(self.examples[other].label, float(self.candidates[other].score))
        points = geometry.apply(
            matrix, np.vstack([cutout.center, geometry.rectangle(cutout.outline), cutout.outline])
        )
        points.flags.writeable = matrix.flags.writeable = False
        (left, top), (right, bottom) = points[5:].min(axis=0).tolist(), points[5:].max(axis=0).tolist()
        inside = (self.points[index] >= -0.5) & (self.points[index] <= np.subtract(query.picture.size, 0.5))
        angle, scale = geometry.turn_and_scale(matrix, cutout.center)
        return Detection(
            label=example.label,
            score=float(candidate.score),
            box=(left, top, right, bottom),
            center=(float(points[0, 0]), float(points[0, 1])),
            angle=angle,
            scale=scale,
            visible=float(inside.all(axis=1).mean()),
            example=example.id,
            pose=example.pose if candidate.pose is None else candidate.pose,
            categories=dict(example.categories),
            alternatives=tuple(alternatives.items())[:ALTERNATIVES],
            matrix=matrix,
            corners=points[1:5],
            outline=points[5:],
            graph=candidate.graph,
        )
