"""What a model keeps of each example: enough to explain an answer and to learn it all again."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from graphrec import geometry
from graphrec.arrays import Array
from graphrec.detection import Label, Pose
from graphrec.lazy import kept
from graphrec_ext.contours import contours
from graphrec_ext.regions import Region
from graphrec_ext.warp import Mipmap

RIM = 16
CONTOUR_TOLERANCE = 0.8
"""Pixels by which a contour may cut a corner, which is enough to hide the steps of a slanted side."""


@dataclass(frozen=True, eq=False)
class Cutout:
    """An example's picture at working size."""

    pixels: Array
    """uint8 (height, width, 1 or 3)."""
    mask: Array
    """bool (height, width); never empty."""
    matrix: Array
    """3 x 3, from `pixels` to the example as given."""
    derived: dict[str, Any] = field(default_factory=dict, init=False, repr=False)
    """What stages have worked out from it, and keep for as long as it lives."""

    @property
    def shape(self) -> tuple[int, ...]:
        """That of `pixels`, which it does not unpack."""
        return self.pixels.shape

    @kept
    def outline(self) -> Array:
        """(N, 2): the mask's convex hull, in the example as given."""
        hull = geometry.hull(self.mask)
        middle = (hull.min(axis=0) + hull.max(axis=0)) / 2
        # A reduced pixel covers several given ones; reach the centres of the outermost.
        reach = (np.diag(self.matrix)[:2] - 1) / 2
        return geometry.apply(self.matrix, hull) + np.sign(hull - middle) * reach

    @kept
    def contours(self) -> tuple[Array, ...]:
        """The mask's true outline and its holes, each (N, 2), in the example as given."""
        return tuple(geometry.apply(self.matrix, each) for each in contours(self.mask, CONTOUR_TOLERANCE))

    @kept
    def center(self) -> Array:
        """(2,): the mask's centroid, in the example as given."""
        return geometry.apply(self.matrix, geometry.centroid(self.mask)[None])[0]

    @kept
    def bounds(self) -> tuple[float, ...]:
        """The left, top, right and bottom of the outline."""
        return (*self.outline.min(axis=0).tolist(), *self.outline.max(axis=0).tolist())

    @kept
    def size(self) -> float:
        """The long side of the mask's bounding rectangle, in the example as given."""
        left, top, right, bottom = self.bounds
        return max(right - left, bottom - top) + 1

    @kept
    def area(self) -> float:
        """Of the mask, in the example as given."""
        return float(np.count_nonzero(self.mask) * self.matrix[0, 0] * self.matrix[1, 1])

    @kept
    def is_loose(self) -> bool:
        """Whether it is a whole rectangle, such as a box in a photo, and so may hold some background."""
        return bool(self.mask.all())

    @kept
    def plainness(self) -> float:
        """From 0 for a printed object to 1 for one with nothing but its outline."""
        zoom = max(self.size / 64, self.matrix[0, 0])
        width, height = (np.ptp(self.outline, axis=0) // zoom + 2).astype(int).tolist()
        matrix = geometry.shift(*self.outline.min(axis=0)) @ np.diag([zoom, zoom, 1])
        planes, solid = self.warp(matrix, height, width), self.cover(matrix, height, width) > 0.99
        solid = solid[:-2] & solid[2:]
        solid = solid[:, :-2] & solid[:, 2:]
        steps = np.abs(planes[:, 1:, 1:] - planes[:, :-1, :-1]) + np.abs(
            planes[:, 1:, :-1] - planes[:, :-1, 1:]
        )
        inner = steps.sum(axis=0)[1:-1, 1:-1][solid[1:, 1:] & solid[:-1, :-1]]
        return float(np.clip(2 - inner.sum() / max(1, inner.size) / 0.03, 0, 1))

    def warp(self, matrix: Array, height: int, width: int, colour: bool = True) -> Array:
        """A view's planes, given the matrix from that view to the example as given."""
        return self._mipmap.warp(matrix, height, width, colour and self.pixels.shape[2] == 3)

    def cover(self, matrix: Array, height: int, width: int) -> Array:
        """float32: how much of each pixel of such a view the mask covers."""
        return self._mask_mipmap.warp(matrix, height, width, False)[0]

    @kept
    def _mipmap(self) -> Mipmap:
        if self.is_loose:
            return Mipmap(self.pixels, self.matrix)
        # Halving would blend a thin margin with the object, which a warp would then repeat outwards.
        framed = np.pad(self.pixels, [(RIM // 2, RIM // 2)] * 2 + [(0, 0)], "edge")
        return Mipmap(framed, self.matrix @ geometry.shift(-RIM // 2, -RIM // 2))

    @kept
    def _mask_mipmap(self) -> Mipmap:
        height, width = self.mask.shape
        framed = np.zeros((height + 2 * RIM, width + 2 * RIM, 1), np.uint8)  # a warp repeats the edge
        framed[RIM:-RIM, RIM:-RIM, 0] = self.mask * np.uint8(255)
        return Mipmap(framed, self.matrix @ geometry.shift(-RIM, -RIM))

    @kept
    def region(self) -> Region:
        """The mask as a spread of points."""
        return Region(self.mask, self.matrix)

    @kept
    def landmarks(self) -> Array:
        """The centre, the four corners of the outline's bounding rectangle, and the outline."""
        return np.vstack([self.center, geometry.rectangle(self.outline), self.outline])

    @kept
    def digest(self) -> bytes:
        """Equal for equal pictures and masks."""
        digest = hashlib.sha256(repr(self.pixels.shape).encode())
        for array in (self.pixels, self.mask, self.matrix):
            digest.update(np.ascontiguousarray(array).data)
        return digest.digest()


@dataclass(frozen=True, eq=False)
class Example:
    """One learned picture of an object."""

    id: int
    """Stable, and never used again."""
    label: Label | None
    """None for a counter-example, which has no categories either."""
    source: str | None
    """The file that it came from."""
    pose: Pose | None
    categories: Mapping[str, Label]
    cutout: Cutout = field(repr=False)

    @property
    def caption(self) -> str:
        """Its label, for people to read."""
        return "counter-example" if self.label is None else str(self.label)

    @property
    def quoted(self) -> str:
        """Its label within a message."""
        return "a counter-example" if self.label is None else repr(self.label)


class Gallery(tuple[Example, ...]):
    """All of a model's examples. Parts refer to one by its position here."""

    @kept
    def classes(self) -> list[Label]:
        """The labels that can be answers, sorted; numbers come before text."""
        named = {example.label for example in self if example.label is not None}
        return sorted(named, key=lambda x: (isinstance(x, str), x))

    @kept
    def counter_examples(self) -> int:
        """How many examples have the label None."""
        return sum(example.label is None for example in self)

    @kept
    def labels(self) -> list[Label | None]:
        """All that compete: the classes, then None if there are counter-examples. Up to the selection,
        None is a label like any other."""
        return [*self.classes, None] if self.counter_examples else [*self.classes]

    @kept
    def label_of(self) -> Array:
        """int32: for each example, the position of its label in `labels`."""
        positions = {label: position for position, label in enumerate(self.labels)}
        return np.array([positions[example.label] for example in self], np.int32)

    @kept
    def per_label(self) -> Array:
        """In the order of `labels`."""
        return np.bincount(self.label_of)

    @kept
    def any_grey(self) -> bool:
        """Whether some example has no colour."""
        return any(example.cutout.shape[2] == 1 for example in self)

    @property
    def partitionings(self) -> tuple[str, ...]:
        """The names under which every labelled example has a category, coarse to fine."""
        return next((tuple(each.categories) for each in self if each.label is not None), ())
