"""A recogniser as a state of arrays and JSON values, and back. storage.py puts that in a file.

Nothing in a state is trusted. This module checks what the core owns, and each part checks its own.
A state names its parts but never says where their code is, so it cannot have anything imported.
"""

import dataclasses
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from graphrec.api import Cutout, Example, FrameTable, Gallery, Layout, Part, Search, State, stored
from graphrec.config import settings
from graphrec.config.compatibility import check_search
from graphrec.config.recipe import Choice, Recipe, choose, is_pair
from graphrec.config.registry import SCRIPT, Offer, find
from graphrec.errors import GraphrecError, ModelError, PluginError
from graphrec.inputs.arrays import MAX_PIXELS
from graphrec.inputs.columns import as_label, example_label
from graphrec.pipeline.channel import GrowingChannel
from graphrec.pipeline.model import Model
from graphrec.saving import cutouts, storage

KEYWORDS = (*settings.LEARNING, *settings.SEARCH)


def save(model: Model, given: Mapping[str, Any], path: str | os.PathLike[str]) -> None:
    """Write a recogniser's model and keywords."""
    keywords = {name: _plain(name, given[name]) for name in KEYWORDS}
    if by_label := settings.search_of(given).by_label:  # as pairs, since JSON would make text of a number
        keywords["threshold"] = list(by_label.own.items())
    storage.write(path, {"keywords": keywords, "model": model_state(model, for_pickle=False)})


def load(path: str | os.PathLike[str]) -> tuple[dict[str, Any], Model]:
    """Read the keywords and the model."""
    state = storage.read(path)
    with _refusing(os.fspath(path)):
        keywords = {name: _tuples(state["keywords"].get(name)) for name in KEYWORDS}  # None if added later
        if isinstance(keywords["threshold"], list | tuple):
            keywords["threshold"] = dict(keywords["threshold"])
        search, model = settings.search_of(keywords), restore_model(state["model"])
        settings.seed_of(keywords)
        check_search(keywords, search, model.recipe, model.reach)
    return keywords, model


@contextmanager
def _refusing(name: str) -> Iterator[None]:
    """Whatever a state makes a part raise becomes one error that names the file."""
    try:
        yield
    except PluginError as error:
        raise PluginError(f"{name}: {error}") from error
    except GraphrecError as error:
        raise ModelError(f"{name}: the model cannot be opened: {error}") from error
    except Exception as error:
        raise ModelError(f"{name}: the model is damaged ({type(error).__name__}: {error})") from error


def _plain(kind: str, value: Any) -> Any:
    if isinstance(value, Part):
        choice = choose(kind, value)
        return [choice.name, dict(choice.parameters)]
    if isinstance(value, list | tuple) and not is_pair(value):
        return [_plain(kind, each) for each in value]
    return value


def _tuples(value: Any) -> Any:
    """JSON has only lists: make tuples again of (low, high) and of (name, parameters)."""
    if isinstance(value, np.ndarray):
        raise ModelError("a setting is an array")
    if not isinstance(value, list):
        return value
    numbers = all(isinstance(each, int | float) for each in value)
    return tuple(value) if numbers or is_pair(value) else [_tuples(each) for each in value]


def model_state(model: Model, for_pickle: bool = True) -> State:
    """Everything in a model. For a pickle that includes its parts' classes, so that one registered
    in a script reaches other processes."""

    def part(choice: Choice) -> State:
        return {
            "name": choice.name,
            "parameters": dict(choice.parameters),
            "version": choice.offer.part.version,
            "package": choice.offer.package,
            "package_version": choice.offer.package_version,
            **({"offer": choice.offer} if for_pickle else {}),
        }

    recipe = model.recipe
    return {
        "recipe": {
            "views": part(recipe.views),
            "features": list(map(part, recipe.features)),
            "memory": list(map(part, recipe.memory)),
            "readout": part(recipe.readout),
            "verifier": recipe.verifier and part(recipe.verifier),
        },
        "reach": {name: getattr(model.reach, name) for name in settings.SEARCH},
        "next_id": model.next_id,
        "examples": list(map(_example_state, model.examples)),
        "measures": cutouts.measures_of([example.cutout for example in model.examples]),
        "channels": list(map(_channel_state, model.channels)) if model.examples else [],
        "stages": [stage.state() for stage in model.stages] if model.examples else [],
    }


def restore_model(state: State) -> Model:
    """The model of a state."""
    parts = state["recipe"]
    recipe = Recipe(
        _choice("views", parts["views"]),
        tuple(_choice("features", each) for each in parts["features"]),
        tuple(_choice("memory", each) for each in parts["memory"]),
        _choice("readout", parts["readout"]),
        None if parts["verifier"] is None else _choice("verifier", parts["verifier"]),
    )
    next_id = _count(state, "next_id", 0, 2**62)
    model = dataclasses.replace(Model.empty(recipe, _reach(state["reach"])), next_id=next_id)
    examples = Gallery(map(_example, state["examples"], cutouts.restored(state)))
    if not examples:
        _require(not state["channels"], "it has features but no examples")
        return model
    ids = [example.id for example in examples]
    _require(ids == sorted(set(ids)) and ids[-1] < next_id, "its examples' ids are out of order")
    kinds = {tuple(each.categories) for each in examples if each.label is not None}
    _require(len(kinds) <= 1, "its examples' partitionings differ")
    _require(
        not any(each.categories for each in examples if each.label is None),
        "a counter-example has categories",
    )
    channels = tuple(
        _channel(*pair, examples) for pair in zip(model.channels, state["channels"], strict=True)
    )
    model = dataclasses.replace(model, examples=examples, channels=channels)
    for stage, saved in zip(model.stages, state["stages"], strict=True):
        stage.reopen(_names(saved), examples, channels)
    return model


