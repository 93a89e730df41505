"""The verifier for screens: a copy must agree with its example in every patch (kernels/patches.c)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from graphrec import geometry
from graphrec.api import Candidate, Gallery, Lookup, Query, Verifier

from ..flat.scene import Scene
from ..flat.stencil import stencil_of

SAME_WIDGET = 0.5
"""Two candidates are rivals if their boxes share this much of their union. An icon within a button is none."""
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
        scene, to_pixels = Scene(query.picture.pixels), np.linalg.inv(query.picture.matrix)
        either, least = (
            query.search.polarity == "any",
            max(HOPELESS, 0 if query.wanted else query.search.threshold),
        )
        limit = math.sqrt(-math.log2(least))

        def compare(candidate: Candidate) -> Candidate:
            cutout = examples[candidate.example].cutout
            matrix = to_pixels @ candidate.matrix @ cutout.matrix
            error = stencil_of(cutout, math.hypot(matrix[0, 0], matrix[1, 0])).error(
                scene, matrix, either, limit
            )
            if error > limit:
                return replace(
                    candidate, score=HOPELESS * candidate.score, rejected="it differs from the example"
                )
            return replace(candidate, score=2 ** -(error * error))

        compared = sorted(query.work.map(compare, candidates), key=lambda each: -each.score)
        return _placed(examples, compared)


def _placed(examples: Gallery, candidates: list[Candidate]) -> list[Candidate]:
    """Best first, each with the number of its widget."""
    boxes, placed = np.empty((len(candidates), 4)), 0
    for candidate in candidates:
        if candidate.rejected:
            candidate.place = -1
            continue
        corners = geometry.apply(candidate.matrix, examples[candidate.example].cutout.landmarks[1:5])
        boxes[placed, :2], boxes[placed, 2:] = corners.min(axis=0), corners.max(axis=0) + 1
        some = boxes[: placed + 1]
        shared = (
            (np.minimum(some[:, 2:], some[-1, 2:]) - np.maximum(some[:, :2], some[-1, :2]))
            .clip(0)
            .prod(axis=1)
        )
        areas = (some[:, 2:] - some[:, :2]).prod(axis=1)
        candidate.place = int(np.argmax(shared >= SAME_WIDGET * (areas + areas[-1] - shared)))
        placed += candidate.place == placed
    return candidates
