"""The first paper's categorisation experiments (section 7.2): ETH-80, leaving objects out.

Each fold learns a new model, so a held-out object leaves no trace. By default a fold holds out one
object of every kind, which takes 10 folds and not the paper's 80, and every second view is tested.
"""

import argparse
from collections import defaultdict
from pathlib import Path

import numpy as np

import graphrec
from graphrec.work import one_blas_thread

from .datasets import eth, eth_objects
from .sweep import KEEP_ALL, plot, sweep, table

GROUPS = {
    "apple": "fruit",
    "pear": "fruit",
    "tomato": "fruit",
    "cow": "animal",
    "dog": "animal",
    "horse": "animal",
}
HIERARCHY_THETA = 0.4


def hierarchy(kind: str) -> dict[str, str]:
    """A kind's categories in the three partitionings of figure 5."""
    return {
        "origin": "natural" if kind in GROUPS else "man-made",
        "group": GROUPS.get(kind, kind),
        "kind": kind,
    }


def learn(objects: list[tuple[str, str]]) -> tuple[graphrec.Recognizer, graphrec.Recognizer]:
    """A recogniser with the hierarchy, and one with a category for each example."""
    kinds = [kind for kind, name in objects for _ in eth(name)]
    images, masks = zip(*(shot for _, name in objects for shot in eth(name)), strict=True)
    categories = {level: [hierarchy(kind)[level] for kind in kinds] for level in hierarchy("cup")}
    nested, flat = (
        graphrec.Recognizer("model-graph", verifier=KEEP_ALL, theta=HIERARCHY_THETA, workers=1)
        for _ in range(2)
    )
    return nested.fit(images, kinds, masks, categories=categories), flat.fit(images, kinds, masks)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--full", action="store_true", help="the paper's 80 folds, with every view")
    parser.add_argument("--folds", type=int, help="stop after this many")
    parser.add_argument("--plots", type=Path, help="a folder for the plot")
    arguments = parser.parse_args()
    objects = eth_objects()
    folds = [[each] for each in objects] if arguments.full else [objects[start::10] for start in range(10)]
    by_level, by_theta = defaultdict(list), defaultdict(list)
    with one_blas_thread():
        for held_out in folds[: arguments.folds]:
            nested, flat = learn([each for each in objects if each not in held_out])
            for kind, name in held_out:
                for image, mask in eth(name)[:: 1 if arguments.full else 2]:
                    salient = nested.salient_categories(image, mask)
                    alone = [salient[level] == [hierarchy(kind)[level]] for level in ("origin", "group")]
                    by_level[kind].append([*alone, nested.predict([image], [mask])[0] == kind])
                    answers = sweep(flat, image, mask, 1, ["entropy"])["entropy"]
                    by_theta[kind].append([bool(best) and best[0].label == kind for best in answers])
    levels, thetas = (
        {
            kind: (100 * np.mean(rows, axis=0)).tolist()
            for kind, rows in {**by, "all": np.vstack([*by.values()])}.items()
        }
        for by in (by_level, by_theta)
    )
    print(table("Hierarchy: per cent right", levels, ("Natural or man-made", "Group", "Kind")))
    title = "Single-element categories: per cent right"
    print(table(title, thetas))
    if arguments.plots:
        plot(arguments.plots / "eth-single-element.png", {title: thetas})


if __name__ == "__main__":
    main()
