"""The frames of features: where each lies in the user's image, and how it is turned and scaled there."""

import numpy as np

from libc.math cimport cosf, sinf
from libc.stdint cimport int32_t, uint32_t


def frames(const float[:, ::1] xy, const int32_t[:, ::1] members, const float[::1] angles, const double[:, :] matrix):
    """float32 (features, 4): the mean place of each feature's members through an affine matrix, and
    the vector that one pixel along its angle (or along x, if `angles` is None) becomes."""
    cdef Py_ssize_t count = members.shape[0], feature, member
    cdef bint turned = angles is not None
    if xy.shape[1] != 2 or matrix.shape[0] != 3 or matrix.shape[1] != 3 or (turned and angles.shape[0] != count):
        raise ValueError("frames need (x, y) places, an angle for each feature, and a 3 x 3 matrix")
    result = np.empty((count, 4), np.float32)
    cdef float[:, ::1] out = result
    cdef double x, y, dx, dy
    cdef int row
    for feature in range(count):
        x = y = 0
        for member in range(members.shape[1]):
            if <uint32_t> members[feature, member] >= xy.shape[0]:
                raise ValueError("a feature names a node that does not exist")
            x += xy[members[feature, member], 0]
            y += xy[members[feature, member], 1]
        x, y = x / members.shape[1], y / members.shape[1]
        dx = cosf(angles[feature]) if turned else 1
        dy = sinf(angles[feature]) if turned else 0
        for row in range(2):
            out[feature, row] = matrix[row, 0] * x + matrix[row, 1] * y + matrix[row, 2]
            out[feature, 2 + row] = matrix[row, 0] * dx + matrix[row, 1] * dy
    return result
