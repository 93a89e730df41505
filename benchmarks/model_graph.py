"""The model-graph preset on one COIL-100 fold: accuracy, memory, and speed beside BLAS, on one thread.

The peer is only the float32 matrix products that brute force needs: each parquet with each entry.
"""

import argparse
import resource
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

import graphrec
from graphrec.work import one_blas_thread
from graphrec_ext import bunches, simd, threshold

from .coil_folds import Fold, Scene
from .jets import JETS
from .limits import Kernel, Meter, seconds

PARQUET_BYTES = 9 * 40 * 4


def _bounded(result: Any, tiles: Any, offsets: Any, first: int, queries: Any) -> float:
    return float((result[1] - first) * threshold.TILE * queries.size)


KERNELS = [
    JETS,
    Kernel("search: short codes", threshold, "bound", "byte products", _bounded),
    Kernel("search: long codes", threshold, "refine", "bytes read", lambda _, *a: len(a[3]) * a[0].shape[1]),
    Kernel(
        "search: float32", threshold, "compare", "bytes read", lambda result, *_: len(result) * PARQUET_BYTES
    ),
    Kernel("scan", bunches, "scan", "float products", lambda _, *a: a[0].size * len(a[2])),
]


def blas_seconds_per_pair() -> float:
    """In blocks of a size at which BLAS reaches its full speed."""
    queries, entries = np.ones((768, 360), np.float32), np.ones((32, 2048, 360), np.float32)
    spent = min(seconds(lambda: [(queries @ block.T).shape for block in entries]) for _ in range(3))
    return spent / (len(queries) * 32 * 2048)


def peak_gigabytes() -> float:
    return (
        resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
    )


def report(title: str, meter: Meter, brute_force: float) -> None:
    print(f"{title}; {brute_force / meter.total:.1f}x as fast as BLAS\n\n{meter.table()}\n")


def answer(recognizer: graphrec.Recognizer, scenes: Sequence[Scene], name: str, per_parquet: float) -> None:
    meter = Meter(KERNELS)
    with meter.running():
        labels = recognizer.predict([scene.image for scene in scenes], [scene.mask for scene in scenes])
    right = np.mean(labels == [scene.views[0][0] for scene in scenes])
    parquets = np.mean(
        [len(recognizer.trace(scene.image, scene.mask).lookups[0].features) for scene in scenes[::7]]
    )
    title = f"{name}: {right:.1%} of {len(scenes)} right, {1e3 * meter.total / len(scenes):.1f} ms each"
    report(title, meter, per_parquet * parquets * len(scenes))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fold", type=int, choices=range(5), default=2)
    fold, meter = Fold(parser.parse_args().fold), Meter(KERNELS)
    views, before = len(fold.examples["images"]), peak_gigabytes()
    with one_blas_thread():
        with meter.running():
            recognizer = fold.learn()
        [channel] = recognizer.model_.channels
        entries = [len(memory.origins()) for memory in channel.memories]
        print(f"SIMD level: {simd.level()}")
        print(f"{views} views, {len(channel.owners)} parquets, dictionaries of {entries} entries")
        print(f"Peak memory: {peak_gigabytes():.2f} GB, of which {before:.2f} GB before learning began\n")
        per_parquet = blas_seconds_per_pair() * sum(entries)
        report(f"Learning: {meter.total:.1f} s", meter, per_parquet * len(channel.owners))
        for name, cluttered in (("Segmented", False), ("Cluttered", True)):
            answer(recognizer, [*fold.singles(cluttered, 2)], name, per_parquet)


if __name__ == "__main__":
    main()
