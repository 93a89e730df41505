"""A recogniser as a state of arrays and JSON values, and back. storage.py puts that in a file."""

import dataclasses
import os
from typing import TYPE_CHECKING, Any

import numpy as np

from . import settings, storage
from .channel import Channel
from .errors import ModelError
from .examples import Cutout, Example
from .model import Model
from .parts import Layout, Part, State, stored
from .recipe import Choice, Recipe, choose, is_pair, offer_named
from .stages import Search

if TYPE_CHECKING:
    from .recognizer import Recognizer


def save(recognizer: "Recognizer", path: str | os.PathLike[str]) -> None:
    """Write a recogniser's keywords and model."""
    model, _, _ = recognizer._ready(empty=True)
    keywords = {
        name: _plain(name, getattr(recognizer, name)) for name in (*settings.LEARNING, *settings.SEARCH)
    }
    storage.write(path, {"keywords": keywords, "model": model_state(model)})


def load(path: str | os.PathLike[str]) -> tuple[dict[str, Any], Model]:
    """Read the keywords and the model."""
    state = storage.read(path)
    try:
        return dict(state["keywords"]), restore_model(state["model"])
    except ModelError as error:
        raise ModelError(f"{os.fspath(path)}: {error}") from error


def _plain(kind: str, value: Any) -> Any:
    if isinstance(value, Part):
        choice = choose(kind, value)
        return [choice.name, dict(choice.parameters)]
    if isinstance(value, list | tuple) and not is_pair(value):
        return [_plain(kind, each) for each in value]
    return value.item() if isinstance(value, np.generic) else value


def model_state(model: Model) -> State:
    """Everything in a model."""
    recipe = model.recipe
    return {
        "recipe": {
            "views": _choice_state(recipe.views),
            "features": list(map(_choice_state, recipe.features)),
            "memory": list(map(_choice_state, recipe.memory)),
            "readout": _choice_state(recipe.readout),
            "verifier": recipe.verifier and _choice_state(recipe.verifier),
        },
        "reach": dataclasses.asdict(model.reach),
        "next_id": model.next_id,
        "examples": [
            {
                "id": example.id,
                "label": example.label,
                "source": example.source,
                "pose": example.pose,
                "categories": [list(pair) for pair in example.categories.items()],
                "pixels": example.cutout.pixels,
                "mask": example.cutout.mask,
                "matrix": example.cutout.matrix.tolist(),
            }
            for example in model.examples
        ],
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
        parts["verifier"] and _choice("verifier", parts["verifier"]),
    )
    reach = Search(**{**state["reach"], "scale": state["reach"]["scale"] and tuple(state["reach"]["scale"])})
    model = dataclasses.replace(Model.empty(recipe, reach), next_id=state["next_id"])
    if not state["examples"]:
        return model
    examples = tuple(map(_example, state["examples"]))
    channels = tuple(
        _channel(*pair, len(examples)) for pair in zip(model.channels, state["channels"], strict=True)
    )
    model = dataclasses.replace(model, examples=examples, channels=channels)
    for stage, saved in zip(model.stages, state["stages"], strict=True):
        stage.reopen(saved, model)
    return model


def _choice_state(choice: Choice) -> State:
    return {
        "name": choice.name,
        "parameters": dict(choice.parameters),
        "version": choice.offer.part.version,
        "package": choice.offer.package,
        "package_version": choice.offer.package_version,
    }


def _choice(kind: str, state: State) -> Choice:
    offer = offer_named(kind, state["name"], state["package"])
    if offer.part.version != state["version"]:
        raise ModelError(
            f"it needs version {state['version']} of the {kind} {offer.name!r}, not {offer.part.version}"
        )
    return Choice(kind, offer, state["parameters"])


def _example(state: State) -> Example:
    pixels = stored(state, "pixels", np.uint8, (None, None, None))
    cutout = Cutout(pixels, stored(state, "mask", bool, pixels.shape[:2]), np.array(state["matrix"], float))
    pose = tuple(state["pose"]) if isinstance(state["pose"], list | tuple) else state["pose"]
    return Example(state["id"], state["label"], state["source"], pose, dict(state["categories"]), cutout)


def _channel_state(channel: Channel) -> State:
    assert channel.layout
    return {
        "calculator": channel.calculator.state(),
        "memories": [memory.state() for memory in channel.memories],
        "members": channel.layout.members,
        "width": channel.layout.width,
        "fitted_on": channel.fitted_on,
        "counts": channel.counts,
        "frames": channel.frames,
    }


def _channel(empty: Channel, state: State, examples: int) -> Channel:
    layout = Layout(empty.calculator.similarity, state["members"], state["width"])
    empty.calculator.restore(state["calculator"])
    for memory, saved in zip(empty.memories, state["memories"], strict=True):
        memory.begin(layout)
        memory.restore(saved)
    frames = stored(state, "frames", np.float32, (None, 4))
    counts = stored(state, "counts", np.int64, (examples,), below=len(frames) + 1)
    owners = np.arange(examples, dtype=np.int32).repeat(counts)
    return dataclasses.replace(
        empty, layout=layout, fitted_on=state["fitted_on"], counts=counts, owners=owners, frames=frames
    )
