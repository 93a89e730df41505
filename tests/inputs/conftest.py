import numpy as np
import pytest
from PIL import Image


@pytest.fixture
def tree(tmp_path):
    """Writes files of 40 x 30 pixels under tmp_path: noise for images, a rectangle for masks."""
    rng = np.random.default_rng(0)

    def write(images=(), masks=()):
        for name in (*images, *masks):
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            mask = np.pad(np.full((20, 30), 255, np.uint8), 5)
            pixels = mask if name in masks else rng.integers(0, 256, (30, 40, 3), np.uint8)
            Image.fromarray(pixels).save(tmp_path / name, "PNG")
        return tmp_path

    return write
