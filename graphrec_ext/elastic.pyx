"""Elastic matching of an example's graph to an image."""

import numpy as np

from libc.string cimport memcpy, memset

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
        float plainness, energy

    ctypedef struct gr_match:
        double matrix[9]
        float *evidence
        float unit, coherence
        float *nodes
        int freedom, moves, phases
        float tune[24]

    ctypedef int (*gr_make_graph_t)(const float *, const float *, gr_graph *, const float *) noexcept nogil
    ctypedef int (*gr_match_graph_t)(const gr_graph *, const gr_mipmap *, gr_match *) noexcept nogil
    gr_make_graph_t gr_make_graph(int level)
    gr_match_graph_t gr_match_graph(int level)
    int gr_graph_stride(int rows, int columns)

CELL = GR_CELL
EVIDENCE = GR_EVIDENCE
cdef float TUNE[24]
def tune(values):
    TUNE[:] = values


cdef class ElasticGraph:
    """The graph of a view's planes, with a node at every fourth pixel.

    `cover` is (rows, columns): how much of each node's cell lies on the object.
    """

    cdef gr_graph graph
    cdef object planes

    def __cinit__(self, const float[:, :, ::1] view, const float[:, ::1] cover, float plainness):
        cdef int rows = cover.shape[0], columns = cover.shape[1], failed
        if not (
            view.shape[0] in (1, 3) and 2 <= min(rows, columns) and max(rows, columns) <= 1024
            and view.shape[1] == GR_CELL * rows and view.shape[2] == GR_CELL * columns
        ):
            raise ValueError("a graph needs one or three planes, four times the size of its cover")
        self.planes = np.zeros((GR_GRAPH_PLANES, gr_graph_stride(rows, columns)), np.float32)
        cdef float[:, ::1] planes = self.planes
        self.graph = gr_graph(&planes[0, 0], rows, columns, view.shape[0], plainness, 0)
        with nogil:
            failed = gr_make_graph(current_level())(&view[0, 0, 0], &cover[0, 0], &self.graph, TUNE)
        if failed:
            raise MemoryError

    @property
    def nbytes(self):
        return self.planes.nbytes

    def move(self, Mipmap image, double[:, ::1] matrix, int freedom, int rounds, float unit, float[::1] evidence):
        """Let the nodes move, and fit `matrix` (from the graph's view to the image) to them, some rounds.

        The last round fills in `evidence`, in which sizes are counted in `unit` pixels. The result is
        float32 (3, nodes): each node's last move in x and y, and its similarity.
        """
        cdef gr_match match
        if evidence.shape[0] != GR_EVIDENCE:
            raise ValueError(f"the evidence has {GR_EVIDENCE} terms")
        result = np.zeros((3, gr_graph_stride(self.graph.rows, self.graph.columns)), np.float32)
        cdef float[:, ::1] nodes = result
        match.nodes, match.evidence, match.unit, match.moves, match.phases = &nodes[0, 0], &evidence[0], unit, rounds, 0
        self.run(image, matrix, freedom, &match)
        return result

    def refine(self, Mipmap image, double[:, ::1] matrix, int freedom, int rounds):
        """Fit `matrix` to the phases, some rounds. Returns how well they agreed in the last, up to 1."""
        cdef gr_match match
        match.moves, match.phases, match.coherence = 0, rounds, 0
        self.run(image, matrix, freedom, &match)
        return match.coherence

    cdef run(self, Mipmap image, double[:, ::1] matrix, int freedom, gr_match *match):
        cdef int failed
        if image is None or matrix.shape[0] != 3 or matrix.shape[1] != 3 or freedom not in (3, 4, 6, 8):
            raise ValueError("a match needs an image, a 3 x 3 matrix, and a freedom of 3, 4, 6 or 8")
        match.freedom = freedom
        memcpy(match.matrix, &matrix[0, 0], sizeof(match.matrix))
        memcpy(match.tune, TUNE, sizeof(TUNE))
        with nogil:
            failed = gr_match_graph(current_level())(&self.graph, &image.image, match)
        if failed:
            raise MemoryError
        memcpy(&matrix[0, 0], match.matrix, sizeof(match.matrix))
