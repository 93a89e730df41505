"""Candidates while they are being matched to one image, and judged."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import TYPE_CHECKING

import numpy as np

from graphrec.arrays import Array
from graphrec.detection import Graph
from graphrec.pipeline.examples import Cutout
from graphrec.pipeline.stages import Candidate, Query
from graphrec.pipeline.verifiers import judge, look_alikes, shapes
from graphrec.pipeline.verifiers.templates import Templates
from graphrec_ext import elastic
from graphrec_ext.judge import Frame, weigh

if TYPE_CHECKING:
    from graphrec.pipeline.model import Model

HOPELESS = 0.3
"""A coarse graph whose nodes match worse than this gets no second round, and no fine graph."""
VOTE_WEIGHT = 1.0
"""In a closed set, the log-odds that a candidate loses for each factor of e that its votes trail by."""
WORSE = 1.5
"""A fine graph's map is dropped for the coarse one's if it loses more than these log-odds."""
ALIGNED = 0.6
"""Look-alikes are told apart where their fine graphs match at least this well."""
FINALISTS = 3
"""Members of a family that are matched, beside its leader."""
CLEAR_LEAN, LEAN_ODDS = 0.08, 16.0
"""A lean this far from a half settles a contest, and the loser trails by so many log-odds for each unit."""
CORRECT = 0
IMPOSSIBLE = -99.0
FEWEST = {judge.RAW: 24, judge.COARSE: 4, judge.FINE: 2}
"""Candidates that are worth a worker's waking."""
MOST = 64
"""Candidates to one call of a kernel."""


@dataclass(slots=True, eq=False)
class Trial:
    """One candidate, as far as it has been examined."""

    candidate: Candidate
    cutout: Cutout
    label: int
    matrix: Array
    prior: float
    odds: float = 0.0
    """The judge's latest log-odds, with the prior."""
    aligned: float = 0.0
    """Its log-odds that the map takes each point to its own, and not merely onto the object."""
    match: elastic.Match | None = None
    frame: Frame | None = None
    verdicts: Array | None = None


def best_first(trials: Sequence[Trial]) -> list[Trial]:
    return sorted(trials, key=attrgetter("odds"), reverse=True)


