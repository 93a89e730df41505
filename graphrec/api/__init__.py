"""All that a plugin may import. The contracts are here, and the compiled kernels in the submodules."""

from ..errors import InputError, ModelError, PluginError, SettingError
from ..hooks import hookimpl
from ..parts import Calculator, Layout, Memory, Similarity, State, stored
from ..ranges import number, whole_number
from ..tables import Array, Features, Matches, View
from ..work import Work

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
