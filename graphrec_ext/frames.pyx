"""The frames of features: where each lies in the user's image, and how it is turned and scaled there."""

import numpy as np

from libc.math cimport cosf, sinf
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t
from libc.string cimport memcpy

from .maps cimport Map, map_of

cdef extern from * nogil:
    void __builtin_prefetch(const void *)

cdef enum:
    LAST_STEP = 255
    BATCH = 64  # features whose runs are sought together, while their frames are fetched from memory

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


def rounded(const float[:, ::1] exact, const int64_t[::1] counts):
    """Frames that come in runs of `counts`, as the `steps` and `scales` of a FrameTable."""
    if exact.shape[1] != 4 or np.sum(counts) != exact.shape[0] or np.min(counts, initial=0) < 0:
        raise ValueError("each frame needs four numbers and a run")
    results = np.empty((exact.shape[0], 4), np.uint8), np.zeros((counts.shape[0], 2, 4), np.float32)
    cdef uint8_t[:, ::1] steps = results[0]
    cdef float[:, :, ::1] scales = results[1]
    cdef Py_ssize_t run, first, last = 0, row, n
    cdef float low, high, per_unit, step
    for run in range(counts.shape[0]):
        first, last = last, min(last + counts[run], exact.shape[0])
        for n in range(4 if 0 <= first < last else 0):
            low = high = exact[first, n]
            for row in range(first, last):
                low, high = min(low, exact[row, n]), max(high, exact[row, n])
            scales[run, 0, n], scales[run, 1, n] = low, (high - low) / LAST_STEP
            per_unit = LAST_STEP / (high - low) if high > low else 0
            for row in range(first, last):
                step = (exact[row, n] - low) * per_unit + 0.5
                steps[row, n] = <uint8_t> step if 0 <= step < LAST_STEP else LAST_STEP
    return results


def take(
    const int32_t[::1] features, const int32_t[::1] firsts, const uint8_t[:, ::1] steps, const float[:, :, ::1] scales
):
    """The run and the frame of each of some features. `firsts` has the first feature of each run."""
    cdef Py_ssize_t count = features.shape[0], runs = firsts.shape[0], first = 0, last, i, n, span
    if steps.shape[1] != 4 or (scales.shape[0], scales.shape[1], scales.shape[2]) != (runs, 2, 4) or (count and not runs):
        raise ValueError("each run of frames needs its scales")
    results = np.empty(count, np.int32), np.empty((count, 4), np.float32)
    cdef int32_t[::1] owners = results[0]
    cdef float[:, ::1] out = results[1]
    cdef const float *scale
    cdef const uint8_t *step
    cdef float frame[4]
    if count and not 0 <= np.min(features) <= np.max(features) < steps.shape[0]:
        raise ValueError("no such feature")
    with nogil:
        while first < count:
            last, span = min(first + BATCH, count), runs
            for i in range(first, last):
                owners[i] = 0
                __builtin_prefetch(&steps[features[i], 0])
            while span > 1:  # binary searches with no branch on the data
                for i in range(first, last):
                    owners[i] += (span >> 1) * (firsts[owners[i] + (span >> 1)] <= features[i])
                span -= span >> 1
            for i in range(first, last):
                scale, step = &scales[owners[i], 0, 0], &steps[features[i], 0]
                for n in range(4):
                    frame[n] = scale[n] + scale[4 + n] * step[n]
                memcpy(&out[i, 0], frame, sizeof(frame))
            first = last
    return results
