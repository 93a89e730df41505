"""What each interface adds to the search itself: start-up, batches, a live camera and a long stream.

    python -m benchmarks.interfaces [start] [rates] [live] [memory]

All images are the demo's drawings. Times are by the clock, so leave the machine otherwise idle.
"""

import argparse
import itertools
import logging
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import psutil
from PIL import Image

import graphrec
from graphrec.arrays import Array
from graphrec.demo import drawings
from graphrec.work import usable_cores

COMMAND = [sys.executable, "-m", "graphrec"]
EXAMPLES, SCENES, FRAME_RATE = 100, 20, 10


class Bench:
    """A model of 100 examples and a folder of 640 x 480 JPEGs."""

    def __init__(self, folder: Path, options: argparse.Namespace) -> None:
        self.folder, self.options, self.model = folder, options, folder / "model.grec"
        self.things = {f"product-{seed}": drawings.product(seed) for seed in range(EXAMPLES)}
        self.learned().save(self.model)
        self.scenes = [drawings.scene(seed, 3, self.things)[0] for seed in range(SCENES)]
        (folder / "photos").mkdir()
        self.photos = [folder / "photos" / f"{number}.jpg" for number in range(options.photos)]
        for path, scene in zip(self.photos, itertools.cycle(self.scenes), strict=False):
            Image.fromarray(scene).save(path, quality=90)

    def learned(self, **settings: Any) -> graphrec.Recognizer:
        return graphrec.Recognizer(**settings).fit(list(self.things.values()), list(self.things))


