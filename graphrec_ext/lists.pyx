"""Inverted lists of unit vectors held as bytes. Entries and queries come from `quantise` or `project`."""

import numpy as np

from libc.math cimport rint, sqrt
from libc.stdint cimport int8_t, int32_t, int64_t, uint8_t, uint32_t
from libc.string cimport memcpy, memset

from .memory import aligned
from .simd cimport current_level

cdef extern from "lists.h" nogil:
    enum:
        GR_BLOCK
        GR_ENTRY_SCALE
        GR_WIDEST

    ctypedef struct gr_lists:
        const uint8_t *bytes
        const int32_t *ids
        const int32_t *starts
        int lists, width, bits

    ctypedef void (*gr_quantise_t)(const float *, const float *, Py_ssize_t, int, int8_t *) noexcept nogil
    ctypedef void (*gr_project_t)(
        const float *, Py_ssize_t, int, const float *, const float *, int, int8_t *
    ) noexcept nogil
    ctypedef void (*gr_narrow_t)(const int8_t *, Py_ssize_t, int, int, uint8_t *) noexcept nogil
    ctypedef int (*gr_scan_t)(
        const gr_lists *, const int8_t *, const int32_t *, int, int, int32_t *, int32_t *
    ) noexcept nogil
    ctypedef void (*gr_leaders_t)(const int32_t *, const int32_t *, int, int, int, float *, int32_t *) noexcept nogil
    gr_quantise_t gr_quantise(int level)
    gr_project_t gr_project(int level)
    gr_narrow_t gr_narrow(int level)
    gr_scan_t gr_scan(int level)
    gr_leaders_t gr_leaders(int level)

cdef enum:
    MOST_LEVELS = 4
    MOST_SEGMENTS = 8

cdef int32_t UNSEEN = -GR_ENTRY_SCALE * GR_ENTRY_SCALE
cdef uint32_t SIGNS = 0x80808080
cdef double BEST_STEP = 0.335  # of 16 equal steps for a normal distribution, in standard deviations (Max, 1960)


cdef _room_for_codes(Py_ssize_t count, Py_ssize_t width, const float[::1] offset):
    _check_width(width)
    if offset.shape[0] != width:
        raise ValueError("codes and their offset need one width")
    return np.empty((count, width), np.int8)


def quantise(const float[:, ::1] rows, const float[::1] offset):
    """int8: each row less the offset, scaled to one length. The width must be a multiple of 16."""
    result = _room_for_codes(rows.shape[0], rows.shape[1], offset)
    cdef int8_t[:, ::1] codes = result
    with nogil:
        gr_quantise(current_level())(&rows[0, 0], &offset[0], rows.shape[0], rows.shape[1], &codes[0, 0])
    return result


def project(const float[:, ::1] rows, const float[:, ::1] matrix, const float[::1] offset):
    """`quantise` of the rows times a matrix."""
    if matrix.shape[0] != rows.shape[1] or rows.shape[1] >= 2**31:
        raise ValueError("the matrix needs a row for each column of the rows")
    result = _room_for_codes(rows.shape[0], matrix.shape[1], offset)
    cdef int8_t[:, ::1] codes = result
    with nogil:
        gr_project(current_level())(
            &rows[0, 0], rows.shape[0], rows.shape[1], &matrix[0, 0], &offset[0], matrix.shape[1], &codes[0, 0]
        )
    return result


cdef int step_of(Py_ssize_t width, int bits):
    """What one unit of an entry stands for. With 4 bits it is even, so that every value is whole."""
    return 1 if bits == 8 else 2 * <int> rint(BEST_STEP / 2 * GR_ENTRY_SCALE / sqrt(width))


cdef _check_width(Py_ssize_t width):
    if width % 16 or not 0 < width <= GR_WIDEST:
        raise ValueError("codes need a width that is a multiple of 16, up to 256")


