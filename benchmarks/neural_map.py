"""The experiments of Donatti and Würtz 2009 on ETH-80, beside their figures 4 and 5.

`viewpoints` learns half of the views of every object and asks the others. `objects` asks all views of
objects that the model has never seen: one of each kind at a time, or with --full each by itself.
"""

import argparse
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import numpy as np

import graphrec
from graphrec.arrays import Array

from .eth80 import AREA_OF, AREAS, Views

FEATURES = ("grid", "square", "node")
CLASSES = (*AREAS, *AREA_OF)
PAPER = {
    "viewpoints": {
        "grid": (94.11, 89.22, 90.33, 78.83, 44.67, 55, 45, 32, 83.67, 57.5, 90.33, 78.83),
        "square": (76.3, 100, 89.56, 96, 54, 46.67, 41, 98.5, 88.56, 99.5, 94.94, 97.56),
        "node": (76.37, 99.83, 75.5, 88.63, 43, 36, 28.38, 97.5, 82.38, 99, 82.75, 94.38),
    },
    "objects": {
        "grid": (100, 99.58, 100, 91.25, 60, 65, 65, 75, 98.75, 85, 100, 93.75),
        "square": (96.67, 100, 100, 90, 80, 40, 60, 100, 100, 100, 100, 100),
        "node": (100, 100, 100, 80, 60, 37.14, 20, 100, 90, 100, 100, 80),
    },
}
"""Per cent, in the order of CLASSES."""
Rates = dict[str, float]


def answers(learned: Views, asked: Views, **keywords: object) -> Array:
    """(asked, 3): the area, kind and object that a new model gives each view."""
    rec = graphrec.Recognizer("neural-map", progress=False, **keywords)
    taxonomy = {"area": learned.areas, "kind": learned.kinds}
    rec.fit(learned.images, learned.objects, learned.masks, categories=taxonomy)
    paths = {each.label: (*each.categories.values(), each.label) for each in rec.examples_.values()}
    return np.array([paths[label] for label in rec.predict(asked.images, asked.masks)])


def trials(splits: Iterable[tuple[Views, Views, int]], **keywords: object) -> tuple[Array, Array]:
    """The truth and the answers over splits of (learned, asked, seed)."""
    results = [
        (
            np.stack([asked.areas, asked.kinds, asked.objects], axis=1),
            answers(learned, asked, random_state=seed, **keywords),
        )
        for learned, asked, seed in splits
    ]
    truth, given = map(np.concatenate, zip(*results, strict=True))
    return truth, given


def by_majority(truth: Array, given: Array) -> tuple[Array, Array]:
    """One row for each object, with the answer that most of its views got at each level."""
    objects, firsts = np.unique(truth[:, 2], return_index=True)
    votes = [
        [Counter(level).most_common(1)[0][0] for level in given[truth[:, 2] == name].T] for name in objects
    ]
    return truth[firsts], np.array(votes)


def with_means(by_class: Iterable[float]) -> Rates:
    rates = dict(zip(CLASSES, by_class, strict=True))
    areas, kinds = (
        np.mean([rates[area] for area in AREA_OF.values()]),
        np.mean([rates[kind] for kind in AREA_OF]),
    )
    return {**rates, "**all areas**": float(areas), "**all kinds**": float(kinds)}


def rates(truth: Array, given: Array) -> Rates:
    right = 100.0 * (truth == given)
    return with_means(right[:, :2][truth[:, :2] == name].mean() for name in CLASSES)


def print_table(columns: dict[str, dict[str, Rates]]) -> None:
    series = [
        (f"{features.title()}, {name}", each)
        for features, group in columns.items()
        for name, each in group.items()
    ]
    print("| |", " | ".join(title for title, _ in series), "|\n|---" + "|--:" * len(series) + "|")
    for row in series[0][1]:
        print(f"| {row} |", " | ".join(f"{each[row]:.1f}" if row in each else "" for _, each in series), "|")


def plot(columns: dict[str, dict[str, Rates]], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure((10, 4.2), layout="constrained")
    for axes, (features, group) in zip(
        figure.subplots(1, 3, sharex=True, sharey=True), columns.items(), strict=True
    ):
        for number, (name, each) in enumerate(group.items()):
            places = np.arange(len(CLASSES)) + 0.8 * ((number + 0.5) / len(group) - 0.5)
            colour = "0.65" if name == "paper" else ("#1f5fa8", "#7fb8e6")[number]
            axes.barh(places, [each[row] for row in CLASSES], 0.8 / len(group), color=colour, label=name)
        axes.axhline(len(AREAS) - 0.5, color="black", linewidth=0.5)
        axes.set(
            title=features.title(), xlabel="per cent right", xlim=(0, 100), ylim=(len(CLASSES) - 0.5, -0.5)
        )
        axes.set_yticks(range(len(CLASSES)), CLASSES)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
    figure.savefig(path, dpi=90)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("experiment", choices=PAPER)
    parser.add_argument("--full", action="store_true", help="leave each of the 80 objects out by itself")
    parser.add_argument("--seeds", type=int, default=5, help="how many gases the viewpoint test averages")
    parser.add_argument("--memory", default="neural-map")
    parser.add_argument("--workers", type=int)
    parser.add_argument("--plot", type=Path, help="write a bar chart to this file")
    options, views, columns = parser.parse_args(), Views.load(), {}
    for features in FEATURES:
        keywords = {"features": features, "memory": options.memory, "workers": options.workers}
        if options.experiment == "viewpoints":
            truth, given = trials(
                ((*views.by_viewpoint(), seed) for seed in range(options.seeds)), **keywords
            )
            ours = {
                "graphrec": {**rates(truth, given), "**object**": 100 * np.mean(truth[:, 2] == given[:, 2])}
            }
        else:
            truth, given = trials(
                ((*fold, seed) for seed, fold in enumerate(views.by_object(options.full))), **keywords
            )
            ours = {"per image": rates(truth, given), "per object": rates(*by_majority(truth, given))}
        columns[features] = {**ours, "paper": with_means(PAPER[options.experiment][features])}
    print_table(columns)
    if options.plot:
        plot(columns, options.plot)


if __name__ == "__main__":
    main()
