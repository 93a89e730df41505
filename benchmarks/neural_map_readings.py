"""Other readings of Donatti and Würtz 2009, each tried with Square on both of its experiments.

One search serves both: a feature is recalled once among the learned viewpoints, and once among all
other objects. For speed, one gas serves every held-out object, codes keep their leading principal
axes, and only every sixth view of the easy kinds is asked.
"""

import argparse
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
from graphrec_plugins.readouts.taxonomy import branches_of, descend

from graphrec.api.gabor import GaborBank
from graphrec.api.gas import Gas, GasRules, unit_rows
from graphrec.arrays import Array

from .eth80 import Views
from .neural_map import CLASSES, PAPER, by_majority, rates

AXES, BLOCK = 40, 128
SHAPES = {
    "cross": ((0, 0), (-2, 0), (2, 0), (0, -2), (0, 2)),
    "diagonals": ((0, 0), (-2, -2), (-2, 2), (2, -2), (2, 2)),
    "cell": ((1, 1), (0, 0), (0, 2), (2, 0), (2, 2)),
}
"""The five jets, in half steps of the grid from a node."""


@dataclass(frozen=True)
class Reading:
    shape: str = "cross"
    neurons: int = 300
    ground: float | None = 0.0
    """The grey that replaces the background before filtering; None keeps the photo's own."""


READINGS = {
    "A node and its nearest neighbours": Reading(),
    "A node and its diagonal neighbours": Reading("diagonals"),
    "A cell's corners and its centre": Reading("cell"),
    "10 neurons": Reading(neurons=10),
    "50 neurons": Reading(neurons=50),
    "2,000 neurons": Reading(neurons=2000),
    "The background kept": Reading(ground=None),
    "The background grey": Reading(ground=0.5),
    "The background kept, and a cell": Reading("cell", ground=None),
    "2,000 neurons, and the diagonals": Reading("diagonals", 2000),
}
RULES: dict[str, Callable[[Array], float]] = {
    "": lambda votes: 0.3,
    "30% of the second": lambda votes: 0.3 / 1.3,
    "30% of all votes": lambda votes: 0.3 * votes.sum() / votes.max(),
    "No second branch": lambda votes: 0.0,
}
"""The margin relative to the winner, from the votes for the areas."""


@cache
def all_views() -> Views:
    return Views.load()


@cache
def amplitudes(ground: float | None) -> Array:
    """(views, rows, columns, 40) on the grid of half steps."""
    views, bank = all_views(), GaborBank()

    def jets(image: Array, mask: Array) -> Array:
        grey = image @ np.float32([0.299, 0.587, 0.114]) / 255
        grey = grey if ground is None else np.where(mask, grey, np.float32(ground))
        return np.abs(bank.grid(grey, 5, 4)).astype(np.float16)

    return np.array(list(map(jets, views.images, views.masks)))


def codes_of(reading: Reading) -> tuple[Array, Array]:
    """Each feature's population code, turned to the principal axes, and its view."""
    views, offsets = all_views(), SHAPES[reading.shape]
    inside = np.pad(views.masks[:, 4::5, 4::5], ((0, 0), (2, 2), (2, 2)))
    valid = np.all([np.roll(inside, (-y, -x), (1, 2))[:, 2:-2:2, 2:-2:2] for y, x in offsets], axis=0)
    owners, rows, columns = np.nonzero(valid)
    jets = [amplitudes(reading.ground)[owners, 2 * rows + y, 2 * columns + x] for y, x in offsets]
    units = unit_rows(np.hstack(jets).astype(np.float32))
    lesson = np.random.default_rng(0).permutation(np.flatnonzero(views.viewpoints[owners] % 2))
    lesson = np.resize(lesson, max(len(lesson), 100 * reading.neurons))
    neurons = Gas.between(*units[lesson[:2]]).learn(units[lesson], GasRules(reading.neurons)).neurons
    basis = np.linalg.qr(unit_rows(neurons)).R
    units -= units.mean(axis=0)
    axes = np.linalg.svd(units[::50] @ basis.T, full_matrices=False)[2][:AXES]
    return units @ (axes @ basis).T, owners


def votes_of(reading: Reading) -> tuple[Array, Array]:
    """(views, objects): the votes of each asked view, in the viewpoint test and as an unseen object."""
    views, (codes, owners) = all_views(), codes_of(reading)
    objects, learned = np.arange(len(views.objects)) // 41, views.viewpoints % 2 == 1
    asked = (views.areas == "animals") | (views.viewpoints % 6 == 0)
    order = np.argsort(~learned[owners], kind="stable")
    known, whose = codes[order], objects[owners[order]]
    known, half = np.vstack([known.T, -np.square(known).sum(axis=1) / 2]), learned[owners].sum()
    votes = np.zeros((2, len(objects), objects[-1] + 1))
    for number in range(objects[-1] + 1):
        rows = np.flatnonzero(asked[owners] & (objects[owners] == number))
        own = np.flatnonzero(whose == number)
        for block in np.array_split(rows, len(rows) // BLOCK + 1):
            closeness = np.column_stack([codes[block], np.ones(len(block), np.float32)]) @ known
            unseen = ~learned[owners[block]]
            np.add.at(votes[0], (owners[block], whose[closeness[:, :half].argmax(axis=1)]), unseen)
            closeness[:, own] = -np.inf
            np.add.at(votes[1], (owners[block], whose[closeness.argmax(axis=1)]), 1)
    return votes[0], votes[1]


def answered(votes: Array, rule: Callable[[Array], float]) -> tuple[Array, Array]:
    """The truth and the answer for each view that has votes."""
    views = all_views()
    truth = np.stack([views.areas, views.kinds, views.objects], axis=1)
    paths, rows = truth[::41], np.flatnonzero(votes.any(axis=1))
    branches = branches_of(list(map(tuple, paths)))
    best = [descend(branches, each, rule(np.bincount(branches[0], each)))[0][0] for each in votes[rows]]
    return truth[rows], paths[best]


def print_row(name: str, votes: tuple[Array, Array], rule: Callable[[Array], float]) -> None:
    seen, unseen = rates(*answered(votes[0], rule)), rates(*by_majority(*answered(votes[1], rule)))
    gaps = [
        np.abs(np.subtract([ours[each] for each in CLASSES], PAPER[experiment]["square"])).mean()
        for ours, experiment in ((seen, "viewpoints"), (unseen, "objects"))
    ]
    figures = [seen["**all kinds**"], unseen["**all kinds**"], unseen["dog"], unseen["horse"], *gaps]
    print(f"| {name} |", " | ".join(f"{each:.1f}" for each in figures), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "readings", nargs="*", default=READINGS, help="the names of some rows; by default all"
    )
    print("| Reading | Viewpoints | Objects | Dogs | Horses | Gap, viewpoints | Gap, objects |")
    print("|---" + "|--:" * 6 + "|")
    for name in parser.parse_args().readings:
        votes = votes_of(READINGS[name])
        for title, rule in RULES.items() if READINGS[name] == Reading() else [("", RULES[""])]:
            print_row(title or name, votes, rule)


if __name__ == "__main__":
    main()
