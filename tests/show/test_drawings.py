import numpy as np
import pytest

from graphrec import geometry
from graphrec.demo import drawings


@pytest.mark.parametrize(("angle", "scale"), [(0, 1), (30, 0.5), (-115, 2.3)])
def test_paste_returns_the_true_matrix(angle, scale):
    spot = np.zeros((21, 32, 4), np.uint8)
    spot[4:9, 20:25] = 255
    canvas = np.zeros((100, 120, 3), np.uint8)
    matrix = drawings.paste(canvas, spot, (60.3, 49), angle, scale)
    y, x = np.indices(canvas.shape[:2])
    seen = [np.average(axis, weights=canvas[..., 0]) for axis in (x, y)]
    assert seen == pytest.approx((matrix @ (22, 6, 1))[:2], abs=0.05)
    assert geometry.turn_and_scale(matrix, np.zeros(2)) == pytest.approx((angle, scale))


def test_paste_may_leave_the_canvas():
    canvas, gear = np.zeros((50, 50, 3), np.uint8), drawings.objects()["gear"]
    drawings.paste(canvas, gear, (-500, 20))
    assert not canvas.any()
    drawings.paste(canvas, gear, (-40, 20))
    assert canvas.any()


def test_drawings_are_seeded_and_distinct():
    assert np.array_equal(drawings.product(3), drawings.product(3))
    assert len({drawings.product(seed).tobytes() for seed in range(20)}) == 20
    assert np.array_equal(drawings.scene(2)[0], drawings.scene(2)[0])
    assert drawings.clutter(37, 51, 0).shape == (37, 51, 3)


@pytest.mark.parametrize("seed", range(3))
def test_a_scene_holds_its_objects_whole(seed):
    pixels, truth = drawings.scene(seed, 6)
    assert pixels.shape == (480, 640, 3)
    assert len({placed.label for placed in truth}) == 6
    for placed in truth:
        left, top, right, bottom = placed.box
        assert 0 <= left < right < 640 and 0 <= top < bottom < 480
