"""Resampling of 8-bit images through any perspective map."""

import numpy as np

from .simd cimport current_level

cdef extern from "warp.h" nogil:
    ctypedef void (*gr_halve_t)(const uint8_t *, int, int, int, uint8_t *) noexcept nogil
    ctypedef void (*gr_warp_t)(const gr_mipmap *, const double *, float *, int, int, int) noexcept nogil
    gr_halve_t gr_halve(int level)
    gr_warp_t gr_warp(int level)


cdef class Mipmap:
    """An image of uint8 (height, width, 1 or 3) with its successive halvings."""

    def __cinit__(self, pixels):
        cdef const uint8_t[:, :, ::1] finer
        cdef uint8_t[:, :, ::1] half
        if pixels.ndim != 3 or pixels.shape[2] not in (1, 3) or not 0 < pixels.size < 2**31 or max(pixels.shape) > 2**24:
            raise ValueError(f"an image cannot have the shape {pixels.shape}")
        if min(pixels.shape[:2]) < GR_MIP_SMALLEST:
            lacking = [(0, max(0, GR_MIP_SMALLEST - side)) for side in pixels.shape[:2]]
            pixels = np.pad(pixels, [*lacking, (0, 0)], "edge")
        self.arrays = [np.ascontiguousarray(pixels)]
        finer = self.arrays[0]
        self.image.height, self.image.width, self.image.channels = pixels.shape
        self.image.pixels[0] = &finer[0, 0, 0]
        self.image.levels = 1
        while min(finer.shape[0], finer.shape[1]) >= 2 * GR_MIP_SMALLEST and self.image.levels < GR_MIP_LEVELS:
            half = array = np.empty((finer.shape[0] // 2, finer.shape[1] // 2, finer.shape[2]), np.uint8)
            self.arrays.append(array)
            self.image.pixels[self.image.levels] = &half[0, 0, 0]
            self.image.levels += 1
            finer = half
        cdef int level
        with nogil:
            for level in range(self.image.levels - 1):
                gr_halve(current_level())(
                    self.image.pixels[level], self.image.height >> level, self.image.width >> level,
                    self.image.channels, <uint8_t *> self.image.pixels[level + 1],
                )

    def warp(self, const double[:, ::1] matrix, int height, int width, bint colour):
        """float32 (3 or 1, height, width): luma, red - luma and blue - luma at `matrix` of each pixel."""
        if matrix.shape[0] != 3 or matrix.shape[1] != 3 or min(height, width) < 1:
            raise ValueError("a warp needs a 3 x 3 matrix and a size")
        planes = np.empty((3 if colour else 1, height, width), np.float32)
        cdef float[:, :, ::1] out = planes
        with nogil:
            gr_warp(current_level())(&self.image, &matrix[0, 0], &out[0, 0, 0], out.shape[0], height, width)
        return planes
