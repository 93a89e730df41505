"""The default preset's kernels beside one core's limits.

    python -m benchmarks.kernels

Times are CPU times on one thread.
"""

import sys
from typing import Any

import numpy as np
from graphrec_plugins.inverted_lists import Projection
from graphrec_plugins.readouts.placement import Placement
from graphrec_plugins.verifiers import trials
from graphrec_plugins.views import pyramid

import graphrec
from graphrec.api import Lookup, View
from graphrec.arrays import Array
from graphrec_ext import elastic, simd
from graphrec_ext.lists import Lists, search

from .cases import CASES
from .compare import isolated, parser_of, recognizer, sampled
from .limits import Kernel, Meter
from .measures import answers

CELL_PRODUCTS = (50 / 2 + 110 / 4) + (3 * 3 / 2 + 3 * 3 / 4) + 10 * 5 * (1 / 8 + 1 / 16)
"""For each pixel (kernels/cells.c): the filters' row and column passes, colour, and pooling."""
PARQUET_PRODUCTS = 9 * 16 * (2 * 3 + 2) + 6 * 32
"""For each parquet (kernels/parquets.c): two bilinear samplings, the turn, and the direction profile."""
MOVE_PRODUCTS = 25 * (12 + 3 + 12 + 6)
"""For each node (kernels/elastic.c): every move's texture, colour, pooling and moments."""
WARP_PRODUCTS = 9 + 3 * 3
"""For each pixel: the map, and three bilinear samples."""
JUDGE_PRODUCTS = {32: 1.52e6, 48: 9.6e6}
"""For each candidate, in the layers of the glance and of the look."""


def _scanned(_: Any, levels: list[tuple[list[Lists], int]], codes: Array) -> float:
    """Every block of every list that is probed, at each level."""
    blocks, probes = 0, np.zeros((len(codes), 1), np.int32)
    for level in levels:
        blocks += sum(np.diff(each.starts)[probes[probes >= 0]].sum() for each in level[0])
        probes, _ = search([level], codes, probes)
    return float(16 * blocks * codes.shape[1])


def _pixels(views: list[View]) -> int:
    return sum(view.grey.size for view in views)


def _described(made: Any, views: list[tuple[Array, Array, float]], *rest: Any) -> float:
    return sum(planes[0].size for planes, _, _ in views) * CELL_PRODUCTS + len(made[0]) * PARQUET_PRODUCTS


def _voted(_: Any, readout: Any, examples: Any, query: Any, lookups: list[Lookup]) -> float:
    """Each match looks up its origin, owner and frame: three cache lines."""
    return 3 * 64 * len(lookups[0].matches[0].entries)


def _matched(
    _: Any,
    graphs: list[Any],
    image: Any,
    matches: list[Any],
    freedom: int,
    moves: int = 0,
    phases: int = 0,
    *rest: Any,
) -> float:
    """A hopeless graph stops after one round, so only the first round of moves is counted for certain."""
    look = elastic.CELL**2 * (WARP_PRODUCTS + CELL_PRODUCTS)
    nodes = sum(graph.size for graph in graphs)
    return float(nodes * (min(moves, 1) * (look + MOVE_PRODUCTS) + phases * look))


def _judged(_: Any, samples: list[Any], *rest: Any) -> float:
    return float(sum(JUDGE_PRODUCTS[sample.side] for sample in samples))


def _kernels(model: graphrec.Recognizer) -> list[Kernel]:
    channel = model.model_.channels[0]
    parquet, nearest = (
        sys.modules[type(part).__module__] for part in (channel.calculator, *channel.memories)
    )
    floats, bytes_ = "float products", "byte products"
    return [
        Kernel("Views", pyramid, "views_of", floats, lambda views, *_: _pixels(views) * WARP_PRODUCTS),
        Kernel("Cells and parquets", parquet, "turned_parquets", floats, _described),
        Kernel(
            "Projection", Projection, "__call__", floats, lambda codes, _, rows: codes.size * rows.shape[1]
        ),
        Kernel("Searching lists", nearest, "search", bytes_, _scanned),
        Kernel("The vote", Placement, "propose", "bytes read", _voted),
        Kernel("Elastic matching", elastic, "match", floats, _matched),
        Kernel("The judge", trials, "weigh", bytes_, _judged),
    ]


def against_limits() -> None:
    """Work is what the method demands, so the rates are lower bounds."""
    for name, count in (("turned", 100), ("scenes", 50)):
        case = sampled(CASES[name](0), count)
        model = recognizer().fit(case.images, case.labels, case.masks)
        answers(model, sampled(case, 1))
        meter = Meter(_kernels(model))
        with meter.running():
            answers(model, case)
        print(f"\n`{name}`, {simd.level()}\n\n{meter.table()}", flush=True)


def main() -> None:
    parser_of(__doc__).parse_args()
    isolated(against_limits)


if __name__ == "__main__":
    main()
