"""Find objects in photos from a few example pictures.

Names are imported on first use, so that the command's `--help` need not load NumPy.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from graphrec.errors import GraphrecError, InputError, ModelError, NotFittedError, PluginError, SettingError

if TYPE_CHECKING:
    from graphrec.api.gabor import jets
    from graphrec.config.registry import register
    from graphrec.detection import Detection, Difference, Graph
    from graphrec.inputs.frames import read_frames
    from graphrec.recognizer import Recognizer, find, load

__version__ = "0.1.0"
__all__ = [
    "Detection",
    "Difference",
    "Graph",
    "GraphrecError",
    "InputError",
    "ModelError",
    "NotFittedError",
    "PluginError",
    "Recognizer",
    "SettingError",
    "find",
    "jets",
    "load",
    "read_frames",
    "register",
]

_HOMES = {
    "Detection": ".detection",
    "Difference": ".detection",
    "Graph": ".detection",
    "Recognizer": ".recognizer",
    "find": ".recognizer",
    "jets": ".api.gabor",
    "load": ".recognizer",
    "read_frames": ".inputs.frames",
    "register": ".config.registry",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'graphrec' has no attribute {name!r}")
    globals()[name] = value = getattr(import_module(_HOMES[name], __name__), name)
    return value


def __dir__() -> list[str]:
    return __all__
