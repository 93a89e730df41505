"""Large catalogues: the 100 real covers among drawn prints, asked with real photos.

    python -m benchmarks.catalogue FOLDER [--sizes 300 3000 ...] [--only learn ask command change workers]

FOLDER keeps the prints and the models between runs; `learn` makes the models that the others use. The prints
come from the generator (docs/judge.md#training). A tenth of them are nearly plain.
"""

import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

import graphrec
from graphrec.arrays import LUMA

from . import datasets
from .compare import isolated, parser_of, peak_memory, print_head, print_row, recognizer

STYLES = {"cover": 6, "pack": 3, "simple": 1}
"""How often each style of print comes."""
WIDTH, HEIGHT = 192, 272
"""A DVD cover at the default preset's working size."""
EDGE, FEWEST_EDGES = 40, 20
"""A print with fewer such steps in brightness may be too plain to learn, and is drawn again."""
STRANGERS = 20
"""Photos from each real scene set. They show none of the examples."""
FORGOTTEN, ROUNDS = 60, 3


def _covers(part: str) -> list[Path]:
    return sorted((datasets.folder("covers") / part).glob("*/*.jpg"))


def _prints(folder: Path, count: int) -> list[Path]:
    return [folder / "prints" / f"print-{number}.jpg" for number in range(count)]


def draw(folder: Path, count: int) -> None:
    """The prints that are still missing."""
    if not (missing := [(n, path) for n, path in enumerate(_prints(folder, count)) if not path.exists()]):
        return
    from training.world.chance import Chance
    from training.world.prints import Design
    from training.world.supplies import Supplies

    (folder / "prints").mkdir(parents=True, exist_ok=True)
    supplies = Supplies.cached(folder / "supplies.pkl")
    for number, path in missing:
        rng, pixels = Chance(number), np.zeros((1, 1, 3), np.uint8)
        while np.count_nonzero(np.abs(np.diff(pixels[::4, ::4] @ LUMA)) > EDGE) < FEWEST_EDGES:
            pixels = Design.random(rng, rng.weighted(STYLES)).draw(supplies, WIDTH, HEIGHT)[..., :3]
        Image.fromarray(pixels).save(path, quality=95)


def _examples(folder: Path, size: int) -> tuple[list[Path], list[str], list[bool | None]]:
    """The arguments of `fit`, with the covers spread evenly among the prints."""
    covers = _covers("examples")
    rows: list[Any] = [(path, path.stem, False) for path in _prints(folder, size - len(covers))]
    for number, path in enumerate(covers):
        rows.insert(number * size // len(covers), (path, path.parent.name, None))
    paths, labels, masks = map(list, zip(*rows, strict=True))
    return paths, labels, masks


def _timed(work: Callable[[], object], clock: Callable[[], float] = time.process_time) -> float:
    start = clock()
    work()
    return clock() - start


def _run(*arguments: object) -> tuple[float, float]:
    """The command's seconds by the clock, and its peak GB."""
    start = time.perf_counter()
    child = subprocess.Popen(
        [sys.executable, "-m", "graphrec", *map(str, arguments)], stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SystemExit(f"graphrec {arguments[0]} failed")
    return time.perf_counter() - start, usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e9 / 1024)


def learn(folder: Path, size: int) -> Sequence[str]:
    model, path = recognizer(), folder / f"{size}.grec"
    seconds = _timed(lambda: model.fit(*_examples(folder, size)))
    model.save(path)
    features = model.model_.channels[0].counts.mean()
    return (
        f"{seconds:.1f}",
        f"{peak_memory() / 1e9:.2f}",
        f"{path.stat().st_size / size / 1e3:.0f}",
        f"{features:.0f}",
    )


def ask(folder: Path, size: int) -> Sequence[str]:
    """Each verb has a model that was just opened, and no photo comes twice."""
    photos, truths = datasets.labelled("covers", "photos")
    sets = sorted(path.name for path in datasets.folder("scenes").iterdir() if path.is_dir())
    strangers = [photo for name in sets for photo, _ in datasets.annotated(name, "photos")[:STRANGERS]]

    def answers(verb: Callable[[graphrec.Recognizer, Any], Any], images: list[Any]) -> tuple[list[Any], str]:
        model, given = graphrec.load(folder / f"{size}.grec", workers=1), list[Any]()
        seconds = _timed(lambda: given.extend(verb(model, image) for image in images))
        return given, f"{1000 * seconds / len(images):.0f}"

    named, naming = answers(lambda model, image: model.predict([image])[0], photos)
    found, finding = answers(graphrec.Recognizer.detect, photos)
    right = sum(any(each.label == truth for each in some) for some, truth in zip(found, truths, strict=True))
    false = sum(map(len, answers(graphrec.Recognizer.detect, strangers)[0]))
    wrong = sum(map(len, found)) - right
    return naming, f"{np.mean(np.equal(named, truths)):.0%}", finding, f"{right}", f"{wrong}", f"{false}"


def command(folder: Path, size: int) -> Sequence[str]:
    runs = [_run("detect", folder / f"{size}.grec", photo) for photo in _covers("photos")[:ROUNDS]]
    return [f"{statistics.median(column):.2f}" for column in zip(*runs, strict=True)]


def change(folder: Path, size: int) -> Sequence[str]:
    path = Path(shutil.copy(folder / f"{size}.grec", folder / "changed.grec"))
    os.sync()
    photos = _covers("photos")[:ROUNDS]
    adding = [_run("learn", photo, "--label", "new", "-o", path, "--add")[0] for photo in photos]
    seconds, memory = _run("forget", path, *(each.stem for each in _prints(folder, FORGOTTEN)))
    path.unlink()
    return f"{statistics.median(adding):.2f}", f"{seconds:.2f}", f"{memory:.2f}"


def workers(folder: Path, size: int) -> Sequence[str]:
    examples = _examples(folder, size)
    recognizer().fit(*(column[:9] for column in examples))  # imports
    one, two = (
        _timed(lambda n=n: recognizer().set_params(workers=n).fit(*examples), time.perf_counter)
        for n in (1, 2)
    )
    return f"{one:.1f}", f"{two:.1f}", f"{one / two:.2f}x"


TABLES = {
    learn: ("Learning, CPU s", "Peak GB", "File, KB an example", "Features an example"),
    ask: (
        "`predict`, CPU ms",
        "Right",
        "`detect`, CPU ms",
        "Found",
        "False finds",
        "False finds in other scenes",
    ),
    command: ("`graphrec detect` of one photo, s", "Peak GB"),
    change: ("`learn --add` of one, s", f"`forget` of {FORGOTTEN} labels, s", "Its peak GB"),
    workers: ("Learning on one worker, s", "On two", "Gain"),
}


def main() -> None:
    parser, groups = parser_of(__doc__), {group.__name__: group for group in TABLES}
    parser.add_argument("folder", type=Path)
    parser.add_argument("--sizes", nargs="+", type=int, default=[300, 3000], help="from 200 examples up")
    parser.add_argument("--only", nargs="+", choices=groups, default=list(groups))
    options = parser.parse_args()
    isolated(draw, options.folder, max(options.sizes))
    for name in options.only:
        print_head("Examples", *TABLES[groups[name]])
        for size in options.sizes:
            print_row(f"{size:,}", *isolated(groups[name], options.folder, size))


if __name__ == "__main__":
    main()
