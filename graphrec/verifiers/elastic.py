"""The elastic verifier: a coarse graph for many candidates, then a fine one for the few that remain.

kernels/elastic.c does the matching, and scoring.py turns its evidence into log-odds. This file decides
how much of that work an image needs.
"""

import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from graphrec_ext import elastic

from ..errors import SettingError
from ..examples import Cutout
from ..parts import State
from ..stages import Candidate, Query, Verifier
from ..tables import Array
from ..work import Work
from . import poses, scoring, shapes
from .templates import Templates
from .trials import FREEDOM, Trials

if TYPE_CHECKING:
    from ..model import Model

WAVE, DEEPEST = 6, 30
"""In a closed set, candidates are tried so many at a time, up to so many."""
FAR_BEHIND = 0.5
"""Once one is likely, those with less than this share of its votes are passed over."""
SURE, HOPEFUL = 0.0, -3.0
"""Log-odds at the coarse size that earn a closer look: always, and unless a rival is far ahead."""
LIKELY = -2.0
"""In a closed set, where something must be named, these are enough to stop looking."""
BEHIND, CLOSE_RIVALS = 3.5, 6
"""A place gets a closer look at so many candidates, within these log-odds of its leader."""
COHERENT = 0.2
"""Phases that agree less than this come from a turn in depth, and would not improve the map."""
AS_GOOD = 0.01
"""A similarity whose phases agree this nearly as well is preferred to a freer map."""
PREPARED = 1000
"""Learning makes the coarse graphs of so many examples, so that the first answers are quick."""


@dataclass
class Elastic(Verifier):
    """Nodes move, distortion costs, and phase gives the place below a pixel.

    Args:
        second_look: whether the closer look uses a finer graph.
        phase: whether phases refine the reported map.
    """

    second_look: bool = True
    phase: bool = True

    honours = frozenset({"transform"})
    reads_descriptors = False

    def __post_init__(self) -> None:
        if not (isinstance(self.second_look, bool) and isinstance(self.phase, bool)):
            raise SettingError("elastic: second_look and phase must be true or false")
        self.templates, self.known = Templates(), 0

    def learn(self, model: "Model", work: Work) -> None:
        if len(model.examples) < self.known:
            self.templates = self.templates.of({example.cutout for example in model.examples})
        new, self.known = model.examples[self.known : PREPARED], len(model.examples)
        for _ in work.map(lambda example: self.templates.get(example.cutout, 0, True), new):
            pass

    def reopen(self, state: State, model: "Model") -> None:
        self.known = len(model.examples)

    def verify(self, model: "Model", query: Query, candidates: list[Candidate]) -> list[Candidate]:
        query.notes["proposed"] = candidates
        trials = Trials(model, query, candidates, self.templates)
        close = _closed_set(trials, query.wanted) if query.wanted else _open_set(trials, query)
        if query.label_only and len({trials.labels[row] for row in close}) == 1:
            return [candidates[close[0]]]
        trials.match_fine(close, 2 * self.second_look)
        # Having had no closer look, a candidate stays behind those that had.
        odds = np.minimum(trials.odds[: trials.count], trials.odds[close].min() - 0.01)
        odds[close] = trials.odds[close]
        order = np.argsort(-odds, kind="stable")[: 1 if query.label_only else None]
        return list(map(trials.verdict, order.tolist(), odds[order].tolist()))

    def polish(self, model: "Model", query: Query, candidate: Candidate) -> Candidate:
        if candidate.graph is None:
            return candidate
        cutout, transform = model.examples[candidate.example].cutout, query.search.transform
        matrix, coherence = query.to_pixels @ candidate.matrix, 0.0
        if self.phase:
            matrix, coherence = self._refined(query, cutout, matrix, FREEDOM[transform])
        if coherence and FREEDOM[transform] > FREEDOM["similarity"]:
            # A plain or half-seen object leaves a free map room to drift, so a simple one gets its turn.
            simple, agreement = self._refined(query, cutout, shapes.capped(matrix, cutout, "similarity"), 4)
            if agreement > coherence - AS_GOOD:
                matrix = simple
        pose = poses.interpolated(model, candidate, query.notes["proposed"], coherence)
        simple = shapes.simplest(query.picture.matrix @ matrix, cutout, transform)
        simple, graph = shapes.least_turned(simple, candidate.graph, cutout)
        return replace(candidate, matrix=simple, graph=graph, pose=pose)

    def _refined(self, query: Query, cutout: Cutout, matrix: Array, freedom: int) -> tuple[Array, float]:
        """A map fitted to the phases from coarse to fine, while they agree; and how well they did."""
        scale, coherence = shapes.scale_of(matrix, cutout), 0.0
        for rung in sorted({self.templates.rung(cutout, scale, highest) for highest in (0, 2, 4)}):
            match = np.zeros(1, elastic.MATCH)
            match["matrix"] = matrix
            graph = self.templates.get(cutout, rung, query.picture.pixels.shape[2] == 3).graph
            elastic.match([graph], query.mipmap, match, freedom, phases=3)
            if not match["coherence"][0] > COHERENT or match["folded"][0]:
                break
            matrix, coherence = match["matrix"][0], float(match["coherence"][0])
        return matrix, coherence


def _closed_set(trials: Trials, wanted: int) -> list[int]:
    """Try candidates until the best labels are clear. Returns those that deserve a closer look."""
    strengths = [candidate.score / (1 - candidate.score + 1e-9) for candidate in trials.candidates]
    leading = sum(strength >= FAR_BEHIND * strengths[0] for strength in strengths[:WAVE])
    trials.match_coarse(leading)
    while trials.count < len(strengths):
        settled = trials.count >= DEEPEST or trials.odds[: trials.count].max() > LIKELY
        if settled and len(set(trials.labels[: trials.count])) >= wanted:
            break
        trials.match_coarse(WAVE)
    order, odds, firsts = trials.best_first(), trials.odds.tolist(), dict[int, int]()
    for row in order:
        firsts.setdefault(trials.labels[row], row)
    rivals = [row for row in order[:CLOSE_RIVALS] if odds[row] > odds[order[0]] - BEHIND]
    return list(dict.fromkeys([*rivals, *list(firsts.values())[:wanted]]))


def _open_set(trials: Trials, query: Query) -> list[int]:
    """Try candidates until a run of them brings nothing. Returns those that deserve a closer look."""
    hopeful = HOPEFUL + min(0, scoring.odds_of(query.search.threshold))
    run = 8 * (1 + round(math.sqrt(math.prod(query.picture.size)) / query.finest_zoom / 256))
    trials.match_coarse(run)
    while trials.count < len(trials.candidates):
        barren = trials.count - 1 - np.flatnonzero(trials.odds[: trials.count] >= hopeful).max(initial=-1)
        if barren >= run:
            break
        trials.match_coarse(max(WAVE, run - barren))
    order = np.array(trials.best_first())
    order = order[: max(1, np.count_nonzero(trials.odds[order] >= hopeful))]
    (x, y, lengths), odds = trials.matches["place"][order].T, trials.odds[order]
    free, close = np.ones(len(order), bool), []
    for leader in range(len(order)):
        if free[leader]:
            shorter = np.minimum(lengths, lengths[leader])
            here = (
                free
                & (np.hypot(x - x[leader], y - y[leader]) < shorter / 5)
                & (lengths + lengths[leader] < 3 * shorter)
            )
            here[leader] = True
            free &= ~here
            # Parts can lie across each other, so a sure candidate is looked at whatever leads it.
            close += order[here & (odds > min(SURE, odds[leader] - BEHIND))][:CLOSE_RIVALS].tolist()
    return close
