"""What each ingredient of the default preset is worth, how it tells siblings apart, and how it grows.

python -m benchmarks.ablation [--only ingredients siblings growth] [--seeds 1] [--sample QUERIES]
"""

import math
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Any
from unittest import mock

import numpy as np
from graphrec_plugins.inverted_lists import Projection
from graphrec_plugins.views import pyramid

from graphrec.arrays import LUMA, Array
from graphrec.detection import Detection

from .cases import CASES, Case
from .compare import parser_of, print_head, print_row, recognizer, sampled
from .measures import accuracy, answers

THRESHOLDS = (0.3, 0.4, 0.5, 0.6, 0.7)
Patch = AbstractContextManager[Any]
Source = Callable[[str, int], Case]
"""A case by its name and seed."""


@dataclass(frozen=True)
class Ablation:
    """The cases that show an ingredient, and the settings, patch or change of images that removes it."""

    cases: tuple[str, ...]
    settings: dict[str, Any] = field(default_factory=dict)
    patch: Callable[[], Patch] = nullcontext
    image: Callable[[Array], Array] = np.asarray


def _no_grey_copies() -> Patch:
    views = pyramid.Pyramid.example_views
    return mock.patch.object(
        pyramid.Pyramid,
        "example_views",
        lambda *given: [view for view in views(*given) if not view.is_grey_copy],
    )


def _no_whitening() -> Patch:
    fit = Projection.fit

    def unscaled(sample: Array, dimensions: int) -> Projection:
        whitened = fit(sample, dimensions)
        lengths = np.linalg.norm(whitened.matrix, axis=0)
        return Projection(whitened.matrix / lengths, whitened.offset / lengths)

    return mock.patch.object(Projection, "fit", unscaled)


ABLATIONS = {
    "The verifier": Ablation(("turned", "cartons", "scenes", "placement"), {"verifier": "none"}),
    "The second look": Ablation(
        ("cartons", "scenes", "siblings"), {"verifier": ("elastic", {"second_look": False})}
    ),
    "Phase": Ablation(("placement",), {"verifier": ("elastic", {"phase": False})}),
    "Affine fit": Ablation(("turned", "cartons", "edges"), {"transform": "similarity"}),
    "Perspective fit": Ablation(("cartons", "edges"), {"transform": "affine"}),
    "Colour": Ablation(
        ("turned", "cartons", "scenes"), image=lambda rgb: np.rint(rgb @ LUMA).astype(np.uint8)
    ),
    "Grey copies": Ablation(("grey", "grey-scenes"), patch=_no_grey_copies),
    "Plain objects' grounds": Ablation(
        ("parts", "desk-parts"), patch=partial(mock.patch.object, pyramid, "PLAIN", math.inf)
    ),
    "Rival directions": Ablation(
        ("turned", "occluded", "scenes"), {"features": ("colour-parquet", {"rival": 1})}
    ),
    "Half whitening": Ablation(("turned", "occluded", "cartons"), patch=_no_whitening),
}


def _accuracy(case: Case, ablation: Ablation) -> float:
    """F1 is taken at the best threshold, since taking an ingredient away shifts the scores."""
    case = replace(case, queries=list(map(ablation.image, case.queries)))
    settings = {"threshold": 0.25} if case.measure == "found" else {}
    with ablation.patch():
        model = recognizer(**case.settings, **settings, **ablation.settings)
        model.fit(list(map(ablation.image, case.images)), case.labels, case.masks)
        return accuracy(case, answers(model, case), best_threshold=True)


def ingredients(source: Source, seeds: range) -> None:
    """Accuracy with everything, and without each ingredient."""

    def mean(name: str, ablation: Ablation) -> str:
        return f"{np.mean([_accuracy(source(name, seed), ablation) for seed in seeds]):.1f}"

    whole = cache(lambda name: mean(name, Ablation(())))
    print_head("Ingredient", "With it → without it, % (F1 at the best threshold)")
    for title, ablation in ABLATIONS.items():
        print_row(
            title, ", ".join(f"`{name}` {whole(name)} → {mean(name, ablation)}" for name in ablation.cases)
        )


def _best_scores(found: Sequence[Detection], image: Array) -> tuple[float, float]:
    """Of the detections whose box holds the image's centre, and of all."""
    y, x = np.divide(image.shape[:2], 2)
    central = [each for each in found if each.box[0] <= x <= each.box[2] and each.box[1] <= y <= each.box[3]]
    return max((each.score for each in central), default=0), max((each.score for each in found), default=0)


def siblings(source: Source, _: range) -> None:
    """Hold each carton out in turn. Shop photos also show its neighbours on the shelf, which are rightly
    found, so only a detection at the centre is surely a mistake."""
    case = source("cartons", 0)
    taught = partial(recognizer, threshold=min(THRESHOLDS))
    everything, own, photos, pictures = taught().fit(case.images, case.labels), [], [], []
    for label in sorted(set(case.labels)):
        examples = list(zip(case.images, case.labels, strict=True))
        others = taught().fit(*zip(*(each for each in examples if each[1] != label), strict=True))
        pictures += [_best_scores(others.detect(image), image) for image, name in examples if name == label]
        for image, (truth,) in zip(case.queries, case.truths, strict=True):
            if truth.label == label:
                photos.append(_best_scores(others.detect(image), image))
                own.append(_best_scores(everything.detect(image, labels=[label]), image))
    print_head("At the threshold", *THRESHOLDS)
    for title, scores in (
        ("A learned carton is found in its photo", own),
        ("An unlearned carton's photo is taken for another", photos),
        ("Its catalogue picture is taken for another", pictures),
    ):
        for place, column in zip(("at the centre", "anywhere"), np.transpose(scores), strict=True):
            print_row(f"{title}, {place}", *(f"{np.mean(column >= each):.1%}" for each in THRESHOLDS))


def growth(source: Source, seeds: range) -> None:
    """A model that began with one example and was given the others one by one, beside a fresh one."""
    print_head("Case", "`fit`, %", "`partial_fit`, %")
    for name in ("turned", "occluded", "cartons", "scenes"):
        scores = []
        for case in (source(name, seed) for seed in seeds):
            grown = recognizer()
            for n, label in enumerate(case.labels):
                grown.partial_fit([case.images[n]], [label], case.masks and [case.masks[n]])
            fresh = recognizer().fit(case.images, case.labels, case.masks)
            scores.append([accuracy(case, answers(model, case)) for model in (fresh, grown)])
        print_row(f"`{name}`", *(f"{score:.1f}" for score in np.mean(scores, axis=0)))


def main() -> None:
    tables = {"ingredients": ingredients, "siblings": siblings, "growth": growth}
    parser = parser_of(__doc__)
    parser.add_argument("--only", nargs="+", choices=tables, default=list(tables))
    parser.add_argument("--seeds", type=int, default=1, help="how many, from 0")
    parser.add_argument("--sample", type=int, default=10_000, help="the most queries from each case")
    options = parser.parse_args()
    source = cache(lambda name, seed: sampled(CASES[name](seed), options.sample))
    for name in options.only:
        tables[name](source, range(options.seeds))


if __name__ == "__main__":
    main()
