"""Candidates while they are being matched to one image, and judged."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from graphrec.api import Array, Candidate, Cutout, Gallery, Graph, Query
from graphrec_ext import elastic
from graphrec_ext.judge import Frame, weigh

from . import copies, hues, judge, shapes, sliding
from .templates import Templates

HOPELESS = 0.3
"""A coarse graph whose nodes match worse than this gets no second round, and no fine graph."""
PLANS = {judge.COARSE: (2, 0, HOPELESS), judge.FINE: (3, 3, -1)}
"""The most rounds of moves and of phases, and the similarity under which moves end early."""
PLAIN, AS_GOOD = 0.9, 0.02
"""The outline of so plain an object leaves a free map room to drift. A similarity is tried too, and is
preferred if its nodes match this nearly as well."""
VOTE_WEIGHT, AREA_WEIGHT, LEADERS = 1.0, 2.0, 8
"""A closed set asks what the image is a picture of. There a candidate loses so many log-odds for each
factor of e by which its votes, and its area, trail those of the vote's first few."""
WORSE = 1.5
"""A fine graph's map is dropped for the coarse one's if it loses more than these log-odds."""
COHERENT = 0.25
"""A map whose phases agree this well is more exact than the judge's corrections."""
OUTLINE, OUTLINE_VOTES = 1.1, (5, 12)
"""The log-odds that a plain part gains by that, as its votes rise through this range. The judge is wary
of other prints, and it has none."""
PERFECT = 0.6
"""Where they agree this well, colours are checked too. An example with no mask may hold a background,
or be a logo that comes in any ink, so its are not."""
COPY = 4.5
"""The least log-odds of an exact copy."""
IMPOSSIBLE = -99.0
FEWEST = {judge.RAW: 24, judge.COARSE: 4, judge.FINE: 2}
"""Candidates that are worth a worker's waking."""
MOST = 64
"""Candidates to one call of a kernel."""


class Look(NamedTuple):
    """A matched graph, and what the judge made of it."""

    match: elastic.Match
    matrix: Array
    odds: float
    frame: Frame
    verdicts: Array


@dataclass(slots=True, eq=False)
class Trial:
    """One candidate, as far as it has been examined."""

    candidate: Candidate
    cutout: Cutout
    label: int
    matrix: Array
    prior: float
    odds: float = 0.0
    """The latest log-odds, with the prior, beyond the bar."""
    look: Look | None = None
    is_copy: bool = False

    def take(self, look: Look) -> None:
        self.look, self.matrix, self.odds = look, look.matrix, look.odds

    @property
    def similarity(self) -> float:
        """Of its graph's nodes; 0 before it has one."""
        return self.look.match.similarity if self.look and self.odds > IMPOSSIBLE else 0.0

    @property
    def coherence(self) -> float:
        """Of its phases; 0 before a close look."""
        return self.look.match.coherence if self.look else 0.0


def best_first(trials: Sequence[Trial]) -> list[Trial]:
    return sorted(trials, key=attrgetter("odds"), reverse=True)


def _freedom(cutout: Cutout, fine: bool) -> int:
    """Of a graph's step. A slender object's nodes say little about its width, or if it is plain its length: 0
    leaves that map to the phases."""
    if not sliding.is_slender(cutout):
        return 8 if fine else 6
    return 4 if not fine else 0 if cutout.plainness > PLAIN else 6


def _area(candidate: Candidate, cutout: Cutout) -> float:
    (a, b, _), (c, d, _), _ = candidate.matrix.tolist()
    return float(abs(a * d - b * c) * cutout.area) + 1e-9


def _prominence(candidate: Candidate, cutout: Cutout) -> float:
    return VOTE_WEIGHT * math.log(candidate.votes + 1e-9) + AREA_WEIGHT * math.log(_area(candidate, cutout))


