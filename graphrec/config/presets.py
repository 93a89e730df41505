"""A preset is data: one part for each stage of the pipeline."""

from dataclasses import dataclass
from typing import Any

from graphrec.api import Search


@dataclass(frozen=True)
class Preset:
    """Each part is a name, a (name, parameters) pair or a list of them. A read-out that works from
    pixels has empty lists of features and memories."""

    views: Any
    features: Any
    memory: Any
    readout: Any
    verifier: Any
    search: Search


PRESETS = {
    "default": Preset("pyramid", "colour-parquet", "nearest", "placement", "elastic", Search()),
    "parts": Preset("full-size", [], [], "edges", "inspection", Search(threshold=0.6, scale=(1.0, 1.0))),
    "screen": Preset(
        ("full-size", {"find_background": False}),
        [],
        [],
        ("edges", {"camera": False, "bar": 0.62}),
        "strict",
        Search(rotation=0.0, scale=(1.0, 1.0)),
    ),
    "model-graph": Preset(
        "given",
        "parquet",
        [("vq", {"threshold": 0.9}), ("vq", {"threshold": 0.95})],
        "saliency",
        "scan",
        Search(),
    ),
    "neural-map": Preset("blackened", "square", "neural-map", "taxonomy", "none", Search(threshold=0.0)),
    "category": Preset("centred", "shape-grid", "landmarks", "ridge", "none", Search(threshold=0.0)),
}
