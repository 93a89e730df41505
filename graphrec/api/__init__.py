"""For plugins: the contracts of the five kinds of part, and in submodules the compiled kernels."""

from graphrec.api.examples import Cutout, Example, Gallery
from graphrec.api.frame_table import FrameTable
from graphrec.api.hooks import hookimpl
from graphrec.api.packed_cutouts import PackedCutout
from graphrec.api.parts import Calculator, Layout, Memory, Part, Similarity, State, stored
from graphrec.api.queries import Candidate, Channel, Lookup, Query, Search, Thresholds
from graphrec.api.stages import Readout, Saliencies, Stage, Verifier, ViewMaker
from graphrec.api.tables import Features, Matches, View
from graphrec.arrays import Array
from graphrec.detection import Difference, Graph
from graphrec.errors import InputError, ModelError, PluginError, SettingError
from graphrec.inputs.images import Picture
from graphrec.ranges import number, positive, whole_number
from graphrec.work import Work

__all__ = [
    "Array",
    "Calculator",
    "Candidate",
    "Channel",
    "Cutout",
    "Difference",
    "Example",
    "Features",
    "FrameTable",
    "Gallery",
    "Graph",
    "InputError",
    "Layout",
    "Lookup",
    "Matches",
    "Memory",
    "ModelError",
    "PackedCutout",
    "Part",
    "Picture",
    "PluginError",
    "Query",
    "Readout",
    "Saliencies",
    "Search",
    "SettingError",
    "Similarity",
    "Stage",
    "State",
    "Thresholds",
    "Verifier",
    "View",
    "ViewMaker",
    "Work",
    "hookimpl",
    "number",
    "positive",
    "stored",
    "whole_number",
]
