"""Puts each labelled image to a recogniser."""

import copy
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from graphrec.api import Example
from graphrec.config import settings
from graphrec.detection import Detection
from graphrec.errors import InputError
from graphrec.evaluation.learned import Learned
from graphrec.evaluation.outcomes import Outcome, Truth, pair_up, spelled
from graphrec.evaluation.results import Evaluation, Trial
from graphrec.inputs.entries import refuse
from graphrec.inputs.images import image_size
from graphrec.inputs.sets import ExampleSet
from graphrec.work import one_blas_thread

if TYPE_CHECKING:
    from graphrec.recognizer import Recognizer

FLOOR = 0.05
"""The lowest threshold on the curves of precision and recall."""


def evaluate(recognizer: "Recognizer", example_set: ExampleSet) -> Evaluation:
    """Test a recogniser on labelled images.

    A set with boxes tests `detect`. Any other tests `predict`, with the set's masks. An image that
    cannot be read is left out, and listed in the result's `failures`.
    """
    trials, failures = run_trials(recognizer, example_set, range(len(example_set.images)), "evaluating")
    if not trials:
        refuse(failures)
    return evaluation_of(recognizer, example_set, trials, failures)


def evaluation_of(
    recognizer: "Recognizer", example_set: ExampleSet, trials: list[Trial], failures: list[str]
) -> Evaluation:
    """The trials, with what a reader needs to know about their recogniser and set."""
    return Evaluation(
        trials,
        failures,
        levels=recognizer.model_.examples.partitionings,
        thresholds=settings.search_of(recognizer.get_params()).thresholds,
        boxed=example_set.boxes is not None,
        method=f"{recognizer.preset} preset; {example_set.layout}",
    )


def run_trials(
    recognizer: "Recognizer", example_set: ExampleSet, rows: Iterable[int], title: str
) -> tuple[list[Trial], list[str]]:
    """A trial for each image among these rows of the set, and the reasons why some could not run."""
    examiner, groups = _Examiner(recognizer, example_set), defaultdict[Any, list[int]](list)
    for row in rows:
        groups[example_set.images[row], examiner.query_mask(row)].append(row)
    with one_blas_thread():
        work = settings.work_of(recognizer.get_params())
        results = list(work.map(examiner.attempt, list(groups.values()), title))
    return [each for each in results if isinstance(each, Trial)], [e for e in results if isinstance(e, str)]


def _at(column: Sequence[Any] | None, row: int) -> Any:
    return None if column is None else column[row]


class _Examiner:
    def __init__(self, recognizer: "Recognizer", example_set: ExampleSet) -> None:
        self.set, self.recognizer = example_set, recognizer.single_threaded()
        self.thresholds = settings.search_of(recognizer.get_params()).thresholds
        self.lenient = copy.copy(self.recognizer).set_params(threshold=FLOOR)
        self.examples, self.learned = recognizer.examples_, Learned(recognizer.model_)
        self.of_label = defaultdict[str, list[Example]](list)
        labelled = [example for example in self.examples.values() if example.label is not None]
        for example in labelled:
            self.of_label[spelled(example.label)].append(example)
        self.categories = {
            level: {spelled(example.categories[level]) for example in labelled}
            for level in recognizer.model_.examples.partitionings
        }

    def query_mask(self, row: int) -> Any:
        """Among boxes a mask is part of the truth, which the recogniser must not see."""
        return _at(self.set.masks, row) if self.set.boxes is None else None

    def truth(self, row: int) -> Truth:
        label, categories = spelled(self.set.labels[row]), {}
        examples = self.of_label.get(label, [])
        for level, known in self.categories.items():
            # The set's own category; or the one learned with this label; or the label names a category.
            given = _at((self.set.categories or {}).get(level), row)
            values = [given] if given is not None else [e.categories[level] for e in examples] or [label]
            if len(set(values)) == 1 and spelled(values[0]) in known:
                categories[level] = spelled(values[0])
        return Truth(label, bool(examples), _at(self.set.boxes, row), _at(self.set.poses, row), categories)

    def attempt(self, rows: list[int]) -> Trial | str:
        try:
            return self.trial(rows)
        except InputError as error:
            return str(error)

    def trial(self, rows: list[int]) -> Trial:
        image, mask = self.set.images[rows[0]], self.query_mask(rows[0])
        rows = [row for row in rows if self.set.labels[row] is not None]
        truths, size, sweep = [self.truth(row) for row in rows], image_size(image), []
        if self.set.boxes is None:
            truths = list({truth.label: truth for truth in truths}.values())
        crowds = [Truth(spelled(label), True, box) for label, box in self.set.crowds.get(image, ())]
        closed = self.set.boxes is None and any(truth.known or truth.categories for truth in truths)
        answers = (
            self.recognizer.rank(image, mask, len(truths)) if closed else self.recognizer.detect(image, mask)
        )
        outcomes = [self.outcome(image, *pair) for pair in pair_up(truths, answers, size, crowds)]
        if self.set.boxes is not None:
            # A second run, since a lower threshold may change what the verifier looks at.
            answers = self.lenient.detect(image) if self.thresholds.highest > FLOOR else answers
            pairs = pair_up(truths, answers, size, crowds)
            sweep = [
                (got.score, bool(true and true.label == spelled(got.label))) for true, got in pairs if got
            ]
        regions = [(_at(self.set.masks, row), _at(self.set.boxes, row)) for row in rows]
        if not rows and self.recognizer.model_.examples.counter_examples:
            regions = [(None, None)]  # a photo of nothing may be a counter-example
        learned = bool(regions) and self.learned.includes(image, regions)
        return Trial(image, outcomes, sweep, learned, bool(crowds))

    def outcome(self, image: str, truth: Truth | None, answer: Detection | None) -> Outcome:
        reported = answer is not None and answer.score >= self.thresholds.of(answer.label)
        outcome = Outcome(image, truth, answer and replace(answer, graph=None), reported)
        if outcome.right:
            return outcome
        expected = self.of_label[truth.label][0] if truth and truth.known else None
        return replace(outcome, expected=expected, matched=self.examples[answer.example] if answer else None)
