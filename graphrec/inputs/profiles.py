"""Colours as their ICC profile says that they look."""

import io
from functools import lru_cache

import numpy as np
from PIL import Image, ImageCms


def in_srgb(image: Image.Image, profile: bytes) -> Image.Image:
    """An L, RGB or CMYK image in sRGB. An unusable profile is ignored, as viewers ignore it."""
    transform = _transform(profile, image.mode)
    return image if transform is None else transform.apply(image)


@lru_cache(8)
def _transform(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """None too for sRGB's many spellings, so that they cost no time and change no pixel."""
    try:
        transform = ImageCms.buildTransform(io.BytesIO(profile), ImageCms.createProfile("sRGB"), mode, "RGB")
    except ImageCms.PyCMSError:
        return None
    probe = Image.frombytes(mode, (32, 32), np.random.default_rng(0).bytes(1024 * len(mode)))
    change = np.asarray(transform.apply(probe), int) - np.asarray(probe.convert("RGB"))
    return transform if np.abs(change).mean() > 0.5 else None
