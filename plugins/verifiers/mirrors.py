"""Mirror images. An example that is nearly the same in a mirror fits its mirror image nearly as well as
itself, so that is tried as a rival: each of the example's best reflections is laid where it lies."""

from collections.abc import Sequence

import numpy as np

from graphrec import geometry
from graphrec.api import Array, Cutout

from .look_alikes import Comparison
from .trials import Trial, Trials, best_first

TURNS, RINGS = 360, 16
"""Of the circles about the centre on which an example is compared with its reflections."""
NEARLY, EXACTLY, MOST_AXES = 0.3, 0.97, 4
"""Correlations with a reflection: under the first it could not pass for the example, and over the second
it is the example."""
COHERENCES = 0.3, 0.85
"""Below these phases, the map is too loose for pixels to decide. Above, nothing fits better."""
FAR_BETTER, MIRRORED = 0.5, -2.0
"""Where a reflection leaves under this share of the misfit, the log-odds are at most these."""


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
        rings -= rings.mean(axis=1, keepdims=True)
        # A reflection takes the angle a to n - a, so it correlates as each ring convolved with itself.
        likeness = np.fft.irfft(np.square(np.fft.rfft(rings)).sum(axis=0)) / (np.vdot(rings, rings) + 1e-9)
        is_peak = (
            (likeness > NEARLY) & (likeness >= np.roll(likeness, 1)) & (likeness > np.roll(likeness, -1))
        )
        peaks = sorted(np.flatnonzero(is_peak), key=lambda each: -likeness[each])[:MOST_AXES]
        flip = np.diag([1, -1, 1]) @ geometry.shift(*-cutout.center)
        cutout.derived["reflections"] = [
            geometry.shift(*cutout.center) @ geometry.turn(-360 * peak / TURNS) @ flip
            for peak in (peaks if likeness.max() < EXACTLY else ())
        ]
    return list(cutout.derived["reflections"])


def doubt_if_mirrored(trials: Trials, rivals: Sequence[Trial]) -> None:
    """Take the odds from a label at one place, if it leads there and its mirror image fits far better."""
    trial = best_first(rivals)[0]
    if trial.odds < MIRRORED or not COHERENCES[0] < trial.coherence < COHERENCES[1]:
        return
    if reflections := _reflections(trial.cutout):
        comparison = Comparison(trials.query.mipmap, trial.cutout, trial.matrix, False)
        best = min(comparison.misfit(trial.matrix @ each) for each in reflections)
        if best < FAR_BETTER * comparison.misfit(trial.matrix):
            for each in rivals:
                if each.label == trial.label:
                    each.odds = min(each.odds, MIRRORED)
