"""The elastic verifier: a glance at many candidates, a coarse graph for some, and a fine one for a few.

kernels/elastic.c matches the graphs, judge.py scores the matches, and shortlists.py decides how much of
that work an image needs.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from graphrec.api import (
    Array,
    Candidate,
    Channel,
    Cutout,
    Gallery,
    Lookup,
    Query,
    SettingError,
    State,
    Verifier,
    Work,
)
from graphrec_ext import elastic

from . import evidence, judge, poses, shapes, shortlists
from .shapes import FREEDOM
from .templates import Templates
from .trials import Trials
from .wholes import wholes_first

COHERENT = 0.2
"""Phases that agree less than this come from a turn in depth, and would not improve the map."""
UNJUDGED = 0.6
"""The same for a candidate that only its calculator vouches for. A negative's phases agree a little, at a
shift of half a wave."""
LEVELS, FINER = (0, 2, 4), 0.4
"""The sizes at which phases are compared, each if they agreed this well at the last."""
AS_GOOD, FAR_WORSE = 0.01, 0.1
"""A similarity whose phases agree this nearly as well is preferred to a freer map; one that trails by
the second at any size is given up."""
WHOLE = 0.8
"""Where the phases of a whole rectangle agree this well, none of it is background."""
PREPARED = 1000
"""Learning prepares so many examples for the glance, so that the first answers are quick."""


@dataclass
class Elastic(Verifier):
    """Nodes move, distortion costs, and phase gives the place below a pixel.

    Args:
        second_look: whether the closer look uses a finer graph.
        phase: whether phases refine the reported map.
    """

    second_look: bool = True
    phase: bool = True

    needs = frozenset({"places"})
    honours = frozenset({"transform"})

    def __post_init__(self) -> None:
        if not (isinstance(self.second_look, bool) and isinstance(self.phase, bool)):
            raise SettingError("elastic: second_look and phase must be true or false")
        self.templates, self.known = Templates(), 0

    def learn(self, examples: Gallery, channels: Sequence[Channel], work: Work) -> None:
        if len(examples) < self.known:
            self.templates = self.templates.of({example.cutout for example in examples})
        new, self.known = examples[self.known : PREPARED], len(examples)
        for _ in work.map(
            lambda example: self.templates.sample(example.cutout, judge.shipped().glance, True), new
        ):
            pass

    def reopen(self, state: State, examples: Gallery, channels: Sequence[Channel]) -> None:
        self.known = len(examples)

    def verify(
        self, examples: Gallery, query: Query, lookups: Sequence[Lookup], candidates: Sequence[Candidate]
    ) -> list[Candidate]:
        if own := evidence.conclusive(examples, query, lookups, candidates):
            query = replace(query, label_only=False)
        trials = Trials(examples, query, candidates, self.templates, 2 * self.second_look)
        if query.wanted:
            leaders = shortlists.closed_set(trials, query.wanted, query.label_only)
            judged = [leaders[0].candidate] if query.label_only else trials.verdicts(leaders)
        else:
            zoom = lookups[0].zoom if lookups else query.picture.matrix[0, 0]
            judged = wholes_first(examples, trials.verdicts(shortlists.open_set(trials, zoom)))
        return sorted([*judged, *own], key=lambda each: -each.score) if own else judged

    def refine(
        self, examples: Gallery, query: Query, candidate: Candidate, proposed: Sequence[Candidate]
    ) -> Candidate:
        if candidate.graph is None:
            return candidate
        cutout, transform = examples[candidate.example].cutout, query.search.transform
        matrix, coherences = candidate.matrix, list[float]()
        if self.phase:
            floor = UNJUDGED if candidate.graph.hidden is None else COHERENT
            matrix, coherences = self._by_phase(
                query, cutout, matrix, FREEDOM[transform], [floor] * len(LEVELS)
            )
        coherence = coherences[-1] if coherences else 0.0
        if coherence and FREEDOM[transform] > FREEDOM["similarity"]:
            # A plain or half-seen object leaves a free map room to drift, so a simple one gets its turn.
            floors = [each - FAR_WORSE for each in coherences]
            simple, agreements = self._by_phase(
                query, cutout, shapes.capped(matrix, cutout, "similarity"), 4, floors
            )
            if len(agreements) == len(coherences) and agreements[-1] > coherence - AS_GOOD:
                matrix = simple
        pose = poses.interpolated(examples, candidate, proposed, coherence)
        matrix, graph = shapes.least_turned(
            shapes.simplest(matrix, cutout, transform), candidate.graph, cutout
        )
        outline = (
            shapes.trimmed(graph, cutout, coherence > 0) if cutout.is_loose and coherence < WHOLE else None
        )
        return replace(candidate, matrix=matrix, graph=graph, pose=pose, outline=outline)

    def _by_phase(
        self, query: Query, cutout: Cutout, matrix: Array, freedom: int, floors: list[float]
    ) -> tuple[Array, list[float]]:
        """A map fitted to the phases from coarse to fine, while they agree better than each size's floor;
        and how well they did at each."""
        scale, coherences = shapes.scale_of(matrix, cutout) / query.picture.matrix[0, 0], list[float]()
        for level, floor in zip(
            sorted({self.templates.level(cutout, scale, each) for each in LEVELS}), floors, strict=False
        ):
            graph = self.templates.get(cutout, level, query.picture.pixels.shape[2] == 3)
            elastic.match([graph], query.mipmap, [match := elastic.Match(matrix)], freedom, phases=3)
            if not match.coherence > floor or match.folded:
                break
            matrix = match.matrix
            coherences.append(match.coherence)
            if match.coherence < FINER:
                break
        return matrix, coherences
