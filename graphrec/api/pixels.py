"""Steps for view makers: planes, crops and reductions."""

import numpy as np

from graphrec import geometry
from graphrec.api.examples import Cutout
from graphrec.arrays import LUMA, Array
from graphrec.errors import InputError
from graphrec.inputs.images import Picture

_OPPONENT = (np.array([LUMA, np.subtract((1, 0, 0), LUMA), np.subtract((0, 0, 1), LUMA)]) / 255).astype("f4")


def planes(pixels: Array) -> Array:
    """uint8 (height, width, 1 or 3) as a View's planes."""
    height, width, channels = pixels.shape
    weights = _OPPONENT if channels == 3 else np.full((1, 1), 1 / 255, np.float32)
    return (weights @ pixels.reshape(-1, channels).astype(np.float32).T).reshape(channels, height, width)


def bounds(mask: Array) -> tuple[int, int, int, int]:
    """Left, top, right and bottom of a mask that is not empty; the last two are exclusive."""
    columns, rows = np.flatnonzero(mask.any(axis=0)), np.flatnonzero(mask.any(axis=1))
    return int(columns[0]), int(rows[0]), int(columns[-1]) + 1, int(rows[-1]) + 1


def whole(picture: Picture, mask: Array | None) -> Cutout:
    """A picture as it is, sharing its arrays. Raises if there is nothing in it to learn."""
    if mask is not None and not mask.any():
        raise InputError("its mask is empty")
    if (
        (mask is None or mask.all())
        and not np.ptp(picture.pixels, axis=0).any()
        and not np.ptp(picture.pixels[0], axis=0).any()
    ):
        raise InputError("it is one flat colour, so there is nothing to learn")
    return Cutout(
        picture.pixels, np.ones(picture.pixels.shape[:2], bool) if mask is None else mask, picture.matrix
    )


def cropped(cutout: Cutout, left: int, top: int, right: int, bottom: int) -> Cutout:
    """The part within the bounds, which may reach past the picture. It shares the arrays."""
    left, top = max(left, 0), max(top, 0)
    window = np.s_[top:bottom, left:right]
    return Cutout(cutout.pixels[window], cutout.mask[window], cutout.matrix @ geometry.shift(left, top))


def resized(cutout: Cutout, width: int, height: int) -> Cutout:
    """A smoothly resampled copy."""
    from PIL import Image

    old_height, old_width, channels = cutout.pixels.shape
    image = Image.fromarray(cutout.pixels if channels == 3 else cutout.pixels[..., 0])
    pixels = np.atleast_3d(
        np.asarray(image.resize((width, height), Image.Resampling.BICUBIC, reducing_gap=3))
    )
    if cutout.mask.all():
        mask = np.ones((height, width), bool)
    else:
        cover = Image.fromarray(cutout.mask.view(np.uint8) * np.uint8(255)).resize(
            (width, height), Image.Resampling.BOX
        )
        mask = np.asarray(cover) >= min(128, np.asarray(cover).max())
    return Cutout(pixels, mask, cutout.matrix @ geometry.stretch(old_width / width, old_height / height))


def owned(cutout: Cutout) -> Cutout:
    """A copy that the caller can no longer change."""
    return Cutout(cutout.pixels.copy(), cutout.mask.copy(), cutout.matrix.copy())
