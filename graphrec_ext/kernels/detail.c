/* Fine detail, such as lettering, that the judge's patches are too coarse to hold. Included by judge.c.
 *
 * A pattern is the band-passed log luma over its local spread, so that light drops out. Each cell of the
 * example's is correlated with the image's at every shift within reach, and takes the shift s with the most
 *     correlation(cell, s) + PULL * sum over its four neighbours of max correlation(neighbour, t), |t - s| <= 1,
 * which follows a bent or turned surface but not chance. Its lead over every shift that is far from s tells
 * a letter, which fits in one place, from an edge, which fits in many. The cost is fixed: 750,000 products.
 */
#include "detail.h"

enum {
    SIDE = GR_DETAIL_SIDE,
    CELLS = GR_DETAIL_CELLS * GR_DETAIL_LANES,
    SHIFTS = 2 * GR_DETAIL_REACH + 1,
    STILL = SHIFTS * SHIFTS / 2, /* the shift of zero */
    FAR = 3                      /* pixels between shifts that are not on one peak */
};
#define PATTERN_DARK 0.1f   /* added before taking logarithms */
#define PATTERN_NOISE 0.01f /* a spread under this is not amplified further */
#define PATTERN_LEVELS 31   /* for one spread; values are cut off at two */
#define PULL 0.5f
#define CELL_UNIT (1.0f / (GR_DETAIL_CELL * GR_DETAIL_CELL * PATTERN_LEVELS * PATTERN_LEVELS))

typedef int8_t signed_bytes __attribute__((vector_size(4 * VW)));

/* With five symmetric taps each way, repeating the edge. */
static void blur(const float *from, float *to, float middle, float near, float far) {
    for (int y = 0; y < SIDE; y++) {
        const float *rows[5];
        float line[SIDE + 4];
        for (int k = 0; k < 5; k++) rows[k] = from + SIDE * (y + k < 2 ? 0 : y + k > SIDE + 1 ? SIDE - 1 : y + k - 2);
        for (int x = 0; x < SIDE; x += VW)
            vf_store(line + 2 + x, middle * vf_load(rows[2] + x) +
                                       near * (vf_load(rows[1] + x) + vf_load(rows[3] + x)) +
                                       far * (vf_load(rows[0] + x) + vf_load(rows[4] + x)));
        line[0] = line[1] = line[2], line[SIDE + 3] = line[SIDE + 2] = line[SIDE + 1];
        for (int x = 0; x < SIDE; x += VW)
            vf_store(to + y * SIDE + x, middle * vf_load(line + x + 2) +
                                            near * (vf_load(line + x + 1) + vf_load(line + x + 3)) +
                                            far * (vf_load(line + x) + vf_load(line + x + 4)));
    }
}

/* For one row of pixels: the least of `known` round each, so that an outline is no part of the pattern. */
static void known_row(const float *known, int y, float *row) {
    enum { HALF = SIDE / 2 };
    const float *at = known + y / 2 * HALF, *above = y < 2 ? at : at - HALF, *below = y < SIDE - 2 ? at + HALF : at;
    float line[HALF + 2], least[HALF];
    for (int x = 0; x < HALF; x += VW)
        vf_store(line + 1 + x, vf_min(vf_load(at + x), vf_min(vf_load(above + x), vf_load(below + x))));
    line[0] = line[1], line[HALF + 1] = line[HALF];
    for (int x = 0; x < HALF; x += VW)
        vf_store(least + x, vf_min(vf_load(line + x), vf_min(vf_load(line + x + 1), vf_load(line + x + 2))));
    for (int x = 0; x < HALF; x++) row[2 * x] = row[2 * x + 1] = least[x];
}

