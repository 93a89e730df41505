/* Cells: a small colour jet every 4 pixels, in a form that can be turned by any angle.
 *
 * Eight Gabor filters of one scale (sigma = pi, k = pi / 2; coarser scales are coarser views) are
 * applied every 2 pixels, separably, with mirrored directions sharing a row pass. The roots of their
 * amplitudes are reduced to harmonics 0, 2, 4 and 6 over direction, and pooled to every 4 pixels
 * together with the colour. Rows stream through small rings, so all but the output stays in cache.
 * Beyond its border the image repeats its edge. This file is included by the kernels that use it.
 */
#include "tables.h"
#include "simd.h"

enum { ROW_PLANES = 9, POOLED = 10, GUARD = 2 * 16 };
#define DARK 0.07f              /* added before taking logarithms, so that noise in the dark has no colour */
#define RED_IN_GREEN 0.509370f  /* 0.299 / 0.587, from the luma's shares */
#define BLUE_IN_GREEN 0.194208f /* 0.114 / 0.587 */
#define BLUE_GAIN 0.7f          /* evens the spreads of the two log colours */
#define LUMA_FLOOR 0.01f        /* a gentler gradient is noise, and stays short under the root */
#define COLOUR_FLOOR 0.1f       /* the same for log colours */
#define HALF_ROOT2 0.70710678f  /* cos(pi / 4) */

GR_INLINE int clamp_index(int at, int count) { return at < 0 ? 0 : at >= count ? count - 1 : at; }
GR_INLINE int whole_vectors(int count) { return (count + 15) & ~15; }

/* Repeat the ends of a row of `count` into GUARD places either side. */
GR_INLINE void repeat_ends(float *row, int count) {
    const vf first = vf_splat(row[0]), last = vf_splat(row[count - 1]);
    for (int i = 0; i < GUARD; i += VW) vf_store(row - GUARD + i, first), vf_store(row + count + i, last);
}

GR_INLINE vf evens_at(const float *at) { return vf_even(vf_load(at), vf_load(at + VW)); }
GR_INLINE vf odds_at(const float *at) { return vf_odd(vf_load(at), vf_load(at + VW)); }

/* Row pass: plane 2d is the even filter of direction d, plane 2d + 1 the odd one. */
GR_INLINE void filter_row(const float *row, int count, float *out, int stride) {
    for (int x = 0; x < count; x += VW) {
        const float *at = row + 2 * x;
        vf sum[REACH + 1], difference[REACH + 1];
        sum[0] = evens_at(at);
        for (int t = 1; t <= REACH; t++) {
            const vf before = t % 2 ? odds_at(at - t - 1) : evens_at(at - t),
                     after = t % 2 ? odds_at(at + t - 1) : evens_at(at + t);
            sum[t] = before + after, difference[t] = before - after;
        }
        for (int d = 0; d < 5; d++) {
            vf even = TAPS.even[d][0] * sum[0], odd = {0};
            for (int t = 1; t <= REACH; t++) even += TAPS.even[d][t] * sum[t], odd += TAPS.odd[d][t] * difference[t];
            vf_store(out + 2 * d * stride + x, even);
            if (d < 4) vf_store(out + (2 * d + 1) * stride + x, odd);
        }
    }
}

/* Column pass over one plane, with the even and odd filters of one wave number. */
GR_INLINE void filter_column(const float *const *rows, int at, const int d, vf *even, vf *odd) {
    *even = TAPS.even[d][0] * vf_load(rows[REACH] + at);
    *odd = (vf){0};
    for (int t = 1; t <= REACH; t++) {
        const vf before = vf_load(rows[REACH - t] + at), after = vf_load(rows[REACH + t] + at);
        *even += TAPS.even[d][t] * (before + after);
        if (d < 4) *odd += TAPS.odd[d][t] * (before - after);
    }
}

GR_INLINE void respond(const float *const *rows, int x, int stride, vf real[GR_DIRECTIONS],
                       vf imaginary[GR_DIRECTIONS]) {
    vf mean, none;
    filter_column(rows, 8 * stride + x, 4, &mean, &none);
    filter_column(rows, 8 * stride + x, 0, &real[4], &imaginary[4]);
#pragma GCC unroll 4
    for (int d = 0; d < 4; d++) {
        vf ee, eo, oe, oo;
        filter_column(rows, 2 * d * stride + x, 4 - d, &ee, &eo);
        filter_column(rows, (2 * d + 1) * stride + x, 4 - d, &oe, &oo);
        real[d] = ee - oo, imaginary[d] = oe + eo;
        if (d) real[8 - d] = ee + oo, imaginary[8 - d] = eo - oe;
    }
    for (int d = 0; d < GR_DIRECTIONS; d++) real[d] -= TAPS.flat[d] * mean;
}

