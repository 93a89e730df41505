"""Colour parquets that turn with the image."""

import numpy as np

from .simd cimport current_level

cdef extern from "parquets.h" nogil:
    enum:
        GR_LANES_PER_CELL
        GR_PARQUET_WIDTH
        GR_PARQUET_TURNS

    ctypedef struct gr_parquet_shape:
        float radius, floor, rival

    ctypedef int (*gr_cells_t)(const float *, int, int, int, float *) noexcept nogil
    ctypedef int (*gr_parquets_t)(
        const float *, int, int, const float *, int, const gr_parquet_shape *, float *, float *, float *
    ) noexcept nogil
    gr_cells_t gr_cells(int level)
    gr_parquets_t gr_parquets(int level)
    int gr_cell_count(int pixels)


def cells(const float[:, :, ::1] planes):
    """float32 (rows, columns, 16): the cell at every fourth pixel of a view's planes (kernels/cells.h)."""
    cdef int height = planes.shape[1], width = planes.shape[2], failed
    if planes.shape[0] not in (1, 3) or min(height, width) < 1:
        raise ValueError("cells need one or three planes that are not empty")
    result = np.empty((gr_cell_count(height), gr_cell_count(width), GR_LANES_PER_CELL), np.float32)
    cdef float[:, :, ::1] out = result
    with nogil:
        failed = gr_cells(current_level())(&planes[0, 0, 0], planes.shape[0], height, width, &out[0, 0, 0])
    if failed:
        raise MemoryError
    return result


def turned_parquets(const float[:, :, ::1] cells, const float[:, ::1] points, float radius, float floor, float rival):
    """The places (F, 2), directions (F,) and descriptors (F, 144) of the parquets at some points.

    A point with less energy than `floor` gives none. With `rival` under 1, a point gives one for
    each direction that is within that share of its strongest, up to four.
    """
    cdef gr_parquet_shape shape = gr_parquet_shape(radius, floor, rival)
    cdef int made = 0, most = points.shape[0] * (GR_PARQUET_TURNS if rival < 1 else 1)
    if cells.shape[2] != GR_LANES_PER_CELL or points.shape[1] != 2 or points.shape[0] > 2**28:
        raise ValueError("parquets need cells and (x, y) points")
    results = np.empty((most, 2), np.float32), np.empty(most, np.float32), np.empty((most, GR_PARQUET_WIDTH), np.float32)
    cdef float[:, ::1] xy = results[0], descriptors = results[2]
    cdef float[::1] angles = results[1]
    if most and min(cells.shape[0], cells.shape[1]) >= 2:
        with nogil:
            made = gr_parquets(current_level())(
                &cells[0, 0, 0], cells.shape[0], cells.shape[1], &points[0, 0], points.shape[0], &shape,
                &xy[0, 0], &angles[0], &descriptors[0, 0],
            )
    return tuple(result[:made] for result in results)
