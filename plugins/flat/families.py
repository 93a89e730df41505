"""Good examples of one label that show the same side of the same part.

Only the first of them is sought. The others teach it what variation is normal.
"""

from collections import defaultdict

import numpy as np

from graphrec.api import Array, Cutout, Gallery

from .dense import Bar, Dense, Range
from .derived import derived
from .fitting import polish, settle
from .reference import Reference, reference_of
from .scene import Scene
from .template import template_of
from .twins import RIGID, turns_of

KIN = 0.8
"""The score that a leader must reach in a follower's picture, and the share of its edges' length that it
must have."""
MOST_VARIED = 0.06
"""With differences that amount to more of its area, it is another model of the part, and is sought itself."""


@derived
def _search_of(cutout: Cutout) -> Dense:
    return Dense([template_of(cutout)], [Range(180, 1, 1, False)], Bar(KIN * KIN))


def _pose_in(own: Cutout, other: Cutout) -> Array | None:
    """Of one example in another's picture, if it is there."""
    known = own.derived.setdefault("kin", {})
    if other.digest not in known:
        template, scene = template_of(own), Scene(other.pixels)
        poses = settle(template, scene, _search_of(own).rough_poses(scene), RIGID, KIN).poses
        if len(poses) and len(twins := turns_of(own).twins.matrices):
            poses = np.concatenate([poses, settle(template, scene, poses[0] @ twins, RIGID, KIN).poses])
        poses = polish(template, scene, poses, RIGID)
        known[other.digest] = min(
            poses, key=lambda pose: reference_of(own).compare(scene, pose).misfit, default=None
        )
    return known[other.digest]


def _are_kin(leader: Cutout, other: Cutout) -> bool:
    most = MOST_VARIED * np.count_nonzero(leader.mask)
    is_outlined = not (leader.is_loose or other.is_loose)
    if (
        not np.allclose(leader.matrix[:2, :2], other.matrix[:2, :2], 1e-3)
        or leader.pixels.shape[2] != other.pixels.shape[2]
        or template_of(leader).length < KIN * template_of(other).length
        or (is_outlined and abs(np.count_nonzero(leader.mask) - np.count_nonzero(other.mask)) > most)
        or (pose := _pose_in(leader, other)) is None
    ):
        return False
    return bool(
        sum(blob[5] for blob in reference_of(leader).compare(Scene(other.pixels), pose).blobs) <= most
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
