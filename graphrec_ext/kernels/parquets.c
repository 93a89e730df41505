/* Colour parquets: a cell and a ring of eight round it, turned to the patch's own direction.
 *
 * The direction is the peak of a profile made of the patch's gradient and its second and fourth
 * harmonics. Turning a parquet moves its nodes and multiplies each complex lane by a phase, so no
 * filter runs twice. Texture is divided by the parquet's energy and lightness is taken relative to
 * its mean, which removes exposure; a share of the mean colour is kept. Two learned layers then
 * reduce those 144 numbers to a code that other light, views and backgrounds change less.
 */
#include "cells.c"
#include "layers.c"
#include "parquets.h"

enum { PARTS = GR_LANES_PER_CELL / VW, CODED_TOGETHER = 32 };
#define INPUT_LIMIT 1.5f /* a descriptor's values are clipped to this on their way into bytes */
#define CODE_STEP (1.0f / 16)

typedef struct {
    vf part[PARTS];
} cell;

int GR_KERNEL(gr_cells)(const float *planes, int colours, int height, int width, float *cells) {
    const int rows = gr_cell_count(height), columns = gr_cell_count(width);
    const size_t plane = (size_t)rows * columns, scratch = cells_scratch(width);
    float *memory = aligned_alloc(64, (scratch + GR_LANES_PER_CELL * plane + 16) * sizeof(float));
    if (!memory) return -1;
    float *planar = memory + scratch;
    make_cells(planes, colours, height, width, memory, planar, NULL);
    for (size_t i = 0; i < plane; i++)
        for (int lane = 0; lane < GR_LANES_PER_CELL; lane++)
            cells[i * GR_LANES_PER_CELL + lane] = planar[lane * plane + i];
    free(memory);
    return 0;
}

/* The centre and the ring, whose first node lies along (dx, dy). All is in cells. */
GR_INLINE void sample_nodes(const float *cells, int rows, int columns, float x, float y, float dx, float dy,
                            cell nodes[GR_PARQUET_NODES]) {
    static const float ALONG[16] = {0, 1, 0.70710678f, 0, -0.70710678f, -1, -0.70710678f, 0, 0.70710678f};
    static const float ACROSS[16] = {0, 0, 0.70710678f, 1, 0.70710678f, 0, -0.70710678f, -1, -0.70710678f};
    float fx[16], fy[16];
    int32_t at[16];
    for (int n = 0; n < GR_PARQUET_NODES; n += VW) {
        const vf along = vf_load(ALONG + n), across = vf_load(ACROSS + n);
        const vf u = vf_min(vf_max(x + dx * along - dy * across, (vf){0}), vf_splat(columns - 1));
        const vf v = vf_min(vf_max(y + dy * along + dx * across, (vf){0}), vf_splat(rows - 1));
        const vi column = vi_from(vf_min(u, vf_splat(columns - 2))), row = vi_from(vf_min(v, vf_splat(rows - 2)));
        vf_store(fx + n, u - vf_from(column));
        vf_store(fy + n, v - vf_from(row));
        vi_store(at + n, row * columns + column);
    }
    for (int n = 0; n < GR_PARQUET_NODES; n++)
        for (int p = 0; p < PARTS; p++) {
            const float *upper = cells + (size_t)at[n] * GR_LANES_PER_CELL + p * VW,
                        *lower = upper + columns * GR_LANES_PER_CELL;
            vf a = vf_load(upper), b = vf_load(lower);
            a += fx[n] * (vf_load(upper + GR_LANES_PER_CELL) - a);
            b += fx[n] * (vf_load(lower + GR_LANES_PER_CELL) - b);
            nodes[n].part[p] = a + fy[n] * (b - a);
        }
}

GR_INLINE void mean_of(const cell nodes[GR_PARQUET_NODES], float centre, float *mean) {
    for (int p = 0; p < PARTS; p++) {
        vf sum = centre * nodes[0].part[p];
        for (int n = 1; n < GR_PARQUET_NODES; n++) sum += nodes[n].part[p];
        vf_store(mean + p * VW, sum * (1 / (8 + centre)));
    }
}

