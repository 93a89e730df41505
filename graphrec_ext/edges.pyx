"""Grey pyramids, fields of gradient directions, and the dense search for edge templates in them."""

import numpy as np

from libc.stdint cimport int16_t, int32_t, uint8_t, uint16_t
from libc.stdlib cimport free
from libc.string cimport memcpy

from .simd cimport current_level

cdef extern from "edges.h" nogil:
    enum:
        GR_UNIT, GR_ZERO, GR_POINT_UNIT, GR_MOST_POINTS, GR_STAGE, GR_TILE_WIDTH, GR_TILE_HEIGHT
    ctypedef struct gr_pose:
        pass
    ctypedef struct gr_point:
        pass
    ctypedef struct gr_peak:
        pass
    ctypedef void (*gr_mix_t)(const uint8_t *, size_t, const uint8_t *, uint8_t *) noexcept nogil
    ctypedef void (*gr_reduce_t)(const uint8_t *, int, int, uint16_t *, uint8_t *) noexcept nogil
    ctypedef void (*gr_directions_t)(
        const uint8_t *, int, int, int, float, int16_t *, uint16_t *, Py_ssize_t
    ) noexcept nogil
    ctypedef Py_ssize_t (*gr_scan_t)(
        const uint16_t *, Py_ssize_t, int, int, int, const gr_pose *, const gr_point *, int, gr_peak **
    ) noexcept nogil
    gr_mix_t gr_mix(int level)
    gr_reduce_t gr_reduce(int level)
    gr_directions_t gr_directions(int level)
    gr_scan_t gr_scan(int level)

UNIT, POINT_UNIT, MOST_POINTS, STAGE, TILE_ROWS = GR_UNIT, GR_POINT_UNIT, GR_MOST_POINTS, GR_STAGE, GR_TILE_HEIGHT - 2
POSE = np.dtype(
    [*((name, "i4") for name in ("group", "turn", "size", "turns", "stages", "perfect")),
     ("bars", "i4", GR_MOST_POINTS // GR_STAGE)]
)
PEAK = np.dtype([("x", "i4"), ("y", "i4"), ("pose", "i4"), ("score", "f4")])


cdef check_size(Py_ssize_t height, Py_ssize_t width):
    if not (height > 0 and width > 0 and height * width < 2**30):
        raise ValueError(f"an image cannot be {width} x {height}")


def mix(const uint8_t[:, :, ::1] pixels not None, weights):
    """uint8 (height, width): the mean of three channels by whole weights that sum to 64."""
    cdef const uint8_t[::1] shares = bytes(weights)
    check_size(pixels.shape[0], pixels.shape[1])
    if pixels.shape[2] != 3 or len(weights) != 3 or sum(weights) != 64:
        raise ValueError("mixing needs three channels, and three weights that sum to 64")
    result = np.empty((pixels.shape[0], pixels.shape[1]), np.uint8)
    cdef uint8_t[:, ::1] out = result
    with nogil:
        gr_mix(current_level())(&pixels[0, 0, 0], out.shape[0] * out.shape[1], &shares[0], &out[0, 0])
    return result


def reduce(const uint8_t[:, ::1] grey not None):
    """The next level of a pyramid: half the size, rounded up."""
    check_size(grey.shape[0], grey.shape[1])
    result = np.empty(((grey.shape[0] + 1) // 2, (grey.shape[1] + 1) // 2), np.uint8)
    cdef uint8_t[:, ::1] out = result
    cdef uint16_t[::1] row = np.empty(grey.shape[1] + 3, np.uint16)
    with nogil:
        gr_reduce(current_level())(&grey[0, 0], grey.shape[0], grey.shape[1], &row[0], &out[0, 0])
    return result


cdef class Bank:
    """Poses of templates: a POSE for each, and int16 (poses, MOST_POINTS, 4) of x, y and a vector there."""

    cdef const uint8_t[::1] poses
    cdef const int16_t[:, :, ::1] points
    cdef int reach_x, reach_y

    def __cinit__(self, poses, points):
        if poses.dtype != POSE or not len(poses) or points.shape != (len(poses), GR_MOST_POINTS, 4):
            raise ValueError("a bank needs poses, and a full list of points for each")
        stages = poses["stages"]
        if stages.min() < 1 or stages.max() > GR_MOST_POINTS // GR_STAGE or poses["perfect"].min() < 1:
            raise ValueError("a pose has no points, or too many")
        self.poses, self.points = poses.copy().view(np.uint8), points.copy()
        self.reach_x, self.reach_y = np.abs(points[..., :2].astype(int)).max(axis=(0, 1))


cdef class Field:
    """The directions of a grey image's gradients, with room round it for the templates of one bank.

    A slope of `faint` grey levels a pixel counts about half. With `doubled`, so is each angle.
    """

    cdef Bank bank
    cdef uint16_t[:, ::1] padded
    cdef int height, width, left, top

    def __cinit__(self, const uint8_t[:, ::1] grey not None, Bank bank not None, bint doubled, float faint):
        check_size(grey.shape[0], grey.shape[1])
        self.bank, self.height, self.width = bank, grey.shape[0], grey.shape[1]
        self.left, self.top = bank.reach_x + 1, bank.reach_y + 1
        shape = self.height + 2 * self.top, self.width + 2 * self.left + GR_TILE_WIDTH
        check_size(shape[0], shape[1])
        self.padded = np.full((shape[0], 2 * shape[1]), GR_ZERO, np.uint8).view(np.uint16)
        cdef int16_t[::1] rows = np.zeros(2 * (self.width + GR_TILE_WIDTH), np.int16)
        with nogil:
            gr_directions(current_level())(
                &grey[0, 0], self.height, self.width, doubled, faint, &rows[0],
                &self.padded[self.top, self.left], self.padded.shape[1],
            )

    def vectors(self):
        """int (height, width, 2), at most UNIT long."""
        both = np.asarray(self.padded).view(np.uint8).reshape(self.padded.shape[0], -1, 2)
        return both[self.top : self.top + self.height, self.left : self.left + self.width].astype(int) - GR_ZERO

    def peaks(self, int top, int bottom):
        """A PEAK for each place in these rows where a pose passes its bars and beats its neighbours."""
        cdef gr_peak *found = NULL
        cdef Py_ssize_t count
        cdef uint8_t[::1] out
        with nogil:
            count = gr_scan(current_level())(
                &self.padded[self.top, self.left], self.padded.shape[1], self.width, max(top, 0),
                min(bottom, self.height), <const gr_pose *> &self.bank.poses[0],
                <const gr_point *> &self.bank.points[0, 0, 0], self.bank.points.shape[0], &found,
            )
        try:
            if count < 0:
                raise MemoryError
            result = np.empty(count, PEAK)
            if count:
                out = result.view(np.uint8)
                memcpy(&out[0], found, count * sizeof(gr_peak))
            return result
        finally:
            free(found)
