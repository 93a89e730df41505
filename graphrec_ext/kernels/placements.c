/* The placement vote. Two matched frames fix a similarity, so each match votes for an example, an
 * angle, a size and a place.
 *
 * Votes are summed in two hashed lattices, half a bin apart. The fullest bins are seeds; each climbs
 * to a weighted affine fit of the votes that agree with it, and takes those votes out of play for
 * weaker seeds. The cost is linear in the votes, plus the seeds times one example's votes.
 */
#include "simd.h"
#include "placements.h"

enum { EX, EY, IX, IY, TURN_X, TURN_Y, LOG_SIZE, WEIGHT, FREE, COLUMNS, BANDS = 256, RIVALS = 10, TWINS = 3 };

typedef struct { uint32_t key; float weight, heaviest; int32_t vote; } bin;
typedef struct { float strength; int32_t vote, owner; } seed;
/* The votes by example, padded to whole vectors, and within each by band of the image's rows. */
typedef struct { float *column[COLUMNS]; int32_t *starts; float band; } ballot;
typedef struct { int first, last; } stretch;

/* Within 0.005 radians. */
GR_INLINE vf vf_angle(vf x, vf y) {
    const vf ax = vf_abs(x), ay = vf_abs(y), t = vf_min(ax, ay) / (vf_max(ax, ay) + 1e-20f);
    vf angle = t * (0.97239f - 0.19195f * t * t);
    angle = vf_select(ay > ax, 1.5707963f - angle, angle);
    angle = vf_select(x < 0.0f, 3.1415927f - angle, angle);
    return vf_select(y < 0.0f, -angle, angle);
}

GR_INLINE vi floor_of(vf v) { return vi_from(vf_min(vf_max(v, vf_splat(-30000)), vf_splat(30000)) + 32768.0f); }

/* How many votes an object of this size would draw, up to a factor: it ranks large and small alike. */
GR_INLINE float expected(float size, float area, const gr_vote_limits *limits) {
    const float pixels = size / limits->pixel, seen = area * pixels * pixels / limits->tune[0];
    return powf(seen < 1 ? seen : 1, limits->tune[1]) * powf(area, limits->tune[8]);
}

static int by_strength(const void *a, const void *b) {
    const seed *x = a, *y = b;
    return x->strength != y->strength ? (x->strength < y->strength) - (x->strength > y->strength) : x->vote - y->vote;
}

GR_INLINE int band_of(const ballot *all, float y) { return fminf(fmaxf(y / all->band, 0), BANDS - 1); }

static void fill_ballot(const gr_vote *votes, int count, const float *sizes, int examples, const gr_vote_limits *limits, ballot *all, int32_t *next, int32_t *order) {
    int32_t firsts[BANDS + 1] = {0};
    for (int i = 0; i < count; i++) firsts[band_of(all, votes[i].image.y) + 1]++;
    for (int band = 0; band < BANDS; band++) firsts[band + 1] += firsts[band];
    for (int i = 0; i < count; i++) order[firsts[band_of(all, votes[i].image.y)]++] = i;
    memcpy(next, all->starts, examples * sizeof(int32_t));
    float *const *c = all->column;
    for (int n = 0; n < count; n++) {
        const int i = order[n];
        const gr_frame e = votes[i].example, q = votes[i].image;
        const int at = next[votes[i].owner]++;
        const float inverse = 1 / (e.dx * e.dx + e.dy * e.dy);
        c[EX][at] = e.x, c[EY][at] = e.y, c[IX][at] = q.x, c[IY][at] = q.y, c[WEIGHT][at] = votes[i].weight;
        c[TURN_X][at] = (q.dx * e.dx + q.dy * e.dy) * inverse, c[TURN_Y][at] = (q.dy * e.dx - q.dx * e.dy) * inverse;
    }
    for (int example = 0; example < examples; example++)
        for (int at = next[example]; at < all->starts[example + 1]; at++) c[IY][at] = all->band * BANDS;
    const float least_cosine = limits->turn + 0.45f < M_PI ? cosf(limits->turn + 0.45f) : -2;
    for (int example = 0; example < examples; example++)
        for (int at = all->starts[example]; at < all->starts[example + 1]; at += VW) {
            const vf x = vf_load(c[TURN_X] + at), y = vf_load(c[TURN_Y] + at), size = vf_sqrt(x * x + y * y);
            const vi sought = (size > 0.0f) & (size >= limits->smallest * sizes[example] / 1.3f) & (size <= limits->largest * sizes[example] * 1.3f) & (x >= least_cosine * size) & (size < 1e9f);
            const vf weight = vf_select(sought, vf_load(c[WEIGHT] + at), (vf){0}), safe = vf_select(sought, size, vf_splat(1));
            vf_store(c[TURN_X] + at, vf_select(sought, x / safe, (vf){0})), vf_store(c[TURN_Y] + at, vf_select(sought, y / safe, (vf){0}));
            vf_store(c[LOG_SIZE] + at, vf_log(safe)), vf_store(c[WEIGHT] + at, weight), vf_store(c[FREE] + at, weight);
        }
}

