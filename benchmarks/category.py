"""The category preset on ETH-80.

`accuracy` names the kind of every view of unseen objects: one of each kind at a time, or with --full each
by itself. `ablation` repeats that on 1,024 landmarks and every other view (all with --full), with one
ingredient changed. `scale` times a large model, of turned copies of the views. `dino` puts DINOv2-small
through the folds of `accuracy`.
"""

import argparse
import resource
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

import graphrec
from graphrec.arrays import Array

from .compare import print_head, print_row
from .eth80 import AREA_OF, Views

ABLATIONS: dict[str, dict[str, Any]] = {
    "None": {},
    "No colour": {"features": ("shape-grid", {"chroma": 0})},
    "No outline": {"features": ("shape-grid", {"outline": 0})},
    "No pairing of mirrored cells": {"features": ("shape-grid", {"handedness": None})},
    "The nearest landmark, for the ridge": {"readout": "taxonomy"},
}


def _by_kind(truth: list[Array], hits: list[Any]) -> Array:
    """(ways of asking, kinds): the per cent right, from each fold's kinds and its hits in each way."""
    kinds, hit = np.concatenate(truth), np.hstack(hits)
    return 100 * np.stack([hit[:, kinds == kind].mean(axis=1) for kind in AREA_OF], axis=1)


def right(views: Views, full: bool, masked: bool = True, **keywords: Any) -> Array:
    """(2, kinds): the per cent named rightly when asked with masks, and without."""
    truth, hits = [], []
    for learned, asked in views.by_object(full):
        rec = graphrec.Recognizer("category", progress=False, **keywords)
        rec.fit(learned.images, learned.kinds, learned.masks if masked else None)
        truth.append(asked.kinds)
        hits.append([rec.predict(asked.images, masks) == asked.kinds for masks in (asked.masks, None)])
    return _by_kind(truth, hits)


def accuracy(views: Views, options: argparse.Namespace) -> None:
    print("| Masks to learn | Masks to ask | All |", " | ".join(AREA_OF), "|\n|---|---" + "|--:" * 9 + "|")
    for learned in ("yes", "no"):
        rows = right(views, options.full, learned == "yes", workers=options.workers)
        for asked, row in zip(("yes", "no"), rows, strict=True):
            print(f"| {learned} | {asked} | **{row.mean():.1f}** |", *(f"{rate:.1f} |" for rate in row))


def dino(views: Views, options: argparse.Namespace) -> None:
    """Each view takes the kind of the learned view with the nearest class token. No mask is used."""
    from .peers import Dinov2

    tokens = replace(views, images=np.stack(list(map(Dinov2().class_token, views.images))))
    truth, hits = [], []
    for learned, asked in tokens.by_object(options.full):
        truth.append(asked.kinds)
        hits.append([learned.kinds[(asked.images @ learned.images.T).argmax(axis=1)] == asked.kinds])
    (row,) = _by_kind(truth, hits)
    print_head("System", "All", *AREA_OF)
    print_row("DINOv2-small", f"**{row.mean():.1f}**", *(f"{rate:.1f}" for rate in row))


def ablation(views: Views, options: argparse.Namespace) -> None:
    views = views if options.full else views.by_viewpoint()[1]
    print("| Change | Asked with masks | Without |\n|---|--:|--:|")
    for name, keywords in ABLATIONS.items():
        rows = right(
            views, options.full, memory=("landmarks", {"count": 1024}), workers=options.workers, **keywords
        )
        print(f"| {name} |", *(f"{row.mean():.1f} |" for row in rows), flush=True)


def scale(views: Views, options: argparse.Namespace) -> None:
    learned, asked = next(views.by_object(False))
    rows = np.arange(options.examples) % len(learned.kinds)
    angles = np.linspace(-12, 12, len(rows))

    def turned(column: Array) -> list[Array]:
        pictures = (
            Image.fromarray(column[row]).rotate(angle) for row, angle in zip(rows, angles, strict=True)
        )
        return [np.asarray(picture.resize((64, 64))) for picture in pictures]

    images, masks = turned(learned.images), turned(learned.masks)
    rec, clock = graphrec.Recognizer("category", workers=options.workers), [time.perf_counter()]

    def lap() -> float:
        clock.append(time.perf_counter())
        return clock[-1] - clock[-2]

    rec.fit(images, learned.kinds[rows], masks)
    print(f"learning {len(rec.examples_):,} examples: {lap():.1f} s")
    share = rec.score(asked.images, asked.kinds, asked.masks)
    print(f"a query: {1e3 * lap() / len(asked.kinds):.2f} ms; {share:.1%} right")
    rec.partial_fit(asked.images[:1], asked.kinds[:1], asked.masks[:1])
    print(f"adding one example: {lap():.1f} s")
    with tempfile.TemporaryDirectory() as folder:
        rec.save(path := Path(folder, "large.grec"))
        print(f"the model's file: {path.stat().st_size / 1e6:.0f} MB")
    print(f"peak memory, with the input: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.1f} GB")


def main() -> None:
    experiments = {each.__name__: each for each in (accuracy, dino, ablation, scale)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("experiment", choices=experiments)
    parser.add_argument("--full", action="store_true", help="leave each of the 80 objects out by itself")
    parser.add_argument("--examples", type=int, default=30_000, help="the size of the model for `scale`")
    parser.add_argument("--workers", type=int)
    options = parser.parse_args()
    experiments[options.experiment](Views.load(), options)


if __name__ == "__main__":
    main()
