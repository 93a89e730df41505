"""From the recogniser's keywords to the parts of a model."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from graphrec.config import registry
from graphrec.config.presets import PRESETS, Preset
from graphrec.errors import GraphrecError, SettingError


@dataclass(frozen=True)
class Choice:
    """One part with all of its parameters."""

    kind: str
    offer: registry.Offer
    parameters: Mapping[str, Any]

    @property
    def name(self) -> str:
        return self.offer.name

    def __str__(self) -> str:
        return f"the {registry.KINDS[self.kind].noun} {self.name!r}"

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

    @property
    def stages(self) -> tuple[Choice, ...]:
        return (self.views, self.readout, *filter(None, [self.verifier]))


def preset_named(name: Any) -> Preset:
    """The preset of this name."""
    if not isinstance(name, str) or name not in PRESETS:
        raise SettingError(f"unknown preset {name!r}; choose from {', '.join(PRESETS)}")
    return PRESETS[name]


def choose(kind: str, given: Any) -> Choice:
    """Read a name, a (name, parameters) pair or an instance, and fill in the default parameters."""
    if isinstance(given, registry.KINDS[kind].base):
        return Choice(kind, registry.offer_of(kind, type(given)), given.parameters())
    name, parameters = given if is_pair(given) else (given, {})
    if not isinstance(name, str):
        raise SettingError(f"{kind} must be a name, (name, {{parameters}}) or an instance, not {given!r}")
    offer = registry.find(kind, name)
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
        if not parts and keywords.get(kind) is not None:
            raise SettingError(f"{kind} is an empty list")
        return tuple(choose(kind, part) for part in parts)

    verifier = None if given("verifier") in ("none", False) else choose("verifier", given("verifier"))
    return Recipe(
        choose("views", given("views")),
        several("features"),
        several("memory"),
        choose("readout", given("readout")),
        verifier,
    )
