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
        self.heads: dict[Cutout, Cutout] = {}

    def learn(self, examples: Gallery, channels: Sequence[Channel], work: Work) -> None:
        positions = {example.cutout: position for position, example in enumerate(examples)}
        known = [positions.get(self.heads[each], -1) if each in self.heads else -1 for each in positions]
        self._take(examples, channels, families.leaders_of(examples, np.array(known, np.int32)))

    def state(self) -> State:
        return {"leaders": self.leaders}

    def reopen(self, state: State, examples: Gallery, channels: Sequence[Channel]) -> None:
        if not state:  # the first release had no families
            return self.learn(examples, channels, Work())
        leaders = stored(state, "leaders", np.int32, (len(examples),), below=len(examples))
        if (leaders[leaders] != leaders).any() or (leaders > np.arange(len(leaders))).any():
            raise ModelError("a family of examples has no leader")
        self._take(examples, channels, leaders)

    def _take(self, examples: Gallery, channels: Sequence[Channel], leaders: Array) -> None:
        cutouts = [example.cutout for example in examples]
        self.leaders, (self.voters, self.members) = leaders, families.voters_of(leaders)
        self.heads = {
            cutout: cutouts[leader] for cutout, leader in zip(cutouts, leaders.tolist(), strict=True)
        }
        self.shapes = np.empty((len(cutouts), 4), np.float32)
        self.shapes[:, :2] = [cutout.center for cutout in cutouts]
        self.shapes[:, 2:] = [(cutout.size, cutout.area / cutout.size**2) for cutout in cutouts]
        self.firsts = [[0, *channel.counts.cumsum().tolist()] for channel in channels]

    def propose(self, examples: Gallery, query: Query, lookups: Sequence[Lookup]) -> Sequence[Candidate]:
        rules = self._rules(query, lookups[0].zoom)
        room = sum(len(matches.entries) for lookup in lookups for matches in lookup.matches)
        shares = max(1, min(query.work.workers, room // SHARE, len(examples), MOST_SHARES))

        def vote(share: int) -> placements.Ballot:
            """For a run of the examples."""
            run = [len(examples) * each // shares for each in (share, share + 1)]
            ballot = placements.Ballot(rules, room, *run)
            for lookup, firsts in zip(lookups, self.firsts, strict=True):
                channel = lookup.channel
                first, last = firsts[run[0]], firsts[-1 if self.members else run[1]]  # members follow leaders
                learned = channel.owners[first:last], channel.frames[first:last], first
                for memory, matches in zip(channel.memories, lookup.matches, strict=True):
                    found = matches.starts, matches.entries, matches.similarities, lookup.frames
                    ballot.cast(*found, memory.origins(), *learned)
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
