"""Good examples of one label that show the same side of the same part.

Only the first of them is sought. The others teach it what variation is normal.
"""

from collections import defaultdict

import numpy as np

from graphrec.api import Array, Cutout, Gallery

from .dense import Bar, Dense, Range
from .fitting import polish, settle
from .reference import Reference, reference_of
from .scene import Scene
from .template import template_of
from .twins import RIGID, turns_of

KIN = 0.8
"""The score that each of two examples must reach in the other's picture."""


def _pose_in(own: Cutout, other: Cutout) -> Array | None:
    """Of one example in another's picture, if it is there."""
    known = own.derived.setdefault("kin", {})
    if other.digest not in known:
        template, scene = template_of(own), Scene(other.pixels)
        if (dense := own.derived.get("kin search")) is None:
            dense = own.derived["kin search"] = Dense([template], [Range(180, 1, 1, False)], Bar(KIN * KIN))
        poses = settle(template, scene, dense.rough_poses(scene), RIGID, KIN).poses
        if len(poses) and len(twins := turns_of(own).twins.matrices):
            poses = np.concatenate([poses, settle(template, scene, poses[0] @ twins, RIGID, KIN).poses])
        poses = polish(template, scene, poses, RIGID)
        known[other.digest] = min(
            poses, key=lambda pose: reference_of(own).compare(scene, pose).misfit, default=None
        )
    return known[other.digest]


def _are_kin(leader: Cutout, other: Cutout) -> bool:
    return (
        np.allclose(leader.matrix[:2, :2], other.matrix[:2, :2], 1e-3)
        and leader.pixels.shape[2] == other.pixels.shape[2]
        and template_of(leader).length >= KIN * template_of(other).length
        and _pose_in(leader, other) is not None
    )


def families_of(examples: Gallery) -> dict[int, tuple[int, ...]]:
    """By the position of each leader, those of its followers. An answer names the leader, so they must agree
    with it in pose and categories; and each counter-example stands for itself."""
    leaders, followers = defaultdict[object, list[int]](list), dict[int, list[int]]()
    for position, example in enumerate(examples):
        alike = leaders[example.label, example.pose, tuple(example.categories.items())]
        leader = next((each for each in alike if _are_kin(examples[each].cutout, example.cutout)), None)
        if leader is not None:
            followers[leader].append(position)
            continue
        followers[position] = []
        if example.label is not None:
            alike.append(position)
    return {leader: tuple(members) for leader, members in followers.items()}


def varied_reference(leader: Cutout, followers: list[Cutout]) -> Reference:
    """The leader's reference, allowing for what its followers show."""
    if not followers:
        return reference_of(leader)
    key = [each.digest for each in followers]
    known, reference = leader.derived.get("varied", (None, None))
    if known != key:
        copies = [
            (Scene(each.pixels), pose) for each in followers if (pose := _pose_in(leader, each)) is not None
        ]
        reference = reference_of(leader).varied(copies)
        leader.derived["varied"] = key, reference
    return reference
