"""The sieves of the exact threshold search, and vector quantisation's choice of entries.

The method is in kernels/threshold.c. Pairs are int32 rows of (query, entry).
"""

import numpy as np

from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int8_t, int32_t, uint8_t

from graphrec_ext.simd cimport current_level

cdef extern from "threshold.h" nogil:
    enum:
        GR_TILE
        GR_QUERY_GROUP
        GR_MAX_QUERIES
        GR_LINE
    ctypedef struct gr_pair:
        int32_t query
        int32_t entry
    ctypedef struct gr_table:
        const float *descriptors
        const int32_t *members
        const float *weights
    ctypedef ptrdiff_t (*gr_bound_t)(const int8_t *, const int32_t *, int32_t, ptrdiff_t, const uint8_t *, int,
                                     gr_pair *) noexcept nogil
    ctypedef ptrdiff_t (*gr_refine_t)(const int8_t *, const int32_t *, ptrdiff_t, const uint8_t *, gr_pair *,
                                      ptrdiff_t) noexcept nogil
    ctypedef void (*gr_compare_t)(const gr_table *, const gr_table *, ptrdiff_t, ptrdiff_t, int, const gr_pair *,
                                  ptrdiff_t, float *) noexcept nogil
    gr_bound_t gr_bound(int level)
    gr_refine_t gr_refine(int level)
    gr_compare_t gr_compare(int level)

TILE, MAX_QUERIES, LINE = GR_TILE, GR_MAX_QUERIES, GR_LINE
cdef double PRODUCTS_PER_CALL = 4e9
cdef Py_ssize_t PAIRS_PER_CALL = 1 << 16


cdef check_pairs(const int32_t[:, ::1] pairs, Py_ssize_t queries, Py_ssize_t entries):
    cdef Py_ssize_t i
    cdef bint outside = False
    if pairs.shape[1] != 2:
        raise ValueError("a pair is a query and an entry")
    with nogil:
        for i in range(pairs.shape[0]):
            outside |= (<size_t> pairs[i, 0] >= <size_t> queries) | (<size_t> pairs[i, 1] >= <size_t> entries)
    if outside:
        raise ValueError("a pair is out of range")


def bound(const int8_t[:, :, :, ::1] tiles not None, const int32_t[::1] offsets not None, Py_ssize_t tile,
          const uint8_t[:, ::1] queries not None):
    """The pairs that score above 0 in a moment's worth of tiles from `tile` on, and the tile to go on from."""
    cdef Py_ssize_t words = tiles.shape[1], count = queries.shape[0], found = 0
    if (tiles.shape[2] != GR_TILE or tiles.shape[3] != 4 or offsets.shape[0] != tiles.shape[0] * GR_TILE
            or queries.shape[1] != 4 * words or not words or not 0 < count <= GR_MAX_QUERIES or tile < 0):
        raise ValueError("the codes do not fit each other")
    cdef const uint8_t[:, ::1] padded = np.concatenate([queries, np.zeros((GR_QUERY_GROUP, 4 * words), np.uint8)])
    result = np.empty((PAIRS_PER_CALL + count * GR_TILE, 2), np.int32)
    cdef int32_t[:, ::1] pairs = result
    cdef Py_ssize_t most = 1 + <Py_ssize_t> (PRODUCTS_PER_CALL / (4 * words * GR_TILE * count))
    cdef Py_ssize_t stop = min(tiles.shape[0], tile + most)
    cdef gr_bound_t kernel = gr_bound(current_level())
    with nogil:
        while tile < stop and found <= PAIRS_PER_CALL:
            found += kernel(&tiles[tile, 0, 0, 0], &offsets[tile * GR_TILE], tile * GR_TILE, words, &padded[0, 0],
                            count, <gr_pair *> &pairs[found, 0])
            tile += 1
    return result[:found], tile


def refine(const int8_t[:, ::1] entries not None, const int32_t[::1] offsets not None,
           const uint8_t[:, ::1] queries not None, int32_t[:, ::1] pairs not None):
    """Move the pairs that score above 0 to the front, and return how many they are."""
    cdef Py_ssize_t size = entries.shape[1], kept
    if queries.shape[1] != size or size % GR_LINE or offsets.shape[0] != entries.shape[0]:
        raise ValueError("the codes do not fit each other")
    check_pairs(pairs, queries.shape[0], entries.shape[0])
    with nogil:
        kept = gr_refine(current_level())(&entries[0, 0], &offsets[0], size, &queries[0, 0], <gr_pair *> &pairs[0, 0],
                                          pairs.shape[0])
    return kept


cdef class Table:
    """Features as rows of a node table, with a weight for each member: 0 where it is invalid."""

    cdef const float[:, ::1] descriptors, weights
    cdef const int32_t[:, ::1] members
    cdef gr_table pointers

    def __init__(self, const float[:, ::1] descriptors not None, const int32_t[:, ::1] members not None,
                 const float[:, ::1] weights not None):
        if members.shape[0] != weights.shape[0] or members.shape[1] != weights.shape[1]:
            raise ValueError("every member needs a weight")
        self.descriptors, self.members, self.weights = descriptors, members, weights
        self.pointers = gr_table(&descriptors[0, 0], &members[0, 0], &weights[0, 0])

    cdef bint holds(self, Py_ssize_t feature) noexcept nogil:
        cdef Py_ssize_t v
        cdef bint inside = True
        for v in range(self.members.shape[1]):
            inside &= <size_t> self.members[feature, v] < <size_t> self.descriptors.shape[0]
        return inside


def compare(Table queries not None, Table entries not None, bint mean, const int32_t[:, ::1] pairs not None):
    """float32: each pair's weighted sum of node products; with `mean`, over the nodes valid in both."""
    cdef Py_ssize_t members = queries.members.shape[1], width = queries.descriptors.shape[1], i
    if entries.members.shape[1] != members or entries.descriptors.shape[1] != width:
        raise ValueError("the queries and the entries are features of different shapes")
    check_pairs(pairs, queries.members.shape[0], entries.members.shape[0])
    result = np.empty(pairs.shape[0], np.float32)
    cdef float[::1] similarities = result
    with nogil:
        for i in range(pairs.shape[0]):
            if not (queries.holds(pairs[i, 0]) and entries.holds(pairs[i, 1])):
                raise ValueError("a member is not a row of the node table")
        gr_compare(current_level())(&queries.pointers, &entries.pointers, members, width, mean,
                                    <const gr_pair *> &pairs[0, 0], pairs.shape[0], &similarities[0])
    return result


def leaders(const int32_t[:, ::1] pairs not None, Py_ssize_t count):
    """bool: the features that match no earlier leader (algorithm 1). The pairs come in order of their query."""
    check_pairs(pairs, count, count)
    result = np.ones(count, np.uint8)
    cdef uint8_t[::1] leads = result
    cdef Py_ssize_t i
    with nogil:
        for i in range(pairs.shape[0]):
            if pairs[i, 1] < pairs[i, 0] and leads[pairs[i, 1]]:
                leads[pairs[i, 0]] = False
    return result.view(bool)