def _require(condition: Any, fault: str) -> None:
    if not condition:
        raise ModelError(fault)


def _count(state: State, name: str, low: int, high: int) -> int:
    value = state[name]
    _require(type(value) is int and low <= value <= high, f"{name!r} is out of range")
    return int(value)


def _names(value: Any) -> State:
    _require(isinstance(value, Mapping), "a part's state has no names")
    return dict(value)


def _reach(state: State) -> Search:
    """Checked as the recogniser's own keywords are."""
    return settings.search_of({"preset": "default", **{name: state.get(name) for name in settings.SEARCH}})


def _choice(kind: str, state: State) -> Choice:
    name, package, version = state["name"], state["package"], state["version"]
    texts = (name, package, state["package_version"])
    _require(all(isinstance(text, str) for text in texts) and type(version) is int, f"its {kind} has no name")
    offer = state.get("offer")
    if not isinstance(offer, Offer):
        offer = find(kind, name, package or SCRIPT, state["package_version"])
    if offer.part.version != version:
        maker = f"{package} {state['package_version']}".strip()
        raise ModelError(
            f"it needs version {version} of the {kind} {name!r}, not {offer.part.version}: "
            f"install {maker or 'the code that made it'}, or learn the examples again"
        )
    parameters = dict(_names(state["parameters"]))  # in their order, so that saving gives the same bytes
    parameters |= {key: value for key, value in offer.part.former.items() if key not in parameters}
    return Choice(kind, offer, {key: _like_default(offer, key, value) for key, value in parameters.items()})


def _like_default(offer: Offer, name: str, value: Any) -> Any:
    """A parameter whose default is a tuple is one again."""
    was_tuple = isinstance(getattr(offer.part, name, None), tuple) and isinstance(value, list)
    return tuple(value) if was_tuple else value


def _example_state(example: Example) -> State:
    return {
        "id": example.id,
        "label": example.label,
        "source": example.source,
        "pose": example.pose,
        "categories": dict(example.categories),
        **cutouts.state_of(example.cutout),
    }


def _example(state: State, cutout: Cutout) -> Example:
    source, pose = state["source"], state["pose"]
    _require(source is None or isinstance(source, str), "an example's source is not a path")
    if pose is not None:
        angles = tuple(pose) if isinstance(pose, list | tuple) else (pose,)
        _require(angles and all(isinstance(angle, float) for angle in angles), "a pose is not in degrees")
        pose = angles if isinstance(pose, list) else pose
    categories = {name: as_label(value, "category") for name, value in state["categories"].items()}
    return Example(
        _count(state, "id", 0, 2**62), example_label(state["label"]), source, pose, categories, cutout
    )


def _channel_state(channel: GrowingChannel) -> State:
    assert channel.layout
    return {
        "calculator": channel.calculator.state(),
        "memories": [memory.state() for memory in channel.memories],
        "members": channel.layout.members,
        "width": channel.layout.width,
        "fitted_on": channel.fitted_on,
        "counts": channel.counts,
        "steps": channel.table.steps,
        "scales": channel.table.scales,
    }


def _table(state: State, examples: int) -> FrameTable:
    is_exact = "frames" in state  # as in format 1
    name, dtype = ("frames", np.float32) if is_exact else ("steps", np.uint8)
    frames = stored(state, name, dtype, (None, 4))
    counts = stored(state, "counts", np.int64, (examples,), below=len(frames) + 1)
    _require(counts.sum() == len(frames), "its examples' features do not add up")
    if is_exact:
        return FrameTable.of(frames, counts)
    scales = stored(state, "scales", np.float32, (examples, 2, 4))
    _require(np.abs(scales).max() <= MAX_PIXELS, "a feature lies outside any picture")
    return FrameTable(counts, frames, scales)


def _channel(empty: GrowingChannel, state: State, examples: Gallery) -> GrowingChannel:
    table = _table(state, len(examples))
    members, width = _count(state, "members", 1, 2**24), _count(state, "width", 1, 2**24)
    layout = Layout(empty.calculator.similarity, members, width)
    empty.calculator.restore(_names(state["calculator"]))
    for memory, saved in zip(empty.memories, state["memories"], strict=True):
        memory.begin(layout)
        memory.restore(_names(saved))
    fitted_on = _count(state, "fitted_on", 1, 2**31)
    return dataclasses.replace(empty, examples=examples, layout=layout, fitted_on=fitted_on, table=table)
