"""The hooks through which plugins, the built-in ones too, offer their parts."""

from collections.abc import Mapping

import pluggy

from graphrec.api.parts import Calculator, Memory
from graphrec.api.stages import Readout, Verifier, ViewMaker

hookspec = pluggy.HookspecMarker("graphrec")
hookimpl = pluggy.HookimplMarker("graphrec")


@hookspec
def graphrec_features() -> Mapping[str, type[Calculator]]:
    """Return this plugin's calculators by name."""
    raise NotImplementedError


@hookspec
def graphrec_memories() -> Mapping[str, type[Memory]]:
    """Return this plugin's memories by name."""
    raise NotImplementedError


@hookspec
def graphrec_views() -> Mapping[str, type[ViewMaker]]:
    """Return this plugin's view makers by name."""
    raise NotImplementedError


@hookspec
def graphrec_readouts() -> Mapping[str, type[Readout]]:
    """Return this plugin's read-outs by name."""
    raise NotImplementedError


@hookspec
def graphrec_verifiers() -> Mapping[str, type[Verifier]]:
    """Return this plugin's verifiers by name."""
    raise NotImplementedError
