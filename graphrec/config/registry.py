"""Finds the parts that plugins offer.

Each entry point of the group `graphrec` is loaded by itself, so that one that fails takes no other
with it. A name that two plugins offer is refused when it is asked for, and only then.
"""

import inspect
import re
import threading
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from importlib.metadata import EntryPoint, entry_points
from typing import Any, NamedTuple, get_args

import pluggy

from graphrec.api import Calculator, Memory, Part, Readout, Similarity, Verifier, ViewMaker, hooks
from graphrec.errors import ModelError, PluginError, SettingError


class Kind(NamedTuple):
    base: type[Part]
    noun: str
    hook: str


KINDS = {
    "views": Kind(ViewMaker, "view maker", "graphrec_views"),
    "features": Kind(Calculator, "calculator", "graphrec_features"),
    "memory": Kind(Memory, "memory", "graphrec_memories"),
    "readout": Kind(Readout, "read-out", "graphrec_readouts"),
    "verifier": Kind(Verifier, "verifier", "graphrec_verifiers"),
}
"""By the recogniser's keyword."""
SCRIPT = "(script)"
"""The package of a part that was registered without one."""


@dataclass(frozen=True)
class Offer:
    """A part, and the installed package that it came from."""

    name: str
    part: type[Part]
    package: str = SCRIPT
    package_version: str = ""

    @property
    def source(self) -> str:
        return f"{self.part.__module__}.{self.part.__qualname__} of {self.package}"


@dataclass
class Registry:
    """What the plugins offer, and which of them failed."""

    offers: dict[str, dict[str, Offer]] = field(default_factory=lambda: {kind: {} for kind in KINDS})
    failures: dict[str, str] = field(default_factory=dict)
    """The reason for each entry point that could not be loaded, or that repeats a name."""
    rivals: dict[tuple[str, str], list[Offer]] = field(default_factory=dict)
    """The further offers of a name."""

    def load(self, point: EntryPoint) -> None:
        """Take all of a plugin's parts, or none."""
        try:
            offers = list(_offers_of(point))
        except (Exception, SystemExit) as error:
            self._fail(point, f"{type(error).__name__}: {error}")
            return
        for kind, offer in offers:
            first = self.offers[kind].setdefault(offer.name, offer)
            if first.part is not offer.part:
                self.rivals.setdefault((kind, offer.name), []).append(offer)
                self._fail(point, _clash(kind, [first, offer]))

    def _fail(self, point: EntryPoint, reason: str) -> None:
        self.failures[point.name] = "; ".join(filter(None, [self.failures.get(point.name), reason]))


_registry: Registry | None = None
_lock = threading.RLock()  # a plugin may use the registry while it is being imported


def installed() -> Registry:
    """Load the entry points of the group `graphrec`, once."""
    global _registry
    with _lock:
        if _registry is None:
            _registry = Registry()
            try:
                for point in sorted(entry_points(group="graphrec"), key=lambda point: point.value):
                    _registry.load(point)
            except BaseException:
                _registry = None
                raise
        return _registry


def register(name: str, part: type[Part]) -> None:
    """Offer a part from a script or notebook, without packaging.

    A class may replace an earlier definition of itself, as when a cell is run again.
    """
    kinds = (kind for kind in KINDS if isinstance(part, type) and issubclass(part, KINDS[kind].base))
    kind = next(kinds, "features")
    check_part(kind, name, part)
    with _lock:
        offer, known = Offer(name, part), installed().offers[kind].get(name)
        if known and known.part is part:
            return
        if known and known.source != offer.source:
            raise PluginError(f"{_clash(kind, [known, offer])}: choose another name")
        installed().offers[kind][name] = offer


