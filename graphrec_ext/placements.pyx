"""The placement vote: from matched frames to affine maps of examples."""

import numpy as np

from libc.math cimport sqrtf
from libc.stdint cimport int32_t, int64_t, uint32_t

from .simd cimport current_level

cdef extern from "placements.h" nogil:
    ctypedef struct gr_frame:
        float x, y, dx, dy

    ctypedef struct gr_vote:
        gr_frame example, image
        float weight
        int32_t owner

    ctypedef struct gr_vote_limits:
        float turn, smallest, largest, pixel, height
        float tune[16]

    ctypedef struct gr_placement:
        pass

    ctypedef int (*gr_place_t)(
        const gr_vote *, int, const float *, const float *, int, const gr_vote_limits *, int, gr_placement *
    ) noexcept nogil
    gr_place_t gr_place(int level)
    void __builtin_prefetch(const void *)

VOTE = np.dtype([("example", "f4", 4), ("image", "f4", 4), ("weight", "f4"), ("owner", "i4")])
PLACEMENT = np.dtype([("affine", "f4", (2, 3)), ("votes", "f4"), ("strength", "f4"), ("size", "f4"), ("owner", "i4")])


def cast(
    const int64_t[::1] starts, const int32_t[::1] matched, const float[::1] similarities, const float[:, ::1] image_frames,
    const int32_t[::1] origins, const int32_t[::1] owners, const float[:, ::1] frames, const float[:, ::1] shapes, float power,
):
    """The votes of sparse rows of matched features.

    A match weighs the root of its margin over the last of its row. `shapes` holds each example's
    centre and size.
    """
    cdef Py_ssize_t rows = image_frames.shape[0], total = matched.shape[0], row, at, made = 0
    bounds = np.asarray(starts)
    if not (
        len(bounds) == rows + 1 and bounds[0] == 0 and bounds[rows] == total == similarities.shape[0]
        and (bounds[1:] >= bounds[:rows]).all()
        and owners.shape[0] == frames.shape[0] and frames.shape[1] == image_frames.shape[1] == 4 and shapes.shape[1] == 3
    ):
        raise ValueError("the matches and the frames do not fit together")
    result = np.empty(total + 1, VOTE)
    cdef unsigned char[::1] raw = result.view(np.uint8)
    cdef gr_vote *votes = <gr_vote *> &raw[0]
    cdef uint32_t feature, owner, features = frames.shape[0]
    cdef float last, margin, shrink
    cdef uint32_t[::1] found = np.empty(total, np.uint32)
    with nogil:
        for at in range(total):
            found[at] = origins[matched[at]] if <uint32_t> matched[at] < origins.shape[0] else features
        for row in range(rows):
            last = similarities[starts[row]] - 0.1 if starts[row + 1] - starts[row] == 1 else 1e30
            for at in range(starts[row], starts[row + 1]):
                last = min(last, similarities[at])
            for at in range(starts[row], starts[row + 1]):
                if at + 32 < total and found[at + 32] < features:
                    __builtin_prefetch(&frames[found[at + 32], 0])
                    __builtin_prefetch(&owners[found[at + 32]])
                feature, margin = found[at], similarities[at] - last
                if feature >= features or not margin > 0 or <uint32_t> owners[feature] >= shapes.shape[0]:
                    continue
                owner = owners[feature]
                shrink = 1 / shapes[owner, 2]
                votes[made] = gr_vote(
                    gr_frame(
                        (frames[feature, 0] - shapes[owner, 0]) * shrink, (frames[feature, 1] - shapes[owner, 1]) * shrink,
                        frames[feature, 2] * shrink, frames[feature, 3] * shrink,
                    ),
                    gr_frame(image_frames[row, 0], image_frames[row, 1], image_frames[row, 2], image_frames[row, 3]),
                    sqrtf(margin) if power == 0.5 else margin * 4,
                    owner,
                )
                made += 1
    return result[:made]


def place(votes, const float[::1] sizes, const float[::1] areas, float turn, float smallest, float largest, float pixel, float height, int most, tune):
    """Up to `most` placements that the votes agree on."""
    cdef gr_vote_limits limits
    limits.turn, limits.smallest, limits.largest, limits.pixel, limits.tune = turn, smallest, largest, pixel, tune
    limits.height = height
    cdef int count = len(votes), examples = sizes.shape[0], placed
    if not count or most < 1:
        return np.empty(0, PLACEMENT)
    if votes.dtype != VOTE or not 0 <= votes["owner"].min() <= votes["owner"].max() < examples == areas.shape[0]:
        raise ValueError("a vote names an example that does not exist")
    result = np.empty(most, PLACEMENT)
    cdef const unsigned char[::1] raw = votes.view(np.uint8)
    cdef unsigned char[::1] out = result.view(np.uint8)
    with nogil:
        placed = gr_place(current_level())(
            <const gr_vote *> &raw[0], count, &sizes[0], &areas[0], examples, &limits, most, <gr_placement *> &out[0]
        )
    if placed < 0:
        raise MemoryError
    return result[:placed]
