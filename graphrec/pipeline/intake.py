"""From the arguments of `fit` and `forget` to a model that knows those examples, or no longer does."""

import os
import warnings
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from graphrec.api import Cutout, Example, ViewMaker
from graphrec.config import settings
from graphrec.config.compatibility import check_learnable
from graphrec.config.recipe import recipe_of
from graphrec.detection import Pose
from graphrec.errors import BadExamplesError, InputError
from graphrec.inputs.columns import as_label, column, example_label, image_list, numbers
from graphrec.inputs.images import read_image
from graphrec.inputs.masks import read_mask
from graphrec.inputs.windows import boxed
from graphrec.pipeline.model import Model
from graphrec.work import Work


class DuplicateWarning(UserWarning):
    """An example was skipped, since the same picture is already known under its label."""


def _pose(value: Any) -> Pose | None:
    if value is None:
        return None
    angles = numbers(value, "a pose must be an angle or a few angles in degrees", range(1, 7))
    return angles[0] if np.ndim(value) == 0 else tuple(angles)


def _cut(views: ViewMaker, image: Any, mask: Any, box: Any, channels: str) -> tuple[Cutout, str | None]:
    picture = read_image(image, channels=channels)
    keep_all = mask is False
    mask = None if keep_all else picture.alpha if mask is None else read_mask(mask, picture)
    if box is not None:
        picture, mask = boxed(picture, mask, box)
    return views.crop(picture, mask, mask is None and not keep_all), picture.source


def _categories(model: Model, categories: Any, labels: list[Any]) -> list[dict[str, Any]]:
    count = len(labels)
    if categories is not None and not (
        isinstance(categories, Mapping) and all(isinstance(n, str) for n in categories)
    ):
        raise InputError("categories must map each partitioning's name to one value for each image")
    columns = {name: column(f"{name!r} categories", each, count) for name, each in (categories or {}).items()}
    if (
        model.examples.classes
        and any(label is not None for label in labels)
        and set(columns) != set(model.examples.partitionings)
    ):
        raise InputError(
            f"the model has the categories {list(model.examples.partitionings)}, "
            f"but these examples {list(columns)}"
        )
    return [
        {}
        if label is None
        else {name: columns[name][row] for name in model.examples.partitionings or columns}
        for row, label in enumerate(labels)
    ]


def take_examples(
    model: Model, images: Any, labels: Any, masks: Any, boxes: Any, poses: Any, categories: Any, *, work: Work
) -> list[Example]:
    """Examples at working size, with no ids yet. One error lists every one that is bad."""
    images = image_list(images)
    count = len(images)
    if not count or labels is None:
        raise InputError("there are no images to learn" if not count else "every image needs a label")
    labels, boxes, poses = (
        column("labels", labels, count),
        column("boxes", boxes, count),
        column("poses", poses, count),
    )
    masks = [False] * count if masks is False else column("masks", masks, count)
    kinds = _categories(model, categories, labels)

    def take(row: int) -> Example | str:
        try:
            label, pose = example_label(labels[row]), _pose(poses[row])
            named = {name: as_label(value, "category") for name, value in kinds[row].items()}
            cutout, source = _cut(model.views, images[row], masks[row], boxes[row], work.channels)
            return Example(-1, label, source, pose, named, cutout)
        except InputError as error:
            name = os.fspath(images[row]) if isinstance(images[row], str | os.PathLike) else f"image {row}"
            return str(error) if str(error).startswith(name) else f"{name}: {error}"

    taken = list(work.map(take, range(count), "reading"))
    if faults := {row: each for row, each in enumerate(taken) if isinstance(each, str)}:
        raise BadExamplesError.of(faults)
    return [each for each in taken if isinstance(each, Example)]


def first_model(keywords: Mapping[str, Any], *columns: Any) -> Model:
    """A model with the parts that the keywords name, which knows only these examples."""
    search, work = settings.search_of(keywords), settings.work_of(keywords)
    check_learnable(keywords, search, recipe := recipe_of(keywords))
    model = Model.empty(recipe, search)
    with work.running() as work:
        return taught(model, take_examples(model, *columns, work=work), work)


def listed(given: Any) -> list[Any]:
    """One label or id, or several, as a list."""
    given = given.tolist() if isinstance(given, np.ndarray) else given
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str | bytes) else [given]


def without(model: Model, doomed: list[Any], by_id: bool, work: Work) -> Model:
    """A model that has forgotten the examples with these ids, or these labels."""
    keys = [each.id if by_id else each.label for each in model.examples]
    known = set(keys)
    for key in doomed:
        if not isinstance(key, Hashable) or key not in known:
            named = "counter-examples" if key is None else f"label {key!r}"
            raise InputError(f"the model has no {f'example {key!r}' if by_id else named}")
    staying = known.difference(doomed)
    return model.reduced(np.array([key in staying for key in keys]), work) if doomed else model


def taught(model: Model, examples: list[Example], work: Work) -> Model:
    """A model that also knows these examples."""
    fresh = _unknown(model, examples)
    try:
        return model.extended(list(fresh.values()), work)
    except BadExamplesError as error:
        rows = list(fresh)
        raise BadExamplesError.of({rows[n]: fault for n, fault in error.faults.items()}) from None


def _unknown(model: Model, examples: list[Example]) -> dict[int, Example]:
    """By row, those that the model does not know yet, with their ids."""
    touched = {example.label for example in examples}
    known = {(each.label, each.cutout.digest) for each in model.examples if each.label in touched}
    fresh: dict[int, Example] = {}
    for row, example in enumerate(examples):
        key = (example.label, example.cutout.digest)
        if key in known:
            notice = f"skipped {example.source or f'image {row}'}: already learned as {example.quoted}"
            warnings.warn(notice, DuplicateWarning, stacklevel=5)
        else:
            known.add(key)
            fresh[row] = replace(example, id=model.next_id + len(fresh))
    return fresh
