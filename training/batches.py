"""Stored pairs as batches, with the changes that leave their truth alone."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from graphrec.arrays import Array
from graphrec_ext.judge import NODE, standardise
from training.forgery import recolour
from training.network import Detail, Patches
from training.pairs import TO_PLANES
from training.truth import NODES, SAME
from training.world.chance import Chance
from training.world.prints import hue_turn

ALIKE = 0.15
"""The share of lone examples that pass for one of several, since users give near copies too."""
GROUP = 5
"""Pairs of one example that come together, and share the work of encoding it."""
FORGED, PRINTED = 0.06, -1.0
"""The share of the aligned pairs that are recoloured, of those whose example has this much detail."""
COLOUR, LOOSE, SIZE_LEARNED, VOTES, LONE, SIZE_SEEN = 0, 1, 3, 4, 7, 8
"""Their columns among the facts."""
_GRID = np.float32([*(np.indices((NODES, NODES))[::-1] - (NODES - 1) / 2), np.ones((NODES, NODES))])


class Batch(NamedTuple):
    examples: Patches
    seen: Patches
    which: Tensor
    facts: Tensor
    detail: Detail
    answers: Tensor
    verdicts: Tensor
    bodies: Tensor
    drifts: Tensor
    """(pairs, 2, nodes, nodes); NaN where there is nothing to reach."""


class Pairs:
    """One network's patches from some files of `training.pairs`."""

    def __init__(self, paths: Sequence[Path], name: str) -> None:
        keys = (name, f"{name} example", f"{name} facts", "example", "answers", "verdicts", "body", "drift")
        keys += ("detail", "detail sums")
        parts, first = list[list[Array]](), 0
        for path in paths:
            with np.load(path) as file:
                parts.append([file[key] for key in keys])
            parts[-1][3] += first
            first += len(parts[-1][1])
        seen, *columns = zip(*parts, strict=True)
        self.seen = [patch for part in seen for patch in part]  # joining them would double the memory
        self.examples, self.facts, self.example, self.answers, *rest = map(np.concatenate, columns)
        self.verdicts, self.bodies, self.drifts, self.cells, self.sums = rest
        self.is_printed = self.sums[:, -1] > PRINTED
        if name == "glance":
            nodes = self.examples.shape[-1] // NODE
            self.cells, self.sums = self.cells[:, :0, :nodes, :nodes].copy(), self.sums[:, :0]
        self.reaches, bodies = np.isfinite(self.drifts[:, 0, 0]), self.bodies[self.example] > 127
        same = np.count_nonzero((self.verdicts == SAME) & bodies, axis=(1, 2))
        self.is_kin = (self.answers[:, 0] == 0) & ~self.reaches & (same > 0.15 * bodies.sum(axis=(1, 2)))

    def batches(self, rng: Chance, size: int) -> Iterator[Batch]:
        """Without end, each pair once before any comes again."""
        while True:
            order = np.lexsort((rng.random(len(self.example)), self.example))
            within = np.arange(len(order)) - np.searchsorted(self.example[order], self.example[order])
            groups = np.cumsum(within % GROUP == 0)
            order = order[np.argsort(rng.random(groups[-1] + 1)[groups], kind="stable")]
            for start in range(0, len(order) - size + 1, size):
                yield self.batch(rng, order[start : start + size])

    def batch(self, rng: Chance, rows: Array) -> Batch:
        """Those with most to teach about their nodes come first."""
        loose, (right, aligned) = self.facts[rows, LOOSE], self.answers[rows].T
        forging = (aligned == 1) & (loose == 0) & (self.facts[rows, COLOUR] > 0) & self.is_printed[rows]
        forging &= rng.random(len(rows)) < FORGED
        lessons = (right + self.reaches[rows]) * (1 + loose) / 2 + self.is_kin[rows] + forging
        order = np.argsort(-lessons - rng.random(len(rows)))
        rows, forging = rows[order], forging[order]
        known, which = np.unique(self.example[rows], return_inverse=True)
        known = np.resize(known, -(-len(known) // 8) * 8)  # few sizes, so that torch reuses its plans
        facts, steps, across = self.facts[rows], rng.choice([-1, 1], 2), rng.hit(0.5)

        def turned(planes: Array) -> Array:
            planes = planes[..., :: steps[0], :: steps[1]]
            return np.ascontiguousarray(planes.swapaxes(-1, -2) if across else planes)

        swaps = np.array([np.eye(3)[rng.permutation(3) if rng.hit(0.4) else range(3)] for _ in known])
        swaps = np.array([hue_turn(rng.normal(0, 0.25)) @ each for each in swaps])
        shared = swaps * np.exp(rng.normal(-0.1, 0.12, (len(known), 1, 1))).clip(0, 1)
        lamps = np.exp(
            rng.normal(0, 0.05, (len(rows), 1, 1))
            + facts[:, :1, None] * rng.normal(0, 0.015, (len(rows), 3, 1))
        )
        examples, seen = turned(self.examples[known]), turned(np.array([self.seen[row] for row in rows]))
        answers, verdicts, cells = self.answers[rows], turned(self.verdicts[rows]), turned(self.cells[rows])
        for row in np.flatnonzero(forging):
            if recolour(rng, seen[row], examples[which[row], 3], verdicts[row]):
                answers[row] = 0
        for row in np.flatnonzero(rng.random(len(rows)) < 0.03):  # something known lies on top
            top, left, height, width = (
                seen.shape[2] * rng.uniform((0.1, 0.1, 0.15, 0.15), (0.6, 0.6, 0.4, 0.4))
            ).astype(int)
            seen[row, 3, top : top + height, left : left + width] = 0
        facts[:, VOTES] += rng.normal(0, 0.2, len(known))[which]  # votes vary with the model's size
        facts[:, LONE] *= (rng.random(len(known)) > ALIKE)[which]
        drifts = turned(np.tensordot(self.drifts[rows], _GRID, 1) * np.float32(steps[::-1, None, None]))
        return Batch(
            _patches(examples[:, :3], shared, examples[:, 3], examples[:, 4]),
            _patches(seen[:, :3], lamps * shared[which], examples[which, 3], seen[:, 3]),
            *map(torch.from_numpy, (which, facts)),
            Detail(torch.from_numpy(cells).permute(0, 2, 3, 1), torch.from_numpy(self.sums[rows])),
            torch.from_numpy(answers),
            torch.from_numpy(verdicts).long(),
            torch.from_numpy(turned(self.bodies[known[which]])) / 255,
            torch.from_numpy(drifts[:, ::-1].copy() if across else drifts),
        )


def _patches(rgb: Array, mixings: Array, masks: Array, insides: Array) -> Patches:
    count, _, side, _ = rgb.shape
    patches = np.empty((count, 5, side * side), np.float32)
    np.matmul(
        np.float32(TO_PLANES @ mixings / 255), np.float32(rgb).reshape(count, 3, -1), out=patches[:, :3]
    )
    for plane, levels in ((3, masks), (4, insides)):
        np.multiply(levels.reshape(count, -1), np.float32(1 / 255), out=patches[:, plane])
    return Patches(*map(torch.from_numpy, standardise(patches.reshape(count, 5, side, side))))
