/* Gabor responses along one row of an image.
 *
 * The envelope is isotropic, so a filter is a pass down the columns and a pass across the row.
 * Both fold taps t and -t into one product, and mirrored directions share the first pass. That pass
 * has pixels in its lanes and costs 9 products per tap and pixel. Its results are transposed, so that
 * the second pass has the output's 16 floats in its lanes and needs no horizontal sum.
 * Beyond its border the image repeats its edge pixels.
 */
#include "simd.h"

#include "gabor.h"

#define BLOCKS (VW == 16 ? 2 : 1) /* vectors of pixels whose planes fit in the registers */
#define PARTS (GR_FAN_LANES / VW)
#define NODES 4

/* The plane behind each lane. The horizontal wave has no imaginary plane, so lane 1 carries the blur. */
static const int PLANE[GR_FAN_LANES] = {0, 0, 1, 2, 3, 4, 5, 6, 7, 8, 5, 6, 3, 4, 1, 2};
static const float KEEP[GR_FAN_LANES] = {1, 0, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1};

GR_INLINE ptrdiff_t clamp(ptrdiff_t value, ptrdiff_t low, ptrdiff_t high) {
    return value < low ? low : value > high ? high : value;
}

GR_INLINE void transpose(vf rows[VW]) {
#pragma GCC unroll 4
    for (int span = 1; span < VW; span *= 2) {
        vf dealt[VW];
#pragma GCC unroll 8
        for (int i = 0; i < VW / 2; i++) {
            dealt[i] = vf_even(rows[2 * i], rows[2 * i + 1]);
            dealt[i + VW / 2] = vf_odd(rows[2 * i], rows[2 * i + 1]);
        }
#pragma GCC unroll 16
        for (int i = 0; i < VW; i++) rows[i] = dealt[i];
    }
}

GR_INLINE void pass_down(const float *column, const ptrdiff_t *rows, const gr_fan *fan, float *line) {
    vf sums[BLOCKS][GR_FAN_PLANES] = {0};
    const float *weights = fan->down;
    for (ptrdiff_t tap = 0; tap <= fan->radius; tap++, weights += GR_FAN_PLANES) {
        const float *above = column + rows[-tap], *below = column + rows[tap];
        for (int b = 0; b < BLOCKS; b++) {
            vf first = vf_load(above + b * VW), second = vf_load(below + b * VW);
            vf even = first + second, odd = first - second;
            for (int p = 0; p < GR_FAN_PLANES; p++) sums[b][p] += weights[p] * (p && p % 2 == 0 ? odd : even);
        }
    }
#pragma GCC unroll 2
    for (int b = 0; b < BLOCKS; b++)
#pragma GCC unroll 4
        for (int part = 0; part < PARTS; part++) {
            vf lanes[VW];
#pragma GCC unroll 16
            for (int i = 0; i < VW; i++) lanes[i] = sums[b][PLANE[part * VW + i]];
            transpose(lanes);
#pragma GCC unroll 16
            for (int i = 0; i < VW; i++) vf_store(line + (b * VW + i) * GR_FAN_LANES + part * VW, lanes[i]);
        }
}

GR_INLINE void pass_across(const float *line, const ptrdiff_t *xs, int nodes, const gr_fan *fan, float *out,
                           ptrdiff_t stride) {
    float blur[NODES] = {0};
    for (int lane = 0; lane < GR_FAN_LANES; lane += VW) {
        vf cosines[NODES] = {0}, sines[NODES] = {0};
        for (ptrdiff_t tap = 0; tap <= fan->radius; tap++) {
            const float *weights = fan->across + 2 * tap * GR_FAN_LANES + lane;
            vf cosine = vf_load(weights), sine = vf_load(weights + GR_FAN_LANES);
            for (int n = 0; n < nodes; n++) {
                const float *centre = line + xs[n] * GR_FAN_LANES + lane;
                vf left = vf_load(centre - tap * GR_FAN_LANES), right = vf_load(centre + tap * GR_FAN_LANES);
#if GR_X86 >= 0
                __asm__("" : "+v"(left), "+v"(right)); /* or GCC loads each of them twice */
#endif
                cosines[n] += cosine * (left + right);
                sines[n] += sine * (left - right);
            }
        }
#pragma GCC unroll 4
        for (int n = 0; n < nodes; n++) {
            if (!lane) blur[n] = cosines[n][1];
            vf response = cosines[n] * vf_load(KEEP + lane) + vf_swap(sines[n]);
            vf_store(out + n * stride + lane, response - blur[n] * vf_load(fan->dc + lane));
        }
    }
}

void GR_KERNEL(gr_jets)(const float *image, ptrdiff_t width, const ptrdiff_t *rows, const ptrdiff_t *xs,
                        ptrdiff_t count, const gr_fan *fan, float *line, float *out, ptrdiff_t stride) {
    const size_t bytes = GR_FAN_LANES * sizeof(float);
    ptrdiff_t low = xs[0] - fan->radius, high = xs[count - 1] + fan->radius;
    for (ptrdiff_t x = clamp(low, 0, width - 1); x <= clamp(high, 0, width - 1); x += BLOCKS * VW) {
        ptrdiff_t start = clamp(x, 0, width - BLOCKS * VW);
        pass_down(image + start, rows, fan, line + start * GR_FAN_LANES);
    }
    for (ptrdiff_t x = low; x < 0; x++) memcpy(line + x * GR_FAN_LANES, line, bytes);
    for (ptrdiff_t x = width; x <= high; x++) memcpy(line + x * GR_FAN_LANES, line + (width - 1) * GR_FAN_LANES, bytes);
    ptrdiff_t i = 0;
    for (; i + NODES <= count; i += NODES) pass_across(line, xs + i, NODES, fan, out + i * stride, stride);
    for (; i < count; i++) pass_across(line, xs + i, 1, fan, out + i * stride, stride);
}
