/* The placement vote. Two matched frames fix a similarity, so each match votes for an example, an
 * angle, a size and a place.
 *
 * Votes are summed in two hashed lattices, half a bin apart. The fullest bins are seeds; each climbs
 * to a weighted affine fit of the votes that agree with it, and takes those votes out of play for
 * weaker seeds. The cost is linear in the votes, plus for each seed one example's votes in its rows.
 * Places in an example are about its centre, in units of its length.
 */
#include "simd.h"
#include "placements.h"

enum { EX, EY, IX, IY, TURN_X, TURN_Y, LOG_SIZE, FREE, COLUMNS };
enum { BANDS = 256, RIVALS = 10, TWINS = 5 };
#define BIN_TURNS 8
#define BIN_LOG_SIZE 0.6f
#define BIN_PLACE 0.3f    /* of the object's length, as are the next two */
#define FIRST_REACH 0.25f /* how far a vote may lie from the seed's map, */
#define REACH 0.16f       /* and from a fitted one */
#define OUTRUN 0.15f      /* a placement with less than this share of a rival's strength is dropped */

typedef struct { uint32_t key; float weight, heaviest; int32_t vote; } bin;
typedef struct { float strength; int32_t vote, owner; } seed;
typedef struct { int first, last; } stretch;

/* The votes by example, padded to whole vectors, and within each by band of the image's rows. */
typedef struct { float *column[COLUMNS]; int32_t *starts; float per_band; } ballot;

/* An affine map with its turn and size, and the inverse square of its reach. */
typedef struct { float m[6], x, y, log_size, near; } guess;

/* Within 0.005 radians. */
GR_INLINE vf vf_angle(vf x, vf y) {
    const vf ax = vf_abs(x), ay = vf_abs(y), t = vf_min(ax, ay) / (vf_max(ax, ay) + 1e-20f);
    vf angle = t * (0.97239f - 0.19195f * t * t);
    angle = vf_select(ay > ax, 1.5707963f - angle, angle);
    angle = vf_select(x < 0.0f, 3.1415927f - angle, angle);
    return vf_select(y < 0.0f, -angle, angle);
}

/* The floor, plus 32768. */
GR_INLINE vi bin_of(vf v) { return vi_from(vf_min(vf_max(v, vf_splat(-30000)), vf_splat(30000)) + 32768.0f); }

GR_INLINE int band_of(const ballot *all, float y) {
    const float band = y * all->per_band;
    return band >= BANDS - 1 ? BANDS - 1 : band > 0 ? (int)band : 0;
}

/* Puts small and slender objects on a par with large ones, which draw more votes, right or wrong. */
GR_INLINE float strength_of(float votes, float size, float fill, const gr_vote_limits *limits) {
    const float pixels = size / limits->pixel, seen = fill * pixels * pixels / 6000;
    const float strength = votes / sqrtf(fill * (seen < 1 ? powf(seen, 0.8f) : 1));
    return strength < 1e30f ? strength : 0;
}

static int stronger_seed(const void *a, const void *b) {
    const seed *x = a, *y = b;
    return x->strength != y->strength ? (x->strength < y->strength) - (x->strength > y->strength) : x->vote - y->vote;
}

static int stronger_placement(const void *a, const void *b) {
    const gr_placement *x = a, *y = b;
    return x->strength != y->strength ? (x->strength < y->strength) - (x->strength > y->strength) : memcmp(x, y, sizeof *x);
}

static void sort_votes(const gr_vote *votes, int count, const gr_shape *shapes, int examples, ballot *all, int32_t *next, int32_t *order) {
    int32_t firsts[BANDS + 1] = {0};
    for (int i = 0; i < count; i++) firsts[band_of(all, votes[i].image.y) + 1]++;
    for (int band = 0; band < BANDS; band++) firsts[band + 1] += firsts[band];
    for (int i = 0; i < count; i++) order[firsts[band_of(all, votes[i].image.y)]++] = i;
    memcpy(next, all->starts, examples * sizeof(int32_t));
    float *const *c = all->column;
    for (int n = 0; n < count; n++) {
        const gr_vote *vote = votes + order[n];
        const gr_frame e = vote->example, q = vote->image;
        const gr_shape shape = shapes[vote->owner];
        const int at = next[vote->owner]++;
        const float shrink = 1 / shape.size, grow = shape.size / (e.dx * e.dx + e.dy * e.dy);
        c[EX][at] = (e.x - shape.x) * shrink, c[EY][at] = (e.y - shape.y) * shrink, c[IX][at] = q.x, c[IY][at] = q.y;
        c[TURN_X][at] = (q.dx * e.dx + q.dy * e.dy) * grow, c[TURN_Y][at] = (q.dy * e.dx - q.dx * e.dy) * grow, c[FREE][at] = vote->weight;
    }
    for (int example = 0; example < examples; example++)
        for (int at = next[example]; at < all->starts[example + 1]; at++) c[IY][at] = BANDS / all->per_band;
}

