/* The dense search for edge templates (Steger, Occlusion, clutter, and illumination invariant object
 * recognition, 2002).
 *
 * A field holds each pixel's gradient g as g / sqrt(|g|^2 + faint^2), in two bytes. With its angle
 * doubled, light for dark makes no difference. A pose is a list of points p with vectors t, and its score
 * at x is the sum of t . field(x + p): one multiplication of bytes for each point and vector of places.
 *
 * Approximate: a row of places is given up once none of its running sums exceeds the stage's bar.
 */
#include "simd.h"
#include "edges.h"

enum { SHORTS = 2 * VW, ROW_VECTORS = GR_TILE_WIDTH / SHORTS, STAGES = GR_MOST_POINTS / GR_STAGE };
enum { NO_SCORE = -32768, NO_PEAK = -1 };
enum { SIZES_AT_ONCE = 5 }; /* the cost of sifting peaks grows with the square of this */
enum { NEAR_TURNS = 2 };    /* a peak also shows this many steps to either side */

void GR_KERNEL(gr_mix)(const uint8_t *restrict colours, size_t count, const uint8_t *weights, uint8_t *restrict out) {
    const uint16_t red = weights[0], green = weights[1], blue = weights[2];
    size_t i = 0;
#if GR_X86 > 0 /* compilers take three times as long to part the channels */
    const __m256i spread =
        _mm256_broadcastsi128_si256(_mm_setr_epi8(0, 1, 2, 2, 3, 4, 5, 5, 6, 7, 8, 8, 9, 10, 11, 11));
    const __m256i factors = _mm256_set1_epi32(red | green << 8 | blue << 16);
    for (; i + 34 <= count; i += 32) {
        __m256i pairs[4];
        for (int k = 0; k < 4; k++) {
            const uint8_t *at = colours + 3 * (i + 4 * k);
            const __m256i both = _mm256_loadu2_m128i((const __m128i *)(at + 48), (const __m128i *)at);
            pairs[k] = _mm256_maddubs_epi16(_mm256_shuffle_epi8(both, spread), factors);
        }
        const __m256i rounding = _mm256_set1_epi16(1 << 9); /* mulhrs then gives (sum + 32) >> 6 */
        const __m256i low = _mm256_mulhrs_epi16(_mm256_hadd_epi16(pairs[0], pairs[1]), rounding);
        const __m256i high = _mm256_mulhrs_epi16(_mm256_hadd_epi16(pairs[2], pairs[3]), rounding);
        _mm256_storeu_si256((__m256i *)(out + i), _mm256_packus_epi16(low, high));
    }
#endif
    for (; i < count; i++)
        out[i] = (uint16_t)(red * colours[3 * i] + green * colours[3 * i + 1] + blue * colours[3 * i + 2] + 32) >> 6;
}

GR_INLINE const uint8_t *row_at(const uint8_t *image, int y, int height, int width) {
    return image + (size_t)(y < 0 ? 0 : y < height ? y : height - 1) * width;
}

/* Halve with the filter 1 3 3 1, which aliases far less than a mean of four. `row` holds width + 3. */
void GR_KERNEL(gr_reduce)(const uint8_t *restrict from, int height, int width, uint16_t *restrict row,
                          uint8_t *restrict to) {
    const int half = (width + 1) / 2;
    for (int y = 0; y < height; y += 2, to += half) {
        const uint8_t *a = row_at(from, y - 1, height, width), *b = row_at(from, y, height, width),
                      *c = row_at(from, y + 1, height, width), *d = row_at(from, y + 2, height, width);
        for (ptrdiff_t x = 0; x < width; x++) row[x + 1] = a[x] + d[x] + 3 * (b[x] + c[x]);
        row[0] = row[1];
        row[width + 1] = row[width + 2] = row[width];
        for (ptrdiff_t x = 0; x < half; x++)
            to[x] = (uint16_t)(row[2 * x] + row[2 * x + 3] + 3 * (row[2 * x + 1] + row[2 * x + 2]) + 32) >> 6;
    }
}

GR_INLINE vs vs_load(const void *from) { return (vs)vi_load(from); }
GR_INLINE int vs_any(vs mask) { return vi_above(vi_splat(0), (vi)mask != 0) != 0; }

/* The two bytes of a field, in the low half of each lane. */
GR_INLINE vi direction(vi across, vi down, const int doubled, float floor) {
    const vf x = vf_from(across), y = vf_from(down), square = x * x + y * y + floor;
    const vf factor = (float)GR_UNIT / (doubled ? square : vf_sqrt(square));
    const vf u = doubled ? x * x - y * y : x, v = doubled ? 2.0f * x * y : y;
    return vi_from(u * factor + (GR_ZERO + 0.5f)) | vi_from(v * factor + (GR_ZERO + 0.5f)) << 8;
}

