"""Interpolates the user's pose angles between neighbouring views of an object."""

from collections.abc import Sequence

import numpy as np

from graphrec import geometry
from graphrec.api import Array, Candidate, Gallery
from graphrec.detection import Pose

from . import shapes

NEIGHBOURING = 100
"""Degrees. Views further apart are not interpolated."""
EXACT = 0.25
"""As the phases' coherence comes within this of 1, the image is taken to show the matched view itself."""


def interpolated(
    examples: Gallery, found: Candidate, proposed: Sequence[Candidate], coherence: float
) -> Pose | None:
    """Along each angle, the mean of the matched view and its two neighbours, weighted by their votes."""
    example = examples[found.example]
    if example.pose is None:
        return None
    own = np.array(example.pose, ndmin=1)
    kin = [
        other
        for other in np.flatnonzero(examples.label_of == examples.label_of[found.example]).tolist()
        if (pose := examples[other].pose) is not None and np.size(pose) == len(own)
    ]
    poses = np.array([np.array(examples[other].pose, ndmin=1) for other in kin])
    offsets = (poses - own + 180) % 360 - 180
    distances, axes = np.linalg.norm(offsets, axis=1), np.abs(offsets).argmax(axis=1)
    near = (distances > 0) & (distances <= NEIGHBOURING)
    if not near.any():
        return example.pose

    def place(candidate: Candidate) -> Array:
        return geometry.apply(candidate.matrix, examples[candidate.example].cutout.center[None])

    here, reach = place(found), example.cutout.size * shapes.scale_of(found.matrix, example.cutout) / 2

    def weight(view: int) -> float:
        same = (each for each in proposed if each.example == view)
        votes = (each.votes for each in same if np.linalg.norm(place(each) - here) < reach)
        return max(votes, default=0.0)

    mean, freedom = own.copy(), np.clip((1 - coherence) / EXACT, 0, 1)
    for axis in range(len(own)):
        sides = [np.flatnonzero(near & (axes == axis) & (sign * offsets[:, axis] > 0)) for sign in (-1, 1)]
        rows = [kin.index(found.example), *(side[distances[side].argmin()] for side in sides if len(side))]
        weights = np.array([weight(kin[row]) for row in rows])
        # What all three views draw says nothing about the angle.
        weights -= weights.min() if len(rows) == 3 else 0
        mean[axis] += freedom * offsets[rows, axis] @ weights / (weights.sum() + 1e-9)
    # Wrap into the range that the user's own angles use.
    lowest = np.where(poses.min(axis=0) < 0, -180, 0)
    mean = (mean.round(3) - lowest) % 360 + lowest
    return tuple(mean.tolist()) if isinstance(example.pose, tuple) else float(mean[0])
