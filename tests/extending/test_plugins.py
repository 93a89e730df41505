"""Discovery, registration, and what the core does about a plugin's faults."""

import importlib
import sys
from dataclasses import dataclass, replace

import numpy as np
import pytest
from graphrec_plugins.grids import Node
from graphrec_plugins.neural_map import NeuralMap

import graphrec
from graphrec import PluginError, SettingError
from graphrec.api import Features, Matches
from graphrec.config import registry

OFFER = """
from graphrec.api import hookimpl
from graphrec_plugins.grids import Node

class Dots(Node):
    pass

@hookimpl
def graphrec_features():
    return {"dots": Dots}
"""


@pytest.fixture(autouse=True)
def own_registry(monkeypatch):
    monkeypatch.setattr(registry, "_registry", None)


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Makes these packages, by name and source, the only third-party ones."""
    folders = []

    def install(**sources):
        if folders:
            sys.path.remove(str(folders[-1]))
        folders.append(tmp_path / str(len(folders)))
        for name, source in sources.items():
            info = folders[-1] / f"{name}-2.5.dist-info"
            info.mkdir(parents=True)
            (info / "METADATA").write_text(f"Name: {name}\nVersion: 2.5\n")
            (info / "entry_points.txt").write_text(f"[graphrec]\n{name} = {name}\n")
            (folders[-1] / f"{name}.py").write_text(source)
            sys.modules.pop(name, None)
        monkeypatch.syspath_prepend(folders[-1])
        importlib.invalidate_caches()
        registry._registry = None

    return install


def fitted(shots, **parts):
    return graphrec.Recognizer("neural-map", **parts).fit(*shots(0))


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        ("import no_such_module", "no_such_module"),
        ("def broken(:", "SyntaxError"),
        ("raise SystemExit(3)", "SystemExit"),
        (OFFER.replace("graphrec_features", "graphrec_feature"), "unknown hook"),
        (OFFER.replace("@hookimpl", ""), "offers nothing"),
        (OFFER.replace('{"dots": Dots}', "[Dots]"), "dict from names"),
        (OFFER.replace(": Dots", ": Dots()"), "subclass"),
        (OFFER.replace("pass", "size: int = 3"), "@dataclass"),
        (OFFER.replace("pass", "similarity = 'cos'"), "similarity"),
        (OFFER.replace("import Node", "import JetGrid as Node"), "lacks describe"),
    ],
    ids=range(10),
)
def test_a_broken_plugin_is_named_and_harms_no_other(install, source, reason):
    install(a_broken=source, sound=OFFER.replace('"dots"', '"spots"'))
    assert reason in registry.installed().failures["a_broken"]
    assert registry.find("features", "spots").package_version == "2.5"
    assert registry.find("features", "square").package == "graphrec"
    with pytest.raises(SettingError, match="a_broken"):
        registry.find("features", "dots")


def test_a_duplicate_name_is_refused_where_it_is_ambiguous(install, shots, tmp_path):
    install(first=OFFER)
    fitted(shots, features="dots").save(tmp_path / "dots.grec")
    install(first=OFFER, second=OFFER)
    with pytest.raises(PluginError, match=r"'dots' is a duplicate.*first.*second"):
        fitted(shots, features="dots")
    assert "duplicate" in registry.installed().failures["second"]
    assert graphrec.load(tmp_path / "dots.grec").model_.recipe.features[0].offer.package == "first"


def test_a_model_says_what_to_install(install, shots, tmp_path):
    install(dotted=OFFER)
    fitted(shots, features="dots").save(tmp_path / "dots.grec")
    for others in ({}, {"impostor": OFFER}):
        install(**others)
        with pytest.raises(
            graphrec.GraphrecError, match=r"dots.grec.*'dots': install the package dotted.*2\.5"
        ):
            graphrec.load(tmp_path / "dots.grec")
    install(dotted=OFFER.replace("pass", "version = 2"))
    with pytest.raises(graphrec.GraphrecError, match=r"version 1.*'dots'"):
        graphrec.load(tmp_path / "dots.grec")


def test_a_script_registers_without_packaging(shots, tmp_path):
    def cell():
        class Dots(Node):
            pass

        graphrec.register("dots", Dots)
        return Dots

    first, latest = cell(), cell()
    assert registry.find("features", "dots").part is latest is not first
    with pytest.raises(PluginError, match="'square' is a duplicate"):
        graphrec.register("square", latest)
    fitted(shots, features="dots").save(tmp_path / "dots.grec")
    registry._registry = None
    with pytest.raises(graphrec.GraphrecError, match=r"'dots'.*graphrec\.register"):
        graphrec.load(tmp_path / "dots.grec")
    cell()
    images, labels, masks = shots(0)
    assert graphrec.load(tmp_path / "dots.grec").score(images, labels, masks) == 1


def spoilt_calculator(spoil):
    @dataclass
    class Spoilt(Node):
        def describe(self, view):
            table = super().describe(view)
            return table if view.is_example else spoil(table)

    return Spoilt()


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda t: (t.xy, t.descriptors), "tuple, not Features"),
        (lambda t: replace(t, descriptors=t.descriptors * np.nan), "NaN.*descriptors"),
        (lambda t: replace(t, xy=t.xy + np.inf), "infinity.*xy"),
        (lambda t: replace(t, descriptors=t.descriptors[:, :7]), "descriptors of shape"),
        (lambda t: replace(t, descriptors=t.descriptors[1:]), "descriptors of shape"),
        (lambda t: replace(t, descriptors=t.descriptors * 1j), "complex"),
        (lambda t: replace(t, members=t.members + 1), "members outside"),
        (lambda t: replace(t, members=t.members - 1), "members outside"),
        (lambda t: replace(t, members=t.members.astype(np.int64) + 2**32), "members outside"),
        (lambda t: replace(t, valid=t.valid[1:]), "valid of shape"),
        (lambda t: replace(t, angles=np.zeros(1)), "angles of shape"),
    ],
)
def test_bad_features_name_the_calculator(shots, spoil, message):
    with pytest.raises(PluginError, match=f"calculator 'Spoilt' gave .*{message}"):
        fitted(shots, features=spoilt_calculator(spoil)).predict(shots(0)[0])


def test_other_precisions_and_layouts_are_converted(shots):
    def loosen(t):
        return Features(
            t.xy.astype(int), np.asfortranarray(t.descriptors, float), t.members.astype("u8"), t.valid
        )

    images, _, masks = shots(3)
    ours, theirs = (fitted(shots, features=part) for part in (spoilt_calculator(loosen), "node"))
    assert np.array_equal(ours.label_scores(images, masks), theirs.label_scores(images, masks))


@pytest.mark.parametrize(
    ("method", "spoil", "message"),
    [
        ("query", lambda m: None, "not Matches"),
        ("query", lambda m: replace(m, entries=m.entries + 10**6), "entries outside"),
        ("query", lambda m: replace(m, starts=m.starts[::-1]), "starts"),
        ("query", lambda m: Matches.join([m, m]), "rows for"),
        ("query", lambda m: replace(m, similarities=m.similarities * np.nan), "NaN"),
        ("origins", lambda origins: origins - 1, "origins outside"),
        ("observations", lambda m: replace(m, entries=m.entries - 1), "entries outside"),
    ],
)
def test_bad_answers_name_the_memory(shots, method, spoil, message):
    part = type("Spoilt", (NeuralMap,), {method: lambda *given: spoil(getattr(NeuralMap, method)(*given))})
    with pytest.raises(PluginError, match=f"memory 'Spoilt' gave .*{message}"):
        fitted(shots, memory=part(neurons=10)).predict(shots(0)[0])
