"""Candidates while they are being matched to one image."""

import math
from collections.abc import Sequence
from itertools import chain
from typing import TYPE_CHECKING

from graphrec.detection import Graph, Label
from graphrec.pipeline.examples import Cutout
from graphrec.pipeline.stages import Candidate, Query
from graphrec.pipeline.verifiers import scoring, shapes
from graphrec.pipeline.verifiers.templates import Templates
from graphrec_ext import elastic

if TYPE_CHECKING:
    from graphrec.pipeline.model import Model

FRAME = 1152
"""For the score, a larger image counts as one reduced to this length."""
HOPELESS = 0.3
"""A coarse graph whose nodes match worse than this at first gets no second round."""
VOTE_WEIGHT = 1.5
"""In a closed set, the log-odds that a candidate loses for each factor of e that its votes trail by."""
FEWEST = 8, 2
"""Coarse graphs, and fine ones, that are worth a worker's waking."""
MOST = 32
"""Graphs to one call of the kernel."""


class Trials:
    """The first few candidates, which have had their coarse graphs matched, and some their fine ones
    too. A candidate is named by its position."""

    def __init__(
        self, model: "Model", query: Query, candidates: Sequence[Candidate], templates: Templates
    ) -> None:
        self.model, self.query, self.candidates, self.templates = model, query, candidates, templates
        self.tried: list[Candidate] = []
        self.cutouts: list[Cutout] = []
        self.matches: list[elastic.Match] = []
        self.odds: list[float] = []
        self._spare_odds: list[float] = []
        # A closed set asks what the image is a picture of, and the vote knows which object fills it.
        self.most_votes = max(candidate.votes for candidate in candidates) + 1e-9 if query.wanted else None
        picture = query.picture
        self.colour = picture.pixels.shape[2] == 3
        # An enlarged image counts as enlarged.
        self.unit = max(1, max(picture.size) / FRAME) / picture.matrix[0, 0] * min(1, query.finest_zoom)

    def __len__(self) -> int:
        return len(self.odds)

    def label(self, row: int) -> Label:
        """Of a candidate that was tried."""
        return self.model.examples[self.tried[row].example].label

    def match_coarse(self, more: int) -> None:
        """Try some more candidates. In a long search, spare workers match later ones meanwhile, but
        those count only once they are asked for: the answer does not depend on the workers."""
        first, transform = len(self.tried), self.query.search.transform
        if (lacking := more - len(self._spare_odds)) > 0:
            spare = min(first // 2, MOST * (self.query.work.workers - 1))
            for candidate in self.candidates[first : first + max(lacking, spare)]:
                cutout, matrix = self.model.examples[candidate.example].cutout, candidate.matrix
                if shapes.FREEDOM[transform] < 6:
                    matrix = shapes.capped(matrix, cutout, transform)
                self.tried.append(candidate)
                self.cutouts.append(cutout)
                self.matches.append(elastic.Match(matrix))
            self._spare_odds += self._match(range(first, len(self.tried)), None)
        self.odds += self._spare_odds[:more]
        del self._spare_odds[:more]

    def match_fine(self, rows: Sequence[int], highest_rung: int) -> None:
        """Look closely at candidates that were tried."""
        for row, odds in zip(rows, self._match(rows, highest_rung), strict=True):
            self.odds[row] = odds

    def _match(self, rows: Sequence[int], highest_rung: int | None) -> list[float]:
        query, templates, fine = self.query, self.templates, highest_rung is not None
        freedom = min(shapes.FREEDOM[query.search.transform], 8 if fine else 6)
        moves, hopeless = (4, -1.0) if fine else (2, HOPELESS)

        def graph(row: int) -> elastic.ElasticGraph:
            cutout = self.cutouts[row]
            rung = templates.rung(cutout, self.matches[row].scale, highest_rung) if highest_rung else 0
            return templates.get(cutout, rung, self.colour)

        def run(some: Sequence[int]) -> list[float]:
            graphs, matches = list(map(graph, some)), [self.matches[row] for row in some]
            elastic.match(graphs, query.mipmap, matches, freedom, moves, 0, self.unit, hopeless, fine)
            return scoring.log_odds(matches, fine)

        workers = query.work.workers
        size = MOST if workers == 1 else min(max(len(rows) // (3 * workers), FEWEST[fine]), MOST)
        runs = query.work.map(run, [rows[start : start + size] for start in range(0, len(rows), size)])
        return list(map(self._with_prior, rows, chain.from_iterable(runs)))

    def _with_prior(self, row: int, odds: float) -> float:
        if self.most_votes is None or odds <= scoring.IMPOSSIBLE:
            return odds
        return odds + VOTE_WEIGHT * math.log((self.tried[row].votes + 1e-9) / self.most_votes)

    def best_first(self) -> list[int]:
        """The candidates that were tried."""
        return sorted(range(len(self.odds)), key=self.odds.__getitem__, reverse=True)

    def verdict(self, row: int, odds: float) -> Candidate:
        """A candidate as the verifier hands it on."""
        candidate, match = self.tried[row], self.matches[row]
        verdict = Candidate(candidate.example, scoring.score(odds), candidate.matrix, candidate.votes)
        if self.odds[row] <= scoring.IMPOSSIBLE:
            verdict.rejected = "its graph folded"
            return verdict
        verdict.matrix = match.matrix
        if nodes := match.nodes():
            verdict.graph = Graph(*nodes)
            verdict.rejected = shapes.out_of_range(verdict.matrix, self.cutouts[row], self.query.search)
        else:
            verdict.rejected = "its coarse graph matched too badly for a closer look"
        return verdict
