"""What more workers gain, for each kind of job, on as many cores as the machine has.

    python -m benchmarks.threads [--rounds N] [--workers N ...]

All images are the demo's drawings. Each round times every number of workers in turn, by the wall clock,
and the median of the rounds' ratios counts. Leave the machine otherwise idle.
"""

import copy
import multiprocessing
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Executor, ProcessPoolExecutor
from contextlib import ExitStack

import numpy as np

import graphrec
from graphrec.arrays import Array
from graphrec.demo import drawings
from graphrec.work import usable_cores

from .compare import parser_of, print_head, print_row

EXAMPLES, SCENES = 200, 36
Job = Callable[[graphrec.Recognizer], object]


def _small_scene(seed: int, thing: Array) -> Array:
    rng, scene = np.random.default_rng(seed), drawings.clutter(256, 256, seed)
    drawings.paste(scene, thing, (128, 128), rng.uniform(-180, 180), rng.uniform(0.5, 0.8))
    return scene


def _jobs(things: dict[str, Array], repeats: int, pools: dict[int, Executor]) -> dict[str, tuple[Job, int]]:
    """Each job, and the number of images in it."""
    small = [_small_scene(seed, thing) for seed, thing in enumerate(things.values())] * repeats
    scenes = [drawings.scene(seed, 3, things)[0] for seed in range(SCENES)]
    large = np.vstack([np.hstack(scenes[row : row + 6]) for row in range(0, SCENES, 6)])[:2740, :3650].copy()
    scenes *= 2 * repeats
    return {
        "Learning": (lambda model: copy.copy(model).fit(list(things.values()), list(things)), len(things)),
        "`predict`, 256 px": (lambda model: model.predict(small), len(small)),
        "`detect_many`, 640 x 480": (lambda model: deque(model.detect_many(scenes), 0), len(scenes)),
        "The same on processes": (
            lambda model: deque(model.detect_many(scenes, pools[model.workers or 1]), 0),
            len(scenes),
        ),
        "`detect`, one 640 x 480 at a time": (lambda model: list(map(model.detect, scenes[:SCENES])), SCENES),
        "One image of 10 megapixels": (lambda model: model.detect(large), 1),
        "The same with `min_size=48`": (
            lambda model: copy.copy(model).set_params(min_size=48).detect(large),
            1,
        ),
    }


def _seconds(job: Job, model: graphrec.Recognizer) -> float:
    start = time.perf_counter()
    job(model)
    return time.perf_counter() - start


def main() -> None:
    parser = parser_of(__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--workers", type=int, nargs="+", help="by default, each power of two")
    options = parser.parse_args()
    counts = options.workers or [2**power for power in range(1, usable_cores().bit_length())]
    things = {f"product-{seed}": drawings.product(seed) for seed in range(EXAMPLES)}
    learned = graphrec.Recognizer(progress=False).fit(list(things.values()), list(things))
    models = [copy.copy(learned).set_params(workers=count) for count in (1, *counts)]
    print_head("Job", "One worker, ms an image", *counts)
    with ExitStack() as stack:
        spawn = multiprocessing.get_context("spawn")
        pools: dict[int, Executor] = {
            count: stack.enter_context(ProcessPoolExecutor(count, spawn)) for count in (1, *counts)
        }
        for title, (job, images) in _jobs(things, 1 + max(counts, default=1) // 8, pools).items():
            rounds = [[_seconds(job, model) for model in models] for _ in range(options.rounds + 1)]
            times = np.array(rounds[1:])  # the first warms up
            gains = np.median(times[:, :1] / times[:, 1:], axis=0)
            print_row(
                title, f"{1000 * np.median(times[:, 0]) / images:.1f}", *(f"{gain:.1f}x" for gain in gains)
            )


if __name__ == "__main__":
    main()
