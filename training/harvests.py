"""Files of training data, made in several processes. Those cannot import a package's `__main__`."""

import multiprocessing
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from graphrec_plugins.verifiers.judge import Judge

from graphrec.work import usable_cores
from training import matches, pairs
from training.world.supplies import Supplies

WORLDS = 100
"""To a file."""


def of_matches(supplies: Path, path: Path, seeds: range) -> None:
    matches.harvest(seeds, Supplies.cached(supplies), path)


def of_pairs(supplies: Path, teacher: Path | None, path: Path, seeds: range) -> None:
    pairs.harvest(seeds, Supplies.cached(supplies), teacher and Judge.read(teacher), path)


def gather(job: Callable[[Path, range], None], folder: Path, first: int, count: int) -> list[Path]:
    """Files that an earlier run finished are kept."""
    folder.mkdir(exist_ok=True)
    paths = [folder / f"{number}.npz" for number in range(first, first + count)]
    missing = [path for path in paths if not path.exists()]
    seeds = [range(WORLDS * int(path.stem), WORLDS * (int(path.stem) + 1)) for path in missing]
    with ProcessPoolExecutor(usable_cores(), multiprocessing.get_context("spawn")) as pool:
        for path, _ in zip(missing, pool.map(job, missing, seeds), strict=True):
            print(f"made {path}", flush=True)
    return paths
