"""The built-in parts keep the contracts, and the checks notice parts that do not."""

from dataclasses import dataclass, replace

import numpy as np
import pytest
from graphrec_plugins.colour_parquet import ColourParquet
from graphrec_plugins.views.given import Given

from graphrec import PluginError, Recognizer, geometry
from graphrec.api import Calculator, Candidate, Features, Matches, Memory, Readout, Verifier, stored
from graphrec.config import registry
from graphrec.config.presets import PRESETS
from graphrec.testing import check_calculator, check_memory, check_readout, check_verifier, check_view_maker


def built_in(kind):
    offers = registry.installed().offers[kind].values()
    return [pytest.param(offer.part, id=offer.name) for offer in offers if offer.package == "graphrec"]


@pytest.mark.parametrize("part", built_in("features"))
def test_built_in_calculators(part):
    check_calculator(part())


@pytest.mark.parametrize("part", built_in("memory"))
def test_built_in_memories(part):
    check_memory(part())


@pytest.mark.parametrize(
    ("kind", "check"), [("views", check_view_maker), ("readout", check_readout), ("verifier", check_verifier)]
)
def test_built_in_stages(kind, check):
    for name, offer in registry.installed().offers[kind].items():
        if offer.package == "graphrec":
            named = {preset: getattr(parts, kind) for preset, parts in PRESETS.items()}
            preset = next(preset for preset, given in named.items() if name in (given, given[0]))
            check(offer.part(), preset=preset)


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


@pytest.mark.parametrize("convert", [np.negative, np.degrees, np.zeros_like])
def test_angles_of_the_wrong_sign_or_unit_are_noticed(convert):
    @dataclass
    class Wrong(ColourParquet):
        def describe_each(self, views):
            table, counts = super().describe_each(views)
            return replace(table, angles=convert(table.angles)), counts

    with pytest.raises(AssertionError, match="turns clockwise"):
        check_calculator(Wrong())


@dataclass
class Halving(Verifier):
    fault: str = ""

    def __post_init__(self):
        self.known = []

    def learn(self, examples, channels, work):
        self.gain = 0.5 + (work.workers / 10 if self.fault == "workers" else 0)
        self.known = self.known if self.fault == "appending" else []
        self.known.append(len(examples))

    def restore(self, state):
        self.gain /= 1 + (self.fault == "saving")

    def verify(self, examples, query, lookups, candidates):
        if self.fault == "writing":
            candidates[0].score *= 0.99
        if self.fault == "grey":
            query.picture.pixels[..., 2]
        if self.fault == "misplaced":
            candidates = [replace(each, matrix=geometry.shift(30, 0) @ each.matrix) for each in candidates]
        return [replace(each, score=each.score * self.gain / len(self.known)) for each in candidates]


def test_a_sound_verifier_passes():
    check_verifier(Halving())


@pytest.mark.parametrize(
    ("fault", "rule"),
    [
        ("writing", "candidates as they are"),
        ("misplaced", "names and places"),
        ("grey", "takes grey"),
        ("workers", "any number of workers"),
        ("saving", "saving and loading"),
        ("appending", "shallow copy"),
    ],
)
def test_each_breach_of_a_stage_is_named(fault, rule):
    with pytest.raises(AssertionError, match=rule):
        check_verifier(Halving(fault))


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (None, "not a list"),
        ([(0, 0.5)], "not a Candidate"),
        ([Candidate(5, 0.5, np.eye(3))], "example outside"),
        ([Candidate(0, 7, np.eye(3))], "score 7"),
        ([Candidate(0, 0.5, np.eye(3), np.inf)], "votes"),
        ([Candidate(0, 0.5, np.eye(2))], "matrix of shape"),
        ([Candidate(0, 0.5, np.eye(3) * np.nan)], "NaN"),
        ([Candidate(0, 0.5, np.zeros((3, 3)))], "no inverse"),
    ],
)
def test_bad_candidates_name_the_read_out(shots, answer, message):
    class Spoilt(Readout):
        def propose(self, examples, query, lookups):
            return answer

    recognizer = Recognizer("neural-map", memory="vq", readout=Spoilt()).fit(*shots(0))
    with pytest.raises(PluginError, match=f"read-out 'Spoilt' gave .*{message}"):
        recognizer.detect(shots(0)[0][0])


def test_a_view_maker_of_ones_own_is_used_and_saved():
    class Grey(Given):
        def query_views(self, query):
            seen.append(query)
            return [
                [replace(view, planes=view.planes[:1]) for view in run] for run in super().query_views(query)
            ]

    seen = []
    check_view_maker(Grey(), preset="model-graph")
    assert seen


def test_a_read_out_may_work_from_pixels_alone(monkeypatch):
    class Centroid(Readout):
        needs = frozenset()

        def propose(self, examples, query, lookups):
            lit = query.picture.pixels.any(axis=2)
            return [
                Candidate(
                    n,
                    1 / (1 + abs(lit.sum() / each.cutout.area - 1)),
                    geometry.shift(*(geometry.centroid(lit) - each.cutout.center)),
                )
                for n, each in enumerate(examples if lit.any() else ())
            ]

    monkeypatch.setitem(PRESETS, "bare", replace(PRESETS["neural-map"], features=[], memory=[]))
    monkeypatch.setattr("graphrec.inputs.images.BACKDROP", 0)
    check_readout(Centroid(), preset="bare")
