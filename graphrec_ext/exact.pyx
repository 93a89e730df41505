"""Exact nearest-neighbour search in a tree of boxes. See kernels/exact.c."""

from libc.stdint cimport int32_t, int64_t

from .simd cimport current_level

cdef extern from "exact.h" nogil:
    enum:
        GR_FAN
        GR_CHUNK
    ctypedef struct gr_tree:
        const float *leaves
        const float *tails
        const float *boxes
        ptrdiff_t count
        int coordinates, boxed
    ctypedef ptrdiff_t (*gr_shortlist_t)(
        const gr_tree *, const float *, float, float, int32_t *, float *, int64_t *
    ) noexcept nogil
    gr_shortlist_t gr_shortlist(int level)

FAN = GR_FAN
CHUNK = GR_CHUNK


cdef Py_ssize_t groups(Py_ssize_t count) noexcept:
    return (count + GR_FAN - 1) // GR_FAN


def shortlist(
    const float[:, :, :, ::1] leaves,
    const float[::1] tails,
    const float[:, :, :, ::1] boxes,
    const float[:, ::1] queries,
    const float[::1] query_tails,
    float band,
    int64_t[::1] lengths,
    int32_t[::1] places,
    float[::1] squares,
):
    """Fill `places` and `squares` with one row for each query, and `lengths` with the rows' lengths.

    Stops when a row might not fit. Returns the number of queries answered, and of coordinates compared.
    """
    cdef Py_ssize_t count = tails.shape[0], size = groups(count), nodes = 1, used = 0, done = 0
    cdef int64_t products = 0
    cdef gr_tree tree
    while size > GR_FAN:
        size = groups(size)
        nodes += size
    if not (
        0 < count < 1 << 31
        and (leaves.shape[1], leaves.shape[2], leaves.shape[3]) == (groups(count), GR_CHUNK, GR_FAN)
        and (boxes.shape[0], boxes.shape[2], boxes.shape[3]) == (nodes, 2, GR_FAN)
        and 0 < boxes.shape[1] <= queries.shape[1] == leaves.shape[0] * GR_CHUNK
        and queries.shape[0] == query_tails.shape[0] == lengths.shape[0]
        and count <= places.shape[0] == squares.shape[0]
    ):
        raise ValueError("the tree, the queries and the outputs do not agree in shape")
    tree = gr_tree(&leaves[0, 0, 0, 0], &tails[0], &boxes[0, 0, 0, 0], count, queries.shape[1], boxes.shape[1])
    with nogil:
        while done < queries.shape[0] and used + count <= places.shape[0]:
            lengths[done] = gr_shortlist(current_level())(
                &tree, &queries[done, 0], query_tails[done], band, &places[used], &squares[used], &products
            )
            used += lengths[done]
            done += 1
    return done, products
