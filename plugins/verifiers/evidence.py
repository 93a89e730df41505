"""A calculator's own evidence. The judge sees pixels, so it doubts what only the features can recognise,
such as a negative. A calculator that sets `conclusive` describes the example, and the image warped onto it.
Each of the example's features takes its best cosine with the image's near its place, and their mean gives
a score that stands beside the judge's.
"""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from graphrec import geometry
from graphrec.api import Array, Candidate, Channel, Cutout, Gallery, Graph, Lookup, Query, View
from graphrec.api.gas import unit_rows
from graphrec_ext.regions import places_of

from . import shapes

LONGEST, MARGIN, REACH = 64, 8, 5
"""Pixels of the compared views: along the object, round it, and how far a feature may have slipped."""
EACH_PLACE = 3
"""So many of the vote's first candidates are tried at one place."""
WEAKEST = 0.25
"""A candidate that the read-out scores lower is not tried."""


def conclusive(
    examples: Gallery, query: Query, lookups: Sequence[Lookup], candidates: Sequence[Candidate]
) -> list[Candidate]:
    """Those of the read-out's candidates that some calculator is sure of, with its scores."""
    levels = {each.channel: level for each in lookups if (level := each.channel.calculator.conclusive)}
    if not levels:
        return []
    strong = [each for each in candidates if each.score >= WEAKEST]
    places = places_of(
        [examples[each.example].cutout.region for each in strong], [each.matrix for each in strong]
    )
    tried, found = Counter[int](), []
    for candidate, place in zip(strong, places, strict=True):
        tried[place] += 1
        cutout = examples[candidate.example].cutout
        matrix = shapes.capped(candidate.matrix, cutout, query.search.transform)
        if tried[place] > EACH_PLACE or shapes.out_of_range(matrix, cutout, query.search):
            continue
        for channel, level in levels.items():
            graph = _compared(channel, cutout, query, matrix)
            if graph and (mean := graph.similarities.mean()) >= level:
                score = float(np.interp(mean, (level, 1), (0.5, 1)))
                found.append(replace(candidate, score=score, matrix=matrix, graph=graph, family=()))
    return found


def _compared(channel: Channel, cutout: Cutout, query: Query, matrix: Array) -> Graph | None:
    left, top, right, bottom = cutout.bounds
    zoom = max(cutout.matrix[0, 0], cutout.size / LONGEST)
    frame = geometry.shift(left, top) @ np.diag([zoom, zoom, 1]) @ geometry.shift(-MARGIN, -MARGIN)
    height, width = (math.ceil(span / zoom) + 2 * MARGIN + 1 for span in (bottom - top, right - left))
    colour = cutout.shape[2] == query.picture.pixels.shape[2] == 3
    mask = cutout.cover(frame, height, width) > 0.5
    own, _ = channel.describe([View(cutout.warp(frame, height, width, colour), mask, frame, True)])
    seen, _ = channel.describe(
        [View(query.mipmap.warp(matrix @ frame, height, width, colour), None, frame, False)]
    )
    if not (len(own) and len(seen)):
        return None
    near = np.linalg.norm(own.centres()[:, None] - seen.centres(), axis=2) <= REACH
    cosines = unit_rows(own.vectors()) @ unit_rows(seen.vectors()).T
    example_xy = geometry.apply(frame, own.centres())
    return Graph(geometry.apply(matrix, example_xy), example_xy, (cosines * near).max(axis=1).clip(0, 1))
