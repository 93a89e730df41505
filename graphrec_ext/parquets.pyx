"""Colour parquets that turn with the image."""

import numpy as np

from libc.stdlib cimport free

from .simd cimport current_level
from .weights cimport Layer, gr_layer

cdef extern from "stdlib.h" nogil:
    void *aligned_alloc(size_t, size_t)

cdef extern from "parquets.h" nogil:
    enum:
        GR_LANES_PER_CELL
        GR_PARQUET_WIDTH
        GR_PARQUET_TURNS
        GR_WIDEST_CODE_LAYER

    ctypedef struct gr_parquet_shape:
        float radius, floor, rival
        const gr_layer *code

    ctypedef int (*gr_cells_t)(const float *, int, int, int, float *) noexcept nogil
    ctypedef int (*gr_parquets_t)(
        const float *, int, int, const float *, int, const gr_parquet_shape *, float *, float *, float *
    ) noexcept nogil
    gr_cells_t gr_cells(int level)
    gr_parquets_t gr_parquets(int level)
    int gr_cell_count(int pixels)

ctypedef struct Job:
    const float *planes
    const float *points
    int colours, height, width, count, made
    gr_parquet_shape shape


cdef check_planes(const float[:, :, ::1] planes):
    if planes is None or planes.shape[0] not in (1, 3) or min(planes.shape[1], planes.shape[2]) < 1:
        raise ValueError("cells need one or three planes that are not empty")


def cells(const float[:, :, ::1] planes):
    """float32 (rows, columns, 16): the cell at every fourth pixel of a view's planes (kernels/cells.h)."""
    check_planes(planes)
    cdef int height = planes.shape[1], width = planes.shape[2], failed
    result = np.empty((gr_cell_count(height), gr_cell_count(width), GR_LANES_PER_CELL), np.float32)
    cdef float[:, :, ::1] out = result
    with nogil:
        failed = gr_cells(current_level())(&planes[0, 0, 0], planes.shape[0], height, width, &out[0, 0, 0])
    if failed:
        raise MemoryError
    return result


cdef class Code:
    """The layers `first` and `second` of some arrays, which turn a parquet into its learned code."""

    cdef tuple held
    cdef gr_layer layers[2]

    def __cinit__(self, arrays):
        cdef Layer first = Layer(arrays, "first", GR_PARQUET_WIDTH), second = Layer(arrays, "second", first.layer.out)
        if max(first.layer.out, second.layer.out) > GR_WIDEST_CODE_LAYER:
            raise ValueError("a layer of the code is too wide")
        self.held, self.layers[0], self.layers[1] = (first, second), first.layer, second.layer


def turned_parquets(views, float radius, float floor, Code code=None):
    """The places (F, 2), directions (F,) and descriptors (F, 144) of the parquets of several views,
    and how many each view gave. A view is a tuple of its planes, (x, y) points and `rival`.

    A point with less energy than `floor` gives none. With `rival` under 1, a point gives one for
    each direction that is within that share of its strongest, up to four. With a `code`, the
    descriptors are its output.
    """
    held = tuple(map(tuple, views))
    cdef Py_ssize_t count = len(held), most = 0, room = 0, made = 0, i
    cdef unsigned char[::1] memory = bytearray((count + 1) * sizeof(Job))
    cdef Job *jobs = <Job *> &memory[0]
    cdef const float[:, :, ::1] planes
    cdef const float[:, ::1] points
    cdef float rival
    cdef const gr_layer *layers = NULL
    if code is not None:
        layers = code.layers
    for i in range(count):
        planes, points, rival = held[i]
        check_planes(planes)
        if points is None or points.shape[1] != 2 or points.shape[0] > 2**28:
            raise ValueError("parquets need (x, y) points")
        jobs[i] = Job(
            &planes[0, 0, 0], &points[0, 0], planes.shape[0], planes.shape[1], planes.shape[2], points.shape[0], 0,
            gr_parquet_shape(radius, floor, rival, layers),
        )
        most += points.shape[0] * (GR_PARQUET_TURNS if rival < 1 else 1)
        room = max(room, <Py_ssize_t> gr_cell_count(planes.shape[1]) * gr_cell_count(planes.shape[2]))
    width = GR_PARQUET_WIDTH if code is None else code.layers[1].out
    results = [np.empty(shape, np.float32) for shape in ((most, 2), most, (most, width))]
    cdef float[:, ::1] xy = results[0], descriptors = results[2]
    cdef float[::1] angles = results[1]
    cdef float *grid = <float *> aligned_alloc(64, (room + 1) * GR_LANES_PER_CELL * sizeof(float))
    cdef bint failed = grid == NULL
    cdef Job *job
    cdef int rows, columns
    with nogil:
        for i in range(count):
            job = jobs + i
            rows, columns = gr_cell_count(job.height), gr_cell_count(job.width)
            if job.count and min(rows, columns) >= 2:
                failed = failed or gr_cells(current_level())(job.planes, job.colours, job.height, job.width, grid)
                if failed:
                    break
                job.made = gr_parquets(current_level())(
                    grid, rows, columns, job.points, job.count, &job.shape,
                    &xy[made, 0], &angles[made], &descriptors[made, 0],
                )
                made += job.made
        free(grid)
    if failed:
        raise MemoryError
    return results[0][:made], results[1][:made], results[2][:made], [jobs[i].made for i in range(count)]
