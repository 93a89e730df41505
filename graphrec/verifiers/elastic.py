"""The elastic verifier: a coarse graph for many candidates, then a fine one for the few that remain.

kernels/elastic.c does the matching, and scoring.py turns its evidence into a score.
"""

import math
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np

from graphrec_ext.elastic import EVIDENCE

from .. import geometry
from ..detection import Graph
from ..examples import Cutout
from ..parts import State
from ..stages import Candidate, Query, Verifier
from ..tables import Array
from ..tuning import t, ts
from ..work import Work
from . import poses, scoring, shapes
from .templates import Templates, rung_for

if TYPE_CHECKING:
    from ..model import Model

from graphrec_ext import elastic
elastic.tune(ts("e", [0.12, 0.003, 1.0, 0.03, 0.7, 1.3, 0.3, 2, 0.35, 0.35, 0.5, 0.25, 25, 0.25, 0.5, 0.015, 3, 2.5, 0.03, 0.002, 3.0, 0.7, 1.2, 0.5], 24))

FREEDOM = {"rigid": 3, "similarity": 4, "affine": 6, "perspective": 8}
WAVE = t("wave", 8)
"""Candidates are tried so many at a time, until some waves in a row bring nothing."""
HOPEFUL = t("hopeful", -3.0)
"""The log-odds at the coarse size that earn a closer look."""
SURE = t("sure", 2.0)
BEHIND = t("behind", 4.0)
"""...unless a rival in the same place is this far ahead."""
FRAME = 1152
"""For the score, a larger image counts as one reduced to this length."""
PREPARED = 1000
"""Learning makes the coarse graphs of so many examples, so that the first answers are quick."""


@dataclass(eq=False)
class Trial:
    """A candidate while it is being verified."""

    candidate: Candidate
    cutout: Cutout
    matrix: Array
    """From the example as given to the picture's pixels."""
    evidence: Array = field(default_factory=lambda: np.zeros((2, EVIDENCE), np.float32))
    odds: float = -math.inf
    graph: Graph | None = None