/* From Sobel's gradient. `rows` holds 2 * (width + GR_TILE_WIDTH), and a row of `to` has that much to spare. */
void GR_KERNEL(gr_directions)(const uint8_t *restrict from, int height, int width, int doubled, float faint,
                              int16_t *restrict rows, uint16_t *restrict to, ptrdiff_t stride) {
    int16_t *sums = rows, *steps = rows + width + GR_TILE_WIDTH;
    const float floor = 64 * faint * faint; /* Sobel's filter gives eight times the slope */
    const vi nothing = vi_splat(GR_ZERO * 0x01010101);
    for (int y = 0; y < height; y++, to += stride) {
        const uint8_t *a = row_at(from, y - 1, height, width), *b = row_at(from, y, height, width),
                      *c = row_at(from, y + 1, height, width);
        for (ptrdiff_t x = 0; x < width; x++) sums[x + 1] = a[x] + 2 * b[x] + c[x], steps[x + 1] = c[x] - a[x];
        sums[0] = sums[1], sums[width + 1] = sums[width];
        steps[0] = steps[1], steps[width + 1] = steps[width];
        for (ptrdiff_t x = 0; x < width; x += SHORTS) {
            const vs across = vs_load(sums + x + 2) - vs_load(sums + x);
            const vs down = vs_load(steps + x) + 2 * vs_load(steps + x + 1) + vs_load(steps + x + 2);
            vi both = nothing;
            if (vs_any(across | down))
                both = direction((vi)across << 16 >> 16, (vi)down << 16 >> 16, doubled, floor) |
                       direction((vi)across >> 16, (vi)down >> 16, doubled, floor) << 16;
            vi_store(to + x, both);
        }
        vi_store(to + width, nothing);
    }
}

/* A pose made ready for one field. */
typedef struct {
    int32_t offsets[GR_MOST_POINTS], vectors[GR_MOST_POINTS];
    int16_t zeros[STAGES]; /* what a stage adds where the field is empty */
} Plan;

typedef struct {
    gr_peak *items;
    int32_t *earlier; /* the last peak before this one at the same place of the tile */
    ptrdiff_t count, room;
} Peaks;

static void make_plan(const gr_point *points, ptrdiff_t stride, Plan *plan) {
    memset(plan->zeros, 0, sizeof plan->zeros);
    for (int i = 0; i < GR_MOST_POINTS; i++) {
        plan->offsets[i] = points[i].y * stride + points[i].x;
        plan->vectors[i] = ((uint8_t)points[i].u | (uint8_t)points[i].v << 8) * 0x10001u;
        plan->zeros[i / GR_STAGE] += GR_ZERO * (points[i].u + points[i].v);
    }
}

/* Score a tile's row. Returns whether any place passed every bar. */
GR_INLINE int score_row(const uint16_t *at, const gr_pose *pose, const Plan *plan, int16_t *scores) {
    vs sums[ROW_VECTORS] = {0};
    for (int stage = 0; stage < pose->stages; stage++) {
#pragma GCC unroll 4
        for (int i = stage * GR_STAGE; i < (stage + 1) * GR_STAGE; i++) {
            const uint16_t *from = at + plan->offsets[i];
            const vi vector = vi_splat(plan->vectors[i]);
            for (int k = 0; k < ROW_VECTORS; k++) sums[k] += vs_dot2(vi_load(from + k * SHORTS), vector);
        }
        vs passed = {0};
        for (int k = 0; k < ROW_VECTORS; k++) {
            sums[k] -= plan->zeros[stage];
            passed |= sums[k] > (int16_t)pose->bars[stage];
        }
        if (!vs_any(passed)) return 0;
    }
    memcpy(scores, sums, sizeof sums);
    return 1;
}

static int add_peak(Peaks *peaks, gr_peak peak) {
    if (peaks->count == peaks->room) {
        peaks->room = 2 * peaks->room + 256;
        void *items = realloc(peaks->items, peaks->room * sizeof(gr_peak));
        if (items) peaks->items = items;
        void *earlier = realloc(peaks->earlier, peaks->room * sizeof(int32_t));
        if (earlier) peaks->earlier = earlier;
        if (!items || !earlier) return 0;
    }
    peaks->items[peaks->count++] = peak;
    return 1;
}

/* The places of a tile, but for its rim, that beat their eight neighbours; of equals, the first. */
static int tile_peaks(const uint16_t *corner, ptrdiff_t stride, int columns, int rows, const gr_pose *poses,
                      const Plan *plans, int index, Peaks *peaks) {
    static const int16_t LANES[GR_TILE_WIDTH] = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15,
                                                 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31};
    int16_t scores[GR_TILE_HEIGHT + 2][GR_TILE_WIDTH];
    const gr_pose *pose = poses + index;
    uint64_t live = 0;
    for (int y = 0; y < rows; y++)
        live |= (uint64_t)score_row(corner + y * stride, pose, plans + index, scores[y + 1]) << y;
    if (!live) return 1;
    for (int y = -1; y <= rows; y++)
        if (y < 0 || !(live >> y & 1))
            for (int x = 0; x < GR_TILE_WIDTH; x++) scores[y + 1][x] = NO_SCORE;
    for (int y = 1; y < rows - 1; y++)
        for (int left = 0; live >> y & 1 && left < columns; left += SHORTS) {
            const int16_t *at = &scores[0][0] + (y + 1) * GR_TILE_WIDTH + left;
            const vs own = vs_load(at), x = vs_load(LANES) + (int16_t)left;
            vs best = (own > (int16_t)pose->bars[pose->stages - 1]) & (x > 0) & (x < (int16_t)(columns - 1));
            best &= (own > vs_load(at - 1)) & (own >= vs_load(at + 1));
            for (int dx = -1; dx <= 1; dx++)
                best &= (own > vs_load(at - GR_TILE_WIDTH + dx)) & (own >= vs_load(at + GR_TILE_WIDTH + dx));
            if (!vs_any(best)) continue;
            for (int i = 0; i < SHORTS; i++)
                if (best[i] && !add_peak(peaks, (gr_peak){left + i, y, index, at[i] / (float)pose->perfect})) return 0;
        }
    return 1;
}

