"""The first paper's recognition experiments (section 7.1): COIL-100 in five folds, over theta."""

import argparse
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

import numpy as np

import graphrec
from graphrec.api.gabor import unit_amplitudes
from graphrec.work import one_blas_thread

from .coil_folds import OBJECTS, Fold, Scene
from .datasets import coil
from .sweep import KEEP_ALL, plot, sweep, table

EXPERIMENTS = ("single", "several", "occluded")
BACKGROUNDS = {"segmented": False, "cluttered": True}
Sample = tuple[str, str, list[float]]
"""A panel, a curve in it, and one measurement at each theta."""


@cache
def is_symmetric(number: int) -> bool:
    """Whether an object's jets are alike (0.95 on average) in views a quarter turn apart."""
    shots = [coil(number, degrees) for degrees in range(0, 360, 90)]
    jets = np.array([unit_amplitudes(graphrec.jets(shot.image))[0] for shot in shots])
    inside = np.array([shot.mask[4::10, 4::10] for shot in shots])
    return bool((jets * np.roll(jets, 1, axis=0)).sum(axis=-1)[inside].mean() >= 0.95)


def singles(recognizer: graphrec.Recognizer, scenes: Iterable[Scene], background: str) -> Iterator[Sample]:
    for scene in scenes:
        [(number, pose)] = scene.views
        for weighting, answers in sweep(
            recognizer, scene.image, scene.mask, 1, ("entropy", "uniform")
        ).items():
            poses = np.array(
                [best[0].pose if best and best[0].label == number else np.nan for best in answers]
            )
            yield (
                "Identity: per cent right",
                f"{background}, {weighting}",
                (100.0 * ~np.isnan(poses)).tolist(),
            )
            if not is_symmetric(number):
                errors = np.abs((poses - pose + 180) % 360 - 180)
                yield "Pose: mean error in degrees", f"{background}, {weighting}", errors.tolist()


def named(recognizer: graphrec.Recognizer, scene: Scene) -> list[float]:
    """The per cent of a scene's objects that are among as many answers."""
    shown = {number for number, _ in scene.views}
    answers = sweep(recognizer, scene.image, scene.mask, len(shown), ["entropy"])["entropy"]
    return [100 * sum(example.label in shown for example in best) / len(shown) for best in answers]


def measure(fold: Fold, experiments: list[str], full: bool) -> Iterator[tuple[str, Sample]]:
    recognizer = fold.learn(verifier=KEEP_ALL)
    for background, cluttered in BACKGROUNDS.items():
        if "single" in experiments:
            for sample in singles(recognizer, fold.singles(cluttered, 1 if full else 2), background):
                yield "single", sample
        for count in (2, 3, 4) if "several" in experiments else ():
            for scene in fold.several(count, cluttered, 14 if full else 2):
                panel = f"Several objects, {background}: per cent right"
                yield "several", (panel, f"{count} objects", named(recognizer, scene))
        for hidden in range(0, 51, 10) if "occluded" in experiments else ():
            for scene in fold.occluded(hidden / 100, cluttered, 700 if full else 40):
                panel = f"Occlusion, {background}: per cent right"
                yield "occluded", (panel, f"{hidden}% hidden", named(recognizer, scene))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=EXPERIMENTS, default=EXPERIMENTS)
    parser.add_argument("--folds", type=int, choices=range(1, 6), default=5)
    parser.add_argument(
        "--full", action="store_true", help="test as many views as the paper, not a subsample"
    )
    parser.add_argument("--plots", type=Path, help="a folder for the plots")
    arguments = parser.parse_args()
    samples: dict[str, dict[str, dict[str, list[list[float]]]]] = defaultdict(lambda: defaultdict(dict))
    with one_blas_thread():
        for number in range(arguments.folds):
            for experiment, (panel, curve, values) in measure(Fold(number), arguments.only, arguments.full):
                samples[experiment][panel].setdefault(curve, []).append(values)
    print(f"Symmetric objects, left out of the pose error: {[*filter(is_symmetric, OBJECTS)]}\n")
    for experiment, by_panel in samples.items():
        panels = {
            panel: {curve: np.nanmean(rows, axis=0).tolist() for curve, rows in curves.items()}
            for panel, curves in by_panel.items()
        }
        print(*(table(*panel) for panel in panels.items()), sep="\n")
        if arguments.plots:
            plot(arguments.plots / f"coil-{experiment}.png", panels)


if __name__ == "__main__":
    main()
