"""The hooks through which plugins, the built-in ones too, offer their parts."""

from collections.abc import Mapping

import pluggy

from graphrec.pipeline.parts import Calculator, Memory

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
