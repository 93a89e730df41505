"""The verifier for screens: a copy must agree with its example in every patch (kernels/patches.c)."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

from graphrec import geometry
from graphrec.api import Candidate, Gallery, Lookup, Query, Verifier

from ..flat.scene import scene_of
from ..flat.stencil import LEAST_FORGIVEN, Error, stencil_of
from ..flat.twins import turns_of

SAME_WIDGET = 0.5
"""Two candidates are rivals if their boxes share this much of their union. An icon within a button is
none."""
CELL = 64
"""Pixels of the grid by which rivals are looked up."""
BESIDE_THE_BEST = 1.15
"""One screen draws all copies alike, so a resized one is forgiven only this times the error of the best."""
DIFFERS = "it differs from the example"
HOPELESS = 0.02
"""Scores are not worked out below this."""


@dataclass
class Strict(Verifier):
    """Another character or colour anywhere makes another thing. The score is 1 for an exact copy, and a half
    where the worst patch differs as much as antialiasing can explain."""

    needs = frozenset({"edge poses"})

    def verify(
        self, examples: Gallery, query: Query, lookups: Sequence[Lookup], candidates: Sequence[Candidate]
    ) -> list[Candidate]:
        scene = scene_of(query)
        either, least = (
            query.search.polarity == "any",
            max(HOPELESS, 0 if query.wanted else query.search.threshold),
        )
        limit = math.sqrt(-math.log2(least))

        def error_of(candidate: Candidate) -> Error:
            cutout = examples[candidate.example].cutout
            matrix = candidate.matrix @ cutout.matrix
            return stencil_of(cutout, math.hypot(matrix[0, 0], matrix[1, 0])).error(
                scene, matrix, either, limit
            )

        errors, best = list(query.work.map(error_of, candidates)), defaultdict[int, float](lambda: math.inf)
        for candidate, error in zip(candidates, errors, strict=True):
            best[candidate.example] = min(best[candidate.example], error.worst)

        def scored(candidate: Candidate, error: Error) -> Candidate:
            position, votes, forgiven = candidate.example, candidate.score, error.forgiven
            if forgiven != 1:
                forgiven = min(forgiven, max(LEAST_FORGIVEN, BESIDE_THE_BEST * best[position]))
            if (excess := error.worst / forgiven) > limit:
                return Candidate(
                    position, HOPELESS * votes, candidate.matrix, votes, rejected=DIFFERS, place=-1
                )
            return Candidate(position, 2 ** -(excess * excess), candidate.matrix, votes)

        return _placed(examples, sorted(map(scored, candidates, errors), key=lambda each: -each.score))

    def refine(
        self, examples: Gallery, query: Query, candidate: Candidate, proposed: Sequence[Candidate]
    ) -> Candidate:
        return replace(candidate, symmetry=turns_of(examples[candidate.example].cutout).order)


def _placed(examples: Gallery, candidates: list[Candidate]) -> list[Candidate]:
    """Best first, each with the number of its widget."""
    boxes, cells = list[list[float]](), defaultdict[tuple[int, ...], list[int]](list)
    for candidate in candidates:
        if candidate.rejected:
            continue
        corners = geometry.apply(candidate.matrix, examples[candidate.example].cutout.landmarks[1:5])
        xs, ys = corners.T.tolist()
        left, top, right, bottom = box = [min(xs), min(ys), max(xs) + 1, max(ys) + 1]
        # A box that shares half with another holds its middle.
        rivals = cells[int((left + right) / 2 // CELL), int((top + bottom) / 2 // CELL)]
        candidate.place = next(
            (each for each in rivals if _overlap(box, boxes[each]) >= SAME_WIDGET), len(boxes)
        )
        if candidate.place == len(boxes):
            boxes.append(box)
            for cell in product(
                *(range(int(a // CELL), int(b // CELL) + 1) for a, b in ((left, right), (top, bottom)))
            ):
                cells[cell].append(candidate.place)
    return candidates


def _overlap(one: list[float], other: list[float]) -> float:
    """The intersection over the union."""
    shared = math.prod(max(0, min(one[n + 2], other[n + 2]) - max(one[n], other[n])) for n in (0, 1))
    return shared / (
        sum((right - left) * (bottom - top) for left, top, right, bottom in (one, other)) - shared
    )