GR_INLINE int are_neighbours(const gr_pose *a, const gr_pose *b) {
    const int apart = abs(a->turn - b->turn);
    return abs(a->size - b->size) <= 1 && (apart <= NEAR_TURNS || (a->turns && a->turns - apart <= NEAR_TURNS));
}

GR_INLINE int are_sifted_together(const gr_pose *a, const gr_pose *b) {
    return a->group == b->group && a->size / SIZES_AT_ONCE == b->size / SIZES_AT_ONCE;
}

/* Of one template's peaks in a tile, keep those that no neighbour in place, turn and size beats.
 * `last` is NO_PEAK everywhere, before and after. */
static void keep_best(Peaks *peaks, ptrdiff_t first, const gr_pose *poses, int32_t last[][GR_TILE_WIDTH]) {
    gr_peak *items = peaks->items + first;
    int32_t *earlier = peaks->earlier + first, count = peaks->count - first;
    for (int i = 0; i < count; i++) earlier[i] = last[items[i].y][items[i].x], last[items[i].y][items[i].x] = i;
    for (int i = 0; i < count; i++) {
        const gr_peak own = items[i];
        int beaten = 0;
        for (int k = 0; k < 9 && !beaten; k++)
            for (int j = last[own.y + k / 3 - 1][own.x + k % 3 - 1]; j != NO_PEAK && !beaten; j = earlier[j]) {
                const float score = fabsf(items[j].score);
                beaten = (score > own.score || (score == own.score && j < i)) &&
                         are_neighbours(poses + own.pose, poses + items[j].pose);
            }
        if (beaten) items[i].score = -own.score;
    }
    peaks->count = first;
    for (int i = 0; i < count; i++) {
        last[items[i].y][items[i].x] = NO_PEAK;
        if (items[i].score > 0) peaks->items[peaks->count++] = items[i];
    }
}

/* Exact: where a field is empty every sum is 0, which passes no last bar. Half of a screen is often so. */
static int is_empty(const uint16_t *corner, ptrdiff_t stride, int columns, int rows) {
    for (int y = 0; y < rows; y++) {
        uint16_t bits = 0;
        for (int x = 0; x < columns; x++) bits |= corner[y * stride + x] ^ (GR_ZERO * 0x0101);
        if (bits) return 0;
    }
    return 1;
}

ptrdiff_t GR_KERNEL(gr_scan)(const uint16_t *field, ptrdiff_t stride, int width, int top, int bottom,
                             const gr_pose *poses, const gr_point *points, int count, gr_peak **found) {
    int32_t last[GR_TILE_HEIGHT][GR_TILE_WIDTH];
    memset(last, NO_PEAK, sizeof last);
    Peaks peaks = {0};
    Plan *plans = malloc(count * sizeof(Plan) + 1);
    int fine = plans != NULL;
    for (int i = 0; fine && i < count; i++) make_plan(points + (size_t)i * GR_MOST_POINTS, stride, plans + i);
    int across = 0, down = 0;
    for (size_t i = 0; i < (size_t)count * GR_MOST_POINTS; i++) {
        across = abs(points[i].x) > across ? abs(points[i].x) : across;
        down = abs(points[i].y) > down ? abs(points[i].y) : down;
    }
    for (int y = top - 1; fine && y < bottom - 1; y += GR_TILE_HEIGHT - 2)
        for (int x = -1; fine && x < width - 1; x += GR_TILE_WIDTH - 2) {
            const int rows = bottom + 1 - y < GR_TILE_HEIGHT ? bottom + 1 - y : GR_TILE_HEIGHT;
            const int columns = width + 1 - x < GR_TILE_WIDTH ? width + 1 - x : GR_TILE_WIDTH;
            if (is_empty(field + (y - down) * stride + x - across, stride, columns + 2 * across, rows + 2 * down))
                continue;
            ptrdiff_t first = peaks.count;
            for (int i = 0; fine && i < count; i++) {
                fine = tile_peaks(field + y * stride + x, stride, columns, rows, poses, plans, i, &peaks);
                if (peaks.count == first || (i + 1 < count && are_sifted_together(poses + i, poses + i + 1))) continue;
                keep_best(&peaks, first, poses, last);
                for (; first < peaks.count; first++) peaks.items[first].x += x, peaks.items[first].y += y;
            }
        }
    free(plans);
    free(peaks.earlier);
    *found = peaks.items;
    return fine ? peaks.count : -1;
}
