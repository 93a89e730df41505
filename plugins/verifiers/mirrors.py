"""Mirror images. An example that is nearly the same in a mirror fits its mirror image nearly as well as
itself. So its own mirror image is matched too, laid on the same place about each of its best axes."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from graphrec import geometry
from graphrec.api import Array, Cutout

from .trials import Trial, Trials, best_first

TURNS, RINGS = 360, 16
"""Of the circles about the centre on which an example is compared with its reflections."""
NEARLY, UNCHANGED, MOST_AXES = 0.4, 0.03, 3
"""A reflection that correlates less could not pass for the example. One that changes under this share of
the whole picture is the example."""
COHERENT, CERTAIN = 0.3, 5.5
"""A match is tested if its phases agree this well, and its log-odds are lower than these."""
EXACT, BETTER, MIRRORED = 0.5, 2.0, -2.0
"""Where its mirror's phases agree this well and it leads by so much, a match has at most these log-odds."""


def _reflections(cutout: Cutout) -> list[Array]:
    """3 x 3 each, about the centre: those that leave the example nearly, but not quite, as it is."""
    if "reflections" not in cutout.derived:
        side, radius = 4 * RINGS + 1, np.linalg.norm(cutout.outline - cutout.center, axis=1).max()
        zoom = radius / (2 * RINGS) + 1e-6
        frame = geometry.shift(*(cutout.center - radius)) @ np.diag([zoom, zoom, 1])
        luma, cover = cutout.warp(frame, side, side, False)[0], cutout.cover(frame, side, side)
        picture = cover * (luma - np.vdot(cover, luma) / (cover.sum() + 1e-6) + cutout.plainness)
        radii = 2.0 * np.arange(1, RINGS + 1)[:, None]
        spots = radii * np.exp(2j * np.pi * np.arange(TURNS) / TURNS) + (side // 2) * (1 + 1j)
        rings = np.sqrt(radii) * picture[np.rint(spots.imag).astype(int), np.rint(spots.real).astype(int)]
        whole = np.vdot(rings, rings)
        rings -= rings.mean(axis=1, keepdims=True)
        # A reflection takes the angle a to n - a, so it correlates as each ring convolved with itself.
        likeness = np.fft.irfft(np.square(np.fft.rfft(rings)).sum(axis=0)) / (np.vdot(rings, rings) + 1e-9)
        changed = (1 - likeness.max()) * np.vdot(rings, rings) / (whole + 1e-9)
        is_peak = (
            (likeness > NEARLY) & (likeness >= np.roll(likeness, 1)) & (likeness > np.roll(likeness, -1))
        )
        peaks = sorted(np.flatnonzero(is_peak), key=lambda each: -likeness[each])[:MOST_AXES]
        flip = np.diag([1, -1, 1]) @ geometry.shift(*-cutout.center)
        cutout.derived["reflections"] = [
            geometry.shift(*cutout.center) @ geometry.turn(-360 * peak / TURNS) @ flip
            for peak in (peaks if changed > UNCHANGED else ())
        ]
    return list(cutout.derived["reflections"])


def _mirrored(cutout: Cutout) -> tuple[Cutout, Array]:
    """The example's mirror image, and the map from that to the example, both as given."""
    if "mirrored" not in cutout.derived:
        flip = np.array([[-1, 0, cutout.mask.shape[1] - 1], [0, 1, 0], [0, 0, 1]])
        other = Cutout(cutout.pixels[:, ::-1].copy(), cutout.mask[:, ::-1].copy(), cutout.matrix)
        cutout.derived["mirrored"] = other, cutout.matrix @ flip @ np.linalg.inv(cutout.matrix)
    return cutout.derived["mirrored"]


def doubt_if_mirrored(trials: Trials, rivals: Sequence[Trial]) -> None:
    """Take the odds from a label at one place, if it leads there and its mirror image fits clearly better.
    A solid that is known from several sides is spared, since its left may well mirror its right."""
    leader = best_first(rivals)[0]
    has_one_side = trials.examples.per_label[leader.label] <= 1 + len(leader.candidate.family)
    if not (has_one_side and MIRRORED < leader.odds < CERTAIN and leader.coherence > COHERENT):
        return
    others = []
    for reflection in _reflections(leader.cutout):
        cutout, back = _mirrored(leader.cutout)
        others.append(replace(leader, cutout=cutout, matrix=leader.matrix @ reflection @ back, look=None))
    trials.look(others)
    others = [each for each in others if each.odds > leader.odds]
    trials.look_closely(others)
    if any(each.odds > leader.odds + BETTER and each.coherence > EXACT for each in others):
        for each in rivals:
            if each.label == leader.label:
                each.odds = min(each.odds, MIRRORED)