/* The second pass of the binomial filter 1 4 6 4 1, with the sum of both. */
GR_INLINE vf pool_column(const float *const rows[5], int at) {
    const vf outer = vf_load(rows[0] + at) + vf_load(rows[4] + at),
             inner = vf_load(rows[1] + at) + vf_load(rows[3] + at);
    return (outer + 4.0f * inner + 6.0f * vf_load(rows[2] + at)) * (1.0f / 256);
}

/* A vector scaled to the root of its length. */
GR_INLINE void store_root(float *to, size_t plane, vf x, vf y, float floor, int count) {
    const vf scale = 1.0f / vf_sqrt(vf_sqrt(x * x + y * y + floor * floor));
    vf_store_some(to, x * scale, count);
    vf_store_some(to + plane, y * scale, count);
}

/* Gradients of one plane, by central differences. */
static void store_slopes(const float *from, int rows, int columns, float floor, float *line, float *to) {
    for (int y = 0; y < rows; y++) {
        const float *above = from + (size_t)clamp_index(y - 1, rows) * columns,
                    *below = from + (size_t)clamp_index(y + 1, rows) * columns;
        memcpy(line, from + (size_t)y * columns, columns * sizeof(float));
        repeat_ends(line, columns);
        for (int x = 0; x < columns; x += VW)
            store_root(to + (size_t)y * columns + x, (size_t)rows * columns,
                       vf_load(line + x + 1) - vf_load(line + x - 1), vf_load(below + x) - vf_load(above + x), floor,
                       columns - x);
    }
}

static size_t cells_scratch(int width) { /* in floats */
    const size_t wide = whole_vectors((width + 1) / 2) + 2 * GUARD;
    return (2 + 16 * ROW_PLANES + POOLED + 8 * POOLED) * wide;
}

/* `out` is (GR_LANES_PER_CELL, rows, columns) and must be followed by 16 readable floats. `waves`,
 * unless NULL, gets the complex responses at the cells' centres: (2 GR_DIRECTIONS, rows, columns). */
