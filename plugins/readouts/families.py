"""Families: examples that are nearly the same picture, such as frames of a still object, or packs that
differ in a number. They would split their votes and crowd each other out, so they vote as one."""

import math
from collections.abc import Sequence

import numpy as np

from graphrec import geometry
from graphrec.api import Array, Cutout, Example, Work

FEWEST = 4
"""A smaller family leaves room among a feature's neighbours, so its members vote for themselves."""
SIDE, COARSE = 12, 3
"""Of a thumbnail, and of the sketch that screens pairs."""
APART = 0.035
"""The most that thumbnails of one family differ, as a root mean square in which white is 1."""
SIZES = 0.12
"""The most that the logarithms of their widths, or of their heights, differ."""
BLOCK = 256


def thumbnail(cutout: Cutout) -> Array:
    """(4, SIDE, SIDE): the mask, and the colours under it at a standard exposure."""
    if "thumbnail" in cutout.derived:
        return np.asarray(cutout.derived["thumbnail"])
    left, top, right, bottom = cutout.bounds
    stretch = geometry.stretch((right - left + 1) / (2 * SIDE), (bottom - top + 1) / (2 * SIDE))
    matrix, planes = geometry.shift(left, top) @ stretch, np.zeros((4, 2 * SIDE, 2 * SIDE), np.float32)
    colours, planes[3] = cutout.warp(matrix, 2 * SIDE, 2 * SIDE), cutout.cover(matrix, 2 * SIDE, 2 * SIDE)
    planes[: len(colours)] = colours * planes[3]
    planes[:3] /= math.sqrt(2 * planes[0].sum() / (planes[3].sum() + 1e-6) + 0.1)
    planes[3] /= 2
    cutout.derived["thumbnail"] = small = _reduced(planes, 2)
    return small


def _reduced(planes: Array, factor: int) -> Array:
    means = np.float32(np.eye(planes.shape[-1] // factor).repeat(factor, axis=0) / factor)
    return np.asarray(means.T @ planes @ means)


def sketches_of(cutouts: Sequence[Cutout], work: Work) -> Array:
    """float32 rows: the means of blocks of each one's thumbnail. They are saved, so that adding an example
    unpacks only those that are like it."""
    thumbnails = np.array(list(work.map(thumbnail, cutouts)), np.float32).reshape(-1, 4, SIDE, SIDE)
    return _reduced(thumbnails, SIDE // COARSE).reshape(-1, 4 * COARSE**2) / COARSE


def leaders_of(examples: Sequence[Example], sketches: Array, known: Array) -> Array:
    """int32: for each example, the position of the first of its family. `known` has that, or -1."""
    leaders, sizes = (
        known.copy(),
        np.log(1 + np.diff(np.reshape([each.cutout.bounds for each in examples], (-1, 2, 2)), axis=1)[:, 0]),
    )
    # Means of blocks are never further apart than their pixels, so this screen is exact.
    halves = np.einsum("ij,ij->i", sketches, sketches) / 2 - APART**2 / 4
    unknown = np.flatnonzero(known < 0)
    leaders[unknown] = unknown
    for start in range(0, len(unknown), BLOCK):
        rows = unknown[start : start + BLOCK]
        near = sketches[rows] @ sketches[: rows[-1]].T - halves[: rows[-1]] > halves[rows, None]
        near &= np.arange(rows[-1]) < rows[:, None]
        for row, others in zip(
            rows[near.any(axis=1)].tolist(), map(np.flatnonzero, near[near.any(axis=1)]), strict=True
        ):
            others = others[
                (leaders[others] == others) & (np.abs(sizes[others] - sizes[row]).max(axis=1) < SIZES)
            ]
            own = thumbnail(examples[row].cutout)
            gaps = (
                np.reshape([thumbnail(examples[n].cutout) for n in others.tolist()], (-1, *own.shape)) - own
            )
            alike = np.square(gaps).sum(axis=(1, 2, 3)) < (APART * SIDE) ** 2
            # Poses are interpolated from each view's own votes.
            leaders[row] = next(
                (n for n in others[alike].tolist() if examples[n].pose == examples[row].pose), row
            )
    return leaders


def voters_of(leaders: Array) -> tuple[Array, dict[int, tuple[int, ...]]]:
    """For each example, the leader that takes its votes, or -1 if it keeps them; and each such leader's
    other members."""
    voters = np.where(np.bincount(leaders)[leaders] >= FEWEST, leaders, -1).astype(np.int32)
    members: dict[int, list[int]] = {}
    for position in np.flatnonzero(voters >= 0).tolist():
        members.setdefault(int(voters[position]), []).append(position)
    return voters, {leader: tuple(family[1:]) for leader, family in members.items()}
