"""The contracts of the stages that graphrec itself supplies: views, read-outs and verifiers."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar

from graphrec.arrays import Array
from graphrec.detection import Graph, Label, Pose
from graphrec.inputs.images import Picture
from graphrec.lazy import kept
from graphrec.pipeline.examples import Cutout, Example
from graphrec.pipeline.parts import Part, State
from graphrec.pipeline.tables import Lookup, View
from graphrec.work import Work
from graphrec_ext.warp import Mipmap

if TYPE_CHECKING:
    from graphrec.pipeline.model import Model


@dataclass(frozen=True)
class Thresholds:
    """The lowest score that `detect` reports, for each label."""

    usual: float
    own: Mapping[Label, float] = field(default_factory=dict)
    """Of the labels that do not have the usual one."""

    def of(self, label: Label) -> float:
        return self.own.get(label, self.usual)

    @property
    def lowest(self) -> float:
        return min([self.usual, *self.own.values()])

    @property
    def highest(self) -> float:
        return max([self.usual, *self.own.values()])


@dataclass(frozen=True)
class Search:
    """The settings that change without learning again, with the preset's defaults filled in."""

    threshold: float = 0.5
    """Nothing is reported below it. Where labels have their own, it is the lowest."""
    rotation: float = 180.0
    scale: tuple[float, float] | None = None
    min_size: float | None = None
    transform: str = "perspective"
    theta: float | dict[str, float] | tuple[float, ...] = 0.9
    weighting: str = "entropy"
    by_label: Thresholds | None = None
    """Set where the keyword `threshold` is a mapping."""

    @property
    def thresholds(self) -> Thresholds:
        return self.by_label or Thresholds(self.threshold)


@dataclass
class Query:
    """One image on its way through the pipeline."""

    picture: Picture
    mask: Array | None
    """bool, the size of `picture.pixels`."""
    search: Search
    work: Work
    wanted: int | None
    """How many different labels a closed-set answer needs; None for `detect`, which wants all copies."""
    label_only: bool = False
    """Whether only the first candidate's label will be read, so that no score need be final."""
    views: Sequence[Sequence[View]] = ()
    """In runs (see `Framing.query_views`)."""
    finest_zoom: float = 1.0
    """Pixels of the image to one of the first view."""
    lookups: list[Lookup] = field(default_factory=list)
    """For each channel of the model, what it made of all the views. Empty if there are none."""
    notes: dict[str, Any] = field(default_factory=dict)
    """What a stage leaves for later ones and for `explain`, such as the saliencies."""

    @kept
    def mipmap(self) -> Mipmap:
        """The picture, ready to be resampled in the coordinates of the full-size image."""
        return Mipmap(self.picture.pixels, self.picture.matrix)


@dataclass(slots=True)
class Candidate:
    """An example that may be in the image."""

    example: int
    """Its position in `model.examples`."""
    score: float
    """From 0 to 1. A verifier replaces the read-out's."""
    matrix: Array
    """3 x 3, from the example as given to the image."""
    votes: float = 0.0
    """The read-out's evidence, in its own units."""
    family: tuple[int, ...] = ()
    """The positions of other examples, nearly the same picture, for which it stands."""
    graph: Graph | None = None
    pose: Pose | None = None
    """Replaces the example's own, where it was interpolated between views."""
    outline: Array | None = None
    """Replaces the example's own, in the example as given, where some of that proved to be background."""
    rejected: str = ""
    """Why `detect` must not report it, whatever its score."""


@dataclass
class Stage(Part):
    """A part with access to the whole model."""

    honours: ClassVar[frozenset[str]] = frozenset()
    """The fields of `Search` that it obeys. Setting one that no stage obeys is an error."""

    reads_descriptors: ClassVar[bool] = True
    """If no stage does, a query's descriptors are dropped once they have been matched."""

    def check(self, model: "Model") -> None:
        """Raise SettingError, naming both parts, if this cannot work with the model's other parts."""

    def learn(self, model: "Model", work: Work) -> None:
        """Catch up after examples were added or forgotten. The memories are already up to date."""

    def reopen(self, state: State, model: "Model") -> None:
        """Take `state` back, checking it against the restored examples and memories."""
        self.learn(model, Work())


@dataclass
class Framing(Stage, ABC):
    """Makes views: it owns cropping, resizing, background, turns and the pyramid."""

    def limit(self, reach: Search) -> None:
        """Called once, with the widest search that the model will have to serve."""

    @abstractmethod
    def keep(self, picture: Picture, mask: Array | None, find_background: bool) -> Cutout:
        """An example at working size. Raise InputError if it holds nothing to learn."""

    @abstractmethod
    def example_views(self, example: Example, turns: bool) -> list[View]:
        """The views to learn. `turns` is the calculator's: whether it handles rotation itself."""

    @abstractmethod
    def query_views(self, model: "Model", query: Query) -> Sequence[Sequence[View]]:
        """The views to search, finest first, in runs that are each one worker's task. A grey twin
        follows its view in the same run."""

    def smallest_sought(self, search: Search, size: tuple[int, int]) -> float | None:
        """The length of the smallest object that is sought in an image of this (width, height), if the
        search has such a bound."""
        return None

    def reduction(self, model: "Model", search: Search, size: tuple[int, int]) -> float:
        """The factor by which a query of this (width, height) may be reduced while it is decoded."""
        return 1.0


@dataclass
class Readout(Stage, ABC):
    """Turns matches into candidates."""

    @abstractmethod
    def candidates(self, model: "Model", query: Query) -> Sequence[Candidate]:
        """Best first; in a closed set, of `query.wanted` labels if possible."""


@dataclass
class Verifier(Stage, ABC):
    """Places and scores the candidates."""

    @abstractmethod
    def verify(self, model: "Model", query: Query, candidates: Sequence[Candidate]) -> list[Candidate]:
        """The candidates with their final scores, matrices and graphs, best first."""

    def polish(self, model: "Model", query: Query, candidate: Candidate) -> Candidate:
        """Refine what only a reported answer needs: its exact place and pose, but not its score."""
        return candidate
