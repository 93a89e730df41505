"""Read-outs: from matches to candidates."""

from collections.abc import Mapping

from graphrec.api import Readout, hookimpl

from .edges import Edges
from .placement import Placement
from .ridge import Ridge
from .saliency import Saliency
from .taxonomy import Taxonomy


@hookimpl
def graphrec_readouts() -> Mapping[str, type[Readout]]:
    return {
        "edges": Edges,
        "placement": Placement,
        "ridge": Ridge,
        "saliency": Saliency,
        "taxonomy": Taxonomy,
    }
