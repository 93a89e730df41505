"""What is worked out from an example once, and kept for as long as the example lives."""

from collections.abc import Callable
from functools import wraps
from typing import TypeVar

from graphrec.api import Cutout

T = TypeVar("T")


def derived(compute: Callable[[Cutout], T]) -> Callable[[Cutout], T]:
    """Keep a function's result with its cutout. A race between threads only repeats the work."""
    key = f"{compute.__module__}.{compute.__name__}"

    @wraps(compute)
    def lookup(cutout: Cutout) -> T:
        if key not in cutout.derived:
            cutout.derived[key] = compute(cutout)
        return cutout.derived[key]

    return lookup
