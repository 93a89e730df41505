"""Points through 3 x 3 matrices. NumPy takes ten times as long over the few points of an answer."""

import numpy as np


cdef object array_of(const double *m):
    result = np.empty((3, 3))
    cdef double[:, ::1] out = result
    cdef int i
    for i in range(9):
        out[i // 3, i % 3] = m[i]
    return result


def apply(matrix, const double[:, :] points not None):
    """float64 (N, 2): points through a matrix."""
    cdef Map to = map_of(matrix)
    cdef Py_ssize_t i
    if points.shape[1] != 2:
        raise ValueError("points must be (x, y)")
    result = np.empty((points.shape[0], 2))
    cdef double[:, ::1] out = result
    for i in range(points.shape[0]):
        out[i, 0], out[i, 1] = through(to.m, points[i, 0], points[i, 1])
    return result
