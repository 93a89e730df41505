"""Settles poses of an example on an image's edges, and scores them."""

import numpy as np

from libc.stdint cimport uint8_t

from .simd cimport current_level

cdef extern from "probes.h" nogil:
    enum:
        GR_TAPS, GR_MOST_PROBES, GR_MOST_LEVELS, GR_PROBE_ROWS
    ctypedef struct gr_grey:
        const uint8_t *pixels
        int height, width
    ctypedef struct gr_probes:
        const float *rows
        int count
        float spacing
    ctypedef struct gr_freedom:
        int either, turns
        double least, most
        int steps
        float bar
        double radius
    ctypedef float (*gr_settle_t)(
        const gr_grey *, int, const gr_probes *, const gr_freedom *, double *, float *
    ) noexcept nogil
    gr_settle_t gr_settle(int level)

TAPS, MOST_PROBES = GR_TAPS, GR_MOST_PROBES


cdef class Levels:
    """A pyramid of uint8 (height, width) images, each at least 2 x 2."""

    cdef list kept
    cdef gr_grey levels[GR_MOST_LEVELS]
    cdef int count

    def __cinit__(self, images):
        cdef const uint8_t[:, ::1] image
        self.kept = list(images)
        if not 0 < len(self.kept) <= GR_MOST_LEVELS:
            raise ValueError(f"a pyramid has from 1 to {GR_MOST_LEVELS} levels")
        for image in self.kept:
            if min(image.shape[0], image.shape[1]) < 2 or image.shape[0] * image.shape[1] >= 2**31:
                raise ValueError(f"a level cannot be {image.shape[1]} x {image.shape[0]}")
            self.levels[self.count] = gr_grey(&image[0, 0], image.shape[0], image.shape[1])
            self.count += 1

    def settle(
        self, const float[:, ::1] table not None, float spacing, double radius, poses, int steps, float bar,
        bint either, bint turns, double least, double most,
    ):
        """Move poses (N, 3, 3) by up to so many steps, at scales from `least` to `most`. One that is not
        on its way to the bar is given up.

        `table` is laid out as in probes.h. Returns the new poses, their scores, and each probe's part in those.
        """
        if table.shape[0] != GR_PROBE_ROWS or table.shape[1] % 16 or not 0 < table.shape[1] <= GR_MOST_PROBES:
            raise ValueError("that is no table of probes")
        moved = np.array(poses, float, order="C")
        if moved.shape[1:] != (3, 3):
            raise ValueError("poses must be 3 x 3")
        scores, shares = np.empty(len(moved), np.float32), np.empty((len(moved), table.shape[1]), np.float32)
        cdef double[:, :, ::1] pose = moved
        cdef float[::1] score = scores
        cdef float[:, ::1] share = shares
        cdef gr_probes probes = gr_probes(&table[0, 0], table.shape[1], spacing)
        cdef gr_freedom freedom = gr_freedom(either, turns, least, most, steps, bar, radius)
        cdef Py_ssize_t i
        with nogil:
            for i in range(pose.shape[0]):
                score[i] = gr_settle(current_level())(
                    self.levels, self.count, &probes, &freedom, &pose[i, 0, 0], &share[i, 0]
                )
        return moved, scores, shares
