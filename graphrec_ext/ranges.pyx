"""Checks of whole arrays that keep the GIL. NumPy's let it go, which for a check of a few
microseconds costs far more than the check once another thread is waiting."""

from libc.stdint cimport int32_t, int64_t, uint8_t

from .simd cimport current_level

cdef extern from "ranges.h" nogil:
    ctypedef bint (*gr_moderate_t)(const float *, Py_ssize_t) noexcept nogil
    gr_moderate_t gr_moderate(int level)


def moderate(const float[::1] values):
    """Whether all are numbers small enough to square and sum."""
    return gr_moderate(current_level())(&values[0], values.shape[0])


def below(const int32_t[::1] indices, Py_ssize_t limit):
    """Whether all are from 0 to limit - 1."""
    cdef const int32_t *values = &indices[0]
    cdef int32_t last = min(limit - 1, 2147483647), signs = 0
    cdef Py_ssize_t i
    for i in range(indices.shape[0]):
        signs |= values[i] | (last - values[i])
    return signs >= 0


def rising(const int64_t[::1] values):
    """Whether none is less than the one before."""
    cdef Py_ssize_t i
    for i in range(1, values.shape[0]):
        if values[i] < values[i - 1]:
            return False
    return True


def one_each(const int32_t[:, :] members, const uint8_t[:, :] valid):
    """Whether row i holds the one member i, and it is valid."""
    cdef Py_ssize_t i
    if members.shape[1] != 1 or valid.shape[0] != members.shape[0] or valid.shape[1] != 1:
        return False
    for i in range(members.shape[0]):
        if members[i, 0] != i or not valid[i, 0]:
            return False
    return True
