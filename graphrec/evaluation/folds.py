"""Cross-validation of one example set."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from graphrec import ranges
from graphrec.errors import InputError, SettingError
from graphrec.evaluation.outcomes import spelled
from graphrec.evaluation.results import Evaluation
from graphrec.evaluation.thresholds import set_thresholds
from graphrec.evaluation.trials import evaluation_of, run_trials
from graphrec.inputs.sets import ExampleSet

if TYPE_CHECKING:
    from graphrec.recognizer import Recognizer


def cross_validate(
    recognizer: "Recognizer", example_set: ExampleSet, by: str = "view", folds: int = 5
) -> Evaluation:
    """Test every image once, on a model with the recogniser's settings that never saw it.

    By `view`, each label's images are dealt to the folds in turn. By `object`, whole labels are
    held out: that measures categories, and how often an unknown object is taken for a known one.
    The recogniser need not be fitted, and is not changed.
    """
    if by not in ("view", "object"):
        raise SettingError(f"cross-validation is by view or by object, not by {by!r}")
    units = _views(example_set) if by == "view" else _objects(example_set)
    folds = min(ranges.whole_number("folds", folds, 2), len(units))
    trials, failures = [], []
    for fold in range(folds):
        held = {row for unit in units[fold::folds] for row in unit}
        kept = [row for row in range(len(example_set.images)) if row not in held]
        fresh = type(recognizer)(**recognizer.get_params()).fit(**_part(example_set, kept).fit_arguments())
        set_thresholds(fresh, fresh.threshold)
        done, failed = run_trials(fresh, example_set, sorted(held), f"fold {fold + 1} of {folds}")
        trials += done
        failures += failed
    evaluation = evaluation_of(fresh, example_set, trials, failures)
    return replace(evaluation, method=f"{folds} folds by {by}; {evaluation.method}", held_out=by == "object")


def _rows_by(keys: list[Any]) -> list[list[int]]:
    groups: dict[Any, list[int]] = {}
    for row, key in enumerate(keys):
        groups.setdefault(key, []).append(row)
    return list(groups.values())


def _views(example_set: ExampleSet) -> list[list[int]]:
    """The rows of each image, in an order that spreads every label over the folds."""
    labels, images = example_set.labels, _rows_by(example_set.images)
    shown = [label for rows in images for label in {labels[row] for row in rows} - {None}]
    if len(shown) == len(set(shown)):
        raise InputError("cross-validation by view needs several images of a label, and each has only one")
    return sorted(images, key=lambda rows: spelled(labels[rows[0]]))


def _objects(example_set: ExampleSet) -> list[list[int]]:
    """The rows of each label, in an order that spreads every category over the folds."""
    for rows in _rows_by(example_set.images):
        if len({example_set.labels[row] for row in rows}) > 1:
            image = example_set.images[rows[0]]
            raise InputError(
                f"cross-validation by object needs one label for each image, but {image} has several"
            )
    if len(set(example_set.labels) - {None}) < 2:
        raise InputError("cross-validation by object needs at least two labels")
    columns = (example_set.categories or {}).values()
    return sorted(_rows_by(example_set.labels), key=lambda rows: [spelled(each[rows[0]]) for each in columns])


def _part(example_set: ExampleSet, rows: list[int]) -> ExampleSet:
    """These rows, without the images that show nothing."""
    rows = [row for row in rows if example_set.labels[row] is not None]

    def taken(column: list[Any] | None) -> Any:
        return column and [column[row] for row in rows]

    columns = {
        name: taken(getattr(example_set, name)) for name in ("images", "labels", "masks", "boxes", "poses")
    }
    categories = example_set.categories and {
        name: taken(each) for name, each in example_set.categories.items()
    }
    return replace(example_set, **columns, categories=categories)
