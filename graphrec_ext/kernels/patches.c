/* The strict comparison of a copy on a screen with its example.
 *
 * Text is laid out anew at each size and position, so each patch of 8 x 8 pixels may move and stretch a
 * little, and have its own gain. What remains is smoothed by 1 2 1, which forgives antialiasing, and its peak counts: one wrong
 * stroke is as bad in a large example as in a small one. Patches overlap by half, and a cell of 4 x 4 has the
 * least error of the four that hold it, since a patch that spans text and frame cannot follow both.
 */
#include "simd.h"
#include "patches.h"
#include "solve.h"

enum { AREA = GR_PATCH * GR_PATCH, VECTORS = AREA / VW };

static const float GOOD_ENOUGH = 0.25f; /* an error for which no better shift is sought */
static const float SHIFT_COST = 0.3f;   /* the error of moving a pixel, or patches would slide off what differs */
static const float COARSE_STEP = 0.5f;  /* pixels between the shifts that are tried first */
static const float STRETCH = 0.14f;     /* hinting moves a stem or the top of a glyph by one pixel in seven */
static const float WORTH_STRETCHING = 0.6f, MIDDLE = (GR_PATCH - 1) / 2.0f;
static const float EDGE_SHARE = 0.15f; /* of a patch's range, by which ink and JPEG may move its mean */

typedef struct {
    vf weights[VECTORS], values[VECTORS]; /* less their mean */
    float total, mean, square, range;
} Patch;

/* Pixel (i, j) of a patch lies at i + x + wider * (i - 3.5), and likewise down. */
typedef struct {
    float x, y, wider, taller, error;
} Shift;

GR_INLINE void gather(const float *from, ptrdiff_t stride, vf *to) {
    for (int row = 0; row < GR_PATCH; row++)
        memcpy((float *)to + row * GR_PATCH, from + row * stride, GR_PATCH * sizeof(float));
}

GR_INLINE void gather_shifted(const float *from, ptrdiff_t stride, float x, float y, vf *to) {
    const float left = floorf(x), top = floorf(y), fx = x - left, fy = y - top;
    float rows[AREA + GR_PATCH];
    from += (ptrdiff_t)top * stride + (ptrdiff_t)left;
    for (int row = 0; row <= GR_PATCH; row++, from += stride)
#pragma GCC unroll 1 /* or it is unrolled before it can be vectorised */
        for (int i = 0; i < GR_PATCH; i++) rows[row * GR_PATCH + i] = from[i] + fx * (from[i + 1] - from[i]);
    for (int i = 0; i < VECTORS; i++)
        to[i] = vf_load(rows + i * VW) + fy * (vf_load(rows + i * VW + GR_PATCH) - vf_load(rows + i * VW));
}

static void gather_stretched(const float *from, ptrdiff_t stride, Shift shift, vf *to) {
    int columns[GR_PATCH];
    float parts[GR_PATCH], values[AREA];
    for (int i = 0; i < GR_PATCH; i++) {
        const float x = i + shift.x + shift.wider * (i - MIDDLE);
        columns[i] = floorf(x), parts[i] = x - columns[i];
    }
    for (int j = 0; j < GR_PATCH; j++) {
        const float y = j + shift.y + shift.taller * (j - MIDDLE), top = floorf(y);
        const float *row = from + (ptrdiff_t)top * stride - GR_PATCH_MARGIN;
        float blend[GR_PATCH + 2 * GR_PATCH_MARGIN];
        for (int i = 0; i < GR_PATCH + 2 * GR_PATCH_MARGIN; i += VW)
            vf_store(blend + i, vf_load(row + i) + (y - top) * (vf_load(row + stride + i) - vf_load(row + i)));
        for (int i = 0; i < GR_PATCH; i++) {
            const float *at = blend + GR_PATCH_MARGIN + columns[i];
            values[j * GR_PATCH + i] = at[0] + parts[i] * (at[1] - at[0]);
        }
    }
    memcpy(to, values, sizeof values);
}

GR_INLINE float mean_of(const Patch *patch, const vf *values) {
    vf sum = {0};
    for (int i = 0; i < VECTORS; i++) sum += patch->weights[i] * values[i];
    return vf_sum(sum) / patch->total;
}