def median_seconds(work: Callable[[], object], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return float(np.median(times))


def process(*command: Any) -> Callable[[], object]:
    return lambda: subprocess.run(list(map(str, command)), check=True, stdout=subprocess.DEVNULL)


def start(bench: Bench) -> None:
    """Whole processes, Python's own start included."""
    print("| Process | Seconds (median of 7) |\n|---|---|")
    for name, command in {
        "`import graphrec`": [sys.executable, "-c", "import graphrec"],
        "`from graphrec import Recognizer`": [sys.executable, "-c", "from graphrec import Recognizer"],
        "`graphrec --help`": [*COMMAND, "--help"],
        f"`graphrec detect`, one photo, {EXAMPLES} examples": [
            *COMMAND,
            "detect",
            bench.model,
            bench.photos[0],
        ],
    }.items():
        print(f"| {name} | {median_seconds(process(*command), 7):.3f} |")


def rates(bench: Bench) -> None:
    """Decoding counts in every row. The command's rows also hold its start and its output."""
    from distributed import Client, LocalCluster

    cores, rows = usable_cores(), dict[str, Callable[[], object]]()

    def library(workers: int, executor: Any = None) -> Callable[[], object]:
        recognizer = graphrec.load(bench.model, workers=workers)
        deque(recognizer.detect_many(bench.photos[: 4 * cores], executor), 0)
        return lambda: deque(recognizer.detect_many(bench.photos, executor), 0)

    def command(*options: Any) -> Callable[[], object]:
        return process(
            *COMMAND, "detect", bench.model, bench.folder / "photos", "--format=jsonl", "-q", *options
        )

    for workers in sorted({1, cores}):
        rows[f"`detect_many`, workers={workers}"] = library(workers)
        rows[f"`graphrec detect -j {workers}`"] = command("-j", workers)
    local = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": logging.ERROR}
    local["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    # An idle cluster uses some of the CPU, so it starts only once the others have been timed.
    seconds = in_turns(rows, bench.options.repeats)
    with ProcessPoolExecutor(cores, multiprocessing.get_context("spawn")) as pool:
        seconds |= in_turns({f"`detect_many`, pool of {cores} processes": library(1, pool)}, 1)
    with LocalCluster(n_workers=cores, threads_per_worker=1, **local) as cluster, Client(cluster) as client:
        rows = {
            f"`detect_many`, {cores} Dask workers": library(1, client),
            f"`graphrec detect --scheduler`, {cores} Dask workers": command(
                "--scheduler", cluster.scheduler_address
            ),
        }
        seconds |= in_turns(rows, 1)
    print(f"| {len(bench.photos)} JPEGs | Images a second | Against the first row |\n|---|---|---|")
    for name, taken in seconds.items():
        print(f"| {name} | {len(bench.photos) / taken:.1f} | {next(iter(seconds.values())) / taken:.2f} |")


def in_turns(rows: dict[str, Callable[[], object]], repeats: int) -> dict[str, float]:
    """Each one's median seconds. They take turns, so that a change in the machine's speed meets all."""
    rounds = [[median_seconds(work, 1) for work in rows.values()] for _ in range(repeats)]
    return dict(zip(rows, np.median(rounds, axis=0).tolist(), strict=True))


def latencies(recognizer: graphrec.Recognizer, scenes: list[Array], frames: int) -> list[float]:
    """Milliseconds from the camera's handing over each frame to the consumer's having its answer."""
    handed: deque[float] = deque()

    def camera() -> Iterator[Array]:
        for scene in itertools.islice(itertools.cycle(scenes), frames):
            time.sleep(-time.perf_counter() % (1 / FRAME_RATE))
            handed.append(time.perf_counter())
            yield scene

    return [1000 * (time.perf_counter() - handed.popleft()) for _ in recognizer.detect_many(camera())]


def live(bench: Bench) -> None:
    frames, upright = bench.options.frames, [drawings.clutter(480, 640, seed) for seed in range(SCENES)]
    for scene, thing in zip(upright, bench.things.values(), strict=False):
        drawings.paste(scene, thing, (320, 240))
    print(
        f"| {frames} frames, 640 x 480, {FRAME_RATE} a second | Median ms | 99th percentile |\n|---|---|---|"
    )
    for name, recognizer, scenes in (
        ("any angle and size, three objects", graphrec.load(bench.model), bench.scenes),
        ("`rotation=0, scale=1`, one object", bench.learned(rotation=0, scale=1), upright),
    ):
        recognizer.detect(scenes[0])
        median, worst = np.percentile(latencies(recognizer, scenes, frames), [50, 99])
        print(f"| {name} | {median:.1f} | {worst:.1f} |", flush=True)


def memory(bench: Bench) -> None:
    """Small images with one object each, to keep it quick."""
    count, model, path = bench.options.stream, bench.folder / "small.grec", bench.folder / "small.jpg"
    small = np.full((64, 64, 3), 255, np.uint8)
    drawings.paste(small, drawings.objects()["mint-tea"], (32, 32), scale=0.3)
    Image.fromarray(small).save(path, quality=95)
    recognizer = graphrec.Recognizer(rotation=0, scale=1).fit([small], ["tea"])
    recognizer.save(model)
    marks = [count // 100, count // 10, count // 2, count * 99 // 100]
    print(f"| Resident MB after | {' | '.join(f'{mark:,}' for mark in marks)} |\n|---|{'---|' * len(marks)}")

    def row(name: str, pid: int, answers: Any) -> None:
        watched = psutil.Process(pid)
        sizes = []
        for number, answer in enumerate(answers, 1):
            if "tea" not in str(answer):
                raise SystemExit(f"{name} did not find the object in image {number}")
            if number in marks:
                sizes.append(watched.memory_info().rss / 1e6)
        print(f"| {name} | {' | '.join(f'{size:.1f}' for size in sizes)} |", flush=True)

    row("`detect_many`", os.getpid(), recognizer.detect_many(itertools.repeat(small, count)))
    (listing := bench.folder / "list.txt").write_text(f"{path}\n" * count)
    detect = [*COMMAND, "detect", str(model), "--format=jsonl", "-q"]
    with listing.open() as paths, subprocess.Popen(detect, stdin=paths, stdout=subprocess.PIPE) as child:
        row("`graphrec detect`", child.pid, child.stdout)


def main() -> None:
    groups = {group.__name__: group for group in (start, rates, live, memory)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("groups", nargs="*", help=", ".join(groups))
    parser.add_argument("--photos", type=int, default=500, help="JPEGs in the folder")
    parser.add_argument(
        "--repeats",
        type=int,
        default=3,
        help="runs over the folder in one process, of which the median counts",
    )
    parser.add_argument("--frames", type=int, default=300, help="frames from the camera")
    parser.add_argument("--stream", type=int, default=100_000, help="images in the long stream")
    options = parser.parse_args()
    if unknown := set(options.groups) - set(groups):
        parser.error(f"unknown group {unknown.pop()!r}")
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder), options)
        for name in options.groups or groups:
            groups[name](bench)
            print()


if __name__ == "__main__":
    main()
