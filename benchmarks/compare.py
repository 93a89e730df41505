"""graphrec beside RootSIFT and DINOv2-small: accuracy, learning time, time per image and peak memory.

    python -m benchmarks.compare                                  everything
    python -m benchmarks.compare --only speed                     time and memory, on a sample of queries
    python -m benchmarks.compare --only accuracy --systems graphrec --cases turned scenes --seeds 1
    python -m benchmarks.compare --only accuracy --systems dino --seeds 1 --queries 100

Each system runs on one thread, in a fresh process for each measurement. The peers have no default
threshold, so their F1 is taken at the best one; graphrec's is taken at its default.
"""

import argparse
import multiprocessing
import os
import resource
import sys
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

import numpy as np

import graphrec

from . import embeddings
from .cases import CASES, Case
from .measures import accuracy, answers

T = TypeVar("T")
SYSTEMS = {"graphrec": "graphrec", "sift": "RootSIFT", "dino": "DINOv2-small"}
SCORED = (
    "plain",
    "clutter",
    "occluded",
    "relit",
    "turned",
    "cartons",
    "covers",
    "resized",
    "scenes",
    "parts",
    "placement",
)
TIMED = ("upright", "turned", "cartons", "covers", "scenes")
ANY_ANGLE = ("turned", "small")


class Cost(NamedTuple):
    """Seconds, seconds and bytes."""

    learning: float
    per_image: float
    memory: int


def print_row(*cells: object) -> None:
    """Of a Markdown table."""
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_head(*titles: object) -> None:
    """Begin a Markdown table."""
    print()
    print_row(*titles)
    print("|---" * len(titles) + "|")


def parser_of(manual: str | None) -> argparse.ArgumentParser:
    """For a benchmark's command line."""
    return argparse.ArgumentParser(description=manual, formatter_class=argparse.RawDescriptionHelpFormatter)


def sampled(case: Case, count: int) -> Case:
    """The case with at most so many queries, evenly spread."""
    rows = np.unique(np.linspace(0, len(case.queries) - 1, count).astype(int))
    return replace(case, queries=[case.queries[n] for n in rows], truths=[case.truths[n] for n in rows])


def isolated(function: Callable[..., T], *arguments: Any) -> T:
    """Call a function in a fresh process, whose libraries use one thread and their best code for the CPU.

    A fork server's child, unlike a spawned one, does not inherit this process's peak memory.
    """
    for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
        os.environ.pop(name, None)
    os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1", HF_HUB_DISABLE_PROGRESS_BARS="1")
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        return pool.submit(function, *arguments).result()


def peak_memory() -> int:
    """The most bytes that this process has had resident."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def recognizer(**settings: Any) -> graphrec.Recognizer:
    """The default preset on one thread."""
    return graphrec.Recognizer(workers=1, progress=False, **settings)


def _untaught(system: str, case: Case) -> Any:
    if system == "graphrec":
        return recognizer(**case.settings)
    from . import peers

    return peers.RootSift() if system == "sift" else peers.Dinov2()


def _takes_part(system: str, name: str, case: Case) -> bool:
    """DINOv2's patches are too coarse to place anything, narrowing the search does not change it, and it
    is learned upright, so it is not asked about turned objects."""
    return system != "dino" or (case.measure == "named" and not case.settings and name not in ANY_ANGLE)


def _score(system: str, case: Case) -> float:
    taught = _untaught(system, case).fit(case.images, case.labels, case.masks)
    return accuracy(case, answers(taught, case), best_threshold=system != "graphrec")


@embeddings.afresh()
def _cost(system: str, case: Case, clock: Callable[[], float]) -> Cost:
    """Imports are not timed. Each timed query is new to the system."""
    learner = _untaught(system, case)
    answers(learner.fit(case.images[:2], case.labels[:2], case.masks and case.masks[:2]), sampled(case, 1))
    start = clock()
    learner.fit(case.images, case.labels, case.masks)
    learned = clock()
    answers(learner, case)
    return Cost(learned - start, (clock() - learned) / len(case.queries), peak_memory())


def accuracies(names: Iterable[str], systems: list[str], seeds: int, queries: int | None) -> None:
    """Print each system's mean over the seeds, on all queries or on at most so many."""
    print_head("Case", *(f"{SYSTEMS[system]}, %" for system in systems))
    for name in names:
        scores: dict[str, list[float]] = {system: [] for system in systems}
        for seed in range(1 if name in ("cartons", "covers") else seeds):  # real photos have no seed
            case = sampled(CASES[name](seed), queries) if queries else CASES[name](seed)
            for system in systems:
                if _takes_part(system, name, case):
                    scores[system].append(isolated(_score, system, case))
        print_row(f"`{name}`", *(f"{np.mean(each):.1f}" if each else "" for each in scores.values()))


def costs(names: Iterable[str], systems: list[str], sample: int, clock: Callable[[], float]) -> None:
    """Print each system's times and memory, on seed 0. Memory includes the libraries and the images."""
    print_head(
        "Case", "System", "Learning, s", "Per image, ms", f"Against {SYSTEMS[systems[0]]}", "Peak memory, MB"
    )
    for name in names:
        case, first = sampled(CASES[name](0), sample), None
        for system in systems:
            if _takes_part(system, name, case):
                cost = isolated(
                    _cost, system, sampled(case, sample // 4 + 1) if system == "dino" else case, clock
                )
                first = first or cost
                ratio = f"{cost.per_image / first.per_image:.1f}x"
                times = f"{cost.learning:.2f}", f"{1000 * cost.per_image:.1f}"
                print_row(f"`{name}`", SYSTEMS[system], *times, ratio, round(cost.memory / 1e6))


def main() -> None:
    parser = parser_of(__doc__)
    parser.add_argument("--only", choices=["accuracy", "speed"])
    parser.add_argument("--cases", nargs="+", choices=CASES, metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--systems", nargs="+", choices=SYSTEMS, default=list(SYSTEMS))
    parser.add_argument("--seeds", type=int, default=3, help="how many, from 0, for accuracy")
    parser.add_argument("--queries", type=int, help="score only so many of each case, evenly spread")
    parser.add_argument("--sample", type=int, default=30, help="queries to time; DINOv2 takes a quarter")
    parser.add_argument("--cpu", action="store_true", help="count CPU time, for a busy machine")
    options = parser.parse_args()
    if options.only != "speed":
        accuracies(options.cases or SCORED, options.systems, options.seeds, options.queries)
    if options.only != "accuracy":
        clock = time.process_time if options.cpu else time.perf_counter
        costs(options.cases or TIMED, options.systems, options.sample, clock)


if __name__ == "__main__":
    main()
