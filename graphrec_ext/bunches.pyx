"""The scan of a model graph over an image graph (eqs. 19 and 23).

A graph is unit jets, each with its cell (column, row) of a grid. A bunch is a run of jets in one cell.
"""

import numpy as np

from cpython.exc cimport PyErr_CheckSignals
from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int32_t

from graphrec_ext.simd cimport current_level

cdef extern from "bunches.h" nogil:
    enum:
        GR_BUNCH_STRIP
        GR_BUNCH_ROWS
    ctypedef void (*gr_jet_products_t)(const float **, const float *, ptrdiff_t, ptrdiff_t, float *) noexcept nogil
    gr_jet_products_t gr_jet_products(int level)

cdef double PRODUCTS_PER_BREAK = 1e9  # between two looks for Ctrl-C
cdef double MAX_TRANSLATIONS = 2**30

cdef struct Extent:
    Py_ssize_t left, top, right, bottom


cdef check_graph(const float[:, ::1] jets, const int32_t[:, ::1] cells):
    if not cells.shape[0] or cells.shape[0] != jets.shape[0] or cells.shape[1] != 2:
        raise ValueError("a graph needs jets, and a cell for each")


cdef Extent extent(const int32_t[:, ::1] cells) noexcept:
    cdef Extent box = Extent(cells[0, 0], cells[0, 1], cells[0, 0], cells[0, 1])
    cdef Py_ssize_t i
    for i in range(cells.shape[0]):
        box = Extent(min(box.left, cells[i, 0]), min(box.top, cells[i, 1]),
                     max(box.right, cells[i, 0]), max(box.bottom, cells[i, 1]))
    return box


cdef inline bint ends_bunch(const int32_t[:, ::1] cells, Py_ssize_t i) noexcept nogil:
    return i + 1 == cells.shape[0] or cells[i, 0] != cells[i + 1, 0] or cells[i, 1] != cells[i + 1, 1]


def scan(const float[:, ::1] model not None, const int32_t[:, ::1] model_cells not None,
         const float[:, ::1] image not None, const int32_t[:, ::1] image_cells not None):
    """float32 (rows, columns): the sum of the bunch similarities under each translation, with negative
    ones as 0; and the translation (columns, rows) of its first element."""
    check_graph(model, model_cells)
    check_graph(image, image_cells)
    cdef Extent own = extent(model_cells), other = extent(image_cells)
    cdef Py_ssize_t columns = own.right - own.left + other.right - other.left + 1
    cdef Py_ssize_t rows = own.bottom - own.top + other.bottom - other.top + 1
    cdef Py_ssize_t count = image.shape[0], width = image.shape[1]
    if model.shape[1] != width or <double> rows * columns > MAX_TRANSLATIONS:
        raise ValueError("the graphs' jets differ in width, or their grid is too large")
    cdef Py_ssize_t strips = (count + GR_BUNCH_STRIP - 1) // GR_BUNCH_STRIP, padded = strips * GR_BUNCH_STRIP
    result = np.zeros(rows * columns, np.float32)
    cdef float[::1] sums = result, room = np.zeros(padded * (width + GR_BUNCH_ROWS + 1), np.float32)
    cdef Py_ssize_t[::1] places = np.empty(count, np.intp)
    cdef float *packed = &room[0]
    cdef float *products = packed + padded * width
    cdef float *best = products + padded * GR_BUNCH_ROWS
    cdef float *target
    cdef const float *group[GR_BUNCH_ROWS]
    cdef Py_ssize_t i, j, d, row
    cdef float bunch
    cdef double done = 0
    with nogil:
        for i in range(count):
            for d in range(width):
                packed[(i // GR_BUNCH_STRIP * width + d) * GR_BUNCH_STRIP + i % GR_BUNCH_STRIP] = image[i, d]
            places[i] = (image_cells[i, 1] - other.top) * columns + image_cells[i, 0] - other.left
            if not ends_bunch(image_cells, i):
                places[i] = -1
        for j in range(model.shape[0]):
            if j % GR_BUNCH_ROWS == 0:
                for row in range(GR_BUNCH_ROWS):
                    group[row] = &model[min(j + row, model.shape[0] - 1), 0]
                gr_jet_products(current_level())(group, packed, strips, width, products)
            for i in range(count):
                best[i] = max(best[i], products[j % GR_BUNCH_ROWS * padded + i])
            if ends_bunch(model_cells, j):
                target = &sums[(own.bottom - model_cells[j, 1]) * columns + own.right - model_cells[j, 0]]
                bunch = 0
                for i in range(count):
                    bunch = max(bunch, best[i])
                    best[i] = 0
                    if places[i] >= 0:
                        target[places[i]] += bunch
                        bunch = 0
            done += count * (width + 32)
            if done > PRODUCTS_PER_BREAK:
                done = 0
                with gil:
                    PyErr_CheckSignals()
    return result.reshape(rows, columns), (other.left - own.right, other.top - own.bottom)


def compare(const float[:, ::1] model not None, const int32_t[:, ::1] model_cells not None,
            const float[:, ::1] image not None, const int32_t[:, ::1] image_cells not None):
    """The first jet of each of the model's bunches, and its similarity to the image's bunch in the same cell."""
    check_graph(model, model_cells)
    check_graph(image, image_cells)
    if model.shape[1] != image.shape[1]:
        raise ValueError("the graphs' jets differ in width")
    keys = np.asarray(image_cells).view(np.int64).ravel()
    cdef Py_ssize_t[::1] order = keys.argsort()
    cdef Py_ssize_t[::1] lows = keys.searchsorted(np.asarray(model_cells).view(np.int64).ravel(), sorter=order)
    first_jets, result = np.zeros(model.shape[0] + 1, np.intp), np.zeros(model.shape[0], np.float32)
    cdef Py_ssize_t[::1] firsts = first_jets
    cdef float[::1] best = result
    cdef Py_ssize_t nodes = 0, i, j, at, d
    cdef float product
    with nogil:
        for j in range(model.shape[0]):
            for at in range(lows[j], image.shape[0]):
                i = order[at]
                if image_cells[i, 0] != model_cells[j, 0] or image_cells[i, 1] != model_cells[j, 1]:
                    break
                product = 0
                for d in range(model.shape[1]):
                    product += model[j, d] * image[i, d]
                best[nodes] = max(best[nodes], min(product, 1))
            if ends_bunch(model_cells, j):
                nodes += 1
                firsts[nodes] = j + 1
    return first_jets[:nodes], result[:nodes]
