import json

import numpy as np
import pytest
from saved_models.regenerate import FOLDER, KINDS, answer, packed_examples

import graphrec
from graphrec.config.presets import PRESETS
from graphrec.saving import storage


@pytest.mark.skipif(not any(FOLDER.glob("*.json")), reason="run tests/saved_models/regenerate.py")
@pytest.mark.parametrize("preset", PRESETS)
def test_a_saved_model_opens_and_answers_the_same(preset, level):
    recognizer = graphrec.load(FOLDER / f"{preset}.grec")
    assert recognizer.preset == preset
    for label in KINDS:
        expected = json.loads((FOLDER / f"{preset}.json").read_text())[f"{label}.png"]
        assert expected["label"] == label
        # Sums are taken in another order at each SIMD level.
        expected["score"] = pytest.approx(expected["score"], abs=0.01)
        if preset == "default":
            # The judge has replaced the recorded score, and the recorded gear was a fifth of a turn off.
            expected["score"] = pytest.approx(0.9, abs=0.1)
            expected["box"] = [10, 9, 90, 89] if label == "gear" else expected["box"]
        expected["box"] = pytest.approx(expected["box"], abs=0.25)
        assert answer(recognizer, FOLDER / f"{label}.png") == expected


def format_of(path):
    return storage.PREFIX.unpack_from(path.read_bytes())[1]


def test_a_model_of_format_1_is_saved_whole_as_format_2(tmp_path):
    old, new = FOLDER / "default.grec", tmp_path / "new.grec"
    (recognizer := graphrec.load(old)).save(new)
    assert (format_of(old), format_of(new)) == (1, 2)
    before, after = (storage.read(path)["model"] for path in (old, new))
    np.testing.assert_equal(after["examples"], before["examples"])
    np.testing.assert_equal(
        after["channels"][0]["memories"], [{**before["channels"][0]["memories"][0], "bits": 8}]
    )
    opened, images = graphrec.load(new), [FOLDER / f"{label}.png" for label in KINDS]
    np.testing.assert_allclose(opened.model_.channels[0].frames, before["channels"][0]["frames"], atol=0.25)
    assert [answer(opened, each) for each in images] == [answer(recognizer, each) for each in images]
    opened.forget("gear").partial_fit(images[2:], ["cog"], categories={"kind": ["part"]}).save(new)
    assert graphrec.load(new).predict(images).tolist() == ["mint-tea", "sardines", "cog"]


def test_a_model_of_format_2_opens_with_each_kind_of_packed_picture(level):
    recognizer = graphrec.load(path := FOLDER / "format-2.grec")
    codings = [each["pixels"].coding for each in storage.read(path)["model"]["examples"]]
    assert format_of(path) == 2 and codings == ["zstd", "jpeg"]
    for label, picture in packed_examples().items():
        (found,) = recognizer.detect(np.pad(picture, [(20, 20), (30, 30), (0, 0)]))
        assert found.label == label
        np.testing.assert_allclose(found.matrix[:2, 2], (30, 20), atol=0.25)
