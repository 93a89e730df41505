"""Gabor responses at whole pixels, by separable filters. The method is in kernels/gabor.c."""

import numpy as np

from cpython.exc cimport PyErr_CheckSignals
from libc.stddef cimport ptrdiff_t

from graphrec_ext.simd cimport current_level

cdef extern from "gabor.h" nogil:
    enum:
        GR_FAN_PLANES
        GR_FAN_LANES
        GR_JETS_MIN_WIDTH
    ctypedef struct gr_fan:
        int radius
        const float *down
        const float *across
        const float *dc
    ctypedef void (*gr_jets_t)(const float *, ptrdiff_t, ptrdiff_t, ptrdiff_t, const ptrdiff_t *, ptrdiff_t,
                               const gr_fan *, float *, float *, ptrdiff_t) noexcept nogil
    gr_jets_t gr_jets(int level)

cdef double PRODUCTS_PER_BREAK = 1e9  # between two looks for Ctrl-C


cdef float[::1] aligned(Py_ssize_t size):
    """Uninitialised floats that start on a cache line."""
    cdef float[::1] room = np.empty(size + 16, np.float32)
    cdef Py_ssize_t skip = (-<size_t> &room[0] % 64) // 4
    return room[skip : skip + size]


cdef class Fans:
    """The tables of several fans (see kernels/gabor.h), with their taps end to end."""

    cdef int[::1] radii
    cdef float[:, ::1] down, dc
    cdef float[::1] across
    cdef int margin

    def __init__(self, radii, down, across, dc):
        radii = np.array(radii, np.intc)
        taps = int(radii.sum(dtype=np.int64)) + len(radii)
        shapes = np.shape(down), np.shape(across), np.shape(dc)
        if radii.min() < 0 or shapes != ((taps, GR_FAN_PLANES), (taps, 2, GR_FAN_LANES), (len(radii), GR_FAN_LANES)):
            raise ValueError("the tables do not fit the radii")
        self.radii, self.margin = radii, radii.max()
        self.down, self.dc = np.array(down, np.float32, order="C"), np.array(dc, np.float32, order="C")
        self.across = aligned(np.size(across))
        np.asarray(self.across)[:] = np.ravel(across)

    def responses(self, image, const Py_ssize_t[::1] xs not None, const Py_ssize_t[::1] ys not None):
        """complex64 (points, 8 * fans). Neighbours in a row share work if they come in ascending order."""
        if image.ndim != 2 or not image.size or xs.shape[0] != ys.shape[0]:
            raise ValueError("need an image with pixels, and as many xs as ys")
        if image.shape[1] < GR_JETS_MIN_WIDTH:
            image = np.pad(image, ((0, 0), (0, GR_JETS_MIN_WIDTH - image.shape[1])), "edge")
        cdef const float[:, ::1] pixels = np.require(image, np.float32, "CA")
        cdef Py_ssize_t count = xs.shape[0], height = pixels.shape[0], width = pixels.shape[1]
        result = np.empty((count, self.radii.shape[0] * GR_FAN_LANES), np.float32)
        cdef float[:, ::1] out = result
        cdef float[::1] line = aligned((width + 4 * self.margin) * GR_FAN_LANES)
        cdef Py_ssize_t[::1] run = np.empty(min(count, width) + 1, np.intp)
        cdef Py_ssize_t first = 0, length, x, y, f, tap
        cdef double products = 0
        cdef gr_fan fan
        cdef gr_jets_t kernel = gr_jets(current_level())
        with nogil:
            while first < count:
                length = 0
                while first + length < count and length < run.shape[0] and ys[first + length] == ys[first]:
                    x = min(max(xs[first + length], -self.margin), width - 1 + self.margin)
                    if length and not 0 <= x - run[length - 1] <= self.margin + GR_JETS_MIN_WIDTH:
                        break
                    run[length] = x
                    length += 1
                y = min(max(ys[first], -self.margin), height + self.margin)
                tap = 0
                for f in range(self.radii.shape[0]):
                    fan.radius, fan.dc = self.radii[f], &self.dc[f, 0]
                    fan.down, fan.across = &self.down[tap, 0], &self.across[2 * tap * GR_FAN_LANES]
                    kernel(&pixels[0, 0], height, width, y, <const ptrdiff_t *> &run[0], length, &fan,
                           &line[2 * self.margin * GR_FAN_LANES], &out[first, f * GR_FAN_LANES], out.shape[1])
                    tap += fan.radius + 1
                first += length
                products += <double> tap * GR_FAN_PLANES * (run[length - 1] - run[0] + 2 * self.margin)
                if products > PRODUCTS_PER_BREAK:
                    products = 0
                    with gil:
                        PyErr_CheckSignals()
        return result.view(np.complex64)
