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
from ..work import Work, checkpoint
from . import poses, scoring, shapes
from .templates import Templates, rung_for

if TYPE_CHECKING:
    from ..model import Model

from graphrec_ext import elastic
elastic.tune(ts("e", [0.12, 0.003, 1.0, 0.03, 0.7, 1.3, 0.3, 2, 0.35, 0.35, 0.5, 0.25, 25, 0.25, 0.5, 0.015, 3, 2.5, 0.03, 0.002, 1.0, 0.7, 1.2], 24))

FREEDOM = {"rigid": 3, "similarity": 4, "affine": 6, "perspective": 8}
WAVE = t("wave", 12)
"""Candidates are tried so many at a time, until some waves in a row bring nothing."""
HOPEFUL = t("hopeful", -3.0)
"""The log-odds at the coarse size that earn a closer look."""
BEHIND = t("behind", 4.0)
"""...unless a rival in the same place is this far ahead."""
PREPARED = 1000
"""Learning makes the coarse graphs of so many examples, so that the first answers are quick."""


@dataclass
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
        close = self._worth_a_closer_look(model, query, trials)
        for _ in query.work.map(lambda trial: self._match(query, trial, 1), close):
            pass
        for trial, odds in zip(close, scoring.fine(np.array([t.evidence for t in close])).tolist(), strict=True):
            trial.odds = odds
        query.notes["trials"] = trials
        least = min((trial.odds for trial in close), default=0)
        verified = []
        for trial in trials:
            # Having had no closer look, a candidate stays behind those that had.
            odds = trial.odds if trial.graph else min(trial.odds, least - 0.01)
            matrix, reason = query.picture.matrix @ trial.matrix, "" if trial.graph else "its coarse graph matched badly"
            if trial.graph and (fault := shapes.fault(matrix, trial.cutout, query.search)):
                odds, reason = odds - 20, fault
            verified.append(Candidate(trial.candidate.example, scoring.score(odds), matrix, trial.candidate.votes, trial.graph, None, reason))
        return sorted(verified, key=lambda candidate: -candidate.score)

    def _coarse(self, model: "Model", query: Query, candidates: list[Candidate]) -> list[Trial]:
        """Match the coarse graphs of the leading candidates, for as long as that brings anything."""
        trials: list[Trial] = []
        pixels = math.prod(query.picture.size) / query.finest_zoom**2
        patience, barren = t("patience", 1) + (0 if query.wanted else round(math.sqrt(pixels) / 256)), 0
        while len(trials) < len(candidates):
            checkpoint()
            wave = [self._trial(model, query, each) for each in candidates[len(trials) : len(trials) + WAVE]]
            for _ in query.work.map(lambda trial: self._match(query, trial, 0), wave):
                pass
            odds = scoring.coarse(np.array([trial.evidence[0] for trial in wave])).tolist()
            for trial, each in zip(wave, odds, strict=True):
                trial.odds = each
            trials += wave
            if query.wanted:
                enough = len({model.label_of[trial.candidate.example] for trial in trials}) >= query.wanted
                sure = max(trial.odds for trial in trials) > t("sure", 2)
                if enough and len(trials) >= WAVE * (patience if sure else 3):
                    break
            else:
                barren = 0 if max(odds) > HOPEFUL else barren + 1
                if barren >= patience:
                    break
        return trials

    def _trial(self, model: "Model", query: Query, candidate: Candidate) -> Trial:
        cutout = model.examples[candidate.example].cutout
        matrix = candidate.matrix
        if FREEDOM[query.search.transform] < 6:
            matrix = shapes.capped(matrix, cutout, query.search.transform)
        return Trial(candidate, cutout, query.to_pixels @ matrix)

    def _worth_a_closer_look(self, model: "Model", query: Query, trials: list[Trial]) -> list[Trial]:
        ordered = sorted(trials, key=lambda trial: -trial.odds)
        if t("all", 0):
            return ordered
        if query.wanted:
            leaders: dict[int, Trial] = {}
            for trial in ordered:
                leaders.setdefault(model.label_of[trial.candidate.example], trial)
            needed = list(leaders.values())[: query.wanted]
            return needed + [each for each in ordered[:8] if each.odds > ordered[0].odds - BEHIND and not any(each is n for n in needed)]
        close, places = ordered[:1], [shapes.place(ordered[0].matrix, ordered[0].cutout)]
        hopeful = min(HOPEFUL, scoring.odds(query.search.threshold) - 3)
        for trial in ordered[1:]:
            if trial.odds < hopeful:
                break
            place = shapes.place(trial.matrix, trial.cutout)
            ahead = [other for other, there in zip(close, places, strict=True) if shapes.coincide(place, there)]
            if not ahead or trial.odds > 2 or (len(ahead) < 6 and trial.odds > ahead[0].odds - BEHIND):
                close.append(trial)
                places.append(place)
        return close

    def _match(self, query: Query, trial: Trial, stage: int) -> None:
        """Two rounds of node moves, with the coarse graph (stage 0) or the fine one."""
        rung = rung_for(trial.cutout, shapes.zoom(trial.matrix, trial.cutout), 2 * self.second_look) if stage else 0
        template = self.templates.get(trial.cutout, rung, query.picture.pixels.shape[2] == 3)
        freedom = min(FREEDOM[query.search.transform], 8 if stage else 6)
        placed = trial.matrix @ template.matrix
        moves = template.graph.match(query.mipmap, placed, trial.evidence[stage], freedom, t("moves2", 2) if stage else t("moves1", 2), 0)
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
            template.graph.match(query.mipmap, placed, evidence, FREEDOM[transform], 0, 2)
            if evidence[31] > t("coherent", 0.2):
                matrix = placed @ template.inverse
        matrix = shapes.simplest(query.picture.matrix @ matrix, cutout, transform)

        def similarity(other: Cutout) -> float:
            template = self.templates.get(other, 0, colour)
            placed = query.to_pixels @ matrix @ shapes.aligning(other, cutout) @ template.matrix
            template.graph.match(query.mipmap, placed, evidence, 4, 2, 0)
            return float(evidence[7])

        pose = poses.interpolated(model, candidate.example, similarity)
        matrix, graph = shapes.least_turned(matrix, candidate.graph, cutout)
        return replace(candidate, matrix=matrix, graph=graph, pose=pose)