class Trials:
    """The candidates of one query that have had a glance, in the order of the vote."""

    def __init__(
        self, model: "Model", query: Query, candidates: Sequence[Candidate], templates: Templates, finest: int
    ) -> None:
        self.model, self.query, self.candidates, self.templates = model, query, candidates, templates
        self.finest, self.judge = finest, judge.shipped()
        self.colour = query.picture.pixels.shape[2] == 3
        self.seen: list[Trial] = []

    def glance(self, more: int) -> list[Trial]:
        """Judge some more candidates where the vote put them."""
        trials = list(map(self._trial, self.candidates[len(self.seen) : len(self.seen) + more]))
        self.seen += trials
        self._in_runs(self._glance, trials, judge.RAW)
        return trials

    def look(self, trials: Sequence[Trial]) -> None:
        """Match their coarse graphs, and judge them there."""
        self._in_runs(self._look, trials, judge.COARSE)

    def look_closely(self, trials: Sequence[Trial]) -> None:
        """Go on to their fine graphs. The two looks count alike."""
        hopeful = [each for each in trials if each.match and each.match.similarity > HOPELESS]
        self._in_runs(self._look_closely, hopeful, judge.FINE)

    def kin_of(self, trial: Trial) -> list[Trial]:
        """Of a family that was placed, the few members with other labels that are most like the image."""
        examples, labels = self.model.examples, self.model.label_of
        members = {
            labels[each]: each for each in reversed(trial.candidate.family) if labels[each] != trial.label
        }
        if not members or trial.match is None or trial.odds <= IMPOSSIBLE:
            return []
        comparison, kin = self._comparison(trial), list[Trial]()
        for label, example in members.items():
            cutout = examples[example].cutout
            matrix = trial.matrix @ look_alikes.carried(trial.cutout, cutout)
            candidate = replace(trial.candidate, example=example, matrix=matrix, family=())
            kin.append(Trial(candidate, cutout, label, matrix, trial.prior, trial.odds, match=trial.match))
        pictures = [comparison.example(each.cutout, each.matrix) for each in kin]
        kin = [kin[n] for n in comparison.nearest(pictures, max(FINALISTS, self.query.wanted or 0))]
        for each, looked in zip(kin, self._matched(kin, judge.FINE), strict=True):
            each.odds, each.aligned, each.matrix, each.match, each.frame, each.verdicts = looked
        return kin

    def tell_apart(self, rivals: Sequence[Trial]) -> None:
        """Of rivals for one place that all fit it well, put first the one that the image shows where
        they differ. It gets the best odds among them."""
        rivals = [each for each in best_first(rivals) if each.match and each.match.similarity > ALIGNED]
        if len(rivals) < 2:
            return
        comparison = self._comparison(rivals[0])
        pictures = {each: comparison.example(each.cutout, self._exact(each)) for each in rivals[1:]}
        pictures[rivals[0]], winner, odds = comparison.own, rivals[0], rivals[0].odds
        for rival in rivals[1:]:
            if comparison.lean(pictures[rival], pictures[winner]) > 0.5 + CLEAR_LEAN:
                winner = rival
        for rival in rivals:
            lead = comparison.lean(pictures[winner], pictures[rival]) - 0.5
            rival.odds = odds if rival is winner else min(rival.odds, odds - max(0.01, LEAN_ODDS * lead))

    def _comparison(self, trial: Trial) -> look_alikes.Comparison:
        colour = self.colour and not self.model.any_grey
        return look_alikes.Comparison(self.query.mipmap, trial.cutout, self._exact(trial), colour)

    def _exact(self, trial: Trial) -> Array:
        """Its map, refined by phase."""
        rung = self.templates.rung(trial.cutout, trial.match.scale, 2) if trial.match else 0
        graph, match = self.templates.get(trial.cutout, rung, self.colour), elastic.Match(trial.matrix)
        elastic.match(
            [graph], self.query.mipmap, [match], shapes.FREEDOM[self.query.search.transform], phases=3
        )
        return trial.matrix if match.folded else match.matrix

    def _trial(self, candidate: Candidate) -> Trial:
        cutout, matrix, prior = self.model.examples[candidate.example].cutout, candidate.matrix, 0.0
        if shapes.FREEDOM[transform := self.query.search.transform] < 6:
            matrix = shapes.capped(matrix, cutout, transform)
        if self.query.wanted:  # it asks what the image is a picture of, and the vote knows what fills that
            prior = VOTE_WEIGHT * min(
                0, math.log((candidate.votes + 1e-9) / (self.candidates[0].votes + 1e-9))
            )
        return Trial(candidate, cutout, self.model.label_of[candidate.example], matrix, prior)

    def _in_runs(
        self, step: Callable[[Sequence[Trial]], None], trials: Sequence[Trial], fitted: float
    ) -> None:
        workers = self.query.work.workers
        size = MOST if workers == 1 else min(max(len(trials) // (2 * workers), FEWEST[fitted]), MOST)
        for _ in self.query.work.map(
            step, [trials[start : start + size] for start in range(0, len(trials), size)]
        ):
            pass

    def _glance(self, trials: Sequence[Trial]) -> None:
        samples = [self.templates.sample(each.cutout, self.judge.glance, self.colour) for each in trials]
        evidence = judge.evidence_of(np.array([each.candidate.votes for each in trials]), 0, judge.RAW)
        answers, _ = weigh(samples, self.query.mipmap, np.array([each.matrix for each in trials]), evidence)
        for trial, (odds, _) in zip(trials, answers.tolist(), strict=True):
            trial.odds = odds + trial.prior

    def _look(self, trials: Sequence[Trial]) -> None:
        for trial, looked in zip(trials, self._matched(trials, judge.COARSE), strict=True):
            trial.odds, trial.aligned, trial.matrix, trial.match, trial.frame, trial.verdicts = looked

    def _look_closely(self, trials: Sequence[Trial]) -> None:
        for trial in trials:
            if CORRECT & 1:
                trial.matrix = trial.matrix @ trial.frame.correction(trial.verdicts)
        for trial, (odds, *looked) in zip(trials, self._matched(trials, judge.FINE), strict=True):
            if odds > trial.odds - WORSE:
                trial.aligned, trial.matrix, trial.match, trial.frame, trial.verdicts = looked
            if odds > IMPOSSIBLE:
                trial.odds = (trial.odds + odds) / 2

    def _matched(self, trials: Sequence[Trial], fitted: float) -> list[tuple]:
        templates, image, fine = self.templates, self.query.mipmap, fitted == judge.FINE
        rungs = [
            templates.rung(each.cutout, each.match.scale, self.finest) if each.match else 0 for each in trials
        ]
        graphs = [
            templates.get(each.cutout, rung, self.colour) for each, rung in zip(trials, rungs, strict=True)
        ]
        matches = [elastic.Match(each.matrix) for each in trials]
        freedom = min(shapes.FREEDOM[self.query.search.transform], 8 if fine else 6)
        elastic.match(graphs, image, matches, freedom, 4 if fine else 2, 0, -1 if fine else HOPELESS, True)
        samples = [templates.sample(each.cutout, self.judge.look, self.colour) for each in trials]
        votes, similarities = np.array(
            [(a.candidate.votes, b.similarity) for a, b in zip(trials, matches, strict=True)]
        ).T
        matrices = np.array([match.matrix for match in matches])
        answers, verdicts = weigh(
            samples, image, matrices, judge.evidence_of(votes, similarities, fitted), True
        )
        return [
            (
                IMPOSSIBLE if match.folded else odds + trial.prior,
                aligned,
                matrices[n],
                match,
                samples[n].frame,
                verdicts[n],
            )
            for n, (trial, match, (odds, aligned)) in enumerate(
                zip(trials, matches, answers.tolist(), strict=True)
            )
        ]

    def verdicts(self, trials: Sequence[Trial]) -> list[Candidate]:
        """Candidates as the verifier hands them on, best first."""
        return list(map(self._verdict, best_first(trials)))

    def _verdict(self, trial: Trial) -> Candidate:
        proposed = trial.candidate
        verdict = Candidate(proposed.example, judge.score(trial.odds), proposed.matrix, proposed.votes)
        if trial.odds <= IMPOSSIBLE:
            verdict.rejected = "its graph folded"
        elif trial.match is None or trial.frame is None or trial.verdicts is None:
            verdict.rejected = "at a glance it was too unlikely for a closer look"
        else:
            xy, example_xy = trial.match.nodes()
            columns = [xy, example_xy, *trial.frame.verdicts_at(trial.verdicts, example_xy)]
            is_object = columns.pop(2) > 0.5
            if trial.cutout.is_loose and is_object.any():
                columns = [column[is_object] for column in columns]
            for column in columns:
                column.flags.writeable = False
            verdict.matrix, verdict.graph = trial.matrix, Graph(*columns)
            if CORRECT & 2 and trial.match.similarity < 0.7:
                verdict.matrix = trial.matrix @ trial.frame.correction(trial.verdicts)
            verdict.rejected = shapes.out_of_range(trial.matrix, trial.cutout, self.query.search)
        return verdict
