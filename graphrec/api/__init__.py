"""All that a plugin may import. The contracts are here, and the compiled kernels in the submodules."""

from graphrec.arrays import Array
from graphrec.config.hooks import hookimpl
from graphrec.errors import InputError, ModelError, PluginError, SettingError
from graphrec.pipeline.parts import Calculator, Layout, Memory, Similarity, State, stored
from graphrec.pipeline.tables import Features, Matches, View
from graphrec.ranges import number, whole_number
from graphrec.work import Work

__all__ = [
    "Array",
    "Calculator",
    "Features",
    "InputError",
    "Layout",
    "Matches",
    "Memory",
    "ModelError",
    "PluginError",
    "SettingError",
    "Similarity",
    "State",
    "View",
    "Work",
    "hookimpl",
    "number",
    "stored",
    "whole_number",
]
