"""Real objects in real scenes: graphrec beside RootSIFT with MAGSAC, and OWL-ViT.

    python -m benchmarks.scenes                                       everything
    python -m benchmarks.scenes --system graphrec --only accuracy
    python -m benchmarks.scenes cards logos --system sift owl --only speed

graphrec's AP is from a run at a threshold of 0.1, and its F1 from one at its default. The peers have no
default, so their F1 is at each set's best threshold. Times are CPU times on one thread.
"""

import argparse
import copy
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from graphrec.arrays import Array

from . import datasets, embeddings
from .cases import Case, Truth
from .compare import isolated, parser_of, print_head, print_row, recognizer, sampled
from .limits import seconds
from .measures import Outcome, f1, judged, mean_average_precision

SETS = {"boards": 0.5, "cards": 0.5, "drinks": 0.5, "logos": 0.3, "toys": 0.5}
"""The overlap that a right detection needs. The logos' boxes are loose."""
SYSTEMS = {"graphrec": "graphrec", "sift": "RootSIFT", "owl": "OWL-ViT"}
LOW_THRESHOLD = 0.1


class Figures(NamedTuple):
    """In per cent."""

    ap: float
    f1: float


class Clipped(NamedTuple):
    """A detection without what lies outside its photo, which the true boxes leave out too."""

    label: str
    score: float
    box: tuple[float, ...]


def load(name: str, photos: int | None = None) -> tuple[Case, list[tuple[int, ...]] | None]:
    """A set, with all its photos or so many; and its examples' boxes, unless they are outlined.

    The mask of an example that is only boxed is its box.
    """
    case, boxes = Case([], [], masks := [], measure="found"), []
    for image, objects in datasets.annotated(name, "examples"):
        for label, box, outline, _ in objects:
            if outline:
                mask = outline.draw(image.shape[1::-1])
            else:
                left, top, right, bottom = np.rint(_within(box, image) + 0.5).astype(int).tolist()
                mask = np.zeros(image.shape[:2], bool)
                mask[top:bottom, left:right] = True
                boxes.append((left, top, right - 1, bottom - 1))
            case.images.append(image)
            case.labels.append(label)
            masks.append(mask)
    for image, objects in datasets.annotated(name, "photos"):
        case.queries.append(image)
        case.truths.append([Truth(each.label, each.box, optional=each.crowd) for each in objects])
    return sampled(case, photos) if photos else case, boxes if len(boxes) == len(masks) else None


def _within(box: Sequence[float], image: Array) -> Array:
    height, width = image.shape[:2]
    return np.clip(box, -0.5, [width - 0.5, height - 0.5] * 2)


def taught_system(system: str, case: Case, boxes: list[tuple[int, ...]] | None, **settings: Any) -> Any:
    """A system that has learned a set's examples."""
    if system == "graphrec":
        return recognizer(**settings).fit(case.images, case.labels, None if boxes else case.masks, boxes)
    if system == "sift":
        from .peers import MagsacSift as Peer
    else:
        from .owl import OwlVit as Peer
    return Peer().fit(case.images, case.labels, case.masks)


def outcomes_by_photo(system: Any, case: Case, least: float) -> list[list[Outcome]]:
    """`least` is the overlap that a right detection needs."""
    outcomes = []
    for image, truths in zip(case.queries, case.truths, strict=True):
        found = [
            Clipped(each.label, each.score, tuple(_within(each.box, image))) for each in system.detect(image)
        ]
        outcomes.append(judged(found, truths, least))
    return outcomes


def _outcomes(system: Any, case: Case, least: float) -> list[Outcome]:
    return [each for photo in outcomes_by_photo(system, case, least) for each in photo]


def figures(name: str, system: str = "graphrec", photos: int | None = None, **settings: Any) -> Figures:
    """A system's AP and F1 on one set, or on so many of its photos. `settings` are the Recognizer's."""
    case, boxes = load(name, photos)
    wanted = Counter(truth.label for truths in case.truths for truth in truths if not truth.optional)
    taught, is_peer = taught_system(system, case, boxes, **settings), system != "graphrec"
    usual = low = _outcomes(taught, case, SETS[name])
    if not is_peer:
        low = _outcomes(copy.copy(taught).set_params(threshold=LOW_THRESHOLD), case, SETS[name])
    return Figures(mean_average_precision(low, wanted), f1(usual, wanted.total(), best_threshold=is_peer))


def milliseconds(name: str, system: str, photos: int) -> float:
    """The mean CPU time of `detect` on so many photos, after a first call on an example."""
    case, boxes = load(name, photos)
    taught = taught_system(system, case, boxes)
    with embeddings.afresh():
        taught.detect(case.images[0])
        return 1000 * seconds(lambda: list(map(taught.detect, case.queries))) / len(case.queries)


def accuracies(names: list[str], systems: list[str], photos: int | None) -> None:
    """Print a row for each set, and their mean."""
    print_head("Set", *(f"{SYSTEMS[system]}, {measure}" for system in systems for measure in ("AP", "F1")))
    rows = []
    for name in names:
        rows.append([value for system in systems for value in isolated(figures, name, system, photos)])
        print_row(f"`{name}`", *(f"{value:.1f}" for value in rows[-1]))
    print_row("Mean", *(f"{value:.1f}" for value in np.mean(rows, axis=0)))


def costs(names: list[str], systems: list[str], sample: int) -> None:
    """Print a row for each set. OWL-ViT's time hardly depends on the photo, so it takes few."""
    print_head("Set", *(f"{SYSTEMS[system]}, ms" for system in systems))
    for name in names:
        times = (isolated(milliseconds, name, system, 2 if system == "owl" else sample) for system in systems)
        print_row(f"`{name}`", *(f"{time:.1f}" for time in times))


def parse_with_sets(parser: argparse.ArgumentParser) -> argparse.Namespace:
    """The options, with `sets`: those named, or else all."""
    parser.add_argument("sets", nargs="*", metavar="SET", help=", ".join(SETS))
    options = parser.parse_args()
    if unknown := set(options.sets) - set(SETS):
        parser.error(f"no set is named {', '.join(sorted(unknown))}; choose from {', '.join(SETS)}")
    options.sets = options.sets or list(SETS)
    return options


def main() -> None:
    parser = parser_of(__doc__)
    parser.add_argument("--system", nargs="+", choices=SYSTEMS, default=list(SYSTEMS))
    parser.add_argument("--only", choices=["accuracy", "speed"])
    parser.add_argument("--photos", type=int, help="score only so many of each set, evenly spread")
    parser.add_argument("--sample", type=int, default=30, help="photos to time; OWL-ViT takes two")
    options = parse_with_sets(parser)
    names = options.sets
    if options.only != "speed":
        accuracies(names, options.system, options.photos)
    if options.only != "accuracy":
        costs(names, options.system, options.sample)


if __name__ == "__main__":
    main()
