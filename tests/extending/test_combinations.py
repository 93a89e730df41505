"""Every combination of the built-in parts finds an object as it claims to, or is refused by name."""

from dataclasses import dataclass
from itertools import product

import numpy as np
import pytest
from graphrec_plugins.grids import Node

from graphrec import Recognizer, SettingError
from graphrec.config import registry
from graphrec.pipeline.channel import GrowingChannel

LABELS = ["mint-tea", "sardines"]
THRESHOLDS = {"colour-parquet": 0.6, "shape-grid": 0.99}
"""For `vq`, whose own suits parquets."""


def built_in(kind):
    return [name for name, offer in registry.installed().offers[kind].items() if offer.package == "graphrec"]


@pytest.fixture
def shared_channels(monkeypatch):
    """A channel does not depend on the read-out or the verifier, so each is learned once."""
    afresh, learned = GrowingChannel.afresh, {}

    def once(channel, examples, work):
        key = repr((channel.choice, channel.memory_choices, getattr(channel.views, "reach", None)))
        if key not in learned:
            learned[key] = afresh(channel, examples, work)
        return learned[key]

    monkeypatch.setattr(GrowingChannel, "afresh", once)


@pytest.mark.parametrize("views", built_in("views"))
def test_each_finds_an_upright_or_a_turned_object_or_is_refused(views, shot, shared_channels):
    images, masks = zip(*(shot(label, scale=0.77, size=96) for label in LABELS), strict=True)
    upright = [np.pad(images[1], ((0, 0), (40, 0), (0, 0))), np.pad(masks[1], ((0, 0), (40, 0)))]
    queries = {0: (upright, (88, 48)), 90: ([np.rot90(each) for each in upright], (48, 47))}
    kinds = built_in("features"), built_in("memory"), built_in("readout"), ["none", *built_in("verifier")]
    accepted, failed = 0, []
    for *names, rotation in product(*kinds, queries):
        features, memory, readout, verifier = names
        if memory == "vq" and features in THRESHOLDS:
            memory = memory, {"threshold": THRESHOLDS[features]}
        recognizer = Recognizer(
            views=views, features=features, memory=memory, readout=readout, verifier=verifier
        )
        search = {"rotation": rotation, "scale": 1} if views == "pyramid" else {"rotation": rotation or None}
        try:
            recognizer.set_params(workers=1, **search).fit(images, LABELS, masks)
        except SettingError as error:
            assert any(repr(name) in str(error) for name in (views, *names)), error
            continue
        accepted += 1
        query, centre = queries[rotation]
        (found,) = recognizer.rank(*query)
        places = "places" in recognizer.model_.readout.supplies or verifier != "none"
        is_placed = np.hypot(*np.subtract(found.center, centre)) < 6 and abs(found.angle - rotation) < 15
        if found.label != LABELS[1] or not found.score > 0 or (places and not is_placed):
            failed.append((*names, rotation))
    assert accepted and not failed


@dataclass
class Apart(Node):
    similarity = "distance"


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"readout": "saliency", "rotation": 90}, "verifier 'elastic' needs places.*'saliency'"),
        ({"readout": "saliency", "verifier": "none", "rotation": 90}, "'saliency' cannot honour rotation"),
        ({"readout": "taxonomy", "verifier": "none", "scale": 2}, "'taxonomy' cannot honour scale"),
        (
            {"preset": "model-graph", "readout": "placement", "rotation": 90},
            "'given', .*'scan', .*'vq' cannot honour rotation",
        ),
        ({"features": Apart()}, "'nearest' cannot search the features 'Apart'"),
        ({"verifier": "scan"}, "'scan' needs whole views.*'pyramid'"),
    ],
)
def test_a_refusal_names_the_parts(keywords, message, shots):
    with pytest.raises(SettingError, match=message):
        Recognizer(**keywords).fit(*shots(0))
