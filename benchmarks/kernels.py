"""The default preset's kernels beside one core's limits, and its approximate search beside FAISS.

    python -m benchmarks.kernels [--only limits faiss]

Times are CPU times on one thread.
"""

import sys
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

import numpy as np

import graphrec
from graphrec.api.approximate import Lists, Projection, search
from graphrec.arrays import Array
from graphrec.pipeline.readouts.placement import Placement
from graphrec.pipeline.stages import Query
from graphrec.pipeline.tables import View
from graphrec.pipeline.views import pyramid
from graphrec_ext import elastic, simd

from .cases import CASES
from .compare import isolated, parser_of, print_head, print_row, recognizer, sampled
from .limits import Kernel, Meter, seconds
from .measures import answers

CELL_PRODUCTS = (50 / 2 + 110 / 4) + (3 * 3 / 2 + 3 * 3 / 4) + 10 * 5 * (1 / 8 + 1 / 16)
"""For each pixel (kernels/cells.c): the filters' row and column passes, colour, and pooling."""
PARQUET_PRODUCTS = 9 * 16 * (2 * 3 + 2) + 6 * 32
"""For each parquet (kernels/parquets.c): two bilinear samplings, the turn, and the direction profile."""
MOVE_PRODUCTS = 25 * (12 + 3 + 12 + 6)
"""For each node (kernels/elastic.c): every move's texture, colour, pooling and moments."""
WARP_PRODUCTS = 9 + 3 * 3
"""For each pixel: the map, and three bilinear samples."""
Search = Callable[[Array], Array]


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


def _voted(_: Any, readout: Any, model: Any, query: Query) -> float:
    """Each match looks up its origin, owner and frame: three cache lines."""
    return 3 * 64 * len(query.lookups[0].matches[0].entries)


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
        Kernel("The vote", Placement, "candidates", "bytes read", _voted),
        Kernel("Elastic matching", elastic, "match", floats, _matched),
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


def _faiss_searches(entries: Array, count: int) -> Iterator[tuple[str, list[Search]]]:
    """Each index, searched with ever more probes. There are about sqrt(N) lists, found by a flat search,
    or four times as many, found by a graph or a fast scan."""
    import faiss

    faiss.omp_set_num_threads(1)
    width, few = entries.shape[1], 2 ** round(np.log2(len(entries)) / 2)
    scan = f"PQ{width}x4fs"

    @cache
    def centres(lists: int) -> Array:
        means = faiss.Kmeans(width, lists, niter=5, spherical=True, max_points_per_centroid=39)
        means.train(entries)
        return np.asarray(means.centroids)

    def run(index: Any, probes: int, queries: Array) -> Array:
        index.nprobe = probes
        if hasattr(coarse := faiss.downcast_index(index.quantizer), "hnsw"):
            coarse.hnsw.efSearch = max(8, 2 * probes)
        return np.asarray(index.search(queries, count)[1])

    for recipe in (f"IVF{few},SQ8", f"IVF{4 * few}_HNSW32,SQ8", f"IVF{4 * few}({scan}),{scan}"):
        index = faiss.index_factory(width, recipe, faiss.METRIC_INNER_PRODUCT)
        coarse = faiss.downcast_index(index.quantizer)
        coarse.train(centres(index.nlist))
        coarse.add(centres(index.nlist))
        index.train(entries[:: len(entries) // 2500 + 1])
        index.add(entries)
        yield recipe, [partial(run, index, probes) for probes in (1, 2, 3, 4, 6, 8, 12, 16, 24, 32)]


def against_faiss() -> None:
    """The `turned` model's own codes, searched for one image's parquets at a time.

    Recall is the share of the true nearest few that are returned. FAISS's time is interpolated to
    graphrec's recall between two numbers of probes.
    """
    import faiss

    case = sampled(CASES["turned"](0), 12)
    model = recognizer().fit(case.images, case.labels, case.masks)
    channel = model.model_.channels[0]
    memory: Any = channel.memories[0]
    views = ([view for run in model.trace(image).query.views for view in run] for image in case.queries)
    batches = [memory.projection(channel.describe(each)[0].vectors()) for each in views]
    codes, ids, _ = memory.segments[0].unpack()
    entries, count = codes[ids.argsort()] / np.float32(127), memory.neighbours
    floats = [batch / np.float32(127) for batch in batches]
    truth = faiss.knn(np.vstack(floats)[::8], entries, count, faiss.METRIC_INNER_PRODUCT)[1]

    def measure(run: Search, queries: list[Array]) -> tuple[float, float]:
        """Recall, and microseconds for each query."""
        found = np.vstack(list(map(run, queries)))
        time = min(seconds(lambda: list(map(run, queries))) for _ in range(3))
        return (found[::8, None] == truth[..., None]).any(axis=2).mean(), 1e6 * time / len(found)

    def ours(batch: Array) -> Array:
        return search([*memory.tree.levels(memory.branches, memory.probes), (memory.segments, count)], batch)[
            0
        ]

    recall, own_time = measure(ours, batches)
    print(f"\n{len(codes):,} codes of {codes.shape[1]} bytes, {count} neighbours, {len(floats[0])} to a call")
    print_head("Search", "Recall", "Per query, µs", "Against graphrec")
    print_row("graphrec", f"{recall:.1%}", f"{own_time:.2f}", "1.0x")
    for recipe, searches in _faiss_searches(entries, count):
        curve = []
        for run in searches:
            curve.append(measure(run, floats))
            if curve[-1][0] >= recall:
                break
        recalls, times = np.transpose(curve)
        time = np.interp(recall, recalls, times)
        print_row(
            f"FAISS `{recipe}`",
            f"{np.clip(recall, recalls[0], recalls[-1]):.1%}",
            f"{time:.2f}",
            f"{time / own_time:.1f}x",
        )


def main() -> None:
    tables = {"limits": against_limits, "faiss": against_faiss}
    parser = parser_of(__doc__)
    parser.add_argument("--only", nargs="+", choices=tables, default=list(tables))
    for name in parser.parse_args().only:
        isolated(tables[name])


if __name__ == "__main__":
    main()
