"""The `nearest` memory's search beside FAISS, along a curve of recall.

    python -m benchmarks.nearest [--images N]

The entries are the `turned` model's own codes, and a call asks for one image's parquets. Recall is the
share of the true nearest few that are returned. Times are CPU times on one thread; FAISS's is
interpolated to graphrec's recall between two numbers of probes.
"""

from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

import faiss
import numpy as np
from graphrec_plugins.inverted_lists import search

from graphrec.arrays import Array

from .cases import CASES
from .compare import isolated, parser_of, print_head, print_row, recognizer, sampled
from .limits import seconds

EFFORTS = ((2, 2), (4, 4), (6, 8), (16, 16))
"""graphrec's `branches` and `probes`."""
PROBES = (1, 2, 4, 8, 16, 32, 64)
Search = Callable[[Array], Array]


def _indexes(codes: Array) -> Iterator[tuple[str, Any, float]]:
    """Each index's name, the index, and what it wants added to the codes.

    There are about sqrt(N) lists, found by a flat search, or four times as many, found by a graph or a fast
    scan. `SQ8` takes float queries. `SQ8_direct` takes codes and queries as the bytes that they are; they
    must be unsigned, so it compares them by distance, which the shift does not change.
    """
    entries, width = codes.astype(np.float32), codes.shape[1]
    few, scan = 2 ** round(np.log2(len(codes)) / 2), f"PQ{width}x4fs"

    @cache
    def centres(lists: int) -> Array:
        means = faiss.Kmeans(width, lists, niter=5, spherical=True, max_points_per_centroid=39)
        means.train(entries)
        return np.asarray(127 * means.centroids)

    for recipe in (
        f"IVF{4 * few}_HNSW32,SQ8",
        f"IVF{few},SQ8_direct",
        f"IVF{4 * few}_HNSW32,SQ8_direct",
        f"IVF{4 * few}({scan}),{scan}",
    ):
        shift = 128 if recipe.endswith("direct") else 0
        index = faiss.index_factory(width, recipe, faiss.METRIC_L2 if shift else faiss.METRIC_INNER_PRODUCT)
        index.by_residual = False
        coarse = faiss.downcast_index(index.quantizer)
        coarse.train(centres(index.nlist) + shift)
        coarse.add(centres(index.nlist) + shift)
        index.train(entries[:: len(entries) // 2500 + 1] + shift)
        index.add(entries + shift)
        yield recipe, index, shift


def _faiss(index: Any, probes: int, count: int, queries: Array) -> Array:
    index.nprobe = probes
    if hasattr(coarse := faiss.downcast_index(index.quantizer), "hnsw"):
        coarse.hnsw.efSearch = max(8, 2 * probes)
    return np.asarray(index.search(queries, count)[1])


def _ours(memory: Any, branches: int, probes: int, queries: Array) -> Array:
    return search(
        [*memory.quantizer.levels(branches, probes), (memory.segments, memory.neighbours)], queries
    )[0]


def _measure(run: Search, batches: list[Array], truth: Array) -> tuple[float, float]:
    """Recall, and microseconds for each query in the faster of two rounds."""
    found: list[Array] = []
    time = min(seconds(lambda: found.extend(map(run, batches))) for _ in range(2))
    answers = np.vstack(found[: len(batches)])
    return (answers[:, None] == truth[..., None]).any(axis=2).mean(), 1e6 * time / len(answers)


def _at(recall: float, own_time: float, curve: list[tuple[float, float]]) -> str:
    """A peer's time at a recall. Where one probe already gives more, that is the least it can take."""
    recalls, times = np.transpose(curve)
    if recall > recalls.max():
        return "not reached"
    time = np.exp(np.interp(recall, recalls, np.log(times)))
    return f"{time:.1f} ({time / own_time:.1f}x)" + (f" at {recalls[0]:.0%}" if recall < recalls[0] else "")


def table(images: int) -> None:
    """Print a row for each of graphrec's efforts."""
    faiss.omp_set_num_threads(1)
    case = sampled(CASES["turned"](0), images)
    model = recognizer(memory=("nearest", {"bits": 8})).fit(case.images, case.labels, case.masks)
    channel = model.model_.channels[0]
    memory: Any = channel.memories[0]
    runs = (model.model_.views.query_views(model.trace(image).query) for image in case.queries)
    views = ([view for run in each for view in run] for each in runs)
    batches = [memory.projection(channel.describe(each)[0].vectors()) for each in views]
    codes, ids, _ = memory.segments[0].unpack()
    codes, count = codes[ids.argsort()], memory.neighbours
    floats = [batch.astype(np.float32) for batch in batches]
    truth = faiss.knn(np.vstack(floats), codes.astype(np.float32), count, faiss.METRIC_INNER_PRODUCT)[1]

    ours = [_measure(partial(_ours, memory, *effort), batches, truth) for effort in EFFORTS]
    curves: dict[str, list[tuple[float, float]]] = {}
    for recipe, index, shift in _indexes(codes):
        curve, queries = curves.setdefault(recipe, []), [batch + shift for batch in floats]
        for probes in PROBES:
            curve.append(_measure(partial(_faiss, index, probes, count), queries, truth))
            if curve[-1][0] >= ours[-1][0]:
                break
    print(f"{len(codes):,} codes of {codes.shape[1]} bytes, {count} neighbours, {len(truth):,} queries")
    print_head("`branches`, `probes`", "Recall", "graphrec, µs a query", *(f"`{name}`" for name in curves))
    for (branches, probes), (recall, time) in zip(EFFORTS, ours, strict=True):
        peers = (_at(recall, time, curve) for curve in curves.values())
        print_row(f"{branches}, {probes}", f"{recall:.0%}", f"{time:.2f}", *peers)


def main() -> None:
    parser = parser_of(__doc__)
    parser.add_argument("--images", type=int, default=4, help="how many give the queries")
    isolated(table, parser.parse_args().images)


if __name__ == "__main__":
    main()