/* Split each vote's similarity into a turn and a size, and void those outside the search. */
static void screen_votes(const ballot *all, int example, float length, const gr_vote_limits *limits) {
    float *const *c = all->column;
    const float least_cosine = limits->turn + 0.45f < M_PI ? cosf(limits->turn + 0.45f) : -2;
    const float smallest = limits->smallest * length / 1.3f, largest = fminf(limits->largest * length * 1.3f, 1e9f);
    for (int at = all->starts[example]; at < all->starts[example + 1]; at += VW) {
        const vf x = vf_load(c[TURN_X] + at), y = vf_load(c[TURN_Y] + at), size = vf_sqrt(x * x + y * y);
        const vi sought = (size > smallest) & (size <= largest) & (x >= least_cosine * size);
        const vf safe = vf_select(sought, size, vf_splat(1));
        vf_store(c[TURN_X] + at, vf_select(sought, x / safe, (vf){0})), vf_store(c[TURN_Y] + at, vf_select(sought, y / safe, (vf){0}));
        vf_store(c[LOG_SIZE] + at, vf_log(safe)), vf_store(c[FREE] + at, vf_select(sought, vf_load(c[FREE] + at), (vf){0}));
    }
}

/* One example's seeds: the heaviest vote of each bin that holds more than one. */
static int find_seeds(const ballot *all, int example, float fill, const gr_vote_limits *limits, bin *bins, seed *seeds) {
    float *const *c = all->column;
    const int first = all->starts[example], last = all->starts[example + 1];
    int bits = 6, found = 0;
    while (1 << bits < 4 * (last - first)) bits++;
    memset(bins, 0, sizeof(bin) << bits);
    for (int lattice = 0; lattice < 2; lattice++)
        for (int at = first; at < last; at += VW) {
            unsigned voting = vi_above((vi)vf_load(c[FREE] + at), (vi){0});
            if (!voting) continue;
            const float half = 0.5f * lattice;
            const vf x = vf_load(c[TURN_X] + at), y = vf_load(c[TURN_Y] + at), ex = vf_load(c[EX] + at), ey = vf_load(c[EY] + at);
            const vf log_size = vf_load(c[LOG_SIZE] + at), size = vf_exp(log_size);
            const vi step = bin_of(log_size * (1 / BIN_LOG_SIZE) + half), turn = bin_of(vf_angle(x, y) * (BIN_TURNS / 6.2831853f) + half) % BIN_TURNS;
            const vf across = vf_exp((half - 0.5f - vf_from(step - 32768)) * BIN_LOG_SIZE) * (1 / BIN_PLACE);
            const vi column = bin_of((vf_load(c[IX] + at) - size * (x * ex - y * ey)) * across + half);
            const vi row = bin_of((vf_load(c[IY] + at) - size * (y * ex + x * ey)) * across + half);
            const vi keys = (column * 0x2c1b3c6d + row * 0x297a2d39 + ((step * BIN_TURNS + turn) * 2 + lattice) * 0x61c88647) | 1;
            for (; voting; voting &= voting - 1) {
                const int lane = __builtin_ctz(voting);
                const uint32_t key = keys[lane];
                const float weight = c[FREE][at + lane];
                uint32_t slot = key * 0x9e3779b1u >> (32 - bits);
                while (bins[slot].key && bins[slot].key != key) slot = (slot + 1) & ((1 << bits) - 1);
                bin *b = bins + slot;
                if (b->key && b->weight == b->heaviest && found < last - first) seeds[found++].vote = slot;
                b->key = key, b->weight += weight;
                if (!(weight <= b->heaviest)) b->heaviest = weight, b->vote = at + lane;
            }
        }
    for (int i = 0; i < found; i++) {
        const bin *b = bins + seeds[i].vote;
        seeds[i] = (seed){strength_of(b->weight, expf(c[LOG_SIZE][b->vote]), fill, limits), b->vote, example};
    }
    return found;
}

