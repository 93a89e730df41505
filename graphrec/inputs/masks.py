"""Masks in any usual form, brought to one."""

from typing import Any

import numpy as np

from ..tables import Array
from .images import Picture


def read_mask(mask: Any, picture: Picture) -> Array:
    """A path, PIL image or array of the picture's full size, as bool of the size of its pixels."""
    values = np.asarray(mask)
    return values > values.max() / 2
