"""The public face of the pipeline."""

import copy
import os
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any, Self

from graphrec.api import Example
from graphrec.arrays import Array
from graphrec.config import settings
from graphrec.config.compatibility import check_search
from graphrec.detection import Detections, Label
from graphrec.errors import InputError, NotFittedError, SettingError
from graphrec.estimator import Estimator, accuracy
from graphrec.inputs.columns import check_classes, column, image_list, label_array
from graphrec.inputs.images import is_one_image
from graphrec.pipeline.intake import first_model, listed, take_examples, taught, without
from graphrec.pipeline.model import Model
from graphrec.pipeline.searcher import Searcher, Trace
from graphrec.work import one_blas_thread

_UNSET: Any = object()
_SWAP = threading.Lock()
os.register_at_fork(before=_SWAP.acquire, after_in_parent=_SWAP.release, after_in_child=_SWAP.release)


class Recognizer(Estimator):
    """Learns objects from example pictures and finds them in other images.

    A keyword of None takes the preset's value. docs/api.md describes each.

    Args:
        preset: `default`, `parts`, `screen`, `model-graph`, `neural-map` or `category`.
        views, features, memory, readout, verifier: replace a part of the preset, by a name, a
            `(name, {parameters})` pair, an instance or, for features and memories, a list.
        rotation: the largest turn searched either way, in degrees.
        scale: a factor either way, or `(low, high)`, relative to the example as given.
        min_size: the smallest object sought, in pixels.
        transform: caps the fit at `rigid`, `similarity`, `affine` or `perspective`.
        polarity: `same`, or `any` to accept light for dark; for `parts` and `screen`.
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
        views: Any = None,
        features: Any = None,
        memory: Any = None,
        readout: Any = None,
        verifier: Any = None,
        rotation: float | None = None,
        scale: float | tuple[float, float] | None = None,
        min_size: float | None = None,
        transform: str | None = None,
        polarity: str | None = None,
        threshold: float | Mapping[Any, float] | None = None,
        theta: float | tuple[float, ...] | Mapping[str, float] | None = None,
        weighting: str | None = None,
        channels: str = "rgb",
        workers: int | None = None,
        random_state: int | None = 0,
        progress: bool = True,
    ) -> None:
        self.preset = preset
        self.views = views
        self.features = features
        self.memory = memory
        self.readout = readout
        self.verifier = verifier
        self.rotation = rotation
        self.scale = scale
        self.min_size = min_size
        self.transform = transform
        self.polarity = polarity
        self.threshold = threshold
        self.theta = theta
        self.weighting = weighting
        self.channels = channels
        self.workers = workers
        self.random_state = random_state
        self.progress = progress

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
        model = first_model(self.get_params(), images, labels, masks, boxes, poses, categories)
        if not model.examples.classes:
            raise InputError("every label is None, which leaves nothing to find")
        self._adopt(model)
        return self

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
            check_classes(labels, classes)
        columns = (images, labels, masks, boxes, poses, categories)
        if self._model is None:
            first = first_model(self.get_params(), *columns)
            with _SWAP:
                if self._model is None:
                    self._adopt(first)
                    return self
        ready = self._ready(empty=True)
        examples = take_examples(ready.model, *columns, work=ready.work)
        return self._change(lambda model: taught(model, examples, ready.work))

    def forget(
        self,
        label: Label | Iterable[Label | None] | None = _UNSET,
        *,
        example: int | Iterable[int] | None = None,
    ) -> Self:
        """Remove every example of a label, or one example by its id. None removes the counter-examples.

        Several labels or ids cost no more than one. If any is unknown, nothing changes.
        """
        if label is _UNSET if example is None else not (label is _UNSET or label is None):
            raise InputError("forget takes either a label or example=ID")
        work = self._ready(empty=bool(self._model and self._model.examples)).work
        doomed = listed(label if example is None else example)
        return self._change(lambda model: without(model, doomed, example is not None, work))

    def _change(self, change: Callable[[Model], Model]) -> Self:
        """Swap in a changed model; if another thread swapped first, change that one."""
        while (before := self._model) is not None:
            with one_blas_thread():
                after = change(before)
            with _SWAP:
                if self._model is before:
                    if isinstance(self.threshold, Mapping):  # a label takes its threshold with it
                        gone = set(before.examples.classes).difference(after.examples.classes)
                        self.threshold = {key: x for key, x in self.threshold.items() if key not in gone}
                    self._model = after
                    break
        return self

    def _adopt(self, model: Model) -> None:
        self._learned_with = {name: copy.deepcopy(getattr(self, name)) for name in settings.LEARNING}
        self._model = model

    # Answering

    def detect(
        self,
        image: Any,
        mask: Any = None,
        labels: Iterable[Label] | None = None,
        limit: int | None = None,
        *,
        region: Any = None,
    ) -> Detections:
        """Open set: every known object in an image, best first; empty when there is none.

        `mask` confines the search, `labels` keeps only those, and `limit` only so many. With a `region` of
        (left, top, right, bottom) only that is searched, at the cost of its area.
        """
        return self._ready().detect(image, mask, labels, limit, region)

    def detect_many(
        self, images: Iterable[Any], executor: Any = None, errors: str = "raise", *, region: Any = None
    ) -> Iterator[Any]:
        """`detect` on each image, lazily and in order, from any iterable, even an endless one.

        `executor` is a `concurrent.futures` executor or a `distributed.Client`. With
        `errors="return"`, a bad image gives its exception instead of a list.
        """
        from graphrec.batch import stream

        self._ready()
        if is_one_image(images):
            raise InputError("expected an iterable of images, but got one: use detect, or put it in a list")
        return stream(self, partial(Recognizer.detect, region=region), images, executor, errors)

    def rank(self, image: Any, mask: Any = None, n: int = 1, *, region: Any = None) -> Detections:
        """Closed set: the best placement of each of the n best labels, with no threshold."""
        return self._ready().rank(image, mask, n, region)

    def predict(self, images: Any, masks: Any = None) -> Array:
        """Closed set: the best label for each image."""
        return self._ready().predict(images, masks)

    def label_scores(self, images: Any, masks: Any = None, n: int = 10) -> Array:
        """(images, labels): each label's best score, in the order of `classes_`. At least the n
        leading labels are examined; the others may score 0."""
        return self._ready().label_scores(images, masks, n)

    def predict_proba(self, images: Any, masks: Any = None) -> Array:
        """`label_scores`, with each row scaled to a sum of 1. They are not calibrated probabilities."""
        scores = self.label_scores(images, masks) + 1e-12
        return scores / scores.sum(axis=1, keepdims=True)

    def score(self, images: Any, labels: Any, masks: Any = None, *, sample_weight: Any = None) -> float:
        """The share of images that `predict` names rightly, each counted by its weight. Those whose
        label is None have no right name, and are left out."""
        return accuracy(self.predict(images, masks).tolist(), labels, sample_weight)

    def smallest_sought(self, size: tuple[int, int]) -> float | None:
        """The length in pixels of the smallest object that is sought in an image of this (width, height).
        None where `scale` bounds the search instead, or the preset does not search sizes."""
        ready = self._ready()
        return ready.model.views.smallest_sought(ready.search, size)

    def trace(self, image: Any, mask: Any = None) -> Trace:
        """`detect`, with all that led to its answer."""
        return self._ready().trace(image, mask)

    def explain(self, image: Any, mask: Any = None, *, region: Any = None) -> Any:
        """A picture of why an image gets its answer. Save it with `.save(path)`."""
        from graphrec.show import explain

        ready = self._ready()
        return explain(ready.model, ready.trace(image, mask, region))

    def saliencies(self, image: Any, mask: Any = None) -> Any:
        """For each partitioning, the saliency of each of its categories (model graphs, eq. 12)."""
        return self._ready().saliencies(image, mask).values

    def salient_categories(self, image: Any, mask: Any = None) -> Any:
        """For each partitioning, the categories within theta of the most salient (eq. 13)."""
        return self._ready().saliencies(image, mask).salient

    def _ready(self, empty: bool = False) -> Searcher:
        """The model, with the settings as they are now."""
        model, keywords = self._model, self.get_params()
        if model is None or not (model.examples or empty):
            raise NotFittedError("the recogniser knows no examples: call fit, or load a model")
        if not (model.examples.classes or empty):
            raise NotFittedError("the recogniser knows only counter-examples: add an example with a label")
        for name, value in self._learned_with.items():
            if keywords[name] != value:
                raise SettingError(
                    f"{name} has changed since the model was learned: fit again, or set it back"
                )
        search = settings.search_of(keywords)
        check_search(keywords, search, model.recipe, model.reach)
        return Searcher(model, search, settings.work_of(keywords))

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
        return label_array(self.model_.examples.classes)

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

        snapshot.save(self._ready(empty=True).model, self.get_params(), path)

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

        return recognizer_html(repr(self), self._model.examples if self._model else None)


def find(
    example: Any, image: Any, preset: str = "default", *, region: Any = None, **settings: Any
) -> Detections:
    """Every copy of one example in an image, best first. `settings` are the recogniser's keywords.

    The label is the example's file name without its suffix, or `example`.
    """
    label = Path(example).stem if isinstance(example, str | os.PathLike) else "example"
    return Recognizer(preset).set_params(**settings).fit([example], [label]).detect(image, region=region)


def load(path: str | os.PathLike[str], **search_settings: Any) -> Recognizer:
    """Open a saved model, perhaps with other search settings."""
    from graphrec.saving import snapshot

    keywords, model = snapshot.load(path)
    recognizer = Recognizer(**keywords)
    recognizer._adopt(model)
    recognizer.set_params(**search_settings)._ready(empty=True)
    return recognizer
