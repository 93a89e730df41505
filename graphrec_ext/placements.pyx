"""The placement vote: from matched frames to affine maps of examples."""

import numpy as np

from libc.math cimport sqrtf
from libc.stdint cimport int32_t, int64_t, uint32_t
from libc.stdlib cimport free
from libc.string cimport memcpy

from .simd cimport current_level

cdef extern from "placements.h" nogil:
    ctypedef struct gr_frame:
        float x, y, dx, dy

    ctypedef struct gr_shape:
        float x, y, size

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

    ctypedef struct gr_ballot:
        float *column[1]
        void *starts
        void *seeds

    ctypedef int (*gr_find_seeds_t)(
        const gr_vote *, int, const gr_shape *, int, const gr_vote_limits *, gr_ballot *
    ) noexcept nogil
    ctypedef int (*gr_place_t)(
        gr_ballot **, int, const gr_shape *, const gr_vote_limits *, gr_placement *
    ) noexcept nogil
    gr_find_seeds_t gr_find_seeds(int level)
    gr_place_t gr_place(int level)

cdef enum:
    MOST_BALLOTS = 64
    SAME_VOTE = 10  # frames within an example's length over this are one place

cdef float ASSUMED_MARGIN = 0.1  # where a row holds no stranger to measure a match against


cdef class Rules:
    """What the ballots of one vote share. `shapes` is float32 (examples, 4): each one's centre, its
    length, and its area over the square of that. `leaders` gives each the example that takes its
    family's votes, or -1. The rest is gr_vote_limits of kernels/placements.h."""

    cdef const float[:, ::1] shapes
    cdef const int32_t[::1] leaders
    cdef gr_vote_limits limits

    def __cinit__(
        self, const float[:, ::1] shapes not None, float turn, float smallest, float largest, float pixel,
        float height, int most, bint thin, leaders=None,
    ):
        if shapes.shape[1] != 4 or not 0 <= most < 2**27:
            raise ValueError("a vote needs four numbers for each example, and gives under 2^27 placements")
        self.leaders = np.full(shapes.shape[0], -1, np.int32) if leaders is None else leaders
        if self.leaders.shape[0] != shapes.shape[0]:
            raise ValueError("each example needs a leader")
        self.shapes, self.limits = shapes, gr_vote_limits(turn, smallest, largest, pixel, height, most, thin)


cdef class Ballot:
    """Room for the votes of so many matches, for the examples from `low` up to `high`. They are cast,
    then seeds are found, then placed, each by one thread."""

    cdef Rules rules
    cdef unsigned char[::1] memory
    cdef Py_ssize_t room, count
    cdef uint32_t low, high
    cdef gr_ballot sorted
    cdef bint has_seeds

    def __cinit__(self, Rules rules not None, Py_ssize_t room, uint32_t low=0, uint32_t high=2**31):
        if room < 0 or room + 16 * rules.shapes.shape[0] >= 2**27:
            raise ValueError("a ballot takes under 2^27 votes")
        self.low, self.high = low, min(high, rules.shapes.shape[0])
        self.rules, self.room, self.memory = rules, room, np.empty((room + 1) * sizeof(gr_vote), np.uint8)

    def __dealloc__(self):
        free(self.sorted.column[0])
        free(self.sorted.starts)
        free(self.sorted.seeds)

    def cast(
        self, const int64_t[::1] starts, const float[::1] similarities, const float[:, ::1] seen,
        const int32_t[::1] owners, const float[:, ::1] frames,
    ):
        """Add sparse rows of matches, of features with the frames `seen`. `owners` and `frames` have the
        example and the frame of each match's learned feature.

        A match weighs the root of its margin over the worst of its row; a lone one has a margin of 0.1.
        Matches of one place in several members of a family count once, with at least that margin.
        """
        cdef Py_ssize_t rows = seen.shape[0], total = owners.shape[0], row, at
        cdef gr_vote *vote = <gr_vote *> &self.memory[0] + self.count
        cdef uint32_t examples = self.rules.shapes.shape[0], owner
        cdef const gr_shape *shapes = <const gr_shape *> &self.rules.shapes[0, 0]
        cdef const int32_t *leaders = &self.rules.leaders[0]
        cdef gr_vote *row_first
        cdef gr_vote *kin
        cdef float worst
        if self.has_seeds or not (
            starts.shape[0] == rows + 1 and starts[0] == 0 and starts[rows] == total == similarities.shape[0]
            and total <= self.room - self.count and frames.shape[0] == total
            and frames.shape[1] == seen.shape[1] == 4
        ):
            raise ValueError("the matches and the frames do not fit together, or come too late")
        for row in range(rows):
            if starts[row + 1] < starts[row]:
                raise ValueError("the rows' starts do not rise")
        with nogil:
            for row in range(rows):
                row_first = vote
                worst = similarities[starts[row]] - ASSUMED_MARGIN if starts[row + 1] - starts[row] == 1 else 1e30
                for at in range(starts[row], starts[row + 1]):
                    worst = min(worst, similarities[at])
                for at in range(starts[row], starts[row + 1]):
                    if <uint32_t> owners[at] >= examples:
                        continue
                    owner = owners[at] if leaders[owners[at]] < 0 else leaders[owners[at]]
                    if not self.low <= owner < self.high:
                        continue
                    vote.example = (<gr_frame *> &frames[at, 0])[0]
                    if leaders[owner] >= 0:
                        carry_over(&vote.example, shapes + owners[at], shapes + owner)
                        kin = same_vote(row_first, vote, owner, shapes[owner].size)
                        if kin:
                            kin.weight = max(kin.weight, sqrtf(ASSUMED_MARGIN))
                            continue
                    if similarities[at] > worst or leaders[owner] >= 0 and similarities[at] == worst:
                        vote.image = (<gr_frame *> &seen[row, 0])[0]
                        vote.weight, vote.owner = sqrtf(similarities[at] - worst), owner
                        vote += 1
        self.count = vote - <gr_vote *> &self.memory[0]

    def find_seeds(self):
        """Sort the votes and find their seeds. `place` does this where it has not been done."""
        cdef int failed
        with nogil:
            failed = self._find_seeds()
        if failed:
            raise MemoryError

    cdef int _find_seeds(self) noexcept nogil:
        if self.has_seeds:
            return 0
        self.has_seeds = True
        return gr_find_seeds(current_level())(
            <gr_vote *> &self.memory[0], self.count, <const gr_shape *> &self.rules.shapes[0, 0],
            self.rules.shapes.shape[0], &self.rules.limits, &self.sorted,
        )


