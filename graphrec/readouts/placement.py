"""The placement read-out: matches vote for an example, an angle, a size and a place.

kernels/placements.c holds the vote.
"""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from graphrec_ext import placements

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

    def candidates(self, model: "Model", query: Query) -> list[Candidate]:
        ballot = placements.Ballot(
            self.shapes,
            sum(len(each.entries) for channel in query.matches for memory in channel for each in memory),
        )
        for channel, frames, memories in zip(model.channels, query.frames, query.matches, strict=True):
            for memory, matched in zip(channel.memories, memories, strict=True):
                for seen, matches in zip(frames, matched, strict=True):
                    checkpoint()
                    ballot.cast(
                        matches.starts,
                        matches.entries,
                        matches.similarities,
                        seen,
                        memory.origins(),
                        channel.owners,
                        channel.frames,
                    )
        search, (width, height) = query.search, query.picture.size
        peaks = width * height / query.finest_zoom**2 / PIXELS_EACH
        most = round(32 + 8 * query.wanted + peaks / 4 if query.wanted else 40 + peaks)
        low, high = search.scale or (0, math.inf)
        thin = (query.wanted or 1) == 1
        found = ballot.place(math.radians(search.rotation), low, high, query.finest_zoom, height, most, thin)
        scores = found["strength"] / (found["strength"] + HALF_SCORE)
        return list(
            map(Candidate, found["owner"].tolist(), scores.tolist(), found["matrix"], found["votes"].tolist())
        )