/* Append the seeds of one example: the heaviest vote of each bin that holds more than one. */
static int find_seeds(const ballot *all, int example, float area, const gr_vote_limits *limits, bin *bins, seed *seeds) {
    float *const *c = all->column;
    const int first = all->starts[example], last = all->starts[example + 1];
    int bits = 6, found = 0;
    while (1 << bits < 4 * (last - first)) bits++;
    memset(bins, 0, sizeof(bin) << bits);
    for (int lattice = 0; lattice < 2; lattice++)
        for (int at = first; at < last; at += VW) {
            const float half = 0.5f * lattice;
            const vf x = vf_load(c[TURN_X] + at), y = vf_load(c[TURN_Y] + at), ex = vf_load(c[EX] + at), ey = vf_load(c[EY] + at), log_size = vf_load(c[LOG_SIZE] + at);
            const vf size = vf_exp(log_size);
            const vi octave = floor_of(log_size * (1 / limits->tune[2]) + half), turn = floor_of(vf_angle(x, y) * (8 / 6.2831853f) + half) & 7;
            const vf across = vf_exp((half - 0.5f - vf_from(octave - 32768)) * limits->tune[2]) * (1 / limits->tune[3]);
            const vi column = floor_of((vf_load(c[IX] + at) - size * (x * ex - y * ey)) * across + half);
            const vi row = floor_of((vf_load(c[IY] + at) - size * (y * ex + x * ey)) * across + half);
            const vi keys = (column * 0x2c1b3c6d + row * 0x297a2d39 + (octave * 16 + turn * 2 + lattice) * 0x61c88647) | 1;
            for (int i = 0; i < VW; i++) {
                const float weight = c[WEIGHT][at + i];
                if (!(weight > 0)) continue;
                uint32_t slot = (uint32_t)keys[i] * 0x9e3779b1u >> (32 - bits);
                while (bins[slot].key && bins[slot].key != (uint32_t)keys[i]) slot = (slot + 1) & ((1 << bits) - 1);
                bin *b = bins + slot;
                if (b->key && b->weight == b->heaviest) seeds[found++].vote = slot;
                b->key = keys[i], b->weight += weight;
                if (weight > b->heaviest) b->heaviest = weight, b->vote = at + i;
                if (found == last - first) goto full;
            }
        }
full:
    for (int i = 0; i < found; i++) {
        const bin *b = bins + seeds[i].vote;
        seeds[i] = (seed){b->weight / expected(expf(c[LOG_SIZE][b->vote]), area, limits), b->vote, example};
    }
    return found;
}

/* How well each vote agrees with an affine map: in place, direction and size. From 0 to 1. */
typedef struct { float m[6], x, y, log_size, near; } guess;

GR_INLINE guess guess_of(const float *m, float tolerance) {
    const float x = m[0] + m[4], y = m[3] - m[1], length = sqrtf(x * x + y * y) + 1e-20f, size = length / 2;
    return (guess){{m[0], m[1], m[2], m[3], m[4], m[5]}, x / length, y / length, logf(size), 1 / (tolerance * tolerance * size * size)};
}