GR_INLINE float range_of(const Patch *patch, const vf *values, float mean) {
    vf low = {0}, high = {0};
    for (int i = 0; i < VECTORS; i++) {
        const vf value = patch->weights[i] * (values[i] - mean);
        low = vf_min(low, value), high = vf_max(high, value);
    }
    return vf_top(high) + vf_top(-low);
}

static float shape_error(const Patch *patch, const vf *seen, float mean, const gr_leeway *leeway) {
    vf product = {0}, peak = {0};
    for (int i = 0; i < VECTORS; i++) product += patch->weights[i] * patch->values[i] * seen[i];
    const float fitted = vf_sum(product) / patch->square, sign = leeway->either && fitted < 0 ? -1 : 1;
    const float gain = sign * fminf(fmaxf(sign * fitted, leeway->least_gain), leeway->most_gain);
    float framed[AREA + 2 * GR_PATCH] = {0}, down[AREA + 2] = {0}, *misses = framed + GR_PATCH;
    for (int i = 0; i < VECTORS; i++)
        vf_store(misses + i * VW, patch->weights[i] * (seen[i] - mean - gain * patch->values[i]));
    for (int i = 0; i < AREA; i += VW)
        vf_store(down + 1 + i,
                 vf_load(misses + i - GR_PATCH) + 2.0f * vf_load(misses + i) + vf_load(misses + i + GR_PATCH));
    for (int i = 0; i < AREA; i += VW) {
        const vi column = (vi_lanes() + i) & (GR_PATCH - 1);
        const vf left = vf_select(column > 0, vf_load(down + i), (vf){0});
        const vf right = vf_select(column < GR_PATCH - 1, vf_load(down + i + 2), (vf){0});
        peak = vf_max(peak, vf_abs(left + right + 2.0f * vf_load(down + i + 1)));
    }
    return vf_top(peak) / (16 * leeway->shape * fmaxf(fabsf(gain) * patch->range, leeway->least_contrast));
}

typedef struct {
    const Patch *patch;
    const float *seen;
    ptrdiff_t stride;
    const gr_leeway *leeway;
    Shift best;
} Trial;

static void try_stretch(Trial *trial, float x, float y, float wider, float taller) {
    const Patch *patch = trial->patch;
    const float cost = SHIFT_COST * sqrtf(x * x + y * y), best = trial->best.error, reach = trial->leeway->reach;
    if (best <= GOOD_ENOUGH || cost >= best || fabsf(x) > reach || fabsf(y) > reach) return;
    vf values[VECTORS];
    if (wider || taller) gather_stretched(trial->seen, trial->stride, (Shift){x, y, wider, taller}, values);
    else gather_shifted(trial->seen, trial->stride, x, y, values);
    const float mean = mean_of(patch, values);
    const float tone = fabsf(mean - patch->mean) / (trial->leeway->tone + EDGE_SHARE * patch->range);
    if (tone >= best) return;
    const float shape = shape_error(patch, values, mean, trial->leeway);
    const float error = fmaxf(tone, sqrtf(shape * shape + cost * cost));
    if (error < best) trial->best = (Shift){x, y, wider, taller, error};
}

static void try_shift(Trial *trial, float x, float y) { try_stretch(trial, x, y, 0, 0); }

/* The best shift of a patch, or one that is good enough. Its neighbour's is tried first, then ring after ring. */
static Shift best_shift(Trial trial, Shift last) {
    try_shift(&trial, 0, 0);
    if (last.x || last.y) try_shift(&trial, last.x, last.y);
    for (int ring = 1; ring * COARSE_STEP <= trial.leeway->reach && trial.best.error > GOOD_ENOUGH; ring++)
        for (int y = -ring; y <= ring; y++)
            for (int x = -ring; x <= ring; x += abs(y) == ring ? 1 : 2 * ring)
                try_shift(&trial, x * COARSE_STEP, y * COARSE_STEP);
    const Shift coarse = trial.best;
    for (int k = 0; k < 9 && trial.best.error > GOOD_ENOUGH; k++)
        try_shift(&trial, coarse.x + (k % 3 - 1) * COARSE_STEP / 2, coarse.y + (k / 3 - 1) * COARSE_STEP / 2);
    for (int round = 0; round < 2 && trial.leeway->stretches && trial.best.error > WORTH_STRETCHING; round++)
        for (int down = 0; down < 2; down++) {
            const Shift from = trial.best;
            for (int k = 0; k < 6; k++) {
                const float stretch = k < 3 ? STRETCH : -STRETCH, step = (k % 3 - 1) * COARSE_STEP / 2;
                if (down) try_stretch(&trial, from.x, from.y + step, from.wider, stretch);
                else try_stretch(&trial, from.x + step, from.y, stretch, from.taller);
            }
        }
    return trial.best;
}