@dataclass
class Elastic(Verifier):
    """Nodes move, distortion costs, and phase gives the place below a pixel."""

    second_look: bool = True
    phase: bool = True

    honours = frozenset({"transform"})
    reads_descriptors = False

    def __post_init__(self) -> None:
        self.templates = Templates()
        self.known = 0

    def learn(self, model: "Model", work: Work) -> None:
        if len(model.examples) < self.known:
            self.templates = Templates()
        new, self.known = model.examples[self.known : PREPARED], len(model.examples)
        for _ in work.map(lambda example: self.templates.get(example.cutout, 0, True), new):
            pass

    def reopen(self, state: State, model: "Model") -> None:
        self.known = len(model.examples)

    def verify(self, model: "Model", query: Query, candidates: list[Candidate]) -> list[Candidate]:
        trials = self._coarse(model, query, candidates)
        close = self.shortlist(model, query, trials)
        self._match_all(query, close, 1)
        least = min((trial.odds for trial in close), default=0)
        verified = []
        for trial in trials:
            # Having had no closer look, a candidate stays behind those that had.
            odds = trial.odds if trial.graph else min(trial.odds, least - 0.01)
            matrix, reason = query.picture.matrix @ trial.matrix, "" if trial.graph else "its coarse graph matched badly"
            if trial.graph and shapes.folded(matrix, trial.cutout):
                odds, reason, matrix = min(odds, 0) - 20, "its graph folded", trial.candidate.matrix
            elif trial.graph:
                reason = shapes.out_of_range(matrix, trial.cutout, query.search)
            verified.append(Candidate(trial.candidate.example, scoring.score(odds), matrix, trial.candidate.votes, trial.graph, None, reason))
        return sorted(verified, key=lambda candidate: -candidate.score)

    def _coarse(self, model: "Model", query: Query, candidates: list[Candidate]) -> list[Trial]:
        """Match the coarse graphs of the leading candidates, for as long as that brings anything."""
        trials: list[Trial] = []
        for start in range(0, len(candidates), WAVE):
            wave = [self._trial(model, query, each) for each in candidates[start : start + WAVE]]
            self._match_all(query, wave, 0)
            trials += wave
            if self.enough(model, query, trials):
                break
        return trials

    def enough(self, model: "Model", query: Query, trials: list[Trial]) -> bool:
        """Whether weaker candidates than these are unlikely to change the answer."""
        if query.wanted:
            labels = {model.label_of[trial.candidate.example] for trial in trials}
            sure = max(trial.odds for trial in trials) > SURE
            return len(labels) >= query.wanted and (sure or len(trials) >= t("deep", 4) * WAVE)
        patience = WAVE * (1 + round(math.sqrt(math.prod(query.picture.size)) / query.finest_zoom / 256))
        hopeful = _hopeful(query)
        return len(trials) >= patience and all(trial.odds < hopeful for trial in trials[-patience:])

    def _match_all(self, query: Query, trials: list[Trial], stage: int) -> None:
        for _ in query.work.map(lambda trial: self._match(query, trial, stage), trials):
            pass
        weigh = scoring.fine if stage else scoring.coarse
        for trial, odds in zip(trials, weigh(np.array([each.evidence[stage] for each in trials])).tolist(), strict=True):
            trial.odds = odds

    def _trial(self, model: "Model", query: Query, candidate: Candidate) -> Trial:
        cutout = model.examples[candidate.example].cutout
        matrix = candidate.matrix
        if FREEDOM[query.search.transform] < 6:
            matrix = shapes.capped(matrix, cutout, query.search.transform)
        return Trial(candidate, cutout, query.to_pixels @ matrix)

    def shortlist(self, model: "Model", query: Query, trials: list[Trial]) -> list[Trial]:
        """The trials that earn a closer look; at least one."""
        ordered = sorted(trials, key=lambda trial: -trial.odds)
        if query.wanted:
            leaders: dict[int, Trial] = {}
            for trial in ordered:
                leaders.setdefault(model.label_of[trial.candidate.example], trial)
            needed = list(leaders.values())[: query.wanted]
            return needed + [each for each in ordered[:8] if each.odds > ordered[0].odds - BEHIND and each not in needed]
        close, places = ordered[:1], [shapes.place(ordered[0].matrix, ordered[0].cutout)]
        hopeful = _hopeful(query)
        for trial in ordered[1:]:
            if trial.odds < hopeful:
                break
            place = shapes.place(trial.matrix, trial.cutout)
            ahead = [other for other, there in zip(close, places, strict=True) if shapes.coincide(place, there)]
            if not ahead or trial.odds > SURE or (len(ahead) < 6 and trial.odds > ahead[0].odds - BEHIND):
                close.append(trial)
                places.append(place)
        return close

    def _match(self, query: Query, trial: Trial, stage: int) -> None:
        """Two rounds of node moves, with the coarse graph (stage 0) or the fine one."""
        rung = rung_for(trial.cutout, shapes.zoom(trial.matrix, trial.cutout), 2 * self.second_look) if stage else 0
        template = self.templates.get(trial.cutout, rung, query.picture.pixels.shape[2] == 3)
        freedom = min(FREEDOM[query.search.transform], 8 if stage else 6)
        unit = max(1, max(query.picture.size) / FRAME) * query.to_pixels[0, 0]
        placed = trial.matrix @ template.matrix
        moves = template.graph.move(query.mipmap, placed, freedom, t("moves2", 2) if stage else t("moves1", 2), unit, trial.evidence[stage])
        trial.matrix = placed @ template.inverse
        if stage:
            moves = moves[:, template.nodes]
            xy = geometry.apply(query.picture.matrix @ placed, template.xy + moves[:2].T)
            trial.graph = Graph(xy, geometry.apply(template.matrix, template.xy), moves[2])

    def polish(self, model: "Model", query: Query, candidate: Candidate) -> Candidate:
        if candidate.graph is None:
            return candidate
        cutout, transform = model.examples[candidate.example].cutout, query.search.transform
        colour, evidence = query.picture.pixels.shape[2] == 3, np.zeros(EVIDENCE, np.float32)
        matrix = query.to_pixels @ candidate.matrix
        zoom = shapes.zoom(matrix, cutout)
        for rung in sorted({0, rung_for(cutout, zoom, 2), rung_for(cutout, zoom, 4)}) if self.phase else ():
            template = self.templates.get(cutout, rung, colour)
            placed = matrix @ template.matrix
            if template.graph.refine(query.mipmap, placed, FREEDOM[transform], 2) > t("coherent", 0.2):
                matrix = placed @ template.inverse
        matrix = shapes.simplest(query.picture.matrix @ matrix, cutout, transform)

        def similarity(other: Cutout) -> float:
            template = self.templates.get(other, 0, colour)
            placed = query.to_pixels @ matrix @ shapes.aligning(other, cutout) @ template.matrix
            template.graph.move(query.mipmap, placed, 4, 2, 1, evidence)
            return float(evidence[scoring.PATTERN])

        pose = poses.interpolated(model, candidate.example, similarity)
        matrix, graph = shapes.least_turned(matrix, candidate.graph, cutout)
        return replace(candidate, matrix=matrix, graph=graph, pose=pose)


def _hopeful(query: Query) -> float:
    return HOPEFUL + min(0, scoring.odds(query.search.threshold))
