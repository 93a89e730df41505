"""Checks of numeric settings and parameters."""

from numbers import Integral, Real
from typing import Any

from .errors import SettingError


def number(name: str, value: Any, low: float, high: float) -> float:
    """A real number within closed bounds."""
    if isinstance(value, bool) or not isinstance(value, Real) or not low <= float(value) <= high:
        raise SettingError(f"{name} must be a number from {low:g} to {high:g}, not {value!r}")
    return float(value)


def whole_number(name: str, value: Any, low: int) -> int:
    """An integer of at least `low`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < low:
        raise SettingError(f"{name} must be a whole number of {low} or more, not {value!r}")
    return int(value)