/* Each cell's mean product with another pattern, for `count` by `count` shifts about zero. */
static void correlate(const uint8_t *own, const uint8_t *other, int count, float (*out)[CELLS]) {
    for (int cell = 0; cell < CELLS; cell += VW) {
        const int column = cell % GR_DETAIL_LANES;
        const int at = (cell / GR_DETAIL_LANES * GR_DETAIL_CELL + GR_DETAIL_REACH) * GR_DETAIL_ROW +
                       column * GR_DETAIL_CELL + GR_DETAIL_REACH;
        const vf unit = vf_select(vi_lanes() + column < GR_DETAIL_CELLS, vf_splat(CELL_UNIT), (vf){0});
        vi mine[2][GR_DETAIL_CELL], start[2] = {{0}};
        for (int half = 0; half < 2; half++)
            for (int y = 0; y < GR_DETAIL_CELL; y++) {
                mine[half][y] = (vi)((signed_bytes)vi_load(own + at + y * GR_DETAIL_ROW + 4 * VW * half) - MIDDLE);
                start[half] -= vi_dot4((vi){0}, vi_splat(MIDDLE * 0x01010101), mine[half][y]);
            }
        for (int dy = 0; dy < count; dy++)
            for (int dx = 0; dx < count; dx++) {
                const uint8_t *theirs = other + at + (dy - count / 2) * GR_DETAIL_ROW + dx - count / 2;
                vi sums[2] = {start[0], start[1]};
#pragma GCC unroll 8
                for (int k = 0; k < GR_DETAIL_CELL; k++) {
                    const int half = k % 2, y = k - half;
                    const uint8_t *row = theirs + y * GR_DETAIL_ROW + 4 * VW * half;
                    sums[half] = vi_dot8(sums[half], vi_load(row), mine[half][y], vi_load(row + GR_DETAIL_ROW),
                                         mine[half][y + 1]);
                }
                const vf left = vf_from(sums[0]), right = vf_from(sums[1]);
                vf_store(out[dy * count + dx] + cell, unit * (vf_even(left, right) + vf_odd(left, right)));
            }
    }
}

typedef struct {
    float still[CELLS], best[CELLS], lead[CELLS], support[CELLS];
} cell_matches;

/* The greatest correlation within one pixel of each shift. Rows of zeros lie above and below the cells. */
static void widen(float (*correlations)[CELLS], float (*widened)[CELLS + 2 * GR_DETAIL_LANES]) {
    for (int s = 0; s < SHIFTS * SHIFTS; s++) {
        memset(widened[s], 0, GR_DETAIL_LANES * sizeof(float));
        memset(widened[s] + GR_DETAIL_LANES + CELLS, 0, GR_DETAIL_LANES * sizeof(float));
    }
    for (int cell = 0; cell < CELLS; cell += VW) {
        vf across[SHIFTS][SHIFTS];
        for (int dy = 0; dy < SHIFTS; dy++)
#pragma GCC unroll 9
            for (int dx = 0; dx < SHIFTS; dx++) {
                const float *at = correlations[dy * SHIFTS + dx] + cell;
                across[dy][dx] = vf_max(
                    vf_load(at), vf_max(vf_load(at - (dx > 0) * CELLS), vf_load(at + (dx < SHIFTS - 1) * CELLS)));
            }
        for (int dx = 0; dx < SHIFTS; dx++)
#pragma GCC unroll 9
            for (int dy = 0; dy < SHIFTS; dy++)
                vf_store(widened[dy * SHIFTS + dx] + GR_DETAIL_LANES + cell,
                         vf_max(across[dy][dx], vf_max(across[dy - (dy > 0)][dx], across[dy + (dy < SHIFTS - 1)][dx])));
    }
}

static void match_cells(const gr_pattern *example, const gr_pattern *seen, cell_matches *out) {
    float correlations[SHIFTS * SHIFTS][CELLS], widened[SHIFTS * SHIFTS][CELLS + 2 * GR_DETAIL_LANES];
    correlate(example->levels, seen->levels, SHIFTS, correlations);
    widen(correlations, widened);
    memcpy(out->still, correlations[STILL], sizeof out->still);
    for (int cell = 0; cell < CELLS; cell += VW) {
        vf support = vf_splat(-INFINITY), best = {0}, rival = support;
        vi chosen = {0}, is_far_x[SHIFTS];
        for (int s = 0; s < SHIFTS * SHIFTS; s++) {
            const float *near = widened[s] + GR_DETAIL_LANES + cell;
            const vf own = vf_load(correlations[s] + cell);
            const vf total = own + PULL * (vf_load(near - 1) + vf_load(near + 1) + vf_load(near - GR_DETAIL_LANES) +
                                           vf_load(near + GR_DETAIL_LANES));
            const vi wins = total > support;
            support = vf_max(total, support), best = vf_select(wins, own, best);
            chosen = vi_select(wins, vi_splat(s), chosen);
        }
        const vi y = chosen / SHIFTS, x = chosen % SHIFTS;
        for (int dx = 0; dx < SHIFTS; dx++) is_far_x[dx] = (x - dx) * (x - dx) >= FAR * FAR;
        for (int dy = 0; dy < SHIFTS; dy++) {
            const vi is_far_y = (y - dy) * (y - dy) >= FAR * FAR;
            for (int dx = 0; dx < SHIFTS; dx++)
                rival = vf_max(rival, vf_select(is_far_y | is_far_x[dx], vf_load(correlations[dy * SHIFTS + dx] + cell),
                                                vf_splat(-INFINITY)));
        }
        vf_store(out->best + cell, best), vf_store(out->lead + cell, best - rival);
        vf_store(out->support + cell, support / (1 + 4 * PULL));
    }
}