static int read_patch(const float *example, size_t plane, ptrdiff_t stride, Patch *patch) {
    gather(example, stride, patch->weights);
    gather(example + plane, stride, patch->values);
    vf total = {0}, square = {0};
    for (int i = 0; i < VECTORS; i++) total += patch->weights[i];
    if (!((patch->total = vf_sum(total)) > 0)) return 0;
    patch->mean = mean_of(patch, patch->values);
    patch->range = range_of(patch, patch->values, patch->mean);
    for (int i = 0; i < VECTORS; i++) {
        patch->values[i] -= patch->mean;
        square += patch->weights[i] * patch->values[i] * patch->values[i];
    }
    patch->square = vf_sum(square) + 1e-6f;
    return 1;
}

/* Of one plane of colour. Either may be NULL, for grey. */
static float colour_error(const Patch *patch, const float *example, ptrdiff_t width, const float *seen,
                          ptrdiff_t stride, Shift shift, const gr_leeway *leeway) {
    vf values[VECTORS];
    float own = 0, range = 0, other = 0;
    if (example) gather(example, width, values), own = mean_of(patch, values), range = range_of(patch, values, own);
    if (seen) gather_shifted(seen, stride, shift.x, shift.y, values), other = mean_of(patch, values);
    const float sparse = fminf(1, patch->total / GR_PATCH); /* a few faint pixels say little */
    return sparse * fabsf(other - own) / (leeway->colour + EDGE_SHARE * range);
}

float GR_KERNEL(gr_worst_patch)(const float *example, int example_planes, const float *seen, int seen_planes,
                                int height, int width, const gr_leeway *leeway, float limit, float *errors,
                                float *typical) {
    const int rows = height / GR_PATCH_STEP - 1, columns = width / GR_PATCH_STEP - 1;
    const ptrdiff_t stride = width + 2 * GR_PATCH_MARGIN;
    const size_t plane = (size_t)height * width, seen_plane = (height + 2 * GR_PATCH_MARGIN) * stride;
    float *above = errors, *own = errors + columns + 2, worst = 0;
    for (int i = 0; i < 2 * (columns + 2); i++) errors[i] = INFINITY;
    Shift shift = {0};
    float sum = 0, weight = 1e-9f;
    *typical = 0;
    for (int row = 0; row <= rows; row++) {
        for (int column = 0; column <= columns; column++) {
            float error = INFINITY;
            if (row < rows && column < columns) {
                const float *from = example + ((size_t)row * width + column) * GR_PATCH_STEP;
                const float *at = seen + (row * stride + column) * GR_PATCH_STEP + GR_PATCH_MARGIN * (stride + 1);
                Patch patch;
                error = 0;
                if (read_patch(from, plane, width, &patch)) {
                    const Trial trial = {&patch, at, stride, leeway, {.error = INFINITY}};
                    shift = best_shift(trial, shift), error = shift.error;
                    sum += patch.square * error, weight += patch.square;
                    for (int k = 1; k < 3; k++)
                        error = fmaxf(error, colour_error(&patch, example_planes > 2 ? from + (k + 1) * plane : NULL,
                                                          width, seen_planes > 1 ? at + k * seen_plane : NULL, stride,
                                                          shift, leeway));
                }
            }
            own[column + 1] = error;
            worst = fmaxf(worst, fminf(fminf(error, own[column]), fminf(above[column], above[column + 1])));
            if (worst > limit) return worst;
        }
        float *swap = above;
        above = own, own = swap;
    }
    *typical = sum / weight;
    return worst;
}
