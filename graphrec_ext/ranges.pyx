"""Checks of whole arrays that keep the GIL. NumPy's let it go, which for a check of a few
microseconds costs far more than the check once another thread is waiting."""

from libc.stdint cimport int32_t, int64_t, uint32_t


def moderate(const float[::1] values):
    """Whether all are numbers small enough to square and sum."""
    cdef const uint32_t *bits = <const uint32_t *> &values[0]
    cdef uint32_t over = 0
    cdef Py_ssize_t i
    for i in range(values.shape[0]):
        over |= (bits[i] & <uint32_t> 0x7fffffff) + <uint32_t> (0x80000000 - 0x59000000)  # carries from 2^51
    return not over >> 31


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
