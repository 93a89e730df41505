"""Compares an aligned copy of a part with its example, and gathers what differs into blobs."""

import numpy as np

from libc.stdint cimport int32_t

from .simd cimport current_level

cdef extern from "residuals.h" nogil:
    enum:
        GR_RED, GR_PLANES, GR_SAMPLES
    ctypedef struct gr_reference:
        const float *planes
        const int32_t *samples
        int height, width, colour
        float contrast
    ctypedef float (*gr_residuals_t)(
        const gr_reference *, const float *, const float *, float *, float *
    ) noexcept nogil
    gr_residuals_t gr_residuals(int level)

SAMPLES = GR_SAMPLES


def residuals(
    const float[:, :, ::1] planes not None, const int32_t[::1] samples not None, float contrast,
    const float[:, :, ::1] seen not None, const float[:, ::1] ignored=None,
):
    """The misfit, and float32 (2, height, width): each residual over its tolerance, and over the contrast.

    `planes` and `samples` are as in residuals.h. Colour is compared if both they and `seen` have it.
    """
    cdef Py_ssize_t height = planes.shape[1], width = planes.shape[2], i
    if planes.shape[0] not in (GR_RED, GR_PLANES) or height < 3 or width < 16 or width % 16 or height * width >= 2**31:
        raise ValueError("those are not the planes of a reference")
    if seen.shape[0] not in (1, 3) or seen.shape[1] != height or seen.shape[2] != width or (
        ignored is not None and (ignored.shape[0] != height or ignored.shape[1] != width)
    ):
        raise ValueError("a copy must have its reference's size")
    if samples.shape[0] != 3 * GR_SAMPLES:
        raise ValueError(f"a reference has {3 * GR_SAMPLES} samples")
    for i in range(samples.shape[0]):
        if not 0 <= samples[i] < height * width:
            raise ValueError("a sample lies outside its reference")
    cdef gr_reference reference = gr_reference(
        &planes[0, 0, 0], &samples[0], height, width, planes.shape[0] == GR_PLANES and seen.shape[0] == 3, contrast
    )
    result = np.empty((5 if reference.colour else 3, height, width), np.float32)
    cdef float[:, :, ::1] out = result
    cdef const float *skipped = NULL
    if ignored is not None:
        skipped = &ignored[0, 0]
    cdef float misfit
    with nogil:
        misfit = gr_residuals(current_level())(&reference, &seen[0, 0, 0], skipped, &out[2, 0, 0], &out[0, 0, 0])
    return misfit, result[:2]


def blobs(const float[:, :, ::1] planes not None, const double[:, ::1] matrix not None, float low, int least):
    """The blobs of `residuals` that hang together above `low`, and have at least so many pixels above 1.

    For each: the left, top, right and bottom of its pixels through an affine matrix, their number, and the
    sum of their residuals over the contrast.
    """
    cdef Py_ssize_t height = planes.shape[1], width = planes.shape[2], count = height * width, start = 0
    if planes.shape[0] != 2 or not 0 < count < 2**31 or matrix.shape[0] != 3 or matrix.shape[1] != 3:
        raise ValueError("blobs need two planes and a 3 x 3 matrix")
    cdef const float *excess = &planes[0, 0, 0]
    while start < count and not excess[start] > 1:
        start += 1
    if start == count:
        return []
    cdef unsigned char[::1] taken = bytearray(count)
    cdef int32_t[::1] queue = np.empty(count, np.int32)
    cdef Py_ssize_t head, tail, row, column, near_row, near_column, near, sure
    cdef double x, y, left, top, right, bottom, mass
    found = []
    for start in range(start, count):
        if not excess[start] > 1 or taken[start]:
            continue
        queue[0], taken[start], head, tail, sure, mass = start, 1, 0, 1, 0, 0
        left = top = 1e300
        right = bottom = -1e300
        while head < tail:
            row, column = queue[head] // width, queue[head] % width
            head += 1
            x = matrix[0, 0] * column + matrix[0, 1] * row + matrix[0, 2]
            y = matrix[1, 0] * column + matrix[1, 1] * row + matrix[1, 2]
            left, top, right, bottom = min(left, x), min(top, y), max(right, x), max(bottom, y)
            sure, mass = sure + (planes[0, row, column] > 1), mass + planes[1, row, column]
            for near_row in range(max(row - 1, 0), min(row + 2, height)):
                for near_column in range(max(column - 1, 0), min(column + 2, width)):
                    near = near_row * width + near_column
                    if excess[near] > low and not taken[near]:
                        queue[tail], taken[near] = near, 1
                        tail += 1
        if sure >= least:
            found.append((left, top, right, bottom, tail, mass))
    return found
