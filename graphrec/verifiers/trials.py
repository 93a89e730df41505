"""Candidates while they are being matched to one image."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from graphrec_ext import elastic

from .. import geometry
from ..detection import Graph
from ..stages import Candidate, Query
from ..tables import Array
from . import scoring, shapes
from .templates import Template, Templates

if TYPE_CHECKING:
    from ..model import Model

FREEDOM = {"rigid": 3, "similarity": 4, "affine": 6, "perspective": 8}
FRAME = 1152
"""For the score, a larger image counts as one reduced to this length."""
HOPELESS = 0.3
"""A coarse graph whose nodes match worse than this at first gets no second round."""
VOTE_WEIGHT = 1.5
"""In a closed set, the log-odds that a candidate loses for each factor of e that its votes trail by."""
BATCH = 16
"""Graphs to one call of the kernel; several calls share the workers."""


class Trials:
    """The first `count` candidates have had their coarse graphs matched, and those in `nodes` their
    fine ones too. A candidate is named by its position."""

    def __init__(
        self, model: "Model", query: Query, candidates: list[Candidate], templates: Templates
    ) -> None:
        self.query, self.candidates, self.templates = query, candidates, templates
        self.cutouts = [model.examples[candidate.example].cutout for candidate in candidates]
        self.labels: list[int] = model.label_of[[candidate.example for candidate in candidates]].tolist()
        self.matches = np.zeros(len(candidates), elastic.MATCH)
        self.odds = np.zeros(len(candidates))
        self.nodes: dict[int, tuple[Template, Array]] = {}
        self.count = 0
        # A closed set asks what the image is a picture of, and the vote knows which object fills it.
        self.priors = np.zeros(len(candidates))
        if query.wanted:
            votes = np.array([candidate.votes for candidate in candidates]) + 1e-9
            self.priors = VOTE_WEIGHT * np.log(votes / votes.max())

    def match_coarse(self, more: int) -> None:
        """Try some more candidates."""
        rows, transform = (
            range(self.count, min(self.count + more, len(self.candidates))),
            self.query.search.transform,
        )
        matrices = [self.candidates[row].matrix for row in rows]
        if FREEDOM[transform] < 6:
            matrices = [
                shapes.capped(self.candidates[row].matrix, self.cutouts[row], transform) for row in rows
            ]
        self.matches["matrix"][rows.start : rows.stop] = self.query.to_pixels @ matrices
        self._match(rows, [0] * len(rows), False)
        self.count = rows.stop

    def match_fine(self, rows: Sequence[int], highest_rung: int) -> None:
        """Look closely at candidates that were tried."""
        scales = self.matches["scale"][rows].tolist()
        rungs = [
            self.templates.rung(self.cutouts[row], scale, highest_rung)
            for row, scale in zip(rows, scales, strict=True)
        ]
        self._match(rows, rungs, True)

    def _match(self, rows: Sequence[int], rungs: list[int], fine: bool) -> None:
        query, matches = self.query, self.matches.take(rows)
        image, colour = query.mipmap, query.picture.pixels.shape[2] == 3
        freedom = min(FREEDOM[query.search.transform], 8 if fine else 6)
        unit = max(1, max(query.picture.size) / FRAME) * query.to_pixels[0, 0]
        unit *= min(1, query.finest_zoom)  # an enlarged image counts as enlarged

        def run(start: int) -> None:
            part = slice(start, start + BATCH)
            templates = [
                self.templates.get(self.cutouts[row], rung, colour)
                for row, rung in zip(rows[part], rungs[part], strict=True)
            ]
            graphs = [template.graph for template in templates]
            nodes = elastic.match(
                graphs,
                image,
                matches[part],
                freedom,
                4 if fine else 2,
                0,
                unit,
                -1 if fine else HOPELESS,
                fine,
            )
            if fine:
                self.nodes.update(zip(rows[part], zip(templates, nodes, strict=True), strict=True))

        for _ in query.work.map(run, range(0, len(rows), BATCH)):
            pass
        self.matches.put(rows, matches)
        odds = scoring.log_odds(matches["evidence"], fine) + self.priors.take(rows)
        self.odds.put(rows, np.where(matches["folded"], scoring.IMPOSSIBLE, odds))

    def best_first(self) -> list[int]:
        """The candidates that were tried."""
        return list(np.argsort(-self.odds[: self.count], kind="stable").tolist())

    def verdict(self, row: int, odds: float) -> Candidate:
        """A candidate as the verifier hands it on."""
        candidate, to_image = self.candidates[row], self.query.picture.matrix
        verdict = Candidate(candidate.example, scoring.score(odds), candidate.matrix, candidate.votes)
        if self.odds[row] <= scoring.IMPOSSIBLE:
            verdict.rejected = "its graph folded"
            return verdict
        verdict.matrix = to_image @ self.matches["matrix"][row]
        if row in self.nodes:
            template, nodes = self.nodes[row]
            nodes = nodes.take(template.nodes, axis=0).astype(float)
            verdict.graph = Graph(geometry.apply(to_image, nodes[:, :2]), template.xy, nodes[:, 2])
            verdict.rejected = shapes.out_of_range(verdict.matrix, self.cutouts[row], self.query.search)
        else:
            verdict.rejected = "its coarse graph matched too badly for a closer look"
        return verdict
