"""Resampling of 8-bit images through any perspective map."""

import numpy as np

from .maps cimport inverse, map_of, product
from .simd cimport current_level

cdef extern from "warp.h" nogil:
    ctypedef void (*gr_halve_t)(const uint8_t *, int, int, int, uint8_t *) noexcept nogil
    ctypedef void (*gr_warp_t)(const gr_mipmap *, const double *, float *, int, int, int) noexcept nogil
    gr_halve_t gr_halve(int level)
    gr_warp_t gr_warp(int level)

ctypedef struct Job:
    Map matrix
    float *planes
    int colours, height, width


cdef class Mipmap:
    """An image of uint8 (height, width, 1 or 3) with its successive halvings.

    `matrix` leads from its pixels to the coordinates in which all other maps of it are given.
    """

    def __cinit__(self, pixels, matrix=None):
        self.from_pixels = map_of(np.eye(3) if matrix is None else matrix)
        self.to_pixels = inverse(self.from_pixels.m)
        if pixels.shape[2:] not in ((1,), (3,)) or not 0 < pixels.size < 2**31 or max(pixels.shape) > 2**24:
            raise ValueError(f"an image cannot have the shape {pixels.shape}")
        if min(pixels.shape[:2]) < GR_MIP_SMALLEST:
            lacking = [(0, max(0, GR_MIP_SMALLEST - side)) for side in pixels.shape[:2]]
            pixels = np.pad(pixels, [*lacking, (0, 0)], "edge")
        self.pixels = np.ascontiguousarray(pixels)
        self.image.height, self.image.width, self.image.channels = pixels.shape
        self.halvings = np.empty(pixels.size // 3, np.uint8)
        self.image.pixels[0], self.image.levels = &self.pixels[0, 0, 0], 1
        cdef uint8_t *half = &self.halvings[0]
        cdef Py_ssize_t height = self.image.height // 2, width = self.image.width // 2
        while min(height, width) >= GR_MIP_SMALLEST and self.image.levels < GR_MIP_LEVELS:
            self.image.pixels[self.image.levels] = half
            self.image.levels += 1
            half += height * width * self.image.channels
            height, width = height // 2, width // 2
        cdef int level
        with nogil:
            for level in range(self.image.levels - 1):
                gr_halve(current_level())(
                    self.image.pixels[level], self.image.height >> level, self.image.width >> level,
                    self.image.channels, <uint8_t *> self.image.pixels[level + 1],
                )

    def warp(self, matrix, int height, int width, bint colour):
        """float32 (3 or 1, height, width): luma, red - luma and blue - luma at `matrix` of each pixel."""
        return self.warps([(matrix, height, width, colour)])[0]

    def warps(self, list views):
        """`warp` for each of several tuples of its arguments."""
        cdef uint8_t[::1] memory = bytearray((len(views) + 1) * sizeof(Job))
        cdef Job *jobs = <Job *> &memory[0]
        cdef float[:, :, ::1] out
        cdef Py_ssize_t count = len(views), i
        cdef int height, width
        results = []
        for i in range(count):
            matrix, height, width, colour = views[i]
            if min(height, width) < 1:
                raise ValueError("a warp needs a 3 x 3 matrix and a size")
            out = planes = np.empty((3 if colour else 1, height, width), np.float32)
            jobs[i].matrix, jobs[i].planes = product(self.to_pixels.m, map_of(matrix).m), &out[0, 0, 0]
            jobs[i].colours, jobs[i].height, jobs[i].width = out.shape[0], height, width
            results.append(planes)
        with nogil:
            for i in range(count):
                gr_warp(current_level())(
                    &self.image, jobs[i].matrix.m, jobs[i].planes, jobs[i].colours, jobs[i].height, jobs[i].width
                )
        return results
