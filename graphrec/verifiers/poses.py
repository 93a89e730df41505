"""Interpolates the user's pose angles between neighbouring views of an object."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from ..detection import Pose
from ..examples import Cutout

if TYPE_CHECKING:
    from ..model import Model

NEIGHBOURING = 100
"""Degrees. Views further apart are not interpolated."""


def interpolated(model: "Model", position: int, similarity: Callable[[Cutout], float]) -> Pose | None:
    """The pose of an object that matched an example best, given how well any view matches it.

    Along each angle, similarity is taken to fall off in straight lines either side of the truth.
    """
    example = model.examples[position]
    if example.pose is None:
        return None
    own = np.array(example.pose, ndmin=1)
    kin = (model.examples[other] for other in np.flatnonzero(model.label_of == model.label_of[position]))
    views = [view for view in kin if view.pose is not None and np.size(view.pose) == len(own)]
    poses = np.array([np.array(view.pose, ndmin=1) for view in views])
    offsets = (poses - own + 180) % 360 - 180
    distances, axes = np.linalg.norm(offsets, axis=1), np.abs(offsets).argmax(axis=1)
    if not ((distances > 0) & (distances <= NEIGHBOURING)).any():
        return example.pose
    here, pose = similarity(example.cutout), own.copy()
    for axis in range(len(own)):
        sides = []  # the similarity of the nearest view on each side, and its offset
        for sign in (-1, 1):
            beside = np.flatnonzero(
                (axes == axis) & (sign * offsets[:, axis] > 0) & (distances <= NEIGHBOURING)
            )
            if len(beside):
                nearest = beside[distances[beside].argmin()]
                sides.append((similarity(views[nearest].cutout), offsets[nearest, axis]))
        if sides:
            (near, offset), far = max(sides), min(sides)[0]
            if len(sides) == 2:
                share = (near - far) / (2 * max(here - far, 1e-6))
            else:
                share = (1 - here) / max(2 - here - near, 1e-6)
            pose[axis] += offset * np.clip(share, 0, 0.5)
    # Wrap into the range that the user's own angles use.
    lowest = np.where(poses.min(axis=0) < 0, -180, 0)
    pose = (pose - lowest) % 360 + lowest
    return tuple(pose.tolist()) if isinstance(example.pose, tuple) else float(pose[0])
