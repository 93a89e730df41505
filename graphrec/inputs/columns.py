"""The arguments that hold one value for each image."""

import math
import os
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from graphrec.arrays import Array
from graphrec.detection import Label
from graphrec.errors import InputError
from graphrec.inputs.images import is_one_image


def image_list(images: Any) -> list[Any]:
    """The images of a batch."""
    if is_one_image(images) or not isinstance(images, Iterable):
        raise InputError("expected a list of images, but got one: put it in a list")
    return list(images)


def column(name: str, values: Any, count: int) -> list[Any]:
    """One value for each image; all None where the argument is."""
    if values is None:
        return [None] * count
    if isinstance(values, str | bytes | os.PathLike | Mapping) or not isinstance(values, Iterable):
        raise InputError(f"{name} must be a list with one value for each image")
    values = list(values)
    if len(values) != count:
        raise InputError(f"there are {count} images but {len(values)} {name}")
    return values


def as_label(value: Any, name: str = "label") -> Label:
    """A label or category as a plain Python value of the same type and spelling."""
    value = value.item() if isinstance(value, np.generic) else value
    if not isinstance(value, str | int | float) or (isinstance(value, float) and not math.isfinite(value)):
        raise InputError(f"a {name} must be text or a finite number, not {value!r}")
    return value


def example_label(value: Any) -> Label | None:
    """A label, or None for a counter-example."""
    return None if value is None else as_label(value)


def check_classes(labels: list[Any], classes: Any) -> None:
    """Refuse a label that is not in scikit-learn's list of all labels."""
    for label in set(map(example_label, labels)).difference(map(example_label, classes), [None]):
        raise InputError(f"the label {label!r} is not among the classes")


def label_array(labels: list[Label]) -> Array:
    """Labels in NumPy's own type where that keeps each one as it is."""
    array = np.array(labels)
    same = len(set(map(type, labels))) == 1 and array.tolist() == labels
    return array if same else np.array(labels, object)


def numbers(value: Any, what: str, lengths: range) -> list[float]:
    """So many finite numbers. `what` says what they must be."""
    try:
        values = np.array(value, float, ndmin=1)
    except (TypeError, ValueError):
        values = np.zeros(0)
    if values.ndim != 1 or len(values) not in lengths or not np.isfinite(values).all():
        raise InputError(f"{what}, not {value!r}")
    return list(values.tolist())
