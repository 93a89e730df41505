"""The frames of features: where each lies in the user's image, and how it is turned and scaled there."""

import numpy as np

from libc.math cimport cosf, sinf
from libc.stdint cimport int32_t, uint8_t, uint32_t

from .maps cimport Map, map_of

ctypedef struct Run:
    Map matrix
    Py_ssize_t stop


def frames(const float[:, ::1] xy, const int32_t[:, ::1] members, const float[::1] angles, list matrices, list counts):
    """float32 (features, 4): the mean place of each feature's members through an affine matrix, and
    the vector that one pixel along its angle (or along x, if `angles` is None) becomes.

    The features come in runs of `counts`, each with one of the `matrices`.
    """
    cdef Py_ssize_t total = members.shape[0], stop = 0, feature, member, number
    cdef bint turned = angles is not None, unknown = False
    if xy.shape[1] != 2 or (turned and angles.shape[0] != total):
        raise ValueError("frames need (x, y) places, and an angle for each feature")
    if len(matrices) != len(counts) or sum(counts) != total or min(counts, default=0) < 0:
        raise ValueError("each feature needs a matrix")
    cdef uint8_t[::1] memory = bytearray((len(counts) + 1) * sizeof(Run))
    cdef Run *run = <Run *> &memory[0]
    for number in range(len(counts)):
        stop += counts[number]
        run[number].matrix, run[number].stop = map_of(matrices[number]), stop
    result = np.empty((total, 4), np.float32)
    cdef float[:, ::1] out = result
    cdef double x, y, dx, dy
    cdef double *row
    cdef uint32_t node
    with nogil:
        for feature in range(total):
            while feature >= run.stop:
                run += 1
            x = y = 0
            for member in range(members.shape[1]):
                node = members[feature, member]
                if node < xy.shape[0]:
                    x, y = x + xy[node, 0], y + xy[node, 1]
                else:
                    unknown = True
            x, y = x / members.shape[1], y / members.shape[1]
            dx = cosf(angles[feature]) if turned else 1
            dy = sinf(angles[feature]) if turned else 0
            for number in range(2):
                row = run.matrix.m + 3 * number
                out[feature, number] = row[0] * x + row[1] * y + row[2]
                out[feature, 2 + number] = row[0] * dx + row[1] * dy
    if unknown:
        raise ValueError("a feature names a node that does not exist")
    return result