/* Sort the seeds that can matter; most are far too weak. Returns how many that is. */
static int sort_seeds(seed *seeds, int count, int needed) {
    int32_t histogram[2048] = {0}, bits;
    for (int i = 0; i < count; i++) memcpy(&bits, &seeds[i].strength, 4), histogram[bits >> 20 & 2047]++;
    int least = 2047, kept = 0;
    for (int above = histogram[least]; least && above < needed;) above += histogram[--least];
    for (int i = 0; i < count; i++) {
        memcpy(&bits, &seeds[i].strength, 4);
        if ((bits >> 20 & 2047) >= least) seeds[kept++] = seeds[i];
    }
    qsort(seeds, kept, sizeof(seed), stronger_seed);
    return kept;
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

GR_INLINE guess guess_of(const float *m, float reach) {
    const float x = m[0] + m[4], y = m[3] - m[1], length = sqrtf(x * x + y * y) + 1e-20f, size = length / 2;
    return (guess){{m[0], m[1], m[2], m[3], m[4], m[5]}, x / length, y / length, logf(size), 1 / (reach * reach * size * size)};
}

/* How well votes agree with a map in place, direction and size: from 0 to 1. */
GR_INLINE vf agreement(float *const *c, int at, const guess *g) {
    const vf ex = vf_load(c[EX] + at), ey = vf_load(c[EY] + at);
    const vf dx = vf_load(c[IX] + at) - (g->m[0] * ex + g->m[1] * ey + g->m[2]), dy = vf_load(c[IY] + at) - (g->m[3] * ex + g->m[4] * ey + g->m[5]);
    const vf size = vf_load(c[LOG_SIZE] + at) - g->log_size, turn = 1.0f - vf_load(c[TURN_X] + at) * g->x - vf_load(c[TURN_Y] + at) * g->y;
    const vf closeness = vf_max(1.0f - (dx * dx + dy * dy) * g->near - 1.5f * (size * size + turn), (vf){0});
    return closeness * closeness;
}

/* One step towards the affine map of the agreeing votes. Where they lie too close together to show
 * it, their own turns and sizes give the similarity, and the similarity gives the rest. */
static void climb(const ballot *all, stretch near, float reach, float *m) {
    enum { W, X, Y, U, V, XX, XY, YY, XU, YU, XV, YV, SIZE, TX, TY, SUMS };
    const float trust_frames = 0.01f, stiffness = 0.02f;
    float *const *c = all->column;
    const guess g = guess_of(m, reach);
    vf sums[SUMS] = {{0}};
    for (int at = near.first; at < near.last; at += VW) {
        const vf w = agreement(c, at, &g) * vf_load(c[FREE] + at);
        if (!vi_above((vi)w, (vi){0})) continue;
        const vf x = vf_load(c[EX] + at), y = vf_load(c[EY] + at), u = vf_load(c[IX] + at) - m[2], v = vf_load(c[IY] + at) - m[5];
        const vf terms[SUMS] = {vf_splat(1), x, y, u, v, x * x, x * y, y * y, x * u, y * u, x * v, y * v, vf_load(c[LOG_SIZE] + at), vf_load(c[TURN_X] + at), vf_load(c[TURN_Y] + at)};
#pragma GCC unroll 16
        for (int t = 0; t < SUMS; t++) sums[t] += w * terms[t];
    }
    float s[SUMS];
    for (int t = 0; t < SUMS; t++) s[t] = vf_sum(sums[t]) / vf_sum(sums[W]);
    if (!(s[W] > 0)) return;
    const float own = trust_frames * expf(s[SIZE]) / (sqrtf(s[TX] * s[TX] + s[TY] * s[TY]) + 1e-20f);
    const float xx = s[XX] - s[X] * s[X], xy = s[XY] - s[X] * s[Y], yy = s[YY] - s[Y] * s[Y];
    const float xu = s[XU] - s[X] * s[U], yu = s[YU] - s[Y] * s[U], xv = s[XV] - s[X] * s[V], yv = s[YV] - s[Y] * s[V];
    const float a = (xu + yv + own * s[TX]) / (xx + yy + trust_frames), b = (xv - yu + own * s[TY]) / (xx + yy + trust_frames);
    const float p = xx + stiffness, q = yy + stiffness, det = p * q - xy * xy;
    const float right[2][2] = {{xu + stiffness * a, yu - stiffness * b}, {xv + stiffness * b, yv + stiffness * a}};
    for (int row = 0; row < 2; row++, m += 3) {
        m[0] = (q * right[row][0] - xy * right[row][1]) / det, m[1] = (p * right[row][1] - xy * right[row][0]) / det;
        m[2] += s[U + row] - m[0] * s[X] - m[1] * s[Y];
    }
}

/* The free votes that agree with a map. They are then spent. */
static float spend(const ballot *all, stretch near, const float *m) {
    float *const *c = all->column;
    const guess g = guess_of(m, REACH);
    vf total = {0};
    for (int at = near.first; at < near.last; at += VW) {
        const vf share = agreement(c, at, &g), weight = vf_load(c[FREE] + at);
        total += share * weight;
        vf_store(c[FREE] + at, vf_select(share > 0.1f, (vf){0}, weight));
    }
    return vf_sum(total);
}

/* Returns whether the seed gave a placement. */
static int follow_up(const ballot *all, seed from, gr_shape shape, const gr_vote_limits *limits, gr_placement *out) {
    float *const *c = all->column;
    const int at = from.vote;
    if (!(c[FREE][at] > 0)) return 0;
    const float a = expf(c[LOG_SIZE][at]) * c[TURN_X][at], b = expf(c[LOG_SIZE][at]) * c[TURN_Y][at];
    float m[6] = {a, -b, c[IX][at] - a * c[EX][at] + b * c[EY][at], b, a, c[IY][at] - b * c[EX][at] - a * c[EY][at]};
    const stretch near = within_reach(all, from.owner, m);
    for (int step = 0; step < 3; step++) climb(all, near, step ? REACH : FIRST_REACH, m);
    const float votes = spend(all, near, m), size = sqrtf(m[0] * m[4] - m[1] * m[3]);
    *out = (gr_placement){{[8] = 1}, m[2], m[5], size, votes, strength_of(votes, size, shape.fill, limits), from.owner};
    for (int row = 0; row < 6; row += 3) {
        out->matrix[row] = m[row] / shape.size, out->matrix[row + 1] = m[row + 1] / shape.size;
        out->matrix[row + 2] = m[row + 2] - out->matrix[row] * shape.x - out->matrix[row + 1] * shape.y;
    }
    return out->strength > 0 && size > 0 && size + fabsf(m[2]) + fabsf(m[5]) < 1e9f;
}

/* Of sorted placements, keep the leading few that compete for each place. `before` chains those in a band. */
static int thin_out(const ballot *bands, gr_placement *all, int count, int32_t *before) {
    int32_t last[BANDS];
    int kept = 0;
    memset(last, -1, sizeof last);
    for (int i = 0; i < count; i++) {
        const gr_placement p = all[i];
        int rivals = 0, twins = 0, outrun = 0;
        for (int band = band_of(bands, p.y - p.size / 4); band <= band_of(bands, p.y + p.size / 4); band++)
            for (int other = last[band]; other >= 0; other = before[other]) {
                const gr_placement *q = all + other;
                const float dx = p.x - q->x, dy = p.y - q->y, shorter = p.size < q->size ? p.size : q->size;
                if (16 * (dx * dx + dy * dy) < shorter * shorter && p.size + q->size < 3 * shorter)
                    rivals++, twins += p.owner == q->owner, outrun |= p.strength < OUTRUN * q->strength;
            }
        if (rivals >= RIVALS || twins >= TWINS || outrun) continue;
        before[kept] = last[band_of(bands, p.y)], last[band_of(bands, p.y)] = kept;
        all[kept++] = p;
    }
    return kept;
}

int GR_KERNEL(gr_place)(const gr_vote *votes, int count, const gr_shape *shapes, int examples, const gr_vote_limits *limits, gr_placement *out) {
    ballot all = {.starts = calloc(2 * (size_t)examples + 1 + count, sizeof(int32_t)), .per_band = BANDS / limits->height};
    if (!all.starts) return -1;
    int32_t *order = all.starts + 2 * examples + 1;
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
        sort_votes(votes, count, shapes, examples, &all, all.starts + examples + 1, order);
        for (int example = 0; example < examples; example++) {
            if (all.starts[example + 1] == all.starts[example]) continue;
            screen_votes(&all, example, shapes[example].size, limits);
            found += find_seeds(&all, example, shapes[example].fill, limits, bins, seeds + found);
        }
        found = sort_seeds(seeds, found, 6 * limits->most); /* a strong object fills many bins */
        for (int i = 0; i < found && placed < limits->most && placed < count; i++) placed += follow_up(&all, seeds[i], shapes[seeds[i].owner], limits, out + placed);
        qsort(out, placed, sizeof *out, stronger_placement);
        if (limits->thin) placed = thin_out(&all, out, placed, order);
    } else placed = -1;
    free(all.starts), free(columns), free(bins), free(seeds);
    return placed;
}
