"""Approximate nearest neighbours by cosine, in inverted lists under a two-level quantizer."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from graphrec.api import Array, Matches, ModelError, State, Work, stored
from graphrec_ext import ranges
from graphrec_ext.lists import Lists, project, quantise, search, sums

WHITENING = 0.25
"""A component is divided by this power of its variance; a half would whiten it wholly."""
ROUNDS = 4
"""Of k-means, at each level."""
TRAINING = 24
"""Codes that k-means sees for each centre."""
RUN = 32_768
"""Codes that are one worker's task."""


@dataclass(frozen=True)
class Projection:
    """Centres vectors, keeps their leading principal components, half whitens them, and rounds
    the direction that is left to bytes."""

    matrix: Array
    offset: Array

    @classmethod
    def fit(cls, sample: Array, dimensions: int) -> "Projection":
        """From float32 rows; any number will do, even none. `dimensions` is a multiple of 16."""
        count, width = sample.shape
        mean = sample.sum(axis=0) / np.float32(count + 1)
        centred = sample - mean
        variances, axes = np.linalg.eigh((centred.T @ centred).astype(float))
        variances, axes = variances[::-1][:dimensions].clip(0), axes[:, ::-1][:, :dimensions]
        floor = variances.sum() * max(1e-3, 1 / (count + 1)) + 1e-12  # a small sample hides directions
        matrix = np.zeros((width, min(dimensions, -(-width // 16) * 16)), np.float32)
        matrix[:, : axes.shape[1]] = axes * (1 + variances / floor) ** -WHITENING
        return cls(matrix, mean @ matrix)

    def evened(self) -> "Projection":
        """The same, turned by a cosine transform so that every number of a code has about the same spread."""
        middles = np.arange(width := len(self.offset)) + 0.5
        turn = np.float32(np.cos(np.pi / width * np.outer(middles, middles)) * math.sqrt(2 / width))
        return Projection(self.matrix @ turn, self.offset @ turn)

    def __call__(self, rows: Array) -> Array:
        """int8 codes."""
        return project(np.ascontiguousarray(rows, np.float32), self.matrix, self.offset)

    def state(self) -> State:
        return {"matrix": self.matrix, "offset": self.offset}

    @classmethod
    def restore(cls, state: State, width: int) -> "Projection":
        matrix = stored(state, "matrix", np.float32, (width, None))
        if matrix.shape[1] not in range(16, 257, 16):
            raise ModelError("the projection has an impossible width")
        return cls(matrix, stored(state, "offset", np.float32, matrix.shape[1:]))


@dataclass(frozen=True)
class Quantizer:
    """Two levels of k-means. Its leaves name the lists, so finding one costs the root of their number."""

    coarse: Lists
    fine: Lists

    @classmethod
    def fit(cls, codes_of: Callable[[Array], Array], total: int, leaves: int, work: Work) -> "Quantizer":
        """About so many leaves, each with a like share of the codes, which are fetched by their numbers.
        There must be a code."""
        leaves = max(1, min(leaves, total))
        codes = codes_of(np.random.default_rng(work.seed).permutation(total)[: TRAINING * leaves].copy())
        count = min(leaves, 16 * math.ceil(1.5 * math.sqrt(leaves) / 16))
        few = codes[: 4 * TRAINING * count]
        coarse = _k_means(few, np.zeros(len(few), np.int32), np.array([count]), work)
        list_ids = _nearest(coarse, codes, np.zeros(len(codes), np.int32), work)
        shares = np.bincount(list_ids, minlength=count) * (leaves / len(codes))
        return cls(coarse, _k_means(codes, list_ids, np.ceil(shares).astype(int), work))

    @property
    def leaves(self) -> int:
        return int(self.fine.ids.max(initial=0)) + 1

    def levels(self, branches: int, leaves: int) -> list[tuple[Sequence[Lists], int]]:
        """The levels of a `search` that finds the nearest leaves within the nearest branches."""
        return [((self.coarse,), branches), ((self.fine,), leaves)]


def in_runs(function: Callable[[slice], Array], count: int, work: Work) -> Array:
    """A function of each run of so many codes, joined."""
    return np.concatenate(list(work.map(function, [slice(at, at + RUN) for at in range(0, count, RUN)])))


def _nearest(lists: Lists, codes: Array, groups: Array, work: Work) -> Array:
    return in_runs(
        lambda run: search([((lists,), 1)], codes[run], groups[run, None])[0][:, 0], len(codes), work
    )


def _k_means(codes: Array, groups: Array, counts: Array, work: Work) -> Lists:
    """Spherical k-means within each group of shuffled codes. Centres that end up empty are dropped."""
    order, sizes = np.argsort(groups, kind="stable"), np.bincount(groups, minlength=len(counts))
    firsts = order[np.arange(len(order)) - (np.cumsum(sizes) - sizes)[groups[order]] < counts[groups[order]]]
    centres, list_ids, origin = codes[firsts], groups[firsts], np.zeros(codes.shape[1], np.float32)
    for round_ in range(ROUNDS + 1):
        lists = Lists.pack(centres, np.arange(len(centres), dtype=np.int32), list_ids, len(counts))
        if round_ < ROUNDS:
            nearest = _nearest(lists, codes, groups, work).clip(0)
            used = np.bincount(nearest, minlength=len(centres)) > 0
            centres, list_ids = quantise(sums(codes, nearest, len(centres))[used], origin), list_ids[used]
    return lists


def matches_of(entries: Array, similarities: Array) -> Matches:
    """What `search` returned, without its missing matches."""
    if ranges.below(entries.ravel(), 2**31):
        return Matches.of_rows(entries, similarities)
    found = entries >= 0
    return Matches(np.cumsum([0, *found.sum(axis=1)], dtype=np.int64), entries[found], similarities[found])


def lists_state(lists: Lists) -> State:
    """The arrays of some lists."""
    return {"bytes": lists.bytes, "ids": lists.ids, "starts": lists.starts}


def restore_lists(state: State, width: int, bits: int = 8) -> Lists:
    """Lists from their arrays, checked."""
    blocks = stored(state, "bytes", np.uint8, (None, width * bits // 32, 16, 4))
    ids, starts = (
        stored(state, "ids", np.int32, (len(blocks), 16)),
        stored(state, "starts", np.int32, (None,)),
    )
    try:
        return Lists(blocks, ids, starts, bits)
    except ValueError as error:
        raise ModelError(str(error)) from error