static void make_cells(const float *planes, int colours, int height, int width, float *scratch, float *out,
                       float *waves) {
    const int tall = (height + 1) / 2, wide = (width + 1) / 2, rows = gr_cell_count(height),
              columns = gr_cell_count(width);
    const int stride = whole_vectors(wide), guarded = stride + 2 * GUARD, narrow = whole_vectors(columns),
              lanes = 7 + colours;
    const size_t plane = (size_t)rows * columns;
    float *line = scratch + GUARD, *filtered = scratch + 2 * guarded,
          *fine = filtered + 16 * ROW_PLANES * stride + GUARD;
    float *pooled = fine - GUARD + POOLED * guarded;
    int next_row = 0, next_cell = 0;
    float *luma = out + GR_RED_SLOPE * plane; /* a home until its gradient has been taken */
    for (int y = 0; y < tall; y++) {
        for (; next_row <= 2 * y + REACH && next_row < height; next_row++) {
            memcpy(line, planes + (size_t)next_row * width, width * sizeof(float));
            repeat_ends(line, width), repeat_ends(line, width + GUARD);
            filter_row(line, wide, filtered + (next_row & 15) * ROW_PLANES * stride, stride);
        }
        const float *window[2 * REACH + 1];
        for (int t = 0; t <= 2 * REACH; t++)
            window[t] = filtered + (clamp_index(2 * y + t - REACH, height) & 15) * ROW_PLANES * stride;
        for (int x = 0; x < wide; x += VW) {
            vf real[GR_DIRECTIONS], imaginary[GR_DIRECTIONS], a[GR_DIRECTIONS];
            respond(window, x, stride, real, imaginary);
            for (int d = 0; d < GR_DIRECTIONS; d++)
                a[d] = vf_sqrt(vf_sqrt(real[d] * real[d] + imaginary[d] * imaginary[d]));
            if (waves && y % 2 == 0)
                for (int d = 0; d < GR_DIRECTIONS; d++) {
                    float *to = waves + 2 * d * plane + (size_t)y / 2 * columns + x / 2;
                    const int count = columns - x / 2 < VW / 2 ? columns - x / 2 : VW / 2;
                    vf_store_some(to, vf_even(real[d], real[d]), count);
                    vf_store_some(to + plane, vf_even(imaginary[d], imaginary[d]), count);
                }
            const vf s0 = a[0] + a[4], s1 = a[1] + a[5], s2 = a[2] + a[6], s3 = a[3] + a[7], d0 = a[0] - a[4],
                     d2 = a[2] - a[6];
            const vf along = HALF_ROOT2 * ((a[1] - a[5]) - (a[3] - a[7])),
                     across = HALF_ROOT2 * ((a[1] - a[5]) + (a[3] - a[7]));
            const vf harmonics[7] = {s0 + s1 + s2 + s3, d0 + along, across + d2, s0 - s2,
                                     s1 - s3,           d0 - along, across - d2};
            for (int h = 0; h < 7; h++) vf_store(fine + h * guarded + x, harmonics[h] * (1.0f / GR_DIRECTIONS));
        }
        for (int c = 0; c < colours; c++) {
            const float *middle = planes + ((size_t)c * height + 2 * y) * width;
            const float *restrict above = middle - (y ? width : 0), *restrict below =
                                                                        middle + (2 * y + 1 < height ? width : 0);
            for (int x = 0; x < width; x++) line[x] = above[x] + 2 * middle[x] + below[x];
            repeat_ends(line, width);
            for (int x = 0; x < wide; x += VW)
                vf_store(fine + (7 + c) * guarded + x,
                         (odds_at(line + 2 * x - 2) + 2.0f * evens_at(line + 2 * x) + odds_at(line + 2 * x)) *
                             (1.0f / 16));
        }
        for (int lane = 0; lane < lanes; lane++) repeat_ends(fine + lane * guarded, wide);
        for (int lane = 0; lane < lanes; lane++)
            for (int x = 0; x < columns; x += VW) {
                const float *at = fine + lane * guarded + 2 * x;
                vf_store(pooled + ((y & 7) * POOLED + lane) * narrow + x, evens_at(at - 2) + evens_at(at + 2) +
                                                                              4.0f * (odds_at(at - 2) + odds_at(at)) +
                                                                              6.0f * evens_at(at));
            }
        for (; next_cell < rows && (2 * next_cell + 2 <= y || y == tall - 1); next_cell++) {
            const float *near[5];
            for (int t = 0; t < 5; t++)
                near[t] = pooled + (clamp_index(2 * next_cell + t - 2, tall) & 7) * POOLED * narrow;
            for (int x = 0; x < columns; x += VW) {
                vf v[POOLED];
#pragma GCC unroll 10
                for (int lane = 0; lane < POOLED; lane++)
                    v[lane] = lane < lanes ? pool_column(near, lane * narrow + x) : (vf){0};
                const size_t at = (size_t)next_cell * columns + x;
                const vf base = v[7] + DARK, least = vf_splat(DARK / 2);
                const vf red = vf_log(vf_max(base + v[8], least)), blue = vf_log(vf_max(base + v[9], least));
                const vf green = vf_log(vf_max(base - RED_IN_GREEN * v[8] - BLUE_IN_GREEN * v[9], least));
                vf_store_some(out + GR_ENERGY * plane + at, v[0], columns - x);
                vf_store_some(out + GR_LIGHT * plane + at, (red + green + blue) * (1.0f / 3), columns - x);
                vf_store_some(out + GR_RED * plane + at, red - green, columns - x);
                vf_store_some(out + GR_BLUE * plane + at, BLUE_GAIN * (blue - 0.5f * (red + green)), columns - x);
                for (int h = 0; h < 6; h++) vf_store_some(out + (GR_HARMONIC2 + h) * plane + at, v[1 + h], columns - x);
                vf_store_some(luma + at, v[7], columns - x);
            }
        }
    }
    store_slopes(luma, rows, columns, LUMA_FLOOR, line, out + GR_SLOPE * plane);
    store_slopes(out + GR_RED * plane, rows, columns, COLOUR_FLOOR, line, out + GR_RED_SLOPE * plane);
    store_slopes(out + GR_BLUE * plane, rows, columns, COLOUR_FLOOR, line, out + GR_BLUE_SLOPE * plane);
}