def find(kind: str, name: str, package: str = "", package_version: str = "") -> Offer:
    """The part of this name. `package` and its version are where a saved model says that it came from."""
    registry = installed()
    first = registry.offers[kind].get(name)
    offers = [first, *registry.rivals.get((kind, name), [])] if first else []
    if package:
        # A part may move from a script into a package, but another package's is another part.
        same = [offer for offer in offers if _normal(offer.package) == _normal(package)]
        offers = same or [offer for offer in offers if SCRIPT in (package, offer.package)]
    if len(offers) > 1:
        raise PluginError(f"{_clash(kind, offers)}: uninstall one of them")
    if offers:
        return offers[0]
    failed = "".join(f"; the plugin {plugin!r} failed ({why})" for plugin, why in registry.failures.items())
    if not package:
        raise SettingError(
            f"unknown {kind} {name!r}; choose from {', '.join(sorted(registry.offers[kind]))}{failed}"
        )
    if package == "graphrec" and not failed:
        raise ModelError(f"unknown {kind} {name!r}; it may come from a newer graphrec")
    raise PluginError(
        f"the model needs the {KINDS[kind].noun} {name!r}{_remedy(package, package_version)}{failed}"
    )


def offer_of(kind: str, part: type[Part]) -> Offer:
    """The offer of a class, which is registered under its own name if need be."""
    with _lock:
        for offer in installed().offers[kind].values():
            if offer.part is part:
                return offer
        register(part.__name__, part)
        return find(kind, part.__name__)


def check_part(kind: str, name: Any, part: Any) -> None:
    """Raise PluginError unless a class can serve as a part of this kind."""
    if not isinstance(name, str) or not re.fullmatch(r"\w[\w.-]*", name):
        raise PluginError(f"a part's name is letters, digits, '_', '-' and '.', not {name!r}")
    if fault := _fault(kind, part):
        raise PluginError(f"the {KINDS[kind].noun} {name!r} {fault}")


def _fault(kind: str, part: Any) -> str:
    if not (isinstance(part, type) and issubclass(part, KINDS[kind].base)):
        return f"must be a subclass of graphrec.api.{KINDS[kind].base.__name__}, not {part!r}"
    if inspect.isabstract(part):
        return f"lacks {', '.join(sorted(vars(part)['__abstractmethods__']))}"
    own = vars(part)
    annotated = [hint for hint in inspect.get_annotations(part).values() if "ClassVar" not in str(hint)]
    if "__dataclass_fields__" not in own and (annotated or "__init__" in own or "__post_init__" in own):
        return "needs @dataclass, with its parameters as fields, so that a model can record them"
    declared = [part.similarity] if issubclass(part, Calculator) else getattr(part, "similarities", ())
    if kind in ("features", "memory") and not (declared and set(get_args(Similarity)).issuperset(declared)):
        return f"must take its similarity from {', '.join(get_args(Similarity))}"
    for name in ("supplies", "needs", "honours"):
        if not isinstance(getattr(part, name, set()), set | frozenset):
            return f"must give `{name}` as a set of words"
    return "" if isinstance(part.version, int) else "must have a whole number as its version"


def _offers_of(point: EntryPoint) -> Iterator[tuple[str, Offer]]:
    manager = pluggy.PluginManager("graphrec")
    manager.add_hookspecs(hooks)
    manager.register(point.load(), point.name)
    manager.check_pending()  # a misspelt hook
    metadata = point.dist.metadata if point.dist else {"Name": SCRIPT, "Version": ""}
    results = {name: getattr(manager.hook, kind.hook)() for name, kind in KINDS.items()}
    if not any(results.values()):
        raise PluginError("it offers nothing: mark a hook, such as graphrec_features, with @hookimpl")
    for kind, answers in results.items():
        for parts in answers:
            if not isinstance(parts, Mapping):
                raise PluginError(f"a hook must return a dict from names to classes, not {parts!r}")
            for name, part in parts.items():
                check_part(kind, name, part)
                yield kind, Offer(name, part, metadata["Name"], metadata["Version"])


def _clash(kind: str, offers: list[Offer]) -> str:
    sources = " and ".join(offer.source for offer in offers)
    return f"the {KINDS[kind].noun} name {offers[0].name!r} is a duplicate, offered by {sources}"


def _normal(package: str) -> str:
    return re.sub(r"[-_.]+", "-", package).lower()


def _remedy(package: str, version: str) -> str:
    if package == SCRIPT:
        return ", which a script registered: call graphrec.register with it before loading"
    # Both come from a file, and people will paste them into a shell.
    if not re.fullmatch(r"[A-Za-z0-9][\w.-]*", package, re.ASCII):
        return f" from {package!r}"
    learned = f" (it was learned with {version})" if re.fullmatch(r"[\w.+!]+", version, re.ASCII) else ""
    return f": install the package {package}{learned}"
