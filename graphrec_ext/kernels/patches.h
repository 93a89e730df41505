#ifndef GR_PATCHES_H
#define GR_PATCHES_H

#include "levels.h"

enum { GR_PATCH = 8, GR_PATCH_STEP = GR_PATCH / 2, GR_PATCH_MARGIN = 4 };

/* How a copy on a screen may differ from its example. Levels run from 0 to 1. */
typedef struct {
    float reach;     /* pixels that a patch may move, up to GR_PATCH_MARGIN - 2 */
    float stretches; /* 1 if it may also stretch */
    float least_gain, most_gain;
    float either;              /* 1 if a patch may be light for dark */
    float least_contrast;      /* a patch's residual is taken over its own contrast, or over this */
    float shape, tone, colour; /* the residual, and the changes of mean luma and colour, that give an error of 1 */
} gr_leeway;

/* `example` has the planes weight, luma and perhaps two of colour; its sides are multiples of GR_PATCH_STEP.
 * `seen` has one plane or three, with GR_PATCH_MARGIN more on each side. `errors` holds two rows of patches.
 * Returns the worst error, or the first one over `limit`; `typical` gets the patches' mean, by their contrast. */
GR_DECLARE(float, gr_worst_patch,
           (const float *example, int example_planes, const float *seen, int seen_planes, int height, int width,
            const gr_leeway *leeway, float limit, float *errors, float *typical))

#endif