cdef inline void carry_over(gr_frame *frame, const gr_shape *member, const gr_shape *leader) noexcept nogil:
    cdef float factor = leader.size / member.size
    frame.x, frame.y = leader.x + factor * (frame.x - member.x), leader.y + factor * (frame.y - member.y)
    frame.dx, frame.dy = factor * frame.dx, factor * frame.dy


cdef inline gr_vote *same_vote(gr_vote *first, const gr_vote *new, int32_t owner, float size) noexcept nogil:
    """An earlier vote for the same example, whose frame lies within a tenth of its size and points its way."""
    cdef float x, y
    while first < new:
        x, y = first.example.x - new.example.x, first.example.y - new.example.y
        if first.owner == owner and SAME_VOTE * SAME_VOTE * (x * x + y * y) < size * size:
            if first.example.dx * new.example.dx + first.example.dy * new.example.dy > 0:
                return first
        first += 1
    return NULL


def place(ballots):
    """The placements that the votes agree on, strongest first: lists of their examples, votes and
    strengths, and their matrices. All the votes of an example must be in one ballot."""
    held = tuple(ballots)
    cdef gr_ballot *parts[MOST_BALLOTS]
    cdef Py_ssize_t votes = 0, count = len(held)
    cdef int placed = 0, i
    cdef Ballot ballot
    if not 0 < count <= MOST_BALLOTS:
        raise ValueError("a vote takes from 1 to 64 ballots")
    cdef Rules rules = (<Ballot?> held[0]).rules
    for i in range(count):
        ballot = <Ballot?> held[i]
        if ballot.rules is not rules:
            raise ValueError("the ballots of a vote need the same rules")
        if i < count - 1 and not ballot.has_seeds:
            ballot.find_seeds()
        parts[i], votes = &ballot.sorted, votes + ballot.count
    cdef unsigned char[::1] memory = np.empty((min(rules.limits.most, votes) + 1) * sizeof(gr_placement), np.uint8)
    cdef gr_placement *out = <gr_placement *> &memory[0]
    cdef gr_vote_limits limits = rules.limits
    limits.most = min(limits.most, votes)
    with nogil:
        placed = ballot._find_seeds()  # the last one, so that a lone ballot lets go of the GIL only once
        if not placed:
            placed = gr_place(current_level())(parts, count, <const gr_shape *> &rules.shapes[0, 0], &limits, out)
    if placed < 0:
        raise MemoryError
    result = np.empty((placed, 3, 3))
    cdef double[:, :, ::1] matrices = result
    for i in range(placed):
        memcpy(&matrices[i, 0, 0], out[i].matrix, sizeof(out[i].matrix))
    return (
        [out[i].owner for i in range(placed)],
        [out[i].votes for i in range(placed)],
        [out[i].strength for i in range(placed)],
        result,
    )
