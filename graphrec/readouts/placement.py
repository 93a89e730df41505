"""The placement read-out: matches vote for an example, an angle, a size and a place."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from graphrec_ext import placements

from ..stages import Candidate, Query, Readout
from ..tuning import t, ts
from ..work import Work

if TYPE_CHECKING:
    from ..model import Model

TUNE = ts("v", [6000, 0.4, 0.6, 0.3, 1.5, 1.5, 0.01, 0.02, 0.5, 0.25, 0.16, 0.1])


@dataclass
class Placement(Readout):
    """Candidates are the affine maps that many matches agree on."""

    honours = frozenset({"rotation", "scale"})
    reads_descriptors = False

    def learn(self, model: "Model", work: Work) -> None:
        cutouts = [example.cutout for example in model.examples]
        self.shapes = np.array([(*cutout.center, cutout.size) for cutout in cutouts], np.float32)
        self.sizes = self.shapes[:, 2].copy()
        self.areas = np.array([cutout.area for cutout in cutouts], np.float32) / self.sizes**2

    def candidates(self, model: "Model", query: Query) -> list[Candidate]:
        votes = [
            placements.cast(
                matches.starts, matches.entries, matches.similarities, frames, memory.origins(), channel.owners, channel.frames, self.shapes, 0.5
            ).view(np.float32)
            for channel, per_view, memories in zip(model.channels, query.frames, query.matches, strict=True)
            for memory, matched in zip(channel.memories, memories, strict=True)
            for frames, matches in zip(per_view, matched, strict=True)
        ]
        search, pixel, (width, height) = query.search, query.finest_zoom, query.picture.size
        low, high = search.scale or (0, math.inf)
        most = int(40 + 8 * (query.wanted or 0) + width * height / pixel**2 / (2000 if query.wanted else 600))
        TUNE2 = [*TUNE[:12], 0 if (query.wanted or 0) > 1 else t("outrun", 0.15), 0, 0, 0]
        found = placements.place(
            np.concatenate(votes).view(placements.VOTE), self.sizes, self.areas, math.radians(search.rotation), low, high, pixel, height, most, TUNE2
        )
        shapes = self.shapes[found["owner"]].astype(float)
        matrices = np.zeros((len(found), 3, 3))
        matrices[:, :2, :2] = found["affine"][..., :2] / shapes[:, 2, None, None]
        matrices[:, :2, 2] = found["affine"][..., 2] - (matrices[:, :2, :2] @ shapes[:, :2, None])[..., 0]
        matrices[:, 2, 2] = 1
        strengths = found["strength"].tolist()
        return [
            Candidate(owner, strength / (strength + 10), matrix, votes)
            for owner, strength, matrix, votes in zip(found["owner"].tolist(), strengths, matrices, found["votes"].tolist(), strict=True)
        ]
