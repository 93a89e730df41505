"""The strict comparison of a copy on a screen with its example, patch by patch."""

import numpy as np

from .simd cimport current_level

cdef extern from "patches.h" nogil:
    enum:
        GR_PATCH, GR_PATCH_STEP, GR_PATCH_MARGIN
    ctypedef struct gr_leeway:
        float reach, stretches, least_gain, most_gain, either, least_contrast, shape, tone, colour
    ctypedef float (*gr_worst_patch_t)(
        const float *, int, const float *, int, int, int, const gr_leeway *, float, float *, float *
    ) noexcept nogil
    gr_worst_patch_t gr_worst_patch(int level)

SIDE, STEP, MARGIN = GR_PATCH, GR_PATCH_STEP, GR_PATCH_MARGIN


def worst_patch(const float[:, :, ::1] example not None, const float[:, :, ::1] seen not None, leeway, float limit):
    """The error of the worst cell, or the first that is over the limit; and the typical error. The
    arguments are as in patches.h, and `leeway` has that structure's numbers in order."""
    cdef int height = example.shape[1], width = example.shape[2]
    cdef gr_leeway given
    (given.reach, given.stretches, given.least_gain, given.most_gain, given.either, given.least_contrast,
     given.shape, given.tone, given.colour) = leeway
    if example.shape[0] not in (2, 4) or min(height, width) < SIDE or height % STEP or width % STEP:
        raise ValueError("those are not the planes of an example")
    if seen.shape[0] not in (1, 3) or (seen.shape[1], seen.shape[2]) != (height + 2 * MARGIN, width + 2 * MARGIN):
        raise ValueError("a copy must have its example's size and a margin")
    if not 0 <= given.reach <= GR_PATCH_MARGIN - 2:
        raise ValueError("a patch cannot move so far")
    cdef float[::1] errors = np.empty(2 * (width // GR_PATCH_STEP + 1), np.float32)
    cdef float worst, typical
    with nogil:
        worst = gr_worst_patch(current_level())(
            &example[0, 0, 0], example.shape[0], &seen[0, 0, 0], seen.shape[0], height, width, &given, limit,
            &errors[0], &typical,
        )
    return worst, typical