class Trials:
    """The candidates of one query that have had a glance, in the order of the vote."""

    def __init__(
        self,
        examples: Gallery,
        query: Query,
        candidates: Sequence[Candidate],
        templates: Templates,
        finest: int,
    ) -> None:
        self.examples, self.query, self.candidates, self.templates = examples, query, candidates, templates
        self.finest, self.judge, self.labels = finest, judge.shipped(), len(examples.classes)
        self.colour, self.freedom = query.picture.pixels.shape[2] == 3, shapes.FREEDOM[query.search.transform]
        leaders = candidates[: LEADERS if query.wanted else 0]
        prominences = (_prominence(each, examples[each.example].cutout) for each in leaders)
        self.most_prominent = max(prominences, default=0)
        self.seen: list[Trial] = []

    def _bar(self, trial: Trial, coherence: float) -> float:
        """What the judge's log-odds must pass. A closed set has an answer in any case."""
        if self.query.wanted:
            return 0.0
        share = _area(trial.candidate, trial.cutout) / math.prod(self.query.picture.size)
        return judge.bar(self.labels, share, trial.candidate.votes, coherence)

    def trial(self, candidate: Candidate) -> Trial:
        cutout = self.examples[candidate.example].cutout
        prior = min(0, _prominence(candidate, cutout) - self.most_prominent) if self.query.wanted else 0
        matrix = (
            shapes.capped(candidate.matrix, cutout, "similarity")
            if sliding.is_slender(cutout)
            else candidate.matrix
        )
        return Trial(
            candidate, cutout, self.examples.label_of[candidate.example], self._allowed(matrix, cutout), prior
        )

    def _allowed(self, matrix: Array, cutout: Cutout) -> Array:
        return matrix if self.freedom >= 6 else shapes.capped(matrix, cutout, self.query.search.transform)

    def is_lone(self, trial: Trial) -> bool:
        """Whether its example is its label's only one."""
        return bool(self.examples.per_label[trial.label] == 1)

    def _evidence(self, trials: Sequence[Trial], similarities: Array | float, fitted: Array | float) -> Array:
        votes = np.array([each.candidate.votes for each in trials])
        lone = np.array(list(map(self.is_lone, trials)))
        return judge.evidence_of(votes, similarities, fitted, lone)

    def glance(self, more: int) -> list[Trial]:
        """Judge some more candidates where the vote put them."""

        def run(some: Sequence[Trial]) -> None:
            samples = [self.templates.sample(each.cutout, self.judge.glance, self.colour) for each in some]
            evidence = self._evidence(some, 0, judge.RAW)
            answers, _ = weigh(samples, self.query.mipmap, np.array([each.matrix for each in some]), evidence)
            for trial, odds in zip(some, answers.tolist(), strict=True):
                trial.odds = odds + trial.prior - self._bar(trial, 0)

        trials = list(map(self.trial, self.candidates[len(self.seen) : len(self.seen) + more]))
        self.seen += trials
        self._in_runs(run, trials, judge.RAW)
        return trials

    def look(self, trials: Sequence[Trial]) -> None:
        """Match their coarse graphs, and judge them there."""

        def run(some: Sequence[Trial]) -> None:
            for trial, look in zip(some, self.looks(some, judge.COARSE), strict=True):
                trial.take(look)

        self._in_runs(run, trials, judge.COARSE)

    def slide(self, trials: Sequence[Trial]) -> None:
        """Look closely at slender objects, from where they correlate best along their axes."""

        def run(some: Sequence[Trial]) -> None:
            starts = [
                self._allowed(sliding.slid(self.query.mipmap, each.cutout, each.matrix), each.cutout)
                for each in some
            ]
            for trial, start, look in zip(some, starts, self.looks(some, judge.FINE, starts), strict=True):
                gains = look.odds > trial.odds or look.match.similarity > trial.similarity
                if gains and not shapes.out_of_range(start, trial.cutout, self.query.search):
                    trial.take(look)

        slender = [each for each in trials if each.similarity > HOPELESS and sliding.is_slender(each.cutout)]
        self._in_runs(run, slender, judge.FINE)

    def look_closely(self, trials: Sequence[Trial]) -> None:
        """Go on to their fine graphs. This look counts for half, or more as its phases agree."""

        def run(some: Sequence[Trial]) -> None:
            for trial, look in zip(some, self.looks(some, judge.FINE), strict=True):
                before = trial.odds + self._bar(trial, 0) - self._bar(trial, look.match.coherence)
                if look.odds > before - WORSE:
                    trial.take(look)
                if look.odds > IMPOSSIBLE:
                    trial.odds = before + (look.odds - before) * (1 + max(0, look.match.coherence)) / 2
                if trial.cutout.plainness > PLAIN and not trial.cutout.is_loose:
                    trial.odds += (
                        OUTLINE
                        * judge.rising(trial.coherence, (0, COHERENT))
                        * judge.rising(trial.candidate.votes, OUTLINE_VOTES)
                    )
                if look.match.coherence > PERFECT and self.colour and not trial.cutout.is_loose:
                    trial.odds -= hues.loss(self.query.mipmap, trial.cutout, look.frame, look.matrix)

        self._in_runs(
            run,
            [each for each in trials if each.similarity > HOPELESS and not each.coherence],
            judge.FINE,
        )

    def take_if_copy(self, trial: Trial) -> None:
        """If the image is an exact copy of the example near there, that is the answer."""
        query, maps = self.query, (trial.matrix, trial.candidate.matrix)
        matrix = copies.exact_copy(query.mipmap, query.picture.size, trial.cutout, maps, self.colour)
        if matrix is not None and not shapes.out_of_range(matrix, trial.cutout, self.query.search):
            (look,) = self.looks([trial], judge.FINE, [matrix], held=True)
            trial.take(look._replace(matrix=matrix, odds=max(look.odds, COPY + trial.prior)))
            trial.is_copy = True

    def look_around(self, trial: Trial, others: Sequence[Trial]) -> None:
        """Judge a candidate again, as if the image ended where these others lie on it."""
        side = self.judge.look.side
        to_image = trial.matrix @ judge.square_of(trial.cutout) @ judge.to_square(side)
        covers = [each.cutout.cover(np.linalg.solve(each.matrix, to_image), side, side) for each in others]
        (look,) = self.looks([trial], judge.FINE, hidden=np.max(covers, axis=0)[None])
        if look.odds > trial.odds:
            trial.take(look)

    def _in_runs(
        self, run: Callable[[Sequence[Trial]], None], trials: Sequence[Trial], fitted: float
    ) -> None:
        workers = self.query.work.workers
        size = MOST if workers == 1 else min(max(len(trials) // (2 * workers), FEWEST[fitted]), MOST)
        runs = [trials[start : start + size] for start in range(0, len(trials), size)]
        list(self.query.work.map(run, runs))

    def looks(
        self,
        trials: Sequence[Trial],
        fitted: float,
        starts: Sequence[Array] = (),
        hidden: Array | None = None,
        held: bool = False,
    ) -> list[Look]:
        """Match and judge each, from its own map unless another is given."""
        templates, image, fine = self.templates, self.query.mipmap, fitted == judge.FINE

        def graph_of(trial: Trial) -> elastic.ElasticGraph:
            scale = trial.look.match.scale if fine and trial.look else 0
            level = templates.level(trial.cutout, scale, self.finest)
            return templates.get(trial.cutout, level, self.colour)

        def matched(rows: list[int], maps: Sequence[Array], freedom: int) -> dict[int, elastic.Match]:
            found = {row: elastic.Match(maps[n]) for n, row in enumerate(rows)}
            if rows:
                graphs = [graph_of(trials[row]) for row in rows]
                elastic.match(
                    graphs,
                    image,
                    list(found.values()),
                    min(freedom or 4, self.freedom),
                    *PLANS[fitted],
                    True,
                    not freedom,
                )
            return found

        starts, by_row = starts or [each.matrix for each in trials], dict[int, elastic.Match]()
        freedoms = [0 if held else _freedom(each.cutout, fine) for each in trials]
        for freedom in set(freedoms):
            rows = [row for row, each in enumerate(freedoms) if each == freedom]
            by_row |= matched(rows, [starts[row] for row in rows], freedom)
        rows = [
            row
            for row, each in by_row.items()
            if freedoms[row] > 4 and trials[row].cutout.plainness > PLAIN and each.similarity > HOPELESS
        ]
        simple = [shapes.capped(starts[row], trials[row].cutout, "similarity") for row in rows]
        for row, match in matched(rows, simple, 4).items():
            if (
                match.similarity > by_row[row].similarity - AS_GOOD
                and match.coherence > by_row[row].coherence - 2 * AS_GOOD
            ):
                by_row[row] = match
        matches = [by_row[row] for row in range(len(trials))]
        samples = [templates.sample(each.cutout, self.judge.look, self.colour) for each in trials]
        similarities, coherences = np.array([(each.similarity, each.coherence) for each in matches]).T
        matrices = np.array([each.matrix for each in matches])
        answers, verdicts = weigh(
            samples,
            image,
            matrices,
            self._evidence(trials, similarities, fitted + 2 * coherences),
            True,
            hidden,
        )
        return [
            Look(
                match,
                matrices[n],
                IMPOSSIBLE
                if match.folded
                else odds + trials[n].prior - self._bar(trials[n], match.coherence),
                samples[n].frame,
                verdicts[n],
            )
            for n, (match, odds) in enumerate(zip(matches, answers.tolist(), strict=True))
        ]

    def verdicts(self, trials: Sequence[Trial]) -> list[Candidate]:
        """Candidates that had a look, as the verifier hands them on, best first."""
        return list(map(self._verdict, best_first(trials)))

    def _verdict(self, trial: Trial) -> Candidate:
        proposed, look = trial.candidate, trial.look
        verdict = Candidate(proposed.example, judge.score(trial.odds), proposed.matrix, proposed.votes)
        if look is None or look.match.folded:
            verdict.rejected = "its graph folded"
            return verdict
        xy, example_xy = look.match.nodes()
        columns = [xy, example_xy, *look.frame.verdicts_at(look.verdicts, example_xy)]
        is_object = columns.pop(2) > 0.5
        if trial.cutout.is_loose and is_object.any():
            columns = [column[is_object] for column in columns]
        for column in columns:
            column.flags.writeable = False
        verdict.matrix, verdict.graph = look.matrix, Graph(*columns)
        if look.match.coherence < COHERENT and not trial.is_copy:
            verdict.matrix = self._allowed(look.matrix @ look.frame.correction(look.verdicts), trial.cutout)
        verdict.rejected = shapes.out_of_range(verdict.matrix, trial.cutout, self.query.search)
        return verdict