GR_INLINE vf agreement(float *const *c, int at, const guess *g, const gr_vote_limits *limits) {
    const vf ex = vf_load(c[EX] + at), ey = vf_load(c[EY] + at);
    const vf dx = vf_load(c[IX] + at) - (g->m[0] * ex + g->m[1] * ey + g->m[2]), dy = vf_load(c[IY] + at) - (g->m[3] * ex + g->m[4] * ey + g->m[5]);
    const vf size = vf_load(c[LOG_SIZE] + at) - g->log_size, turn = 1.0f - vf_load(c[TURN_X] + at) * g->x - vf_load(c[TURN_Y] + at) * g->y;
    const vf closeness = vf_max(1.0f - (dx * dx + dy * dy) * g->near - size * size * limits->tune[4] - turn * limits->tune[5], (vf){0});
    return closeness * closeness;
}

/* An example's votes in the bands that a map of it can reach. */
static stretch within_reach(const ballot *all, int example, const float *m) {
    const float reach = 0.9f * (fabsf(m[3]) + fabsf(m[4]));
    const int bands[2] = {band_of(all, m[5] - reach), band_of(all, m[5] + reach) + 1};
    int ends[2];
    for (int side = 0; side < 2; side++) {
        int low = all->starts[example], high = all->starts[example + 1];
        while (low < high) {
            const int middle = low + (high - low) / 2;
            if (band_of(all, all->column[IY][middle]) < bands[side]) low = middle + 1;
            else high = middle;
        }
        ends[side] = low;
    }
    return (stretch){ends[0] & ~15, (ends[1] + 15) & ~15};
}

/* One step towards the affine map of the agreeing votes. Their own turns and sizes stand in for the
 * geometry where they lie too close together to show it. */
static float climb(const ballot *all, stretch near, float tolerance, const gr_vote_limits *limits, float *m) {
    float *const *c = all->column;
    const guess g = guess_of(m, tolerance);
    vf sums[13] = {{0}}, turn_x = {0}, turn_y = {0};
    for (int at = near.first; at < near.last; at += VW) {
        const vf w = agreement(c, at, &g, limits) * vf_load(c[FREE] + at), x = vf_load(c[EX] + at), y = vf_load(c[EY] + at);
        const vf u = vf_load(c[IX] + at) - m[2], v = vf_load(c[IY] + at) - m[5], wx = w * x, wy = w * y;
        const vf terms[13] = {w, wx, wy, w * u, w * v, wx * x, wx * y, wy * y, wx * u, wy * u, wx * v, wy * v, w * vf_load(c[LOG_SIZE] + at)};
        for (int t = 0; t < 13; t++) sums[t] += terms[t];
        turn_x += w * vf_load(c[TURN_X] + at), turn_y += w * vf_load(c[TURN_Y] + at);
    }
    const float total = vf_sum(sums[0]);
    if (!(total > 0)) return 0;
    float s[13];
    for (int t = 1; t < 13; t++) s[t] = vf_sum(sums[t]) / total;
    const float tx = vf_sum(turn_x), ty = vf_sum(turn_y), stretch = expf(s[12]) / (sqrtf(tx * tx + ty * ty) + 1e-20f), prior = limits->tune[6];
    const float xx = s[5] - s[1] * s[1], xy = s[6] - s[1] * s[2], yy = s[7] - s[2] * s[2];
    const float xu = s[8] - s[1] * s[3], yu = s[9] - s[2] * s[3], xv = s[10] - s[1] * s[4], yv = s[11] - s[2] * s[4];
    const float a = (xu + yv + prior * stretch * tx) / (xx + yy + prior), b = (xv - yu + prior * stretch * ty) / (xx + yy + prior);
    const float stiff = limits->tune[7], p = xx + stiff, q = yy + stiff, det = p * q - xy * xy;
    const float right[4] = {xu + stiff * a, yu - stiff * b, xv + stiff * b, yv + stiff * a};
    for (int row = 0; row < 2; row++) {
        float *out = m + 3 * row;
        out[0] = (q * right[2 * row] - xy * right[2 * row + 1]) / det, out[1] = (p * right[2 * row + 1] - xy * right[2 * row]) / det;
        out[2] += s[3 + row] - out[0] * s[1] - out[1] * s[2];
    }
    return total;
}

/* The free votes that agree with a map. They are then spent. */
static float spend(const ballot *all, stretch near, float tolerance, const gr_vote_limits *limits, const float *m) {
    float *const *c = all->column;
    const guess g = guess_of(m, tolerance);
    vf total = {0};
    for (int at = near.first; at < near.last; at += VW) {
        const vf share = agreement(c, at, &g, limits), weight = vf_load(c[FREE] + at);
        total += share * weight;
        vf_store(c[FREE] + at, vf_select(share > limits->tune[11], (vf){0}, weight));
    }
    return vf_sum(total);
}

