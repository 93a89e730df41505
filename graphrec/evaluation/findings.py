"""Weak and near-duplicate examples, judged from the stored pictures without running any query."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np

from graphrec.api import Cutout, Example, pixels
from graphrec.arrays import Array
from graphrec.inputs.images import BACKDROP
from graphrec.pipeline.model import Model

if TYPE_CHECKING:
    from graphrec.recognizer import Recognizer

SMALL = 40  # pixels along the object's long side
FLAT = 24  # grey levels between its darkest and its brightest parts
SPARSE = 0.1  # of the median number of features
ALIKE = 0.1  # the difference of two thumbnails, as a share of their own variation
SIDE, NEIGHBOURS, COMPONENTS = 24, 4, 10


@dataclass(frozen=True)
class Finding:
    """Something about the examples that is worth a look."""

    kind: Literal["conflict", "weak", "duplicate"]
    """A conflict is a set of near-duplicates under different labels."""
    examples: tuple[int, ...]
    """Their ids."""
    message: str

    def __str__(self) -> str:
        return self.message


def audit(recognizer: "Recognizer") -> list[Finding]:
    """Conflicts, then weak examples, then groups of near-duplicates."""
    model = recognizer.model_
    if not model.examples:
        return []
    thumbnails = np.stack([_thumbnail(example.cutout) for example in model.examples])
    findings = [*_weak(model), *(_twins([model.examples[i] for i in group]) for group in _groups(thumbnails))]
    return sorted(
        findings, key=lambda each: (("conflict", "weak", "duplicate").index(each.kind), each.examples)
    )


def _name(example: Example) -> str:
    return f"#{example.id} ({example.quoted}{f', {example.source}' if example.source else ''})"


def _weak(model: Model) -> Iterator[Finding]:
    counts = sum((channel.counts for channel in model.channels), np.zeros(len(model.examples), int))
    usual = np.median(counts)
    for example, count in zip(model.examples, counts, strict=True):
        cutout = example.cutout
        step = max(1, min(cutout.mask.shape) // 32)
        contrast = max(int(np.ptp(plane)) for plane in cutout.pixels[::step, ::step].T)
        if cutout.size < SMALL:
            reason = f"the object is only {cutout.size:.0f} px long"
        elif contrast < FLAT:
            reason = f"its contrast is only {contrast} levels of 255"
        elif count < SPARSE * usual:
            reason = f"it gives {count} features, where {usual:.0f} is usual"
        else:
            continue
        yield Finding("weak", (example.id,), f"example {_name(example)} is weak: {reason}")


def _thumbnail(cutout: Cutout) -> Array:
    """uint8 (SIDE * SIDE, 3): the object alone, in the middle of a square that it fills."""
    cutout = pixels.cropped(cutout, *pixels.bounds(cutout.mask))
    height, width = (
        max(2, 2 * round(SIDE / 2 * each / max(cutout.mask.shape))) for each in cutout.mask.shape
    )
    alone = np.where(cutout.mask[..., None], cutout.pixels, np.uint8(BACKDROP))
    small = pixels.resized(Cutout(alone, np.ones_like(cutout.mask), cutout.matrix), width, height).pixels
    square = np.full((SIDE, SIDE, 3), BACKDROP, np.uint8)
    square[(SIDE - height) // 2 :, (SIDE - width) // 2 :][:height, :width] = small
    return square.reshape(-1, 3)


def _groups(thumbnails: Array) -> list[list[int]]:
    """Sets of thumbnails joined by close pairs. Only each one's neighbours in a few principal
    components are compared in full, so the cost is n log n."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components
    from scipy.spatial import KDTree

    count = len(thumbnails)
    flat = thumbnails.reshape(count, -1)
    blocks = [slice(start, start + 1024) for start in range(0, count, 1024)]
    sample = flat[:: count // 256 + 1].astype(np.float32)
    axes = np.linalg.svd(sample - sample.mean(axis=0), full_matrices=False)[2][:COMPONENTS]
    codes = np.concatenate([flat[block] @ axes.T for block in blocks])
    nearest = KDTree(codes).query(codes, list(range(1, min(NEIGHBOURS, count) + 1)))[1]
    close = np.empty(nearest.shape, bool)
    for block in blocks:
        own = thumbnails[block].astype(np.float32)
        differences = np.square(thumbnails[nearest[block]] - own[:, None]).mean(axis=(2, 3))
        close[block] = differences <= ALIKE**2 * own.var(axis=1).mean(axis=1, keepdims=True)
    rows = np.nonzero(close)[0]
    links = coo_array((np.ones(len(rows)), (rows, nearest[close])), (count, count))
    groups: dict[int, list[int]] = {}
    for position, group in enumerate(connected_components(links, directed=False)[1].tolist()):
        groups.setdefault(group, []).append(position)
    return [group for group in groups.values() if len(group) > 1]


def _twins(examples: Sequence[Example]) -> Finding:
    ids, one_each = (
        tuple(each.id for each in examples),
        list({each.label: each for each in examples}.values()),
    )
    conflict = len(one_each) > 1
    first, second = (one_each if conflict else examples)[:2]
    names = f"{_name(first)} and {_name(second)}"
    if len(ids) > 2:
        names = f"{_name(first)}, {_name(second)} and {len(ids) - 2} more"
    if conflict:
        return Finding("conflict", ids, f"examples {names} look the same, but their labels differ")
    return Finding("duplicate", ids, f"examples {names} are near-duplicates")
