"""The public face of the pipeline."""

import copy
import os
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self, TypeVar

import numpy as np

from graphrec.arrays import Array
from graphrec.config import settings
from graphrec.config.recipe import recipe_of
from graphrec.detection import Detections, Label
from graphrec.errors import InputError, NotFittedError, SettingError
from graphrec.estimator import Estimator
from graphrec.inputs.images import is_one_image, read_image
from graphrec.inputs.masks import read_mask
from graphrec.pipeline import selection
from graphrec.pipeline.examples import Example
from graphrec.pipeline.intake import as_label, column, example_label, image_list, take_examples, taught
from graphrec.pipeline.model import Model
from graphrec.pipeline.stages import Candidate, Query, Search
from graphrec.ranges import whole_number
from graphrec.work import Work, one_blas_thread

T = TypeVar("T")
_UNSET: Any = object()
_SWAP = threading.Lock()
os.register_at_fork(before=_SWAP.acquire, after_in_parent=_SWAP.release, after_in_child=_SWAP.release)


@dataclass(frozen=True)
class Trace:
    """Every step of one answer."""

    query: Query
    proposed: list[Candidate]
    """The read-out's candidates."""
    verified: list[Candidate]
    """The verifier's, best first; the same as `proposed` without one."""
    detections: Detections


