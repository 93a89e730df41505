"""Checks of numeric settings and parameters."""

import math
from numbers import Integral, Real
from typing import Any

from graphrec.errors import SettingError

SMALLEST_OBJECT = 16
"""Pixels. Nothing shorter is ever sought."""
LARGEST = 2**31 - 1
"""The most that a kernel's integers hold."""


def number(name: str, value: Any, low: float, high: float) -> float:
    """A real number within closed bounds."""
    if isinstance(value, bool) or not isinstance(value, Real) or not low <= float(value) <= high:
        raise SettingError(f"{name} must be a number from {low:g} to {high:g}, not {value!r}")
    return float(value)


def positive(name: str, value: Any, high: float = LARGEST) -> float:
    """A real number above 0."""
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) <= high:
        raise SettingError(f"{name} must be a number above 0 and at most {high:g}, not {value!r}")
    return float(value)


def whole_number(name: str, value: Any, low: int, high: float = math.inf) -> int:
    """An integer within closed bounds."""
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        bounds = f"of {low} or more" if high == math.inf else f"from {low} to {high}"
        raise SettingError(f"{name} must be a whole number {bounds}, not {value!r}")
    return int(value)
