"""Elastic matching of examples' graphs to an image."""

import numpy as np

from libc.stdint cimport intptr_t

from .simd cimport current_level
from .warp cimport Mipmap, gr_mipmap

cdef extern from "elastic.h" nogil:
    enum:
        GR_CELL
        GR_EVIDENCE
        GR_GRAPH_PLANES

    ctypedef struct gr_graph:
        float *planes
        int rows, columns, colours
        double x, y, zoom
        float plainness, energy

    ctypedef struct gr_plan:
        int freedom, moves, phases
        float unit, hopeless

    ctypedef struct gr_match:
        pass

    ctypedef int (*gr_make_graph_t)(const float *, const float *, gr_graph *) noexcept nogil
    ctypedef int (*gr_match_graph_t)(
        const gr_graph *, const gr_mipmap *, const gr_plan *, gr_match *, float *
    ) noexcept nogil
    gr_make_graph_t gr_make_graph(int level)
    gr_match_graph_t gr_match_graph(int level)
    int gr_graph_stride(int rows, int columns)

CELL = GR_CELL
MATCH = np.dtype(
    [
        ("matrix", "f8", (3, 3)), ("place", "f8", 3), ("scale", "f8"),
        ("evidence", "f4", GR_EVIDENCE), ("coherence", "f4"), ("folded", "i4"),
    ],
    align=True,
)
assert MATCH.itemsize == sizeof(gr_match)


cdef class ElasticGraph:
    """The graph of a view's planes, with a node at every fourth pixel.

    `cover` is (rows, columns): how much of each node's cell lies on the object. The view's first
    pixel is (x, y) of the example, and each spans `zoom` pixels there.
    """

    cdef gr_graph graph
    cdef readonly object planes

    def __cinit__(
        self, const float[:, :, ::1] view, const float[:, ::1] cover, double x, double y, double zoom, float plainness
    ):
        cdef int rows = cover.shape[0], columns = cover.shape[1], failed
        if not (
            view.shape[0] in (1, 3) and 2 <= min(rows, columns) and max(rows, columns) <= 1024
            and view.shape[1] == GR_CELL * rows and view.shape[2] == GR_CELL * columns
        ):
            raise ValueError("a graph needs one or three planes, four times the size of its cover")
        self.planes = np.zeros((GR_GRAPH_PLANES, gr_graph_stride(rows, columns)), np.float32)
        cdef float[:, ::1] planes = self.planes
        self.graph = gr_graph(&planes[0, 0], rows, columns, view.shape[0], x, y, zoom, plainness, 0)
        with nogil:
            failed = gr_make_graph(current_level())(&view[0, 0, 0], &cover[0, 0], &self.graph)
        if failed:
            raise MemoryError


def match(
    list graphs, Mipmap image not None, matches, int freedom, int moves=0, int phases=0, float unit=1,
    float hopeless=-1, bint with_nodes=False,
):
    """Match each graph from the matrix in its record of `matches` (of type MATCH), and fill that in.

    The other arguments are those of gr_plan in kernels/elastic.h. With `with_nodes`, the result
    has float32 (nodes, 3) for each graph: every node's place in the image, and its similarity.
    """
    cdef Py_ssize_t count = len(graphs), i
    if matches.dtype != MATCH or matches.shape != (count,) or freedom not in (3, 4, 6, 8):
        raise ValueError("each graph needs a record, and the freedom must be 3, 4, 6 or 8")
    cdef gr_plan plan = gr_plan(freedom, moves, phases, unit, hopeless)
    cdef unsigned char[::1] records = matches.view(np.uint8)
    cdef intptr_t[:, ::1] addresses = np.zeros((count, 2), np.intp)
    cdef float[:, ::1] table
    cdef ElasticGraph graph
    cdef int failed = 0
    held, nodes = tuple(graphs), []
    for i in range(count):
        graph = <ElasticGraph?> held[i]
        addresses[i, 0] = <intptr_t> &graph.graph
        if with_nodes:
            table = array = np.zeros((graph.graph.rows * graph.graph.columns, 3), np.float32)
            addresses[i, 1] = <intptr_t> &table[0, 0]
            nodes.append(array)
    with nogil:
        for i in range(count):
            failed |= gr_match_graph(current_level())(
                <gr_graph *> addresses[i, 0], &image.image, &plan, <gr_match *> &records[0] + i, <float *> addresses[i, 1]
            )
    if failed:
        raise MemoryError
    return nodes