void GR_KERNEL(gr_make_pattern)(float *luma, const float *known, int is_example, gr_pattern *out) {
    float band[SIDE * SIDE], squares[SIDE * SIDE], keep[SIDE];
    for (int i = 0; i < SIDE * SIDE; i += VW)
        vf_store(luma + i, vf_log(vf_max(vf_load(luma + i), (vf){0}) + PATTERN_DARK));
    blur(luma, band, 4.0f / 6, 1.0f / 6, 0);
    blur(band, luma, 0.2f, 0.2f, 0.2f);
    for (int i = 0; i < SIDE * SIDE; i++) band[i] -= luma[i], squares[i] = band[i] * band[i];
    blur(squares, luma, 0.2f, 0.2f, 0.2f);
    memset(out->levels, MIDDLE, sizeof out->levels);
    for (int y = 0; y < SIDE; y++) {
        if (y % 2 == 0) known_row(known, y, keep);
        for (int x = 0; x < SIDE; x += BLOCK) {
            vi levels[BLOCK_PARTS];
            for (int p = 0; p < BLOCK_PARTS; p++) {
                const int i = y * SIDE + x + p * VW;
                const vf z = vf_load(band + i) / vf_sqrt(vf_load(luma + i) + PATTERN_NOISE * PATTERN_NOISE);
                levels[p] = to_levels(MIDDLE + PATTERN_LEVELS * vf_load(keep + x + p * VW) *
                                                   vf_min(vf_max(z, vf_splat(-2)), vf_splat(2)));
            }
            store_block(out->levels + (y + GR_DETAIL_REACH) * GR_DETAIL_ROW + GR_DETAIL_REACH + x, levels);
        }
    }
    correlate(out->levels, out->levels, 1, &out->energy);
    if (!is_example) return;
    cell_matches itself;
    match_cells(out, out, &itself);
    memcpy(out->uniqueness, itself.lead, sizeof itself.lead);
}

void GR_KERNEL(gr_agree)(const gr_pattern *example, const gr_pattern *seen, gr_agreement *out) {
    cell_matches matches;
    int32_t words[GR_DETAIL_PLANES / 4][CELLS];
    vf best = {0}, energy = {0}, lead = {0}, uniqueness = {0};
    match_cells(example, seen, &matches);
    for (int i = 0; i < CELLS; i += VW) {
        const vf mine = vf_load(example->energy + i), theirs = vf_load(seen->energy + i);
        const vf fit = vf_load(matches.best + i), ahead = vf_load(matches.lead + i);
        const vf unique = vf_load(example->uniqueness + i);
        /* Each spans about -1 to 1. */
        vi_store(words[0] + i,
                 four_bytes(signed_levels(fit), signed_levels(2.0f * ahead), signed_levels(vf_load(matches.still + i)),
                            signed_levels(vf_load(matches.support + i))));
        vi_store(words[1] + i, four_bytes(signed_levels(mine), signed_levels(theirs), signed_levels(unique),
                                          signed_levels(2.0f * fit - 1.3f * vf_sqrt(mine * theirs))));
        best += fit, energy += mine, lead += vf_max(ahead, (vf){0}), uniqueness += vf_max(unique, (vf){0});
    }
    for (int y = 0, cell = 0; y < GR_DETAIL_CELLS; y++)
        for (int x = 0; x < GR_DETAIL_CELLS; x++)
            for (int k = 0; k < GR_DETAIL_PLANES / 4; k++, cell += 4)
                memcpy(out->cells + cell, &words[k][y * GR_DETAIL_LANES + x], 4);
    /* Each is of about unit spread. */
    out->sums[0] = 5 * vf_sum(best) / (vf_sum(energy) + 1) - 2.5f;
    out->sums[1] = 5 * vf_sum(lead) / (vf_sum(uniqueness) + 1) - 1;
    out->sums[2] = logf(vf_sum(lead) + 0.25f);
    out->sums[3] = logf(vf_sum(uniqueness) + 0.25f) - 2;
}