static int strongest_first(const void *a, const void *b) {
    const gr_placement *x = a, *y = b;
    return x->strength != y->strength ? (x->strength < y->strength) - (x->strength > y->strength) : memcmp(x, y, sizeof *x);
}

/* Sort the placements, and keep the leading few of those that compete for each place. */
static int thin_out(gr_placement *all, int count, float behind) {
    qsort(all, count, sizeof *all, strongest_first);
    int kept = 0;
    for (int i = 0; i < count; i++) {
        const gr_placement *p = all + i;
        int rivals = 0, twins = 0, outrun = 0;
        for (const gr_placement *q = all; q < all + kept; q++) {
            const float dx = p->affine[2] - q->affine[2], dy = p->affine[5] - q->affine[5], shorter = fminf(p->size, q->size);
            if (16 * (dx * dx + dy * dy) < shorter * shorter && p->size + q->size < 3 * shorter)
                rivals++, twins += p->owner == q->owner, outrun |= p->strength < behind * q->strength;
        }
        if (behind == 0 || (rivals < RIVALS && twins < TWINS && !outrun)) all[kept++] = *p;
    }
    return kept;
}

int GR_KERNEL(gr_place)(const gr_vote *votes, int count, const float *sizes, const float *areas, int examples, const gr_vote_limits *limits, int most, gr_placement *out) {
    ballot all = {.starts = calloc(2 * (size_t)examples + 1 + count, sizeof(int32_t)), .band = limits->height / BANDS};
    if (!all.starts) return -1;
    int longest = 0, found = 0, placed = 0;
    for (int i = 0; i < count; i++) all.starts[votes[i].owner + 1]++;
    for (int example = 0; example < examples; example++) {
        const int padded = (all.starts[example + 1] + 15) & ~15;
        longest = padded > longest ? padded : longest;
        all.starts[example + 1] = all.starts[example] + padded;
    }
    const size_t slots = all.starts[examples];
    float *columns = calloc(COLUMNS * slots + 1, sizeof(float));
    bin *bins = malloc((8 * (size_t)longest + 64) * sizeof(bin));
    seed *seeds = malloc((slots + 1) * sizeof(seed));
    if (columns && bins && seeds) {
        for (int c = 0; c < COLUMNS; c++) all.column[c] = columns + c * slots;
        fill_ballot(votes, count, sizes, examples, limits, &all, all.starts + examples + 1, all.starts + 2 * examples + 1);
        for (int example = 0; example < examples; example++)
            if (all.starts[example + 1] > all.starts[example]) found += find_seeds(&all, example, areas[example], limits, bins, seeds + found);
        qsort(seeds, found, sizeof(seed), by_strength);
    } else placed = -1;
    for (int i = 0; i < found && placed < most; i++) {
        float *const *c = all.column;
        const int at = seeds[i].vote, example = seeds[i].owner;
        if (!(c[FREE][at] > 0)) continue;
        const float size = expf(c[LOG_SIZE][at]), a = size * c[TURN_X][at], b = size * c[TURN_Y][at];
        gr_placement p = {{a, -b, c[IX][at] - a * c[EX][at] + b * c[EY][at], b, a, c[IY][at] - b * c[EX][at] - a * c[EY][at]}, .owner = example};
        const stretch near = within_reach(&all, example, p.affine);
        for (int step = 0; step < 3; step++) climb(&all, near, step ? limits->tune[10] : limits->tune[9], limits, p.affine);
        p.votes = spend(&all, near, limits->tune[10], limits, p.affine);
        const float fitted = sqrtf(fabsf(p.affine[0] * p.affine[4] - p.affine[1] * p.affine[3]));
        p.strength = p.votes / expected(fitted, areas[example], limits);
        if (p.votes > 0 && fitted > 0 && fitted < 1e9f) p.size = fitted, out[placed++] = p;
    }
    if (placed > 0) placed = thin_out(out, placed, limits->tune[12]);
    free(all.starts), free(columns), free(bins), free(seeds);
    return placed;
}
