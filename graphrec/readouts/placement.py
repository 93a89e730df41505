"""The placement read-out: matches vote for an example, an angle, a size and a place.

kernels/placements.c holds the vote.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from graphrec_ext import placements

from ..lazy import Lazy
from ..stages import Candidate, Query, Readout
from ..work import Work, checkpoint

if TYPE_CHECKING:
    from ..model import Model

PIXELS_EACH = 600
"""`detect` follows up one peak of the vote for so many pixels of the finest view: four for each
object in an image packed with the smallest."""
HALF_SCORE = 10
"""The strength that scores a half where there is no verifier."""


@dataclass
class Placement(Readout):
    """Candidates are the affine maps that many matches agree on."""

    honours = frozenset({"rotation", "scale"})
    reads_descriptors = False

    def learn(self, model: "Model", work: Work) -> None:
        cutouts = [example.cutout for example in model.examples]
        self.shapes = np.empty((len(cutouts), 4), np.float32)
        self.shapes[:, :2] = [cutout.center for cutout in cutouts]
        self.shapes[:, 2:] = [(cutout.size, cutout.area / cutout.size**2) for cutout in cutouts]

    def candidates(self, model: "Model", query: Query) -> Sequence[Candidate]:
        room = sum(len(matches.entries) for lookup in query.lookups for matches in lookup.matches)
        ballot = placements.Ballot(self.shapes, room)
        for channel, lookup in zip(model.channels, query.lookups, strict=True):
            for memory, matches in zip(channel.memories, lookup.matches, strict=True):
                checkpoint()
                found = matches.starts, matches.entries, matches.similarities
                ballot.cast(*found, lookup.frames, memory.origins(), channel.owners, channel.frames)
        search, (width, height) = query.search, query.picture.size
        peaks = width * height / query.finest_zoom**2 / PIXELS_EACH
        most = round(32 + 8 * query.wanted + peaks / 4 if query.wanted else 40 + peaks)
        low, high = search.scale or (0, math.inf)
        thin = (query.wanted or 1) == 1
        owners, votes, strengths, matrices = ballot.place(
            math.radians(search.rotation), low, high, query.finest_zoom, height, most, thin
        )

        def candidate(row: int) -> Candidate:
            score = strengths[row] / (strengths[row] + HALF_SCORE)
            return Candidate(owners[row], score, matrices[row], votes[row])

        return Lazy(candidate, range(len(owners)))  # most are never tried
