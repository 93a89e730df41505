"""The answer: one object in one image."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from graphrec import geometry, markup
from graphrec.arrays import Array

Label = str | int | float | bool
Pose = float | tuple[float, ...]
Box = tuple[float, float, float, float]
ALTERNATIVES = 5
"""The most rival labels that a detection lists."""


@dataclass(frozen=True, eq=False)
class Graph:
    """A model graph laid over the image."""

    xy: Array
    """(N, 2): where each node lies in the image."""
    example_xy: Array
    """(N, 2): where it lies in the example as given."""
    similarities: Array
    """(N,): how well it matches, from 0 to 1."""
    hidden: Array | None = None
    """(N,): from the judge, the probability that something hides it. `similarities` is then the
    probability that the image shows it, and the rest is for something different in its place."""


@dataclass(frozen=True)
class Difference:
    """A place where an image departs from the example."""

    box: Box
    """Left, top, right and bottom in the image."""
    area: float
    """In the image's pixels."""
    strength: float
    """The area times how much it differs, where 1 is the example's whole contrast."""

    def shifted(self, x: float, y: float) -> "Difference":
        """The same, in an image whose origin lies that far to the left and up."""
        return replace(self, box=_shifted(self.box, x, y))

    def to_dict(self) -> dict[str, Any]:
        """Its fields, as JSON values."""
        return {"box": list(self.box), "area": self.area, "strength": self.strength}


def _shifted(box: Box, x: float, y: float) -> Box:
    return box[0] + x, box[1] + y, box[2] + x, box[3] + y


@dataclass(frozen=True, eq=False)
class Detection:
    """One object in one image. Coordinates are (x, y) in the full-size, upright image, with pixel
    centres on whole numbers."""

    label: Label
    score: float
    """From 0 to 1."""
    box: Box
    """Left, top, right and bottom round the mapped outline; not clipped to the frame."""
    center: tuple[float, float]
    """The mask's centroid, through `matrix`."""
    angle: float
    """Degrees in (-180, 180], counter-clockwise on screen."""
    scale: float
    symmetry: int
    """How many turns leave the example unchanged: 1, 2, 12 and so on, or 0 for a disc."""
    visible: float
    """The share of the object inside the frame."""
    example: int
    """The id of the example that matched."""
    pose: Pose | None
    categories: Mapping[str, Label]
    alternatives: tuple[tuple[Label, float], ...]
    """The rival labels at this place with their scores, best first."""
    matrix: Array = field(repr=False)
    """3 x 3, from the example as given to the image."""
    corners: Array = field(repr=False)
    """(4, 2): the mask's bounding rectangle clockwise from its top left, through `matrix`."""
    outline: Array = field(repr=False)
    """(N, 2): the mask's convex hull, through `matrix`."""
    graph: Graph | None = field(repr=False)
    differences: tuple[Difference, ...] = ()
    """Worst first. Empty for a good copy, and in presets that do not look."""
    example_contours: tuple[Array, ...] = field(default=(), repr=False)
    """`contours`, in the example as given."""

    @property
    def contours(self) -> list[Array]:
        """The mask's true outline and its holes, each (N, 2), through `matrix`."""
        return [geometry.apply(self.matrix, each) for each in self.example_contours] or [self.outline]

    def shifted(self, x: float, y: float) -> "Detection":
        """The same, in an image whose origin lies that far to the left and up."""
        return replace(
            self,
            box=_shifted(self.box, x, y),
            center=(self.center[0] + x, self.center[1] + y),
            matrix=geometry.shift(x, y) @ self.matrix,
            corners=self.corners + (x, y),  # noqa: RUF005
            outline=self.outline + (x, y),  # noqa: RUF005
            graph=self.graph and replace(self.graph, xy=self.graph.xy + (x, y)),  # noqa: RUF005
            differences=tuple(each.shifted(x, y) for each in self.differences),
        )

    def to_dict(self) -> dict[str, Any]:
        """Every field but the outlines and `graph`, as JSON values."""
        return {
            "label": self.label,
            "score": self.score,
            "box": list(self.box),
            "center": list(self.center),
            "angle": self.angle,
            "scale": self.scale,
            "symmetry": self.symmetry,
            "visible": self.visible,
            "example": self.example,
            "pose": list(self.pose) if isinstance(self.pose, tuple) else self.pose,
            "categories": dict(self.categories),
            "alternatives": [list(rival) for rival in self.alternatives],
            "differences": [each.to_dict() for each in self.differences],
            "matrix": self.matrix.tolist(),
            "corners": self.corners.tolist(),
        }

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Detection) and self.to_dict() == other.to_dict()

    def __hash__(self) -> int:
        return hash((self.label, self.score, self.box))

    def _cells(self) -> dict[str, str]:
        pose = () if self.pose is None else self.pose if isinstance(self.pose, tuple) else (self.pose,)
        return {
            "label": str(self.label),
            "score": f"{self.score:.2f}",
            "center": "{:.1f}, {:.1f}".format(*self.center),
            "angle": f"{self.angle:.1f}°",
            "scale": f"{self.scale:.2f}",
            "box": ", ".join(str(round(edge)) for edge in self.box),
            "pose": ", ".join(f"{angle:.0f}°" for angle in pose),
            "categories": " / ".join(map(str, self.categories.values())),
            "differences": str(len(self.differences) or ""),
            "alternatives": ", ".join(f"{label} {score:.2f}" for label, score in self.alternatives[:2]),
        }

    def _repr_html_(self) -> str:
        return Detections([self])._repr_html_()


class Detections(list[Detection]):
    """A list that shows itself as a table in Jupyter."""

    def _repr_html_(self) -> str:
        return markup.table(self, Detection._cells)
