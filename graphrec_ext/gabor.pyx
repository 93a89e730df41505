"""Gabor responses at whole pixels, by separable filters. The method is in kernels/gabor.c."""

import numpy as np

from cpython.buffer cimport PyBUF_WRITABLE, PyBuffer_Release, PyObject_GetBuffer
from cpython.exc cimport PyErr_CheckSignals
from libc.stddef cimport ptrdiff_t
from libc.stdlib cimport free, malloc

from graphrec_ext.memory import aligned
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
    ctypedef void (*gr_jets_t)(const float *, ptrdiff_t, const ptrdiff_t *, const ptrdiff_t *, ptrdiff_t,
                               const gr_fan *, float *, float *, ptrdiff_t) noexcept nogil
    gr_jets_t gr_jets(int level)

cdef Py_ssize_t LINE = GR_FAN_LANES * sizeof(float)
cdef double PRODUCTS_PER_BREAK = 1e9  # between two looks for Ctrl-C
cdef Py_ssize_t COPIED = 1 << 21  # the most pixels that are worth a copy in a better layout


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
        self.across = aligned((np.size(across),), np.float32)
        np.asarray(self.across)[:] = np.ravel(across)

    def grid(self, image, Py_ssize_t left, Py_ssize_t top, Py_ssize_t step):
        """complex64 (rows, columns, 8 * fans): the responses at `image[top::step, left::step]`."""
        if min(left, top) < 0 or step < 1:
            raise ValueError("the grid starts outside the image or does not advance")
        cdef Py_ssize_t rows = len(range(top, image.shape[0], step)), columns = len(range(left, image.shape[1], step))
        result = np.empty((rows, columns, 8 * self.radii.shape[0]), np.complex64)
        cdef _Pass work = _Pass(self, image, result)
        cdef Py_ssize_t i
        if step < self.margin and work.height * work.width <= COPIED:
            work.align()
        with nogil:
            for i in range(columns):
                work.xs[i] = left + i * step
            for i in range(rows if columns else 0):
                work.row(top + i * step, columns)
        return result

    def at(self, image, const Py_ssize_t[::1] xs not None, const Py_ssize_t[::1] ys not None):
        """complex64 (points, 8 * fans). Neighbours in a row share work if they come in ascending order."""
        cdef Py_ssize_t count = xs.shape[0], first = 0, length, x
        if ys.shape[0] != count:
            raise ValueError("need as many xs as ys")
        result = np.empty((count, 8 * self.radii.shape[0]), np.complex64)
        cdef _Pass work = _Pass(self, image, result)
        with nogil:
            while first < count:
                length = 0
                while first + length < count and length < work.width and ys[first + length] == ys[first]:
                    x = min(max(xs[first + length], -self.margin), work.width - 1 + self.margin)
                    if length and not 0 <= x - work.xs[length - 1] <= self.margin + GR_JETS_MIN_WIDTH:
                        break
                    work.xs[length] = x
                    length += 1
                work.row(min(max(ys[first], -self.margin), work.height + self.margin), length)
                first += length
        return result


cdef class _Pass:
    """One call's image, scratch space and place in the result."""

    cdef Fans fans
    cdef const float[:, ::1] pixels
    cdef Py_ssize_t height, width
    cdef void *room
    cdef ptrdiff_t *xs
    cdef ptrdiff_t *rows
    cdef float *line
    cdef float *out
    cdef double products

    def __init__(self, Fans fans, image, result):
        if image.ndim != 2 or not image.size:
            raise ValueError("need a grey image with pixels")
        if image.shape[1] < GR_JETS_MIN_WIDTH:
            image = np.pad(image, ((0, 0), (0, GR_JETS_MIN_WIDTH - image.shape[1])), "edge")
        self.fans, self.pixels = fans, np.asarray(image, np.float32, "C")
        self.height, self.width = self.pixels.shape[0], self.pixels.shape[1]
        cdef Py_ssize_t indices = self.width + 2 * fans.margin + 1
        self.room = malloc(indices * sizeof(ptrdiff_t) + (self.width + 4 * fans.margin + 1) * LINE)
        if not self.room:
            raise MemoryError
        self.xs = <ptrdiff_t *> self.room
        self.rows = self.xs + self.width + fans.margin
        self.line = <float *> ((<size_t> (self.xs + indices) // LINE + 1 + 2 * fans.margin) * LINE)
        cdef Py_buffer buffer  # the caller keeps `result` alive
        PyObject_GetBuffer(result, &buffer, PyBUF_WRITABLE)
        self.out = <float *> buffer.buf
        PyBuffer_Release(&buffer)

    def __dealloc__(self):
        free(self.room)

    cdef align(self):
        """Work on a copy whose rows start on cache lines, an odd number of them apart. Then no load
        spans two lines, and the rows under a filter do not compete for a few of the cache's sets."""
        cdef Py_ssize_t pitch = ((self.width + GR_FAN_LANES - 1) // GR_FAN_LANES | 1) * GR_FAN_LANES
        copy = aligned((self.height, pitch), np.float32, np.empty)
        copy[:, : self.width] = self.pixels.base
        self.pixels = copy

    cdef int row(self, Py_ssize_t y, Py_ssize_t count) except -1 nogil:
        """The next `count` jets: those at the first `xs` of row y."""
        cdef Py_ssize_t f, tap = 0, stride = self.fans.radii.shape[0] * GR_FAN_LANES
        cdef gr_fan fan
        for f in range(-self.fans.margin, self.fans.margin + 1):
            self.rows[f] = min(max(y + f, 0), self.height - 1) * self.pixels.shape[1]
        for f in range(self.fans.radii.shape[0]):
            fan = gr_fan(self.fans.radii[f], &self.fans.down[tap, 0], &self.fans.across[2 * tap * GR_FAN_LANES],
                         &self.fans.dc[f, 0])
            gr_jets(current_level())(&self.pixels[0, 0], self.width, self.rows, self.xs, count, &fan, self.line,
                                     self.out + f * GR_FAN_LANES, stride)
            tap += fan.radius + 1
        self.out += count * stride
        self.products += <double> tap * GR_FAN_PLANES * (self.xs[count - 1] - self.xs[0] + 2 * self.fans.margin)
        if self.products > PRODUCTS_PER_BREAK:
            self.products = 0
            with gil:
                PyErr_CheckSignals()
        return 0


def within(const float[:, ::1] image not None, float low, float high):
    """Whether every value lies in a range."""
    cdef const float *values = &image[0, 0]
    cdef Py_ssize_t i
    cdef int inside = 1
    with nogil:
        for i in range(image.shape[0] * image.shape[1]):
            inside &= (values[i] >= low) & (values[i] <= high)
    return bool(inside)