class Recognizer(Estimator):
    """Learns objects from example pictures and finds them in other images.

    A keyword of None takes the preset's value. docs/api.md describes each.

    Args:
        preset: `default`, `model-graph`, `neural-map` or `category`.
        features, memory, readout, verifier: replace a part of the preset, by a name, a
            `(name, {parameters})` pair, an instance or, for the first two, a list.
        rotation: the largest turn searched either way, in degrees.
        scale: a factor either way, or `(low, high)`, relative to the example as given.
        min_size: the smallest object sought, in pixels.
        transform: caps the fit at `rigid`, `similarity`, `affine` or `perspective`.
        threshold: the lowest score that `detect` reports, or `{label: score}` for some labels.
        theta, weighting: the saliency read-out's selection factor, and `entropy` or `uniform` votes.
        channels: the order of colours in arrays: `rgb`, or `bgr` for OpenCV's.
        workers: threads; by default every usable core.
        random_state: the seed.
        progress: whether long work shows a progress bar on a terminal.
    """

    def __init__(
        self,
        preset: str = "default",
        *,
        features: Any = None,
        memory: Any = None,
        readout: Any = None,
        verifier: Any = None,
        rotation: float | None = None,
        scale: float | tuple[float, float] | None = None,
        min_size: float | None = None,
        transform: str | None = None,
        threshold: float | Mapping[Any, float] | None = None,
        theta: float | tuple[float, ...] | Mapping[str, float] | None = None,
        weighting: str | None = None,
        channels: str = "rgb",
        workers: int | None = None,
        random_state: int | None = 0,
        progress: bool = True,
    ) -> None:
        self.preset = preset
        self.features = features
        self.memory = memory
        self.readout = readout
        self.verifier = verifier
        self.rotation = rotation
        self.scale = scale
        self.min_size = min_size
        self.transform = transform
        self.threshold = threshold
        self.theta = theta
        self.weighting = weighting
        self.channels = channels
        self.workers = workers
        self.random_state = random_state
        self.progress = progress

    channels = "rgb"  # for a pickle that has none
    _model: Model | None = None
    _learned_with: Mapping[str, Any] = {}

    # Learning

    def fit(
        self,
        images: Any,
        labels: Any,
        masks: Any = None,
        boxes: Any = None,
        poses: Any = None,
        categories: Any = None,
    ) -> Self:
        """Learn these examples, and only these.

        Args:
            images: paths, bytes, open files, PIL images or arrays.
            labels: text or a number for each. None makes it a counter-example: what it matches best
                is not reported.
            masks: one for each image, or None there. Without one, alpha is the mask; failing that, a
                plain background is left out where the preset does so. False keeps whole pictures.
            boxes: (left, top, right, bottom) for each image, or None there.
            poses: your own angles in degrees for each, such as a turntable's.
            categories: maps each partitioning's name to one value for each image, coarse to fine.
        """
        model = self._first_model(images, labels, masks, boxes, poses, categories)
        if not model.classes:
            raise InputError("every label is None, which leaves nothing to find")
        self._adopt(model)
        return self

    def _first_model(self, *columns: Any) -> Model:
        keywords = self.get_params()
        search, work = settings.search_of(keywords), settings.work_of(keywords)
        model = Model.empty(recipe_of(keywords), search)
        settings.check_honoured(keywords, search, model)
        with work.running() as work:
            return taught(model, take_examples(model, *columns, work=work), work)

    def partial_fit(
        self,
        images: Any,
        labels: Any,
        masks: Any = None,
        boxes: Any = None,
        poses: Any = None,
        categories: Any = None,
        *,
        classes: Any = None,
    ) -> Self:
        """Add examples, of known or new labels. The arguments are those of `fit`.

        `classes` is scikit-learn's list of all labels. It is not needed, and only checked against these.
        """
        if classes is not None:
            images = image_list(images)
            labels = column("labels", labels, len(images))
            for label in set(map(example_label, labels)).difference(map(example_label, classes), [None]):
                raise InputError(f"the label {label!r} is not among the classes")
        columns = (images, labels, masks, boxes, poses, categories)
        if self._model is None:
            first = self._first_model(*columns)
            with _SWAP:
                if self._model is None:
                    self._adopt(first)
                    return self
        model, _, work = self._ready(empty=True)
        examples = take_examples(model, *columns, work=work)
        return self._change(lambda model: taught(model, examples, work))

    def forget(self, label: Label | None = _UNSET, *, example: int | None = None) -> Self:
        """Remove every example of a label, or one example by its id. None removes the counter-examples."""
        by_label = example is None
        if label is _UNSET if by_label else not (label is _UNSET or label is None):
            raise InputError("forget takes either a label or example=ID")
        _, _, work = self._ready(empty=bool(self._model and self._model.examples))

        def reduce(model: Model) -> Model:
            keep = np.array(
                [each.label != label if by_label else each.id != example for each in model.examples]
            )
            if keep.all():
                named = "counter-examples" if label is None else f"label {label!r}"
                raise InputError(f"the model has no {named if by_label else f'example {example!r}'}")
            return model.reduced(keep, work)

        return self._change(reduce)

    def _change(self, change: Callable[[Model], Model]) -> Self:
        """Swap in a changed model; if another thread swapped first, change that one."""
        while (before := self._model) is not None:
            with one_blas_thread():
                after = change(before)
            with _SWAP:
                if self._model is before:
                    if isinstance(self.threshold, Mapping):  # a label takes its threshold with it
                        gone = set(before.classes).difference(after.classes)
                        self.threshold = {key: x for key, x in self.threshold.items() if key not in gone}
                    self._model = after
                    break
        return self

    def _adopt(self, model: Model) -> None:
        self._learned_with = {name: copy.deepcopy(getattr(self, name)) for name in settings.LEARNING}
        self._model = model

    # Answering

    def detect(
        self, image: Any, mask: Any = None, labels: Iterable[Label] | None = None, limit: int | None = None
    ) -> Detections:
        """Open set: every known object in an image, best first; empty when there is none.

        `mask` confines the search, `labels` keeps only those, and `limit` only so many.
        """
        model, search, work = self._ready()
        limit = None if limit is None else whole_number("limit", limit, 0)
        with work.running() as work:
            query = _query(model, search, work, image, mask, None)
            allowed = None if labels is None else _examples_of(model, labels)
            # Every label competes, or an unwanted object would be taken for a wanted look-alike.
            candidates = model.verify(query, model.propose(query))
            return selection.every_copy(model, query, candidates, limit, allowed)

    def detect_many(
        self, images: Iterable[Any], executor: Any = None, errors: str = "raise"
    ) -> Iterator[Any]:
        """`detect` on each image, lazily and in order, from any iterable, even an endless one.

        `executor` is a `concurrent.futures` executor or a `distributed.Client`. With
        `errors="return"`, a bad image gives its exception instead of a list.
        """
        from graphrec.batch import stream

        self._ready()
        if is_one_image(images):
            raise InputError("expected an iterable of images, but got one: use detect, or put it in a list")
        return stream(self, Recognizer.detect, images, executor, errors)

    def rank(self, image: Any, mask: Any = None, n: int = 1) -> Detections:
        """Closed set: the best placement of each of the n best labels, with no threshold."""
        model, search, work = self._ready()
        n = min(whole_number("n", n, 1), len(model.classes))
        with work.running() as work:
            query = _query(model, search, work, image, mask, n)
            return selection.best_labels(model, query, model.ranked(query), n)

    def predict(self, images: Any, masks: Any = None) -> Array:
        """Closed set: the best label for each image."""
        model, _, _ = self._ready()
        best = self._each(
            model, images, masks, None, lambda found: model.label_of[found[0].example] if found else 0
        )
        return _label_array(model.classes)[np.array(best, np.intp)]

    def label_scores(self, images: Any, masks: Any = None, n: int = 10) -> Array:
        """(images, labels): each label's best score, in the order of `classes_`. At least the n
        leading labels are examined; the others may score 0."""
        model, _, _ = self._ready()

        def scores(found: list[Candidate]) -> Array:
            row = np.zeros(len(model.classes))
            np.maximum.at(
                row, model.label_of[[each.example for each in found]], [each.score for each in found]
            )
            return row

        n = min(whole_number("n", n, 1), len(model.classes))
        return np.reshape(self._each(model, images, masks, n, scores), (-1, len(model.classes)))

    def predict_proba(self, images: Any, masks: Any = None) -> Array:
        """`label_scores`, with each row scaled to a sum of 1. They are not calibrated probabilities."""
        scores = self.label_scores(images, masks) + 1e-12
        return scores / scores.sum(axis=1, keepdims=True)

    def score(self, images: Any, labels: Any, masks: Any = None, *, sample_weight: Any = None) -> float:
        """The share of images that `predict` names rightly, each counted by its weight. Those whose
        label is None have no right name, and are left out."""
        predicted = self.predict(images, masks).tolist()
        truth = column("labels", labels, len(predicted))
        right = [got == want for got, want in zip(predicted, truth, strict=True)]
        named = np.array([want is not None for want in truth], bool)
        if truth and not named.any():
            raise InputError("every label is None, which leaves nothing to score")
        if sample_weight is None:
            return float(np.mean(right, where=named))
        weights = column("weights", sample_weight, len(right))
        try:
            return float(np.average(right, weights=named * np.asarray_chkfinite(weights, float)))
        except (TypeError, ValueError, ZeroDivisionError):
            raise InputError("sample_weight must be finite numbers whose sum is not 0") from None

    def smallest_sought(self, size: tuple[int, int]) -> float | None:
        """The length in pixels of the smallest object that is sought in an image of this (width, height).
        None where `scale` bounds the search instead, or the preset does not search sizes."""
        model, search, _ = self._ready()
        return model.framing.smallest_sought(search, size)

    def trace(self, image: Any, mask: Any = None) -> Trace:
        """`detect`, with all that led to its answer."""
        model, search, work = self._ready()
        with work.running() as work:
            query = _query(model, search, work, image, mask, None)
            proposed = list(model.propose(query))
            verified = model.verify(query, [copy.copy(candidate) for candidate in proposed])
            return Trace(query, proposed, verified, selection.every_copy(model, query, verified))

    def explain(self, image: Any, mask: Any = None) -> Any:
        """A picture of why an image gets its answer. Save it with `.save(path)`."""
        from graphrec.show import explain

        return explain(self, image, mask)

    def saliencies(self, image: Any, mask: Any = None) -> Any:
        """For each partitioning, the saliency of each of its categories (model graphs, eq. 12)."""
        return self._note("saliencies", image, mask)

    def salient_categories(self, image: Any, mask: Any = None) -> Any:
        """For each partitioning, the categories within theta of the most salient (eq. 13)."""
        return self._note("salient", image, mask)

    def _note(self, name: str, image: Any, mask: Any) -> Any:
        model, search, work = self._ready()
        with work.running() as work:
            query = _query(model, search, work, image, mask, 1)
            model.propose(query)
        if name not in query.notes:
            raise SettingError(f"the read-out {model.recipe.readout.name!r} has no saliencies")
        return query.notes[name]

    def _each(
        self, model: Model, images: Any, masks: Any, n: int | None, answer: Callable[[list[Candidate]], T]
    ) -> list[T]:
        _, search, work = self._ready()
        images = image_list(images)
        masks = column("masks", masks, len(images))
        with work.running() as work:
            inner = replace(work, workers=max(1, work.workers // max(1, len(images))), progress=False)

            def one(row: int) -> T:
                query = _query(model, search, inner, images[row], masks[row], n or 1)
                query.label_only = n is None
                return answer(model.ranked(query))

            return list(work.map(one, range(len(images)), "recognising"))

    def _ready(self, empty: bool = False) -> tuple[Model, Search, Work]:
        """The model, with the settings as they are now."""
        model, keywords = self._model, self.get_params()
        if model is None or not (model.examples or empty):
            raise NotFittedError("the recogniser knows no examples: call fit, or load a model")
        if not (model.classes or empty):
            raise NotFittedError("the recogniser knows only counter-examples: add an example with a label")
        for name, value in self._learned_with.items():
            if keywords[name] != value:
                raise SettingError(
                    f"{name} has changed since the model was learned: fit again, or set it back"
                )
        search = settings.search_of(keywords)
        settings.check_honoured(keywords, search, model)
        return model, search, settings.work_of(keywords)

    # What was learned

    @property
    def model_(self) -> Model:
        """The pipeline's parts and their contents. Read it; do not change it."""
        if self._model is None:
            raise NotFittedError("the recogniser has learned nothing: call fit, or load a model")
        return self._model

    @property
    def classes_(self) -> Array:
        """The labels, sorted. None, the counter-examples', is not among them."""
        return _label_array(self.model_.classes)

    @property
    def examples_(self) -> dict[int, Example]:
        """Each example by its id, with its `label`, `source`, `pose` and `categories`."""
        return {example.id: example for example in self.model_.examples}

    def single_threaded(self) -> Self:
        """A recogniser that shares this one's model and uses one thread."""
        return copy.copy(self).set_params(workers=1, progress=False)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to one file. A failure leaves any file that was there whole."""
        from graphrec.saving import snapshot

        snapshot.save(self, path)

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        return twin

    def __getstate__(self) -> dict[str, Any]:
        from graphrec.saving import snapshot

        state = None if self._model is None else snapshot.model_state(self._model)
        return {**vars(self), "_model": state}

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        from graphrec.saving import snapshot

        state = attributes["_model"]
        vars(self).update(attributes, _model=None if state is None else snapshot.restore_model(state))

    def __sklearn_is_fitted__(self) -> bool:
        return self._model is not None

    def _repr_html_(self) -> str:
        from graphrec.show.notebook import recognizer_html

        return recognizer_html(self)


def load(path: str | os.PathLike[str], **search_settings: Any) -> Recognizer:
    """Open a saved model, perhaps with other search settings."""
    from graphrec.saving import snapshot

    keywords, model = snapshot.load(path)
    recognizer = Recognizer(**keywords)
    recognizer._adopt(model)
    recognizer.set_params(**search_settings)._ready(empty=True)
    return recognizer


def _query(model: Model, search: Search, work: Work, image: Any, mask: Any, wanted: int | None) -> Query:
    if wanted is None:
        settings.check_thresholds(search, model)
    picture = read_image(image, partial(model.framing.reduction, model, search), work.channels)
    return Query(picture, picture.alpha if mask is None else read_mask(mask, picture), search, work, wanted)


def _examples_of(model: Model, labels: Any) -> Array:
    wanted = {as_label(label) for label in ([labels] if np.isscalar(labels) else labels)}
    for label in wanted.difference(model.classes):
        raise InputError(f"the model has no label {label!r}")
    return np.array([label in wanted for label in model.labels])[model.label_of]


def _label_array(labels: list[Label]) -> Array:
    """Labels in NumPy's own type where that keeps each one as it is."""
    array = np.array(labels)
    same = len(set(map(type, labels))) == 1 and array.tolist() == labels
    return array if same else np.array(labels, object)
