"""A detection's matrix goes into OpenCV and scikit-image as it is."""

import cv2
import numpy as np
import pytest
from skimage import transform

from graphrec import Recognizer
from graphrec.demo import drawings


@pytest.fixture(scope="module")
def example():
    return drawings.objects()["mint-tea"]


@pytest.fixture(scope="module")
def scene(example):
    canvas = drawings.clutter(360, 400, 1)
    drawings.paste(canvas, example, (210, 170), 35, 1.2)
    return canvas


@pytest.fixture(scope="module")
def found(example, scene):
    (only,) = Recognizer().fit([example], ["tea"]).detect(scene)
    return only


def misfit(example, cut_out):
    return np.abs(cut_out.astype(float) - example[..., :3])[example[..., 3] == 255].mean()


def test_opencv_cuts_the_object_out(example, scene, found):
    def cut(matrix):
        return cv2.warpPerspective(
            scene, matrix, example.shape[1::-1], flags=cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR
        )

    nudged = [found.matrix @ [[1, 0, x], [0, 1, y], [0, 0, 1]] for x, y in [(1, 0), (-1, 0), (0, 1), (0, -1)]]
    assert misfit(example, cut(found.matrix)) < min(8, *(misfit(example, cut(each)) for each in nudged))


def test_opencv_shares_its_points_and_its_sense_of_angle(example, found):
    centroid = np.argwhere(example[..., 3] > 127).mean(axis=0)[::-1]
    assert cv2.perspectiveTransform(centroid[None, None], found.matrix)[0, 0] == pytest.approx(
        found.center, abs=0.5
    )
    turn = cv2.getRotationMatrix2D((0, 0), found.angle, found.scale)[:, :2]
    assert turn == pytest.approx(found.matrix[:2, :2], abs=0.05)


def test_scikit_image_cuts_the_object_out(example, scene, found):
    mapping = transform.ProjectiveTransform(found.matrix)
    cut_out = transform.warp(scene, mapping, output_shape=example.shape[:2], preserve_range=True)
    assert misfit(example, cut_out) < 8
