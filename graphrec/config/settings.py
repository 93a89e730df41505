"""Checks the recogniser's search settings and fills in the preset's defaults."""

import dataclasses
import math
from collections.abc import Mapping
from typing import Any

from graphrec.api import Gallery, Search, Thresholds
from graphrec.config.recipe import preset_named
from graphrec.errors import InputError, SettingError
from graphrec.inputs.columns import as_label
from graphrec.inputs.images import check_channels
from graphrec.ranges import SMALLEST_OBJECT, number, whole_number
from graphrec.work import Work, usable_cores

LEARNING = ("preset", "views", "features", "memory", "readout", "verifier", "random_state")
"""The keywords that cannot change without learning again."""
SEARCH = tuple(field.name for field in dataclasses.fields(Search) if field.name != "by_label")
TRANSFORMS = ("rigid", "similarity", "affine", "perspective")


def _word(name: str, value: Any, words: tuple[str, ...]) -> str:
    if not isinstance(value, str) or value not in words:
        raise SettingError(f"{name} must be one of {', '.join(words)}, not {value!r}")
    return value


def _scale(value: Any) -> tuple[float, float]:
    if not isinstance(value, list | tuple):
        factor = number("scale", value, 1e-3, 1e3)
        return min(factor, 1 / factor), max(factor, 1 / factor)
    if len(value) != 2:
        raise SettingError(f"scale must be a factor or (low, high), not {value!r}")
    low = number("the low scale", value[0], 1e-3, 1e3)
    return low, number("the high scale", value[1], low, 1e3)


def _theta(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {name: number("theta", each, 1e-9, 1) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return tuple(number("theta", each, 1e-9, 1) for each in value)
    return number("theta", value, 1e-9, 1)


def _threshold(value: Any) -> Any:
    if not isinstance(value, Mapping):
        return number("threshold", value, 0, 1)
    try:
        labels = list(map(as_label, value))
    except InputError as error:
        raise SettingError(f"in threshold, {error}") from None
    return {label: number(f"the threshold of {label!r}", value[label], 0, 1) for label in labels}


def search_of(keywords: Mapping[str, Any]) -> Search:
    """The preset's search, with the keywords that are set."""
    readers = {
        "threshold": _threshold,
        "rotation": lambda value: min(number("rotation", value, 0, 360), 180.0),
        "scale": _scale,
        "min_size": lambda value: number("min_size", value, SMALLEST_OBJECT, math.inf),
        "transform": lambda value: _word("transform", value, TRANSFORMS),
        "polarity": lambda value: _word("polarity", value, ("same", "any")),
        "theta": _theta,
        "weighting": lambda value: _word("weighting", value, ("entropy", "uniform")),
    }
    given = {name: readers[name](keywords[name]) for name in SEARCH if keywords.get(name) is not None}
    usual = preset_named(keywords["preset"]).search
    if isinstance(given.get("threshold"), dict):
        by_label = Thresholds(usual.threshold, given["threshold"])
        given.update(threshold=by_label.lowest, by_label=by_label)
    return dataclasses.replace(usual, **given)


def check_thresholds(search: Search, examples: Gallery) -> None:
    """Refuse a threshold for a label that the model lacks. Only detecting asks, since until then the
    label may yet be learned."""
    if own := search.thresholds.own:
        for label in own.keys() - examples.classes:
            raise SettingError(f"threshold names the label {label!r}, which the model does not have")


def seed_of(keywords: Mapping[str, Any]) -> int:
    """None is the default seed, so that every result can be repeated."""
    seed = keywords["random_state"]
    return 0 if seed is None else whole_number("random_state", seed, 0)


def work_of(keywords: Mapping[str, Any]) -> Work:
    """The threads, seed, progress bar and channel order. `workers` of None or -1 means every usable core."""
    workers, channels = keywords["workers"], keywords.get("channels")
    return Work(
        usable_cores() if workers in (None, -1) else whole_number("workers", workers, 1),
        seed_of(keywords),
        bool(keywords["progress"]),
        "rgb" if channels is None else check_channels(channels),
    )
