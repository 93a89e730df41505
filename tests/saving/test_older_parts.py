"""A model whose parts could be fitted together once still opens, and answers as it did."""

import pytest

import graphrec
from graphrec import Recognizer, SettingError
from graphrec.demo import drawings
from graphrec.pipeline import intake


@pytest.mark.parametrize(
    "settings",
    [
        {"preset": "model-graph", "verifier": "elastic"},
        {"preset": "model-graph", "readout": "placement", "rotation": 90},
        {"readout": "saliency", "rotation": 90},
    ],
)
def test_parts_that_fit_refuses_still_open(settings, monkeypatch, tmp_path):
    things = {label: picture[::2, ::2] for label, picture in list(drawings.objects().items())[:2]}
    pictures, labels = list(things.values()), list(things)
    with pytest.raises(SettingError):
        Recognizer(**settings).fit(pictures, labels)
    with monkeypatch.context() as patch:
        patch.setattr(intake, "check_learnable", lambda *_: None)
        saved = Recognizer(**settings).fit(pictures, labels)
    saved.save(tmp_path / "model.grec")
    assert graphrec.load(tmp_path / "model.grec").rank(pictures[1]) == saved.rank(pictures[1])
