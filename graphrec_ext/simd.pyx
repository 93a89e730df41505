"""The SIMD level of every kernel: the CPU's best, unless GRAPHREC_SIMD names a lower one."""

import os

cdef extern from "levels.h":
    int gr_best_level()

cdef tuple NAMES = ("portable", "avx2", "avx512")
cdef int chosen = gr_best_level()


cdef int current_level() noexcept nogil:
    return chosen


def available():
    """The levels that this CPU can run, lowest first."""
    return NAMES[: gr_best_level() + 1]


def level():
    """The level in use."""
    return NAMES[chosen]


def use(name):
    """Switch every kernel to a level."""
    global chosen
    if name not in available():
        raise ValueError(f"GRAPHREC_SIMD level {name!r} is not one that this CPU has: {', '.join(available())}")
    chosen = NAMES.index(name)


if os.environ.get("GRAPHREC_SIMD"):
    use(os.environ["GRAPHREC_SIMD"])
