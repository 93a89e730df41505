"""From the recogniser's keywords to the parts of a model."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from graphrec.config import registry
from graphrec.config.presets import PRESETS, STAGES, Preset
from graphrec.errors import GraphrecError, SettingError
from graphrec.pipeline.parts import Calculator, Memory, Part
from graphrec.pipeline.stages import Framing, Readout, Verifier

BASES: dict[str, type[Part]] = {
    "views": Framing,
    "features": Calculator,
    "memory": Memory,
    "readout": Readout,
    "verifier": Verifier,
}


@dataclass(frozen=True)
class Choice:
    """One part with all of its parameters."""

    kind: str
    offer: registry.Offer
    parameters: Mapping[str, Any]

    @property
    def name(self) -> str:
        return self.offer.name

    def make(self) -> Any:
        """A new part that has learned nothing."""
        known = [field.name for field in dataclasses.fields(self.offer.part) if field.init]
        for key in self.parameters.keys() - known:
            takes = f"its parameters are {', '.join(known)}" if known else "it has none"
            raise SettingError(f"the {self.kind} {self.name!r} has no parameter {key!r}; {takes}")
        try:
            return self.offer.part(**self.parameters)
        except GraphrecError:
            raise
        except (TypeError, ValueError) as error:
            raise SettingError(
                f"the {self.kind} {self.name!r} cannot take {dict(self.parameters)}: {error}"
            ) from error


@dataclass(frozen=True)
class Recipe:
    """A part for each stage. Every calculator gets its own copy of every memory."""

    views: Choice
    features: tuple[Choice, ...]
    memory: tuple[Choice, ...]
    readout: Choice
    verifier: Choice | None


def preset_named(name: Any) -> Preset:
    """The preset of this name."""
    if not isinstance(name, str) or name not in PRESETS:
        raise SettingError(f"unknown preset {name!r}; choose from {', '.join(PRESETS)}")
    return PRESETS[name]


def offer_named(kind: str, name: str, package: str = "", package_version: str = "") -> registry.Offer:
    """A plugin's part, or one of graphrec's own stages."""
    if kind == "features" or kind == "memory":
        return registry.find("features" if kind == "features" else "memory", name, package, package_version)
    if name not in STAGES[kind]:
        raise SettingError(f"unknown {kind} {name!r}; choose from {', '.join(STAGES[kind])}")
    module, attribute = STAGES[kind][name].split(":")
    return registry.Offer(name, getattr(import_module(f"graphrec.pipeline.{module}"), attribute), "graphrec")


def choose(kind: str, given: Any) -> Choice:
    """Read a name, a (name, parameters) pair or an instance, and fill in the default parameters."""
    if isinstance(given, BASES[kind]):
        return Choice(kind, _offer_of(kind, type(given)), given.parameters())
    name, parameters = given if is_pair(given) else (given, {})
    if not isinstance(name, str):
        raise SettingError(f"{kind} must be a name, (name, {{parameters}}) or an instance, not {given!r}")
    offer = offer_named(kind, name)
    return Choice(kind, offer, Choice(kind, offer, parameters).make().parameters())


def is_pair(given: Any) -> bool:
    """Whether this is (name, parameters) rather than a list of parts."""
    return isinstance(given, list | tuple) and len(given) == 2 and isinstance(given[1], Mapping)


def recipe_of(keywords: Mapping[str, Any]) -> Recipe:
    """The preset's parts, with those replaced that the keywords name."""
    preset = preset_named(keywords["preset"])

    def given(kind: str) -> Any:
        return getattr(preset, kind) if keywords.get(kind) is None else keywords[kind]

    def several(kind: str) -> tuple[Choice, ...]:
        parts = given(kind)
        if is_pair(parts) or not isinstance(parts, list | tuple):
            parts = [parts]
        if not parts:
            raise SettingError(f"{kind} is an empty list")
        return tuple(choose(kind, part) for part in parts)

    verifier = None if given("verifier") in ("none", False) else choose("verifier", given("verifier"))
    return Recipe(
        choose("views", preset.views),
        several("features"),
        several("memory"),
        choose("readout", given("readout")),
        verifier,
    )


def _offer_of(kind: str, part: type[Part]) -> registry.Offer:
    if kind == "features" or kind == "memory":
        return registry.offer_of("features" if kind == "features" else "memory", part)
    place = f"{part.__module__.removeprefix('graphrec.pipeline.')}:{part.__name__}"
    return registry.Offer(next((n for n, p in STAGES[kind].items() if p == place), part.__name__), part)
