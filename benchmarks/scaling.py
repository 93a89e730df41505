"""How the default preset's costs grow with examples, pixels, SIMD level and fine texture.

python -m benchmarks.scaling [--only examples pixels simd memory texture] [--cpu]
"""

import statistics
import tempfile
import time
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

import graphrec
from graphrec.arrays import Array
from graphrec_ext import simd

from . import datasets
from .cases import CASES, Case
from .compare import isolated, parser_of, peak_memory, print_head, print_row, recognizer, sampled
from .measures import answers
from .scenery import clutter, paste, placing

Clock = Callable[[], float]


def _least(clock: Clock, work: Callable[[], object], repeats: int = 3) -> float:
    return min(timeit.repeat(work, timer=clock, number=1, repeat=repeats))


def _report(what: str, value: float, unit: str, most: float | None, detail: str = "") -> None:
    bound = "" if most is None else f"at most {most:g}{unit}"
    met = "" if most is None else "yes" if value <= most else "**no**"
    print_row(what, f"{value:.3g}{unit}", bound, met, detail)


def _ratio(what: str, seconds: float, against: float, most: float | None) -> None:
    _report(what, seconds / against, "x", most, f"{1000 * seconds:,.1f} ms / {1000 * against:,.1f} ms")


def _taught(name: str, queries: int) -> tuple[graphrec.Recognizer, Case]:
    case = sampled(CASES[name](0), queries)
    return recognizer().fit(case.images, case.labels, case.masks), case


def _tiled(tile: Array, megapixels: float) -> Array:
    """A 4:3 image."""
    height = round(np.sqrt(megapixels * 0.75e6))
    more = (0, max(0, height - tile.shape[0])), (0, max(0, height * 4 // 3 - tile.shape[1])), (0, 0)
    return np.pad(tile, more, "wrap")[:height, : height * 4 // 3].copy()


def _mosaic(case: Case, megapixels: float) -> Array:
    """An ordinary scene of any size: the case's first 36, side by side."""
    return _tiled(np.vstack([np.hstack(case.queries[n : n + 6]) for n in range(0, 36, 6)]), megapixels)


def examples(clock: Clock) -> None:
    """COIL-100 from 7 and from 70 views of each object, asked another view, turned and on clutter."""
    rng, queries = np.random.default_rng(0), []
    unseen = [datasets.coil(number, 355) for number in range(1, 101)]
    for shot in unseen:
        queries.append(clutter(rng, [other.image for other in unseen if other is not shot], 256, 256))
        paste(queries[-1], shot, placing(shot, (128, 128), rng.uniform(-180, 180), rng.uniform(0.7, 1.4)))
    recognizer().fit([unseen[0].image], [1]).predict(queries[:1])  # imports
    models, learning = [recognizer(), recognizer()], []
    for model, step in zip(models, (50, 5), strict=True):
        views = [(number, degrees) for number in range(1, 101) for degrees in range(0, 350, step)]
        images, masks = zip(*(datasets.coil(*view) for view in views), strict=True)
        learning.append(_least(clock, partial(model.fit, images, [number for number, _ in views], masks), 1))
    _ratio("Learning, 7,000 examples against 700", *learning[::-1], 15)
    # The models take turns, so that a change in the machine's speed meets both. No query comes twice.
    turns = [queries[start : start + 20] for start in range(0, len(queries), 20)]
    small, large = np.sum(
        [[_least(clock, partial(each.predict, some), 1) for each in models] for some in turns], axis=0
    )
    _ratio("A query, 7,000 examples against 700", large / len(queries), small / len(queries), 2.5)
    with tempfile.TemporaryDirectory() as folder:
        model.save(path := Path(folder, "large.grec"))
        _report("File size per example", path.stat().st_size / len(views) / 1000, " KB", 350)
    for title, target, changes in (
        ("Adding", 0.2, [partial(model.partial_fit, [shot.image], [0], [shot.mask]) for shot in unseen[:7]]),
        ("Forgetting", None, [partial(model.forget, example=1000 * n) for n in range(5)]),
    ):
        seconds = [_least(clock, change, 1) for change in changes]
        _report(
            f"{title} one example of 7,000",
            statistics.median(seconds),
            " s",
            target,
            f"slowest {max(seconds):.2f} s",
        )


def pixels(clock: Clock) -> None:
    """By default the smallest size sought grows with the frame; `min_size` holds it fixed."""
    model, case = _taught("scenes", 50)
    for min_size in (None, 48):
        model.set_params(min_size=min_size)
        large, small = (_least(clock, partial(model.detect, _mosaic(case, size)), 2) for size in (10, 1))
        _ratio(f"10 megapixels against 1, `min_size={min_size}`", large, small, 11)


def levels(clock: Clock) -> None:
    """graphrec's own kernels at each level; BLAS keeps its best."""
    *lower, best = simd.available()
    for name, count in (("turned", 60), ("scenes", 15)):
        (model, case), seconds = _taught(name, count), {}
        for level in simd.available():
            simd.use(level)
            seconds[level] = _least(clock, partial(answers, model, case)) / count
        for level in lower:
            _ratio(
                f"`{name}`, {level} against {best}",
                seconds[level],
                seconds[best],
                2.5 if level == "avx2" else None,
            )


def _detect_file(model: Path, photo: Path, min_size: int | None) -> int:
    graphrec.load(model, min_size=min_size).detect(photo)
    return peak_memory()


def memory(_: Clock) -> None:
    """A whole process that opens a model of 640 examples and searches a JPEG file on every core."""
    model, case = _taught("scenes", 50)
    with tempfile.TemporaryDirectory() as folder:
        model.set_params(workers=None).save(saved := Path(folder, "model.grec"))
        Image.fromarray(_mosaic(case, 48)).save(photo := Path(folder, "photo.jpg"), quality=90)
        for min_size in (None, 48):
            peak = isolated(_detect_file, saved, photo, min_size)
            _report(f"Peak memory at 48 megapixels, `min_size={min_size}`", peak / 1e9, " GB", 1.5)


def texture(clock: Clock) -> None:
    """The slowest of several textures of each kind, at one megapixel."""
    model, case = _taught("scenes", 50)
    rng, ordinary = np.random.default_rng(0), _least(clock, partial(model.detect, _mosaic(case, 1)))
    checks = [np.kron([[40, 220], [220, 40]], np.ones((side, side))) for side in (2, 4, 8)]
    unrelated = [np.dstack([grey] * 3).astype(np.uint8) for grey in checks]
    unrelated += [rng.integers(256, size=(side, side, 3), dtype=np.uint8) for side in (6, 16)]
    learned = [image[56 : 56 + side, 56 : 56 + side] for image in case.images[::160] for side in (12, 24, 40)]
    for title, tiles in (("unrelated to the examples", unrelated), ("cut from an example", learned)):
        worst = max(_least(clock, partial(model.detect, _tiled(tile, 1)), 2) for tile in tiles)
        _ratio(f"Repeating texture {title}, against an ordinary scene", worst, ordinary, 5)


GROUPS = {
    "examples": examples,
    "pixels": pixels,
    "simd": levels,
    "memory": memory,
    "texture": texture,
}


def main() -> None:
    parser = parser_of(__doc__)
    parser.add_argument("--only", nargs="+", choices=GROUPS, default=list(GROUPS))
    parser.add_argument("--cpu", action="store_true", help="count CPU time, for a busy machine")
    options = parser.parse_args()
    print_head("Measure", "Result", "Target", "Met", "From")
    for name in options.only:
        isolated(GROUPS[name], time.process_time if options.cpu else time.perf_counter)


if __name__ == "__main__":
    main()
