"""The placement vote: from matched frames to affine maps of examples."""

import numpy as np

from libc.math cimport sqrtf
from libc.stdint cimport int32_t, int64_t, uint32_t
from libc.string cimport memcpy

from .simd cimport current_level

cdef extern from "placements.h" nogil:
    ctypedef struct gr_frame:
        pass

    ctypedef struct gr_shape:
        pass

    ctypedef struct gr_placement:
        double matrix[9]
        float votes, strength
        int32_t owner

    ctypedef struct gr_vote:
        gr_frame example, image
        float weight
        int32_t owner

    ctypedef struct gr_vote_limits:
        float turn, smallest, largest, pixel, height
        int most, thin

    ctypedef int (*gr_place_t)(
        const gr_vote *, int, const gr_shape *, int, const gr_vote_limits *, gr_placement *
    ) noexcept nogil
    gr_place_t gr_place(int level)
    void __builtin_prefetch(const void *)

cdef enum:
    AHEAD = 48  # matches; their frames lie anywhere in memory


cdef class Ballot:
    """Room for the votes of so many matches. `shapes` is float32 (examples, 4): each one's centre,
    its length, and its area over the square of that."""

    cdef const float[:, ::1] shapes
    cdef unsigned char[::1] memory
    cdef Py_ssize_t room, count

    def __cinit__(self, const float[:, ::1] shapes, Py_ssize_t room):
        if shapes.shape[1] != 4 or not 0 <= room + 16 * shapes.shape[0] < 2**27:
            raise ValueError("a ballot needs four numbers for each example, and takes under 2^27 votes")
        self.shapes, self.room, self.memory = shapes, room, np.empty((room + 1) * sizeof(gr_vote), np.uint8)

    def cast(
        self, const int64_t[::1] starts, const int32_t[::1] entries, const float[::1] similarities,
        const float[:, ::1] seen, const int32_t[::1] origins, const int32_t[::1] owners, const float[:, ::1] frames,
    ):
        """Add sparse rows of matches, of features with the frames `seen`. `origins` gives each entry's
        learned feature, and `owners` and `frames` describe those.

        A match weighs the root of its margin over the worst of its row; a lone one has a margin of 0.1.
        """
        cdef Py_ssize_t rows = seen.shape[0], total = entries.shape[0], row, at
        cdef gr_vote *vote = <gr_vote *> &self.memory[0] + self.count
        cdef uint32_t features = frames.shape[0], feature
        cdef float worst
        if not (
            starts.shape[0] == rows + 1 and starts[0] == 0 and starts[rows] == total == similarities.shape[0]
            and total <= self.room - self.count and owners.shape[0] == features and frames.shape[1] == seen.shape[1] == 4
        ):
            raise ValueError("the matches and the frames do not fit together")
        for row in range(rows):
            if starts[row + 1] < starts[row]:
                raise ValueError("the rows' starts do not rise")
        cdef uint32_t[::1] found = np.zeros(total + AHEAD, np.uint32)
        with nogil:
            for at in range(total):
                found[at] = origins[entries[at]] if <uint32_t> entries[at] < origins.shape[0] else features
            for row in range(rows):
                worst = similarities[starts[row]] - 0.1 if starts[row + 1] - starts[row] == 1 else 1e30
                for at in range(starts[row], starts[row + 1]):
                    worst = min(worst, similarities[at])
                for at in range(starts[row], starts[row + 1]):
                    if found[at + AHEAD] < features:
                        __builtin_prefetch(&frames[found[at + AHEAD], 0])
                        __builtin_prefetch(&owners[found[at + AHEAD]])
                    feature = found[at]
                    if feature < features and similarities[at] > worst and <uint32_t> owners[feature] < self.shapes.shape[0]:
                        vote.example, vote.image = (<gr_frame *> &frames[feature, 0])[0], (<gr_frame *> &seen[row, 0])[0]
                        vote.weight, vote.owner = sqrtf(similarities[at] - worst), owners[feature]
                        vote += 1
        self.count = vote - <gr_vote *> &self.memory[0]

    def place(self, float turn, float smallest, float largest, float pixel, float height, int most, bint thin):
        """The placements that the votes agree on, strongest first: lists of their examples, votes and
        strengths, and their matrices. The arguments are those of gr_vote_limits in kernels/placements.h."""
        cdef gr_vote_limits limits = gr_vote_limits(turn, smallest, largest, pixel, height, min(most, self.count), thin)
        cdef unsigned char[::1] memory = np.empty((max(limits.most, 0) + 1) * sizeof(gr_placement), np.uint8)
        cdef gr_placement *out = <gr_placement *> &memory[0]
        cdef int placed = 0, i
        if limits.most > 0:
            with nogil:
                placed = gr_place(current_level())(
                    <gr_vote *> &self.memory[0], self.count, <const gr_shape *> &self.shapes[0, 0], self.shapes.shape[0],
                    &limits, out,
                )
        if placed < 0:
            raise MemoryError
        result = np.empty((placed, 3, 3))
        cdef double[:, :, ::1] matrices = result
        for i in range(placed):
            memcpy(&matrices[i, 0, 0], out[i].matrix, sizeof(out[i].matrix))
        owners, votes = [out[i].owner for i in range(placed)], [out[i].votes for i in range(placed)]
        return owners, votes, [out[i].strength for i in range(placed)], result
