import dataclasses
import json
import pickle

import numpy as np
import pytest
from default.staging import THINGS, shown

from graphrec import Detection, geometry

IMAGE, MATRIX = shown("sardines", -110, 0.8)
POINTS = np.argwhere(THINGS["sardines"][..., 3] > 127)[:, ::-1].astype(float)


@pytest.fixture
def found(recognizer):
    (only,) = recognizer.detect(IMAGE)
    return only


def test_the_fields_describe_the_object(found):
    mapped = geometry.apply(MATRIX, POINTS)
    assert (found.label, found.example, found.pose, found.visible) == ("sardines", 0, 10, 1)
    assert found.categories == {"kind": "food"} and 0.5 < found.score <= 1
    assert found.angle == pytest.approx(-110, abs=0.3) and found.scale == pytest.approx(0.8, abs=0.005)
    assert found.center == pytest.approx(mapped.mean(axis=0), abs=0.3)
    assert found.box == pytest.approx((*mapped.min(axis=0), *mapped.max(axis=0)), abs=0.7)
    assert found.box == (*found.outline.min(axis=0), *found.outline.max(axis=0))
    corners = np.array([(0, 0), (211, 0), (211, 135), (0, 135)])
    np.testing.assert_allclose(found.corners, geometry.apply(found.matrix, corners), atol=1e-6)
    assert found.matrix[2, 2] == 1


def test_the_graph_joins_the_example_to_the_image(found):
    graph = found.graph
    assert graph.xy.shape == graph.example_xy.shape == (len(graph.similarities), 2)
    assert np.median(np.linalg.norm(geometry.apply(MATRIX, graph.example_xy) - graph.xy, axis=1)) < 2


def test_a_pose_may_be_missing_or_hold_several_angles(recognizer):
    assert [recognizer.detect(shown(label)[0])[0].pose for label in ("coffee", "mint-tea")] == [None, (5, 6)]


def test_it_is_frozen(found):
    with pytest.raises(dataclasses.FrozenInstanceError):
        found.score = 1
    for array in (found.matrix, found.corners, found.outline, found.graph.example_xy):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 0


def test_equal_answers_are_equal(recognizer, found):
    assert len({found, recognizer.detect(IMAGE)[0], pickle.loads(pickle.dumps(found))}) == 1
    assert found != dataclasses.replace(found, example=9) and found != "sardines"


def test_to_dict_is_json(recognizer):
    for found in recognizer.rank(IMAGE, n=3):
        assert json.loads(json.dumps(found.to_dict(), allow_nan=False)) == found.to_dict()
        assert {field.name for field in dataclasses.fields(Detection)} - found.to_dict().keys() == {
            "outline",
            "example_contours",
            "graph",
        }
