import os
import signal
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

from graphrec.demo import drawings
from graphrec_ext import simd

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=25,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(params=simd.available())
def level(request):
    """Run the test at every SIMD level that this CPU has."""
    before = simd.level()
    simd.use(request.param)
    yield request.param
    simd.use(before)


@pytest.fixture(autouse=True, scope="session")
def hears_ctrl_c():
    """A background job ignores Ctrl-C, and so do its children, unless it installs a handler."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.fixture(scope="session")
def data():
    """The folder of real images."""
    if not os.environ.get("GRAPHREC_DATA"):
        pytest.skip("GRAPHREC_DATA is not set")
    return Path(os.environ["GRAPHREC_DATA"])


@pytest.fixture(scope="session")
def shot():
    """Draws a demo object on a plain ground, and gives the image with its mask."""

    def draw(label, angle=0, scale=1, size=128, centre=None, ground=0):
        rgba, canvas = drawings.objects()[label], np.full((size, size, 3), ground, np.uint8)
        factor, middle = scale * 104 / max(rgba.shape[:2]), centre or (size / 2, size / 2)
        cover, white = np.zeros_like(canvas), np.dstack([np.full_like(rgba[..., :3], 255), rgba[..., 3]])
        drawings.paste(canvas, rgba, middle, angle, factor)
        drawings.paste(cover, white, middle, angle, factor)
        return canvas, cover[..., 0] > 127

    return draw


@pytest.fixture(scope="session")
def shots(shot):
    """Images, labels and masks of five demo objects, no two of them siblings, at some angles."""

    def draw(*angles):
        labels = [
            label
            for label in [name for name in drawings.objects() if name != "plum-juice"][:5]
            for _ in angles
        ]
        images, masks = zip(*map(shot, labels, angles * 5), strict=True)
        return list(images), labels, list(masks)

    return draw
