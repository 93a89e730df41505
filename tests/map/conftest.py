import numpy as np
import pytest

from graphrec.demo import drawings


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
