"""The built-in parts keep the contracts, and the checks notice parts that do not."""

from dataclasses import dataclass, replace

import numpy as np
import pytest

from graphrec.api import Calculator, Features, Matches, Memory, stored
from graphrec.config import registry
from graphrec.testing import check_calculator, check_memory


def built_in(kind):
    offers = registry.installed().offers[kind].values()
    return [pytest.param(offer.part, id=offer.name) for offer in offers if offer.package == "graphrec"]


@pytest.mark.parametrize("part", built_in("features"))
def test_built_in_calculators(part):
    check_calculator(part())


@pytest.mark.parametrize("part", built_in("memory"))
def test_built_in_memories(part):
    check_memory(part())


@dataclass
class Slopes(Calculator):
    fault: str = ""

    def fit(self, views, work):
        self.gain = work.workers if self.fault == "workers" else 2

    def state(self):
        return {"gain": self.gain}

    def restore(self, state):
        self.gain = 1 if self.fault == "saving" else state["gain"]

    def describe(self, view):
        if self.fault == "writing":
            view.grey[0] = 0
        if self.fault == "tiny":
            view.grey[5, 5]
        padded = np.pad(view.grey, (0, 4), "edge")
        slopes = np.dstack([padded[4:, :-4] - view.grey, padded[:-4, 4:] - view.grey])[::8, ::8]
        keep = slopes.any(axis=2) | (self.fault == "blank")
        if view.mask is not None:
            keep &= view.mask.any() if self.fault == "mask" else view.mask[::8, ::8]
        noise = np.random.default_rng().random() if self.fault == "random" else 0
        table = Features.of_nodes(8 * np.argwhere(keep)[:, ::-1], self.gain * slopes[keep] + noise)
        return replace(table, xy=table.xy[:, ::-1]) if self.fault == "swapped" else table


@dataclass
class Together(Slopes):
    def describe_each(self, views):
        tables = [self.describe(view) for view in views]
        counts = list(map(len, tables))
        return Features.join(tables), counts[1:] if self.fault == "counts" else counts


@dataclass
class Brute(Memory):
    similarities = ("distance",)
    fault: str = ""

    def __post_init__(self):
        self.tables = []

    def add(self, batches, work):
        if self.fault == "appending":
            self.tables += [table.vectors() for table in batches]
        else:
            self.tables = [np.concatenate([*self.tables, *(table.vectors() for table in batches)])]

    def remove(self, keep):
        rest = [np.concatenate(self.tables)[keep]]
        if self.fault == "removing":
            self.tables[:] = rest
        self.tables = rest
        return True

    def query(self, features):
        distances = np.linalg.norm(features.vectors()[:, None] - np.concatenate(self.tables), axis=2)
        return Matches.of_rows(distances.argmin(axis=1)[:, None], -distances.min(axis=1)[:, None])

    def origins(self):
        return np.roll(np.arange(sum(map(len, self.tables)), dtype=np.int32), self.fault == "origins")

    def state(self):
        return {"rows": np.concatenate(self.tables) + np.float32(self.fault == "saving")}

    def restore(self, state):
        self.tables = [stored(state, "rows", np.float32, (None, None))]


def test_sound_parts_pass():
    check_calculator(Slopes())
    check_calculator(Together())
    check_memory(Brute())


@pytest.mark.parametrize(
    ("part", "rule"),
    [
        (Slopes("writing"), "without writing"),
        (Slopes("swapped"), "inside it"),
        (Slopes("random"), "same features every time"),
        (Slopes("workers"), "any number of workers"),
        (Slopes("saving"), "saving and loading"),
        (Slopes("tiny"), "tiny views"),
        (Slopes("blank"), "blank view"),
        (Slopes("mask"), "near the mask"),
        (Slopes(b"bytes"), "survive JSON"),
        (Together("counts"), "describe_each"),
        (Brute("origins"), "numbers the features"),
        (Brute("appending"), "goes on learning in a shallow copy"),
        (Brute("removing"), "removes from a shallow copy"),
        (Brute("saving"), "saving and loading"),
    ],
    ids=str,
)
def test_each_breach_is_named(part, rule):
    with pytest.raises(AssertionError, match=rule):
        (check_calculator if isinstance(part, Calculator) else check_memory)(part)
