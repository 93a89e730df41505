"""Runs a model's stages, in order, on the images of one call."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from graphrec.api import Array, Candidate, InputError, Lookup, Query, Saliencies, Search, SettingError, Work
from graphrec.config.settings import check_thresholds
from graphrec.detection import Detection, Detections, Label
from graphrec.inputs.columns import as_label, column, image_list, label_array
from graphrec.inputs.windows import Shot, read_shot
from graphrec.pipeline import selection
from graphrec.pipeline.model import Model
from graphrec.ranges import whole_number

T = TypeVar("T")


@dataclass(frozen=True)
class Trace:
    """Every step of one answer."""

    query: Query
    lookups: list[Lookup]
    proposed: Sequence[Candidate]
    """The read-out's candidates."""
    verified: list[Candidate]
    """The verifier's, best first; the same as `proposed` without one."""
    detections: Detections


@dataclass(frozen=True)
class Searcher:
    """A model, with the settings as they were when the call began. `Recognizer` documents the verbs."""

    model: Model
    search: Search
    work: Work

    def detect(
        self, image: Any, mask: Any, labels: Iterable[Label] | None, limit: int | None, region: Any = None
    ) -> Detections:
        shot = self._read(image, mask, region)
        return _in_whole_image(self._open_set(shot, labels, limit).detections, shot)

    def trace(self, image: Any, mask: Any, region: Any = None) -> Trace:
        """With a region, the trace is that of the region as an image of its own."""
        trace = self._open_set(self._read(image, mask, region))
        return replace(trace, proposed=list(trace.proposed))

    def _open_set(self, shot: Shot, labels: Iterable[Label] | None = None, limit: int | None = None) -> Trace:
        model, limit = self.model, None if limit is None else whole_number("limit", limit, 0)
        check_thresholds(self.search, model.examples)
        with self.work.running() as work:
            query = Query(shot.picture, shot.mask, self.search, work, None)
            allowed = None if labels is None else self._examples_of(labels)
            # Every label competes, or an unwanted object would be taken for a wanted look-alike.
            lookups = model.look_up(query)
            proposed = model.propose(query, lookups)
            verified = model.verify(query, lookups, proposed)
            selected = selection.every_copy(model.examples, query, verified, limit, allowed)
            return Trace(query, lookups, proposed, verified, self._reported(query, selected, proposed))

    def rank(self, image: Any, mask: Any, n: int, region: Any = None) -> Detections:
        n, shot = self._at_most(n), self._read(image, mask, region)
        with self.work.running() as work:
            query, proposed, verified = self._ranked(Query(shot.picture, shot.mask, self.search, work, n))
            selected = selection.best_labels(self.model.examples, query, verified, n)
            return _in_whole_image(self._reported(query, selected, proposed), shot)

    def predict(self, images: Any, masks: Any) -> Array:
        examples = self.model.examples
        best = self._each(
            images, masks, None, lambda found: examples.label_of[found[0].example] if found else 0
        )
        return label_array(examples.classes)[np.array(best, np.intp)]

    def label_scores(self, images: Any, masks: Any, n: int) -> Array:
        label_of, count = self.model.examples.label_of, len(self.model.examples.classes)

        def scores(found: list[Candidate]) -> Array:
            row = np.zeros(count)
            np.maximum.at(row, label_of[[each.example for each in found]], [each.score for each in found])
            return row

        return np.reshape(self._each(images, masks, self._at_most(n), scores), (-1, count))

    def saliencies(self, image: Any, mask: Any) -> Saliencies:
        with self.work.running() as work:
            query = self.query(image, mask, work, 1)
            found = self.model.readout.saliencies(self.model.examples, query, self.model.look_up(query))
        if found is None:
            raise SettingError(f"{self.model.recipe.readout} has no saliencies")
        return found

    def query(
        self, image: Any, mask: Any, work: Work, wanted: int | None = None, label_only: bool = False
    ) -> Query:
        """An image and its mask, read."""
        picture, inside, _ = self._read(image, mask)
        return Query(picture, inside, self.search, work, wanted, label_only)

    def _read(self, image: Any, mask: Any, region: Any = None) -> Shot:
        return read_shot(
            image, mask, region, partial(self.model.views.reduction, self.search), self.work.channels
        )

    def _ranked(self, query: Query) -> tuple[Query, Sequence[Candidate], list[Candidate]]:
        """Closed set: the query as it was put, the proposed candidates, and the verified ones that can be
        answers."""
        model = self.model
        if model.examples.counter_examples and query.wanted:  # they may take one of the leading places
            query = replace(query, wanted=query.wanted + 1, label_only=False)
        lookups = model.look_up(query)
        proposed = model.propose(query, lookups)
        verified = model.verify(query, lookups, proposed)
        return query, proposed, [each for each in verified if model.examples[each.example].label is not None]

    def _reported(
        self, query: Query, selected: list[selection.Selected], proposed: Sequence[Candidate]
    ) -> Detections:
        def report(each: selection.Selected) -> Detection:
            found = self.model.refine(query, each.candidate, proposed)
            return selection.detection_of(self.model.examples[found.example], each._replace(candidate=found))

        return Detections(query.work.map(report, selected))

    def _each(
        self, images: Any, masks: Any, n: int | None, answer: Callable[[list[Candidate]], T]
    ) -> list[T]:
        images = image_list(images)
        masks = column("masks", masks, len(images))
        with self.work.running() as work:
            inner = replace(work, workers=max(1, work.workers // max(1, len(images))), progress=False)

            def one(row: int) -> T:
                return answer(self._ranked(self.query(images[row], masks[row], inner, n or 1, n is None))[2])

            return list(work.map(one, range(len(images)), "recognising"))

    def _at_most(self, n: int) -> int:
        return min(whole_number("n", n, 1), len(self.model.examples.classes))

    def _examples_of(self, labels: Any) -> Array:
        examples = self.model.examples
        wanted = {as_label(label) for label in ([labels] if np.isscalar(labels) else labels)}
        for label in wanted.difference(examples.classes):
            raise InputError(f"the model has no label {label!r}")
        return np.array([label in wanted for label in examples.labels])[examples.label_of]


def _in_whole_image(found: Detections, shot: Shot) -> Detections:
    """The stages see a region as an image of its own, and so need know nothing of it."""
    return Detections(each.shifted(*shot.origin) for each in found) if any(shot.origin) else found
