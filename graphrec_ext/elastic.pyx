"""Elastic matching of examples' graphs to an image."""

import numpy as np

from libc.string cimport memset

from .maps cimport Map, array_of, map_of, product, through
from .simd cimport current_level
from .warp cimport Mipmap, gr_mipmap

cdef extern from "elastic.h" nogil:
    enum:
        GR_CELL
        GR_GRAPH_PLANES

    ctypedef struct gr_graph:
        float *planes
        int rows, columns, colours
        double x, y, zoom
        float plainness

    ctypedef struct gr_plan:
        int freedom, moves, phases
        float hopeless
        bint held

    ctypedef struct gr_match:
        double matrix[9]
        double x, y, length, scale
        float similarity, coherence
        bint folded

    ctypedef int (*gr_make_graph_t)(const float *, const float *, gr_graph *) noexcept nogil
    ctypedef int (*gr_match_graph_t)(
        const gr_graph *, const gr_mipmap *, const gr_plan *, gr_match *, float *
    ) noexcept nogil
    gr_make_graph_t gr_make_graph(int level)
    gr_match_graph_t gr_match_graph(int level)
    int gr_graph_stride(int rows, int columns)

CELL = GR_CELL

ctypedef struct Job:
    gr_graph *graph
    gr_match *match
    float *nodes


cdef class ElasticGraph:
    """The graph of a view's planes, with a node at every fourth pixel.

    `cover` is (rows, columns): how much of each node's cell lies on the object. The view's first
    pixel is (x, y) of the example, and each spans `zoom` pixels there.
    """

    cdef gr_graph graph
    cdef const float[:, ::1] cover
    cdef float[:, ::1] planes

    def __cinit__(
        self, const float[:, :, ::1] view, const float[:, ::1] cover, double x, double y, double zoom, float plainness
    ):
        cdef int rows = cover.shape[0], columns = cover.shape[1], failed
        if not (
            view.shape[0] in (1, 3) and 2 <= min(rows, columns) and max(rows, columns) <= 1024
            and view.shape[1] == GR_CELL * rows and view.shape[2] == GR_CELL * columns
        ):
            raise ValueError("a graph needs one or three planes, four times the size of its cover")
        self.cover, self.planes = cover, np.empty((GR_GRAPH_PLANES, gr_graph_stride(rows, columns)), np.float32)
        self.graph = gr_graph(&self.planes[0, 0], rows, columns, view.shape[0], x, y, zoom, plainness)
        with nogil:
            memset(self.graph.planes, 0, self.planes.shape[0] * self.planes.shape[1] * sizeof(float))
            failed = gr_make_graph(current_level())(&view[0, 0, 0], &cover[0, 0], &self.graph)
        if failed:
            raise MemoryError

    @property
    def size(self):
        """The number of nodes, on the object or not."""
        return self.graph.rows * self.graph.columns

    @property
    def nbytes(self):
        return self.planes.shape[0] * self.planes.shape[1] * sizeof(float)


cdef class Match:
    """A map from an example to an image, which `match` improves, and what it found there."""

    cdef gr_match found
    cdef ElasticGraph graph
    cdef float[:, ::1] table
    cdef Map from_pixels

    def __cinit__(self, matrix):
        self.found.matrix = map_of(matrix).m

    @property
    def matrix(self):
        return array_of(self.found.matrix)

    @property
    def place(self):
        """Where the graph's middle lies, and its length there, in the pixels that the image has."""
        return self.found.x, self.found.y, self.found.length

    @property
    def scale(self):
        """Those pixels to one of the example as given."""
        return self.found.scale

    @property
    def similarity(self):
        return self.found.similarity

    @property
    def coherence(self):
        return self.found.coherence

    @property
    def folded(self):
        return self.found.folded

    def nodes(self):
        """Of the nodes that lie on the object: their places in the image and in the example as given.
        They must have been asked for."""
        if self.graph is None:
            raise ValueError("the nodes were not asked for")
        cdef const float *cover = &self.graph.cover[0, 0]
        cdef gr_graph *graph = &self.graph.graph
        cdef int size = graph.rows * graph.columns, kept = 0, i
        cdef float most = 0
        for i in range(size):
            most = max(most, cover[i])
        results = np.empty((size, 2)), np.empty((size, 2))
        cdef double[:, ::1] seen = results[0], own = results[1]
        for i in range(size):
            if cover[i] >= most / 2:
                seen[kept, 0], seen[kept, 1] = through(self.from_pixels.m, self.table[i, 0], self.table[i, 1])
                own[kept, 0] = graph.x + i % graph.columns * GR_CELL * graph.zoom
                own[kept, 1] = graph.y + i // graph.columns * GR_CELL * graph.zoom
                kept += 1
        for array in results:
            array.setflags(write=False)
        return results[0][:kept], results[1][:kept]


def match(
    list graphs, Mipmap image not None, list matches, int freedom, int moves=0, int phases=0, float hopeless=-1,
    bint with_nodes=False, bint held=False,
):
    """Match each graph from the map of the Match beside it, and fill that in.

    The other arguments are those of gr_plan in kernels/elastic.h.
    """
    cdef Py_ssize_t count = len(graphs), i
    if len(matches) != count or freedom not in (3, 4, 6, 8):
        raise ValueError("each graph needs a match, and the freedom must be 3, 4, 6 or 8")
    cdef gr_plan plan = gr_plan(freedom, moves, phases, hopeless, held)
    cdef unsigned char[::1] memory = bytearray((count + 1) * sizeof(Job))
    cdef Job *jobs = <Job *> &memory[0]
    cdef ElasticGraph graph
    cdef Match each
    cdef int failed = 0
    with_nodes = with_nodes and moves > 0
    pairs = list(zip(graphs, matches))
    for i in range(count):
        graph, each = <ElasticGraph?> pairs[i][0], <Match?> pairs[i][1]
        jobs[i], each.graph = Job(&graph.graph, &each.found, NULL), None
        if with_nodes:
            each.table = np.empty((graph.graph.rows * graph.graph.columns, 2), np.float32)
            jobs[i].nodes, each.graph, each.from_pixels = &each.table[0, 0], graph, image.from_pixels
    with nogil:
        for i in range(count):
            jobs[i].match.matrix = product(image.to_pixels.m, jobs[i].match.matrix).m
            failed |= gr_match_graph(current_level())(jobs[i].graph, &image.image, &plan, jobs[i].match, jobs[i].nodes)
            jobs[i].match.matrix = product(image.from_pixels.m, jobs[i].match.matrix).m
    if failed:
        raise MemoryError
