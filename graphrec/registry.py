"""Finds the parts that plugins offer."""

from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import entry_points
from typing import Literal

import pluggy

from . import hooks
from .errors import SettingError
from .parts import Calculator, Part

Kind = Literal["features", "memory"]


@dataclass(frozen=True)
class Offer:
    """A part, and the installed package that it came from."""

    name: str
    part: type[Part]
    package: str = ""
    package_version: str = ""


@dataclass
class Registry:
    """What the plugins offer, and which of them failed."""

    offers: dict[Kind, dict[str, Offer]] = field(default_factory=lambda: {"features": {}, "memory": {}})
    failures: dict[str, str] = field(default_factory=dict)


@cache
def installed() -> Registry:
    """Load the entry points of the group `graphrec`, once."""
    registry = Registry()
    for point in entry_points(group="graphrec"):
        manager = pluggy.PluginManager("graphrec")
        manager.add_hookspecs(hooks)
        package = (point.dist.name, point.dist.version) if point.dist else ("", "")
        try:
            manager.register(point.load())
            for parts in manager.hook.graphrec_features():
                registry.offers["features"] |= {n: Offer(n, p, *package) for n, p in parts.items()}
            for parts in manager.hook.graphrec_memories():
                registry.offers["memory"] |= {n: Offer(n, p, *package) for n, p in parts.items()}
        except Exception as error:
            registry.failures[point.name] = f"{type(error).__name__}: {error}"
    return registry


def register(name: str, part: type[Part]) -> None:
    """Offer a calculator or a memory from a script or notebook, without packaging."""
    installed().offers["features" if issubclass(part, Calculator) else "memory"][name] = Offer(name, part)


def find(kind: Kind, name: str, package: str = "") -> Offer:
    """The part of this name. `package` is where a saved model says that it came from."""
    offers = installed().offers[kind]
    if name not in offers:
        raise SettingError(f"unknown {kind} {name!r}; choose from {', '.join(sorted(offers))}")
    return offers[name]


def offer_of(kind: Kind, part: type[Part]) -> Offer:
    """The offer of a class, which is registered under its own name if need be."""
    for offer in installed().offers[kind].values():
        if offer.part is part:
            return offer
    register(part.__name__, part)
    return find(kind, part.__name__)
