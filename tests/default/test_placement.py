"""The matrix, the angle of symmetric parts, the graph and the interpolated pose."""

import numpy as np
import pytest
from default.staging import PACKS, THINGS, degrees_apart, desk, error, learn, mapped, shown, the_one, tray
from PIL import Image

from graphrec import Recognizer, geometry
from graphrec.demo import drawings

MAPS = {
    "rigid": geometry.turn(25),
    "similarity": geometry.turn(25) @ np.diag([0.85, 0.85, 1]),
    "affine": geometry.turn(25) @ [[0.92, 0.05, 0], [0, 1.02, 0], [0, 0, 1]],
    "perspective": geometry.turn(25) @ [[1, 0, 0], [0, 1, 0], [0.0006, -0.0004, 1]],
}


def kind_of(matrix):
    (a, b, _), (c, d, _), (g, h, _) = matrix
    if max(abs(g), abs(h)) > 1e-12:
        return "perspective"
    if max(abs(a - d), abs(b + c)) > 1e-9:
        return "affine"
    return "rigid" if abs(np.hypot(a, b) - 1) < 1e-9 else "similarity"


@pytest.mark.parametrize("label", [*PACKS, "bracket"])
def test_the_place_is_right_to_a_fraction_of_a_pixel(recognizer, label):
    for step in range(4):
        image, matrix = shown(label, 17, 0.8, center=(160 + step / 4, 160 - step / 3))
        assert error(the_one(recognizer.detect(image), label), matrix) < 0.3


@pytest.mark.parametrize("label", ["oat-flakes", "sardines", "bracket"])
@pytest.mark.parametrize("kind", ["similarity", "affine", "perspective"])
def test_the_matrix_is_of_the_simplest_kind_that_fits(recognizer, label, kind):
    image, matrix = mapped(label, MAPS[kind])
    found = the_one(recognizer.detect(image), label)
    assert kind_of(found.matrix) == kind and error(found, matrix) < 0.6


@pytest.mark.parametrize("kind", MAPS)
def test_transform_caps_the_fit(recognizer, kind):
    recognizer.set_params(transform=kind)
    assert (
        kind_of(
            the_one(
                recognizer.detect(mapped("coffee", MAPS["perspective"] @ MAPS["affine"])[0]), "coffee"
            ).matrix
        )
        == kind
    )
    image, matrix = mapped("coffee", MAPS[kind])
    assert error(the_one(recognizer.detect(image), "coffee"), matrix) < 0.6


def test_the_nodes_follow_a_bent_object(recognizer):
    def bend(y):
        return 4 * np.sin(y / 30)

    straight, matrix = shown("oat-flakes")
    bent = np.stack([np.roll(row, round(bend(y)), axis=0) for y, row in enumerate(straight)])
    found = the_one(recognizer.detect(bent), "oat-flakes")
    truth = geometry.apply(matrix, found.graph.example_xy)
    truth[:, 0] += bend(truth[:, 1])
    rigid = geometry.apply(found.matrix, found.graph.example_xy)
    assert np.abs(found.graph.xy - truth)[:, 0].mean() < np.abs(rigid - truth)[:, 0].mean()
    assert found.score < recognizer.detect(straight)[0].score


def test_the_graph_shows_which_nodes_are_hidden(recognizer):
    image, _ = shown("mint-tea")
    image[:, :130] = desk(3)[:, :130]
    graph = the_one(recognizer.detect(image), "mint-tea").graph
    x, similarities = graph.xy[:, 0], graph.similarities
    assert 0 <= similarities.min() <= similarities.max() <= 1
    assert similarities[x < 120].mean() < similarities[x > 140].mean() / 2


def wheel(teeth):
    """A plate with a hole, which is the same after any turn if it has no teeth."""
    y, x = np.mgrid[-79.5:80, -79.5:80]
    radius, turn = np.hypot(x, y), np.arctan2(y, x)
    cover = np.minimum(62 + 15 * np.cos(teeth * turn) - radius, radius - 20) + 0.5
    return np.dstack([np.full((160, 160, 3), (70, 80, 95)), 255 * cover.clip(0, 1)]).astype(np.uint8)


@pytest.mark.parametrize("teeth", [0, 2, 3, 4, 6, 12])
def test_a_symmetric_part_gets_its_angle_nearest_zero(teeth):
    recognizer = learn({"wheel": wheel(teeth)})
    for angle in (8, 100, -160):
        image = tray()
        drawings.paste(image, wheel(teeth), (150, 165), angle, 0.9)
        found = the_one(recognizer.detect(image), "wheel")
        period = 360 / teeth if teeth else 1e-6
        assert found.angle == pytest.approx((angle + period / 2) % period - period / 2, abs=1.5)
        assert found.center == pytest.approx((150, 165), abs=0.5)
        assert np.abs(geometry.apply(found.matrix, found.graph.example_xy) - found.graph.xy).mean() < 2


LABEL = np.hstack(
    [np.asarray(Image.fromarray(THINGS[pack]).convert("RGB").resize((110, 150))) for pack in PACKS[1:5]]
)


def can(degrees):
    """A printed cylinder on a turntable."""
    turns = np.arcsin(np.linspace(-0.99, 0.99, 140)) + np.radians(degrees)
    return LABEL[:, np.rint(turns / (2 * np.pi) * LABEL.shape[1]).astype(int) % LABEL.shape[1]]


def pose_of(recognizer, degrees):
    image = desk()
    drawings.paste(image, np.pad(can(degrees), [(0, 0), (0, 0), (0, 1)], constant_values=255), (160, 160), 20)
    return the_one(recognizer.detect(image), "can").pose


@pytest.mark.parametrize("first", [0, -180])
def test_the_pose_is_interpolated_between_views_and_wraps(first):
    poses = list(range(first, first + 360, 20))
    recognizer = Recognizer().fit([can(pose) for pose in poses], ["can"] * 18, masks=False, poses=poses)
    asked = [first + offset for offset in (*range(7, 360, 40), *range(33, 360, 40))]
    answers = [pose_of(recognizer, degrees) for degrees in asked]
    assert all(first <= answer < first + 360 for answer in answers)
    errors = [degrees_apart(*pair) for pair in zip(answers, asked, strict=True)]
    assert np.mean(errors) < 5 and max(errors) < 20  # the nearest view is 7 degrees off
    assert degrees_apart(pose_of(recognizer, 40), 40) < 3


def test_a_pose_of_two_angles_and_a_lone_pose():
    poses = [(30, 0), (30, 20), (30, 40)]
    recognizer = Recognizer().fit([can(turn) for _, turn in poses], ["can"] * 3, masks=False, poses=poses)
    assert pose_of(recognizer, 27) == pytest.approx((30, 27), abs=5)
    assert pose_of(Recognizer().fit([can(20)], ["can"], masks=False, poses=[20]), 25) == 20
