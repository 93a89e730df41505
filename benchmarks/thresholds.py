"""Do fitted thresholds help on photos that they were not fitted to?

    python -m benchmarks.thresholds                     every scene set
    python -m benchmarks.thresholds cards --cache found

Each set's photos are dealt at random into halves. Thresholds are fitted to one half, or to a few of its
photos, and F1 is measured on the other. "Unshrunk" gives each label the threshold of its own best F1.
A lower threshold only adds detections, so each photo is searched once.
"""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from graphrec.config.presets import PRESETS
from graphrec.detection import Label
from graphrec.evaluation.metrics import Curve
from graphrec.evaluation.thresholds import fitted
from graphrec.evaluation.trials import FLOOR

from . import scenes
from .compare import parser_of, print_head, print_row
from .measures import Outcome, f1

USUAL = PRESETS["default"].search.threshold
FEW = 5


class Photo(NamedTuple):
    """The labels of its objects, and its detections at a low threshold."""

    objects: list[str]
    outcomes: list[Outcome]


Fitter = Callable[[Sequence[Photo], set[str]], dict[Label, float]]


def searched(name: str, cache: Path | None) -> list[Photo]:
    """A set's photos, from the cache if they are there."""
    file = cache and cache / f"{name}.json"
    if file and file.exists():
        return [Photo(shown, [Outcome(*x) for x in found]) for shown, found in json.loads(file.read_text())]
    case, boxes = scenes.load(name)
    found = scenes.outcomes_by_photo(
        scenes.taught_system("graphrec", case, boxes, threshold=FLOOR), case, scenes.SETS[name]
    )
    shown = ([truth.label for truth in truths if not truth.optional] for truths in case.truths)
    photos = list(map(Photo, shown, found))
    if file:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(photos))
    return photos


def shrunk(photos: Sequence[Photo], labels: set[str]) -> dict[Label, float]:
    """What `evaluate --save-thresholds` stores."""
    outcomes = [each for photo in photos for each in photo.outcomes]
    return fitted(outcomes, sum(len(photo.objects) for photo in photos), sorted(labels), USUAL)


def unshrunk(photos: Sequence[Photo], labels: set[str]) -> dict[Label, float]:
    """A label that was never found keeps the preset's."""
    thresholds: dict[Label, float] = {}
    for label in labels:
        sweep = [(x.score, x.right) for photo in photos for x in photo.outcomes if x.label == label]
        if best := Curve.of(sweep, sum(photo.objects.count(label) for photo in photos)).best():
            thresholds[label] = best[1]
    return thresholds


COLUMNS: dict[str, tuple[Fitter, int | None]] = {
    "The preset's": (lambda photos, labels: {}, None),
    "Fitted to half": (shrunk, None),
    "Unshrunk, half": (unshrunk, None),
    f"Fitted to {FEW} photos": (shrunk, FEW),
    f"Unshrunk, {FEW} photos": (unshrunk, FEW),
}


def held_out(photos: list[Photo], splits: int) -> list[float]:
    """Each column's mean F1, in per cent, over both halves of each split."""
    labels, rows = {each.label for photo in photos for each in photo.outcomes}, []
    for seed in range(splits):
        dealt = [photos[n] for n in np.random.default_rng(seed).permutation(len(photos))]
        for seen, unseen in ((dealt[::2], dealt[1::2]), (dealt[1::2], dealt[::2])):
            rows.append([_f1(unseen, fit(seen[:count], labels)) for fit, count in COLUMNS.values()])
    return list(np.mean(rows, axis=0))


def _f1(photos: Sequence[Photo], thresholds: dict[Label, float]) -> float:
    kept = [x for photo in photos for x in photo.outcomes if x.score >= thresholds.get(x.label, USUAL)]
    return f1(kept, sum(len(photo.objects) for photo in photos))


def main() -> None:
    parser = parser_of(__doc__)
    parser.add_argument("--splits", type=int, default=20)
    parser.add_argument("--cache", type=Path, help="a folder for the detections; empty it when scores change")
    options = scenes.parse_with_sets(parser)
    print_head("Set", *COLUMNS)
    rows = []
    for name in options.sets:
        rows.append(held_out(searched(name, options.cache), options.splits))
        print_row(f"`{name}`", *(f"{value:.1f}" for value in rows[-1]))
    print_row("Mean", *(f"{value:.1f}" for value in np.mean(rows, axis=0)))


if __name__ == "__main__":
    main()