/* Beside the second harmonic, these break a direction's ties: a half turn, and a quarter. */
#define SLOPE_SHARE 0.5f  /* of the gradient */
#define FOURTH_SHARE 0.5f /* of the fourth harmonic */

/* The peaks of the direction profile within `rival` of the highest. */
GR_INLINE int directions(const float *mean, const gr_parquet_shape *shape, float *angles) {
    const float terms[6] = {
        SLOPE_SHARE * mean[GR_SLOPE], SLOPE_SHARE * mean[GR_SLOPE + 1],  mean[GR_HARMONIC2],
        mean[GR_HARMONIC2 + 1],       FOURTH_SHARE * mean[GR_HARMONIC4], FOURTH_SHARE * mean[GR_HARMONIC4 + 1]};
    float wrapped[ANGLES + 2], *profile = wrapped + 1;
    vf top = {0};
    for (int a = 0; a < ANGLES; a += VW) {
        vf sum = {0};
        for (int t = 0; t < 6; t++) sum += terms[t] * vf_load(HARMONICS[t] + a);
        vf_store(profile + a, sum);
        top = vf_max(sum, top);
    }
    const float best = vf_top(top);
    uint32_t bits = 0;
    for (int a = 0; a < ANGLES; a += VW)
        bits |= vi_above((vi)vf_load(profile + a), (vi)vf_splat(best * shape->rival) - 1) << a;
    profile[-1] = profile[ANGLES - 1], profile[ANGLES] = profile[0];
    int found = 0;
    for (; bits && found < (shape->rival < 1 ? GR_PARQUET_TURNS : 1); bits &= bits - 1) {
        const int a = __builtin_ctz(bits);
        const float before = profile[a - 1], here = profile[a], after = profile[a + 1];
        if (here >= before && here > after)
            angles[found++] = (a + 0.5f * (after - before) / (2 * here - before - after)) * (float)(2 * M_PI / ANGLES);
    }
    return found;
}

/* The lanes' weights in a descriptor's cosine. Texture and lightness are relative to the parquet's own, so
 * that contrast drops out. The learned code was trained on these: change one, and train it again. */
#define FAINT_ENERGY 0.03f /* fainter texture is noise, and is not amplified further */
#define FAINT_LIGHT 0.1f   /* the same for the spread of lightness */
#define ENERGY_WEIGHT 0.9f
#define LIGHT_WEIGHT 0.3f
#define COLOUR_WEIGHT 1.5f
#define SLOPE_WEIGHT 0.15f
#define SECOND_WEIGHT 1.5f
#define FOURTH_WEIGHT 1.7f
#define EDGE_WEIGHT 0.65f
#define KEPT_COLOUR 0.45f /* of the mean colour; more helps in a studio, and hurts under a shop's lamps */
#define VIVID 4           /* less is kept of a colour whose square is past 1 over this */

/* The nodes, turned back by the direction (c, s) and weighted lane by lane. */
GR_INLINE void describe(const cell nodes[GR_PARQUET_NODES], float c, float s, float *out) {
    float mean[GR_LANES_PER_CELL], spread = 0;
    mean_of(nodes, 1, mean);
    for (int n = 0; n < GR_PARQUET_NODES; n++) spread += fabsf(nodes[n].part[0][GR_LIGHT] - mean[GR_LIGHT]);
    const float texture = 1 / (mean[GR_ENERGY] + FAINT_ENERGY),
                light = LIGHT_WEIGHT / (spread / GR_PARQUET_NODES + FAINT_LIGHT), colour = COLOUR_WEIGHT;
    const float slope = SLOPE_WEIGHT * texture, h2 = SECOND_WEIGHT * texture, h4 = FOURTH_WEIGHT * texture,
                h6 = texture, edge = EDGE_WEIGHT;
    const float removed =
        1 - KEPT_COLOUR / sqrtf(1 + VIVID * (mean[GR_RED] * mean[GR_RED] + mean[GR_BLUE] * mean[GR_BLUE]));
    const float c2 = c * c - s * s, s2 = 2 * c * s, c4 = c2 * c2 - s2 * s2, s4 = 2 * c2 * s2, c6 = c4 * c2 - s4 * s2,
                s6 = s4 * c2 + c4 * s2;
    const float offset[GR_LANES_PER_CELL] = {mean[GR_ENERGY], mean[GR_LIGHT], removed * mean[GR_RED],
                                             removed * mean[GR_BLUE]};
    const float real[GR_LANES_PER_CELL] = {ENERGY_WEIGHT * texture,
                                           light,
                                           colour,
                                           colour,
                                           slope * c,
                                           slope * c,
                                           h2 * c2,
                                           h2 * c2,
                                           h4 * c4,
                                           h4 * c4,
                                           h6 * c6,
                                           h6 * c6,
                                           edge * c,
                                           edge * c,
                                           edge * c,
                                           edge * c};
    const float imaginary[GR_LANES_PER_CELL] = {0,        0,         0,        0,        slope * s, -slope * s,
                                                h2 * s2,  -h2 * s2,  h4 * s4,  -h4 * s4, h6 * s6,   -h6 * s6,
                                                edge * s, -edge * s, edge * s, -edge * s};
    for (int p = 0; p < PARTS; p++)
        for (int n = 0; n < GR_PARQUET_NODES; n++) {
            const vf v = nodes[n].part[p] - vf_load(offset + p * VW);
            vf_store(out + n * GR_LANES_PER_CELL + p * VW,
                     v * vf_load(real + p * VW) + vf_swap(v) * vf_load(imaginary + p * VW));
        }
}