def narrow(const int8_t[:, ::1] codes):
    """int8 (count, width / 2): codes in 4 bits a number (kernels/lists.h). All their numbers should have
    about the same spread."""
    _check_width(codes.shape[1])
    result = np.empty((codes.shape[0], codes.shape[1] // 2), np.int8)
    cdef int8_t[:, ::1] halves = result
    cdef int step = step_of(codes.shape[1], 4)
    with nogil:
        gr_narrow(current_level())(&codes[0, 0], codes.shape[0], codes.shape[1], step, <uint8_t *> &halves[0, 0])
    return result


def widen(const int8_t[:, ::1] halves):
    """The codes that narrowed ones stand for."""
    _check_width(2 * halves.shape[1])
    result = np.empty((halves.shape[0], 2 * halves.shape[1]), np.int8)
    cdef int8_t[:, ::1] codes = result
    cdef int8_t *out = &codes[0, 0]
    cdef const uint8_t *given = <const uint8_t *> &halves[0, 0]
    cdef int step = step_of(codes.shape[1], 4), least = -15 * step // 2, k
    cdef Py_ssize_t group
    with nogil:
        for group in range(codes.shape[0] * codes.shape[1] // 8):
            for k in range(4):
                out[8 * group + k] = least + step * (given[4 * group + k] & 15)
                out[8 * group + 4 + k] = least + step * (given[4 * group + k] >> 4)
    return result


def sums(const int8_t[:, ::1] codes, const int32_t[::1] list_ids, int lists):
    """float32 (lists, width): the sum of the codes in each list."""
    _check_list_ids(codes, list_ids, lists)
    result = np.zeros((lists, codes.shape[1]), np.float32)
    cdef float[:, ::1] totals = result
    cdef Py_ssize_t i, d
    cdef float *total
    cdef const int8_t *code
    with nogil:
        for i in range(codes.shape[0]):
            total, code = &totals[list_ids[i], 0], &codes[i, 0]
            for d in range(codes.shape[1]):
                total[d] += code[d]
    return result


cdef _check_list_ids(const int8_t[:, ::1] codes, const int32_t[::1] list_ids, int lists):
    array = np.asarray(list_ids)
    if len(array) != codes.shape[0] or (len(array) and not 0 <= array.min() <= array.max() < lists):
        raise ValueError("every code needs the number of a list")


cdef tuple _room_for_lists(sizes, Py_ssize_t words):
    """The arrays of lists with room for so many codes each, of so many times four bytes."""
    starts = np.zeros(len(sizes) + 1, np.int32)
    np.cumsum((sizes + GR_BLOCK - 1) // GR_BLOCK, out=starts[1:])
    blocks = starts[len(sizes)]
    return aligned((blocks, words, GR_BLOCK, 4), np.uint8), np.full((blocks, GR_BLOCK), -1, np.int32), starts


cdef class Lists:
    """Codes of 8 bits a number, or narrowed ones of 4, with ids, in numbered lists. Its three arrays
    (kernels/lists.h) must not be changed."""

    cdef readonly object bytes, ids, starts
    cdef readonly int bits
    cdef gr_lists lists

    def __cinit__(self, bytes, ids, starts, int bits=8):
        cdef const uint8_t[:, :, :, ::1] blocks = bytes
        cdef const int32_t[:, ::1] slots = ids
        cdef const int32_t[::1] bounds = starts
        if not (
            bytes.shape[2:] == (GR_BLOCK, 4) and bits in (4, 8)
            and ids.shape == (len(bytes), GR_BLOCK)
            and len(starts) > 1 and starts[0] == 0 and bounds[len(starts) - 1] == len(bytes)
            and (starts[1:] >= starts[: len(starts) - 1]).all()
        ):
            raise ValueError("the lists' arrays do not fit together")
        _check_width(width := 32 // bits * blocks.shape[1])
        self.bytes, self.ids, self.starts, self.bits = bytes, ids, starts, bits
        self.lists = gr_lists(&blocks[0, 0, 0, 0], &slots[0, 0], &bounds[0], len(starts) - 1, width, bits)

    @staticmethod
    def pack(const int8_t[:, ::1] codes, const int32_t[::1] ids, const int32_t[::1] list_ids, int lists, int bits=8):
        """Put each code, with its id, in the list that `list_ids` names. Their order is kept."""
        _check_list_ids(codes, list_ids, lists)
        if ids.shape[0] != codes.shape[0] or codes.shape[1] % 4:
            raise ValueError("every code needs an id, and a width that is a multiple of 16")
        bytes, slot_ids, starts = _room_for_lists(np.bincount(list_ids, minlength=lists), codes.shape[1] // 4)
        cdef uint8_t[:, :, :, ::1] blocks = bytes
        cdef int32_t[:, ::1] slots = slot_ids
        cdef Py_ssize_t[::1] free = starts.astype(np.intp) * GR_BLOCK
        cdef Py_ssize_t i, d, slot
        cdef uint32_t four, signs = SIGNS * (bits == 8)
        with nogil:
            for i in range(codes.shape[0]):
                slot = free[list_ids[i]]
                free[list_ids[i]] += 1
                slots[slot // GR_BLOCK, slot % GR_BLOCK] = ids[i]
                for d in range(blocks.shape[1]):
                    memcpy(&four, &codes[i, 4 * d], 4)
                    four ^= signs
                    memcpy(&blocks[slot // GR_BLOCK, d, slot % GR_BLOCK, 0], &four, 4)
        return Lists(bytes, slot_ids, starts, bits)

    @staticmethod
    def merged(segments, const int32_t[::1] new_ids=None):
        """One set of lists with the entries of all, in order. `new_ids` renumbers them, and drops those at -1."""
        held = [<Lists?> each for each in segments]
        cdef Lists segment = held[0]
        if len({(each.bits, each.bytes.shape[1], len(each.starts)) for each in held}) > 1:
            raise ValueError("only lists of one kind can be merged")
        renumbered = [segment._renumbered(new_ids) for segment in held]
        bytes, slot_ids, starts = _room_for_lists(sum([sizes for _, sizes in renumbered]), segment.bytes.shape[1])
        cdef uint32_t[:, :, ::1] blocks = bytes.view(np.uint32)[..., 0]
        cdef const uint8_t[:, :, :, ::1] old
        cdef int32_t[:, ::1] slots = slot_ids
        cdef const int32_t[::1] ids
        cdef Py_ssize_t[::1] free = starts.astype(np.intp) * GR_BLOCK
        cdef Py_ssize_t number, at, slot, d
        for segment, (ids, _) in zip(held, renumbered):
            old = segment.bytes
            with nogil:
                for number in range(segment.lists.lists):
                    slot = free[number]
                    for at in range(segment.first_slot(number), segment.first_slot(number + 1)):
                        if ids[at] >= 0:
                            slots[slot // GR_BLOCK, slot % GR_BLOCK] = ids[at]
                            for d in range(blocks.shape[1]):
                                memcpy(
                                    &blocks[slot // GR_BLOCK, d, slot % GR_BLOCK],
                                    &old[at // GR_BLOCK, d, at % GR_BLOCK, 0], 4,
                                )
                            slot += 1
                    free[number] = slot
        return Lists(bytes, slot_ids, starts, segment.bits)

    cdef inline Py_ssize_t first_slot(self, Py_ssize_t number) noexcept nogil:
        return <Py_ssize_t> self.lists.starts[number] * GR_BLOCK

    cdef tuple _renumbered(self, const int32_t[::1] new_ids):
        """The new id in each slot, and how many are left in each list."""
        results = np.empty(self.ids.size, np.int32), np.zeros(self.lists.lists, np.int64)
        cdef int32_t[::1] ids = results[0]
        cdef int64_t[::1] sizes = results[1]
        cdef Py_ssize_t number, at
        cdef bint same = new_ids is None
        with nogil:
            for number in range(self.lists.lists):
                for at in range(self.first_slot(number), self.first_slot(number + 1)):
                    ids[at] = self.lists.ids[at]
                    if not same:
                        ids[at] = new_ids[ids[at]] if 0 <= ids[at] < new_ids.shape[0] else -1
                    sizes[number] += ids[at] >= 0
        return results

    def unpack(self):
        """The codes, ids and list_ids that `pack` would make these lists from."""
        used = self.ids >= 0
        list_ids = np.repeat(np.arange(self.lists.lists, dtype=np.int32), np.diff(self.starts) * GR_BLOCK)
        result = np.empty((np.count_nonzero(used), 4 * self.bytes.shape[1]), np.int8)
        cdef int8_t[:, ::1] codes = result
        cdef const uint8_t[:, :, :, ::1] blocks = self.bytes
        cdef Py_ssize_t row = 0, d, slot
        cdef uint32_t four, signs = SIGNS * (self.bits == 8)
        with nogil:
            for slot in range(blocks.shape[0] * GR_BLOCK):
                if self.lists.ids[slot] >= 0:
                    for d in range(blocks.shape[1]):
                        memcpy(&four, &blocks[slot // GR_BLOCK, d, slot % GR_BLOCK, 0], 4)
                        four ^= signs
                        memcpy(&codes[row, 4 * d], &four, 4)
                    row += 1
        return result, self.ids[used], list_ids[used.ravel()]


ctypedef struct Level:
    gr_lists parts[MOST_SEGMENTS]
    int segments, count, step


def search(levels, const int8_t[:, ::1] codes, const int32_t[:, ::1] probes=None):
    """The ids (F, count) of each code's nearest entries, best first, and their cosines. A missing match
    has the id -1.

    A level is a tuple of segments and a count; a list is the union of its parts in all the segments.
    The first level is searched in the lists that `probes` names, or in list 0. The ids that each level
    finds name the lists of the next.
    """
    cdef Py_ssize_t rows = codes.shape[0], at
    cdef int each = 1 if probes is None else probes.shape[1], depth = 0, failed = 0
    cdef Level plan[MOST_LEVELS]
    cdef Lists segment
    held = [(tuple(segments), count) for segments, count in levels]
    if (probes is not None and probes.shape[0] != rows) or rows * max(each, GR_BLOCK) >= 2**31:
        raise ValueError("each code needs a row of probes")
    if not 0 < len(held) <= MOST_LEVELS:
        raise ValueError("a search takes from 1 to 4 levels")
    for segments, count in held:
        if len(segments) > MOST_SEGMENTS or not 0 < count <= GR_BLOCK:
            raise ValueError("a level takes up to 8 sets of lists, and gives from 1 to 16 matches")
        plan[depth].segments, plan[depth].count, plan[depth].step = len(segments), count, 1
        for at in range(len(segments)):
            segment = <Lists?> segments[at]
            if segment.lists.width != codes.shape[1] or segment.bits != segments[0].bits:
                raise ValueError("the lists must have the codes' width, and those of a level the same bits")
            plan[depth].parts[at], plan[depth].step = segment.lists, step_of(codes.shape[1], segment.bits)
        depth += 1
    results = np.empty((rows, count), np.int32), np.empty((rows, count), np.float32)
    cdef int32_t[:, ::1] leaders = results[0]
    cdef float[:, ::1] similarities = results[1]
    cdef int32_t[:, :, ::1] lanes = np.empty((4, rows + 1, GR_BLOCK), np.int32)
    cdef int32_t *scores = &lanes[0, 0, 0]
    cdef int32_t *ids = &lanes[1, 0, 0]
    cdef int32_t *chosen = &lanes[2, 0, 0]
    cdef float *cosines = <float *> &lanes[3, 0, 0]
    cdef const int32_t *lists = chosen
    if probes is not None:
        lists = &probes[0, 0]
    cdef Level *level = plan
    with nogil:
        memset(chosen, 0, rows * sizeof(int32_t))
        while level < plan + depth:
            for at in range(rows * GR_BLOCK):
                scores[at], ids[at] = UNSEEN, -1
            for at in range(level.segments):
                failed |= gr_scan(current_level())(&level.parts[at], &codes[0, 0], lists, rows, each, scores, ids)
            if level == plan + depth - 1:
                chosen, cosines = &leaders[0, 0], &similarities[0, 0]
            gr_leaders(current_level())(scores, ids, rows, level.count, level.step, cosines, chosen)
            lists, each, level = chosen, level.count, level + 1
    if failed:
        raise MemoryError
    return results
