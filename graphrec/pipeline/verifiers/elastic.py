"""The elastic verifier: a coarse graph for many candidates, then a fine one for the few that remain.

kernels/elastic.c does the matching, and scoring.py turns its evidence into log-odds. This file decides
how much of that work an image needs.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from graphrec.arrays import Array
from graphrec.detection import Label
from graphrec.errors import SettingError
from graphrec.pipeline.examples import Cutout
from graphrec.pipeline.parts import State
from graphrec.pipeline.stages import Candidate, Query, Verifier
from graphrec.pipeline.verifiers import poses, scoring, shapes
from graphrec.pipeline.verifiers.shapes import FREEDOM
from graphrec.pipeline.verifiers.templates import Templates
from graphrec.pipeline.verifiers.trials import Trials
from graphrec.work import Work
from graphrec_ext import elastic

if TYPE_CHECKING:
    from graphrec.pipeline.model import Model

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

    def verify(self, model: "Model", query: Query, candidates: Sequence[Candidate]) -> list[Candidate]:
        query.notes["proposed"] = candidates = list(candidates) if query.wanted else candidates
        trials = Trials(model, query, candidates, self.templates)
        close = _closed_set(trials, query.wanted) if query.wanted else _open_set(trials, query)
        if query.label_only and len(set(map(trials.label, close))) == 1:
            return [candidates[close[0]]]
        trials.match_fine(close, 2 * self.second_look)
        # Having had no closer look, a candidate stays behind those that had.
        ceiling = min(trials.odds[row] for row in close) - 0.01
        odds = [min(each, ceiling) for each in trials.odds]
        for row in close:
            odds[row] = trials.odds[row]
        order = sorted(range(len(odds)), key=odds.__getitem__, reverse=True)
        return [trials.verdict(row, odds[row]) for row in order[: 1 if query.label_only else None]]

    def polish(self, model: "Model", query: Query, candidate: Candidate) -> Candidate:
        if candidate.graph is None:
            return candidate
        cutout, transform = model.examples[candidate.example].cutout, query.search.transform
        matrix, coherence = candidate.matrix, 0.0
        if self.phase:
            matrix, coherence = self._refined(query, cutout, matrix, FREEDOM[transform])
        if coherence and FREEDOM[transform] > FREEDOM["similarity"]:
            # A plain or half-seen object leaves a free map room to drift, so a simple one gets its turn.
            simple, agreement = self._refined(query, cutout, shapes.capped(matrix, cutout, "similarity"), 4)
            if agreement > coherence - AS_GOOD:
                matrix = simple
        pose = None
        if model.examples[candidate.example].pose is not None:
            proposed = query.notes["proposed"] = list(query.notes["proposed"])  # made only once
            pose = poses.interpolated(model, candidate, proposed, coherence)
        matrix, graph = shapes.least_turned(
            shapes.simplest(matrix, cutout, transform), candidate.graph, cutout
        )
        return replace(candidate, matrix=matrix, graph=graph, pose=pose)

    def _refined(self, query: Query, cutout: Cutout, matrix: Array, freedom: int) -> tuple[Array, float]:
        """A map fitted to the phases from coarse to fine, while they agree; and how well they did."""
        scale, coherence = shapes.scale_of(matrix, cutout) / query.picture.matrix[0, 0], 0.0
        for rung in sorted({self.templates.rung(cutout, scale, highest) for highest in (0, 2, 4)}):
            graph = self.templates.get(cutout, rung, query.picture.pixels.shape[2] == 3)
            elastic.match([graph], query.mipmap, [match := elastic.Match(matrix)], freedom, phases=3)
            if not match.coherence > COHERENT or match.folded:
                break
            matrix, coherence = match.matrix, match.coherence
        return matrix, coherence


def _closed_set(trials: Trials, wanted: int) -> list[int]:
    """Try candidates until the best labels are clear. Returns those that deserve a closer look."""
    strengths = [candidate.score / (1 - candidate.score + 1e-9) for candidate in trials.candidates[:WAVE]]
    trials.match_coarse(sum(strength >= FAR_BEHIND * strengths[0] for strength in strengths))
    while len(trials) < len(trials.candidates):
        settled = len(trials) >= DEEPEST or max(trials.odds) > LIKELY
        if settled and len(set(map(trials.label, range(len(trials))))) >= wanted:
            break
        trials.match_coarse(WAVE)
    order, odds, firsts = trials.best_first(), trials.odds, dict[Label, int]()
    for row in order:
        firsts.setdefault(trials.label(row), row)
    rivals = [row for row in order[:CLOSE_RIVALS] if odds[row] > odds[order[0]] - BEHIND]
    return list(dict.fromkeys([*rivals, *list(firsts.values())[:wanted]]))


def _open_set(trials: Trials, query: Query) -> list[int]:
    """Try candidates until a run of them brings nothing. Returns those that deserve a closer look."""
    hopeful = HOPEFUL + min(0, scoring.odds_of(query.search.threshold))
    run = 8 * (1 + round(math.sqrt(math.prod(query.picture.size)) / query.finest_zoom / 256))
    trials.match_coarse(run)
    while len(trials) < len(trials.candidates):
        barren = next((count for count, odds in enumerate(reversed(trials.odds)) if odds >= hopeful), run)
        if barren >= run:
            break
        trials.match_coarse(max(WAVE, run - barren))
    rows = trials.best_first()
    order = np.array([row for row in rows if trials.odds[row] >= hopeful] or rows[:1])
    x, y, lengths, odds = np.array([(*trials.matches[row].place, trials.odds[row]) for row in order]).T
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
