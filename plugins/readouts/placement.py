"""The placement read-out: matches vote for an example, an angle, a size and a place.

kernels/seeds.c and placements.c hold the vote.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from graphrec.api import (
    Array,
    Candidate,
    Channel,
    Cutout,
    Gallery,
    Lookup,
    ModelError,
    Query,
    Readout,
    State,
    Work,
    stored,
)
from graphrec.lazy import Lazy
from graphrec_ext import placements

from . import families

PIXELS_EACH = 600
"""`detect` follows up one peak of the vote for so many pixels of the finest view: four for each
object in an image packed with the smallest."""
SHARE, MOST_SHARES = 20_000, 8
"""Workers share the vote where each gets so many matches. Each has to read them all, so few take part."""
HALF_SCORE = 10
"""The strength that scores a half where there is no verifier."""


@dataclass
class Placement(Readout):
    """Candidates are the affine maps that many matches agree on."""

    supplies = frozenset({"rotation", "scale", "places"})
    needs = Readout.needs | {"local features", "sparse matches"}
    honours = frozenset({"rotation", "scale"})

    def __post_init__(self) -> None:
        self.cutouts: list[Cutout] = []
        self.leaders, self.sketches = np.zeros(0, np.int32), families.sketches_of([], Work())

    def learn(self, examples: Gallery, channels: Sequence[Channel], work: Work) -> None:
        # Examples keep their order, and new ones come last.
        present = {example.cutout for example in examples}
        stay = np.array([cutout in present for cutout in self.cutouts], bool)
        known = np.full(len(examples), -1, np.int32)
        known[: stay.sum()] = np.where(stay, stay.cumsum() - 1, -1)[self.leaders[stay]]
        sketches = self.sketches[stay[: len(self.sketches)]]
        fresh = families.sketches_of([example.cutout for example in examples[len(sketches) :]], work)
        self.sketches = np.concatenate([sketches, fresh])
        self._take(examples, families.leaders_of(examples, self.sketches, known))

    def state(self) -> State:
        return {"leaders": self.leaders, "sketches": self.sketches}

    def reopen(self, state: State, examples: Gallery, channels: Sequence[Channel]) -> None:
        if not state:  # the first release had no families
            return self.learn(examples, channels, Work())
        leaders = stored(state, "leaders", np.int32, (len(examples),), below=len(examples))
        if (leaders[leaders] != leaders).any() or (leaders > np.arange(len(leaders))).any():
            raise ModelError("a family of examples has no leader")
        if "sketches" in state:  # those that are missing are made when the model next changes
            sketches = stored(state, "sketches", np.float32, (None, self.sketches.shape[1]))
            self.sketches = sketches[: len(leaders)]
        self._take(examples, leaders)

    def _take(self, examples: Gallery, leaders: Array) -> None:
        self.cutouts = cutouts = [example.cutout for example in examples]
        self.leaders, (self.voters, self.members) = leaders, families.voters_of(leaders)
        self.shapes = np.empty((len(cutouts), 4), np.float32)
        self.shapes[:, :2] = [cutout.center for cutout in cutouts]
        self.shapes[:, 2:] = [(cutout.size, cutout.area / cutout.size**2) for cutout in cutouts]

    def propose(self, examples: Gallery, query: Query, lookups: Sequence[Lookup]) -> Sequence[Candidate]:
        rules = self._rules(query, lookups[0].zoom)
        evidence = [
            (
                matches.starts,
                matches.similarities,
                lookup.frames,
                *lookup.channel.sources(memory, matches.entries),
            )
            for lookup in lookups
            for memory, matches in zip(lookup.channel.memories, lookup.matches, strict=True)
        ]
        room = sum(len(matches.entries) for lookup in lookups for matches in lookup.matches)
        shares = max(1, min(query.work.workers, room // SHARE, len(examples), MOST_SHARES))

        def vote(share: int) -> placements.Ballot:
            """For a run of the examples."""
            run = [len(examples) * each // shares for each in (share, share + 1)]
            ballot = placements.Ballot(rules, room, *run)
            for each in evidence:
                ballot.cast(*each)
            if shares > 1:
                ballot.find_seeds()
            return ballot

        owners, votes, strengths, matrices = placements.place(query.work.map(vote, range(shares)))

        def candidate(row: int) -> Candidate:
            score = strengths[row] / (strengths[row] + HALF_SCORE)
            return Candidate(owners[row], score, matrices[row], votes[row], self.members.get(owners[row], ()))

        return Lazy(cache(candidate), range(len(owners)))  # most are never tried

    def _rules(self, query: Query, zoom: float) -> placements.Rules:
        search, (width, height) = query.search, query.picture.size
        peaks = width * height / zoom**2 / PIXELS_EACH
        most = round(32 + 8 * query.wanted + peaks / 4 if query.wanted else 40 + peaks)
        low, high = search.scale or (0, math.inf)
        thin = (query.wanted or 1) == 1
        turn = math.radians(search.rotation)
        return placements.Rules(self.shapes, turn, low, high, zoom, height, most, thin, self.voters)
