/* Resampling: any perspective map of an 8-bit image into float planes of luma and colour differences.
 *
 * It is bilinear, from the halving on which one output pixel spans 0.9 to 1.8 pixels, so the cost
 * is that of the output. Beyond its border the image repeats its edge. Any matrix is safe, NaN too.
 */
#include "simd.h"
#include "warp.h"

enum { WARP_RUN = 256 };
#define WIDEST_SPAN 1.8    /* pixels to one of the output; bilinear sampling aliases beyond */
#define RED_IN_LUMA 0.299f /* ITU-R BT.601 */
#define BLUE_IN_LUMA 0.114f

GR_INLINE uint8_t mean_of_four(const uint8_t *upper, const uint8_t *lower, int at, int channels) {
    return (uint16_t)(upper[at] + upper[at + channels] + lower[at] + lower[at + channels] + 2) >> 2;
}

/* Bytes three apart do not vectorise, so every mean is taken, and every second pixel of them kept. */
GR_INLINE void halve_colour_run(const uint8_t *restrict upper, const uint8_t *restrict lower, uint8_t *restrict to,
                                int count) {
    uint8_t means[6 * WARP_RUN];
    for (int at = 0; at < 6 * count - 3; at++) means[at] = mean_of_four(upper, lower, at, 3);
#pragma GCC unroll 4
    for (int x = 0; x < count - 1; x++) memcpy(to + 3 * x, means + 6 * x, 4);
    memcpy(to + 3 * (count - 1), means + 6 * (count - 1), 3);
}

void GR_KERNEL(gr_halve)(const uint8_t *restrict from, int height, int width, int channels, uint8_t *restrict to) {
    const size_t row = (size_t)width * channels;
    const int half = width / 2;
    for (int y = 0; y < height / 2; y++, from += 2 * row, to += half * channels)
        if (channels == 1)
            for (int x = 0; x < half; x++) to[x] = mean_of_four(from, from + row, 2 * x, 1);
        else
            for (int x = 0; x < half; x += WARP_RUN)
                halve_colour_run(from + 6 * x, from + row + 6 * x, to + 3 * x,
                                 half - x < WARP_RUN ? half - x : WARP_RUN);
}

static double determinant(const double *m) {
    return m[0] * (m[4] * m[8] - m[5] * m[7]) - m[1] * (m[3] * m[8] - m[5] * m[6]) + m[2] * (m[3] * m[7] - m[4] * m[6]);
}

/* How many source pixels one output pixel spans at (x, y). */
static double warp_span(const double *m, double x, double y) {
    const double w = m[6] * x + m[7] * y + m[8];
    return sqrt(fabs(determinant(m) / (w * w * w)));
}

GR_INLINE vf byte_of(vf low, vf high, const int byte) {
    return vf_from((vi)(byte < 4 ? low : high) >> 8 * (byte % 4) & 255);
}

/* `rows` holds eight bytes from the upper row, starting at the left neighbour, and eight from the
 * lower row, ending at the right neighbour: neither can leave the image. */
GR_INLINE vf blend(const vf rows[4], vf fx, vf fy, const int channels, const int c) {
    const int end = 8 - 2 * channels;
    vf a = byte_of(rows[0], rows[1], c), b = byte_of(rows[0], rows[1], channels + c);
    vf d = byte_of(rows[2], rows[3], end + c), e = byte_of(rows[2], rows[3], end + channels + c);
    a += fx * (b - a);
    d += fx * (e - d);
    return (a + fy * (d - a)) * (1.0f / 255);
}

GR_INLINE void warp_run(const uint8_t *pixels, int rows, int columns, const int channels, const float *m, int left,
                        int y, int count, float *out, int planes, size_t plane) {
    float fx[WARP_RUN], fy[WARP_RUN], upper[2 * WARP_RUN], lower[2 * WARP_RUN];
    int32_t at[WARP_RUN];
    const int padded = (count + VW - 1) / VW * VW, below = columns * channels - (8 - 2 * channels);
    for (int i = 0; i < padded; i += VW) {
        const vf x = vf_from(vi_lanes() + (left + i)), w = 1.0f / (m[6] * x + (m[7] * y + m[8]));
        const vf u = vf_min(vf_max((m[0] * x + (m[1] * y + m[2])) * w, (vf){0}), vf_splat(columns - 1));
        const vf v = vf_min(vf_max((m[3] * x + (m[4] * y + m[5])) * w, (vf){0}), vf_splat(rows - 1));
        const vi column = vi_from(vf_min(u, vf_splat(columns - 2))), row = vi_from(vf_min(v, vf_splat(rows - 2)));
        vf_store(fx + i, u - vf_from(column));
        vf_store(fy + i, v - vf_from(row));
        vi_store(at + i, (row * columns + column) * channels);
    }
#pragma GCC unroll 4
    for (int i = 0; i < padded; i++) {
        memcpy(upper + 2 * i, pixels + at[i], 8);
        memcpy(lower + 2 * i, pixels + at[i] + below, 8);
    }
    for (int i = 0; i < padded; i += VW) {
        const vf a = vf_load(upper + 2 * i), b = vf_load(upper + 2 * i + VW), c = vf_load(lower + 2 * i),
                 d = vf_load(lower + 2 * i + VW);
        const vf near[4] = {vf_even(a, b), vf_odd(a, b), vf_even(c, d), vf_odd(c, d)}, x = vf_load(fx + i),
                 y = vf_load(fy + i);
        const vf red = blend(near, x, y, channels, 0);
        const vf green = channels == 3 ? blend(near, x, y, 3, 1) : red,
                 blue = channels == 3 ? blend(near, x, y, 3, 2) : red;
        const vf luma = green + RED_IN_LUMA * (red - green) + BLUE_IN_LUMA * (blue - green);
        vf_store_some(out + i, luma, count - i);
        if (planes == 3) {
            vf_store_some(out + plane + i, red - luma, count - i);
            vf_store_some(out + 2 * plane + i, blue - luma, count - i);
        }
    }
}

void GR_KERNEL(gr_warp)(const gr_mipmap *image, const double *matrix, float *out, int planes, int height, int width) {
    int level = 0;
    for (double span = warp_span(matrix, width / 2.0, height / 2.0); span > WIDEST_SPAN && level + 1 < image->levels;
         span /= 2)
        level++;
    const double shrink = 1.0 / (1 << level), nudge = (shrink - 1) / 2;
    float m[9];
    for (int i = 0; i < 9; i++) m[i] = i < 6 ? shrink * matrix[i] + nudge * matrix[6 + i % 3] : matrix[i];
    const int rows = image->height >> level, columns = image->width >> level;
    const size_t plane = (size_t)height * width;
    for (int y = 0; y < height; y++)
        for (int left = 0; left < width; left += WARP_RUN) {
            const int count = width - left < WARP_RUN ? width - left : WARP_RUN;
            float *to = out + (size_t)y * width + left;
            if (image->channels == 3)
                warp_run(image->pixels[level], rows, columns, 3, m, left, y, count, to, planes, plane);
            else warp_run(image->pixels[level], rows, columns, 1, m, left, y, count, to, planes, plane);
        }
}