GR_INLINE void to_bytes(const float *descriptor, uint8_t *bytes) {
    for (int at = 0; at < GR_PARQUET_WIDTH; at += BLOCK) {
        vi levels[BLOCK_PARTS];
        for (int p = 0; p < BLOCK_PARTS; p++)
            levels[p] = signed_levels(vf_load(descriptor + at + p * VW) * (1 / INPUT_LIMIT));
        store_block(bytes + at, levels);
    }
}

/* `bytes` is overwritten. */
static void encode(const gr_layer code[2], uint8_t *bytes, int count, float *restrict out) {
    uint8_t memory[CODED_TOGETHER * GR_WIDEST_CODE_LAYER];
    const map hidden = {memory, 1, count, code[0].out, 1};
    convolve(code, (map){bytes, 1, count, GR_PARQUET_WIDTH, 1}, hidden);
    convolve(code + 1, hidden, (map){bytes, 1, count, code[1].out, 1});
    for (int i = 0; i < count * code[1].out; i++) out[i] = (bytes[i] - MIDDLE) * CODE_STEP;
}

int GR_KERNEL(gr_parquets)(const float *cells, int rows, int columns, const float *points, int count,
                           const gr_parquet_shape *shape, float *xy, float *angles, float *descriptors) {
    const float radius = shape->radius / GR_CELL;
    cell nodes[GR_PARQUET_NODES];
    int made = 0;
    for (int i = 0; i < count; i++) {
        float mean[GR_LANES_PER_CELL];
        sample_nodes(cells, rows, columns, points[2 * i] / GR_CELL, points[2 * i + 1] / GR_CELL, radius, 0, nodes);
        mean_of(nodes, 2, mean);
        if (!(mean[GR_ENERGY] >= shape->floor)) continue;
        for (int found = directions(mean, shape, angles + made); found; found--, made++)
            xy[2 * made] = points[2 * i], xy[2 * made + 1] = points[2 * i + 1];
    }
    uint8_t bytes[CODED_TOGETHER * GR_WIDEST_CODE_LAYER];
    for (int i = 0, waiting = 0; i < made; i++) {
        const float c = cosf(angles[i]), s = sinf(angles[i]);
        sample_nodes(cells, rows, columns, xy[2 * i] / GR_CELL, xy[2 * i + 1] / GR_CELL, radius * c, radius * s, nodes);
        float plain[GR_PARQUET_WIDTH];
        describe(nodes, c, s, shape->code ? plain : descriptors + (size_t)i * GR_PARQUET_WIDTH);
        if (!shape->code) continue;
        to_bytes(plain, bytes + GR_PARQUET_WIDTH * waiting++);
        if (waiting < CODED_TOGETHER && i + 1 < made) continue;
        encode(shape->code, bytes, waiting, descriptors + (size_t)(i + 1 - waiting) * shape->code[1].out);
        waiting = 0;
    }
    return made;
}
