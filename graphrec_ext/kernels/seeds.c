/* The first half of the placement vote: from votes to seeds. Included by placements.c.
 *
 * Two matched frames fix a similarity, so each match votes for an example, an angle, a size and a
 * place. Votes are summed in two hashed lattices, half a bin apart, and the fullest bins are the seeds.
 * The cost is linear in the votes. Places in an example are about its centre, in units of its length.
 */
#include "simd.h"
#include "placements.h"

enum { EX, EY, IX, IY, TURN_X, TURN_Y, LOG_SIZE, FREE };
/* An example's votes are sorted by cell: a band of the image's rows. Where it has many, as in a tray of copies,
 * a cell is a band of a strip of columns in an octave of sizes, so that what a seed reads does not grow with
 * the image. */
enum { BANDS = 256, STRIPS = 256, OCTAVES = 8, CELLS = OCTAVES * STRIPS * BANDS };
enum { STRIP_WIDTH = 64 }; /* pixels of the finest view, and the size at which the first octave starts */
enum { CROWDED = 4096 };   /* votes; fewer are read sooner than their cells are found */
enum { SEEDS_EACH = 6 };   /* tried for each placement that is wanted: a strong object fills many bins */

/* A bin is wide enough to hold most of the votes of an object that has turned in depth. */
#define BIN_TURNS 8       /* to the circle */
#define BIN_LOG_SIZE 0.6f /* nearly an octave */
#define BIN_PLACE 0.3f    /* of the object's length */

#define TURN_SLACK 0.45f /* radians; a lone vote may stray this far from the search, */
#define SIZE_SLACK 1.3f  /* and by this factor */
#define FULL_AREA 6000   /* pixels; a smaller object draws fewer votes, */
#define AREA_POWER 0.8f  /* as this power of its area */
#define BIN_OFFSET 32768 /* keeps bins' numbers positive, so that a conversion is a floor */

typedef struct {
    uint32_t key;
    float weight, heaviest;
    int32_t vote;
} bin;

/* atan2, by a cubic that is within 0.005 radians in one octant. */
GR_INLINE vf vf_angle(vf x, vf y) {
    const vf ax = vf_abs(x), ay = vf_abs(y), t = vf_min(ax, ay) / (vf_max(ax, ay) + 1e-20f);
    vf angle = t * (0.97239f - 0.19195f * t * t);
    angle = vf_select(ay > ax, 1.5707963f - angle, angle);
    angle = vf_select(x < 0.0f, 3.1415927f - angle, angle);
    return vf_select(y < 0.0f, -angle, angle);
}

/* The floor, plus BIN_OFFSET. */
GR_INLINE vi bin_of(vf v) { return vi_from(vf_min(vf_max(v, vf_splat(-30000)), vf_splat(30000)) + (float)BIN_OFFSET); }

GR_INLINE int step_of(float at, int steps) { return at >= steps - 1 ? steps - 1 : at > 0 ? (int)at : 0; }

GR_INLINE int band_of(const gr_ballot *all, float y) { return step_of(y * all->per_band, BANDS); }

/* Strips are twice as wide in each octave. */
GR_INLINE int strip_of(const gr_ballot *all, int octave, float x) {
    return octave * STRIPS + step_of(x * all->per_strip / (1 << octave), STRIPS);
}

GR_INLINE int octave_of(const gr_ballot *all, float size) {
    return 31 - __builtin_clz(step_of(size * all->per_strip, 1 << OCTAVES) | 1);
}

GR_INLINE int is_crowded(const gr_ballot *all, int example) {
    return all->starts[example + 1] - all->starts[example] > CROWDED;
}

GR_INLINE int cell_of(const gr_ballot *all, const gr_vote *vote, const gr_shape *shapes) {
    const gr_frame e = vote->example, q = vote->image;
    if (!is_crowded(all, vote->owner)) return band_of(all, q.y);
    const float size = shapes[vote->owner].size * sqrtf((q.dx * q.dx + q.dy * q.dy) / (e.dx * e.dx + e.dy * e.dy));
    return strip_of(all, octave_of(all, size), q.x) * BANDS + band_of(all, q.y);
}

/* Puts small and slender objects on a par with large ones, which draw more votes, right or wrong. */
GR_INLINE float strength_of(float votes, float size, float fill, const gr_vote_limits *limits) {
    const float pixels = size / limits->pixel, seen = fill * pixels * pixels / FULL_AREA;
    const float strength = votes / sqrtf(fill * (seen < 1 ? powf(seen, AREA_POWER) : 1));
    return strength < 1e30f ? strength : 0;
}

static int stronger_seed(const void *a, const void *b) {
    const gr_seed *x = a, *y = b;
    return x->strength != y->strength ? (x->strength < y->strength) - (x->strength > y->strength) : x->vote - y->vote;
}

/* One pass of a radix sort of the votes' numbers, by the digit of their cells that has this unit. */
GR_INLINE void order_by_digit(const int32_t *cells, int count, const int unit, const int digits, const int32_t *from,
                              int32_t *order) {
    int32_t firsts[OCTAVES * STRIPS + 1];
    memset(firsts, 0, (digits + 1) * sizeof(int32_t));
    for (int i = 0; i < count; i++) firsts[cells[i] / unit % digits + 1]++;
    for (int digit = 0; digit < digits; digit++) firsts[digit + 1] += firsts[digit];
    for (int n = 0; n < count; n++) {
        const int i = from ? from[n] : n;
        order[firsts[cells[i] / unit % digits]++] = i;
    }
}

/* `next` has room for a number for each example, and three for each vote. */
static void sort_votes(const gr_vote *votes, int count, const gr_shape *shapes, int examples, int any_crowded,
                       gr_ballot *all, int32_t *next) {
    int32_t *cells = next + examples, *order = cells + count;
    for (int i = 0; i < count; i++) cells[i] = cell_of(all, votes + i, shapes);
    order_by_digit(cells, count, 1, BANDS, NULL, order);
    if (any_crowded) order_by_digit(cells, count, BANDS, OCTAVES * STRIPS, order, order + count), order += count;
    memcpy(next, all->starts, examples * sizeof(int32_t));
    float *const *c = all->column;
    for (int n = 0; n < count; n++) {
        const gr_vote *vote = votes + order[n];
        if (all->starts[vote->owner + 1] == all->starts[vote->owner]) continue;
        const gr_frame e = vote->example, q = vote->image;
        const gr_shape shape = shapes[vote->owner];
        const int at = next[vote->owner]++;
        const float shrink = 1 / shape.size, grow = shape.size / (e.dx * e.dx + e.dy * e.dy);
        c[EX][at] = (e.x - shape.x) * shrink;
        c[EY][at] = (e.y - shape.y) * shrink;
        c[IX][at] = q.x;
        c[IY][at] = q.y;
        c[TURN_X][at] = (q.dx * e.dx + q.dy * e.dy) * grow;
        c[TURN_Y][at] = (q.dy * e.dx - q.dx * e.dy) * grow;
        c[FREE][at] = vote->weight;
        all->cells[at] = cells[order[n]];
    }
    for (int example = 0; example < examples; example++)
        for (int at = next[example]; at < all->starts[example + 1]; at++) all->cells[at] = CELLS;
}

/* Split each vote's similarity into a turn and a size, and void those outside the search. */
static void screen_votes(const gr_ballot *all, int example, float length, const gr_vote_limits *limits) {
    float *const *c = all->column;
    const float least_cosine = limits->turn + TURN_SLACK < M_PI ? cosf(limits->turn + TURN_SLACK) : -2;
    const float smallest = limits->smallest * length / SIZE_SLACK,
                largest = fminf(limits->largest * length * SIZE_SLACK, 1e9f);
    for (int at = all->starts[example]; at < all->starts[example + 1]; at += VW) {
        const vf x = vf_load(c[TURN_X] + at), y = vf_load(c[TURN_Y] + at), size = vf_sqrt(x * x + y * y);
        const vi sought = (size > smallest) & (size <= largest) & (x >= least_cosine * size);
        const vf safe = vf_select(sought, size, vf_splat(1));
        vf_store(c[TURN_X] + at, vf_select(sought, x / safe, (vf){0}));
        vf_store(c[TURN_Y] + at, vf_select(sought, y / safe, (vf){0}));
        vf_store(c[LOG_SIZE] + at, vf_log(safe));
        vf_store(c[FREE] + at, vf_select(sought, vf_load(c[FREE] + at), (vf){0}));
    }
}

/* One example's seeds: the heaviest vote of each bin that holds more than one. */
static int seeds_of(const gr_ballot *all, int example, float fill, const gr_vote_limits *limits, bin *bins,
                    gr_seed *seeds) {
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
            const vf x = vf_load(c[TURN_X] + at), y = vf_load(c[TURN_Y] + at), ex = vf_load(c[EX] + at),
                     ey = vf_load(c[EY] + at);
            const vf log_size = vf_load(c[LOG_SIZE] + at), size = vf_exp(log_size);
            const vi step = bin_of(log_size * (1 / BIN_LOG_SIZE) + half),
                     turn = bin_of(vf_angle(x, y) * (BIN_TURNS / 6.2831853f) + half) % BIN_TURNS;
            const vf across = vf_exp((half - 0.5f - vf_from(step - BIN_OFFSET)) * BIN_LOG_SIZE) * (1 / BIN_PLACE);
            const vi column = bin_of((vf_load(c[IX] + at) - size * (x * ex - y * ey)) * across + half);
            const vi row = bin_of((vf_load(c[IY] + at) - size * (y * ex + x * ey)) * across + half);
            /* Any large odd multipliers would mix as well. A key is never 0, which marks an empty slot. */
            const vi keys =
                (column * 0x2c1b3c6d + row * 0x297a2d39 + ((step * BIN_TURNS + turn) * 2 + lattice) * 0x61c88647) | 1;
            for (; voting; voting &= voting - 1) {
                const int lane = __builtin_ctz(voting);
                const uint32_t key = keys[lane];
                const float weight = c[FREE][at + lane];
                uint32_t slot = key * 0x9e3779b1u >> (32 - bits); /* Fibonacci hashing */
                while (bins[slot].key && bins[slot].key != key) slot = (slot + 1) & ((1 << bits) - 1);
                bin *b = bins + slot;
                if (b->key && b->weight == b->heaviest && found < last - first) seeds[found++].vote = slot;
                b->key = key, b->weight += weight;
                if (!(weight <= b->heaviest)) b->heaviest = weight, b->vote = at + lane;
            }
        }
    for (int i = 0; i < found; i++) {
        const bin *b = bins + seeds[i].vote;
        seeds[i] = (gr_seed){strength_of(b->weight, expf(c[LOG_SIZE][b->vote]), fill, limits), b->vote, example};
    }
    return found;
}

/* Sort the seeds that can matter; most are far too weak. Returns how many that is.
 * The histogram is of a positive float's exponent and first three bits, which rise with it. */
static int sort_seeds(gr_seed *seeds, int count, int needed) {
    int32_t histogram[2048] = {0}, bits;
    for (int i = 0; i < count; i++) memcpy(&bits, &seeds[i].strength, 4), histogram[bits >> 20 & 2047]++;
    int least = 2047, kept = 0;
    for (int above = histogram[least]; least && above < needed;) above += histogram[--least];
    for (int i = 0; i < count; i++) {
        memcpy(&bits, &seeds[i].strength, 4);
        if ((bits >> 20 & 2047) >= least) seeds[kept++] = seeds[i];
    }
    qsort(seeds, kept, sizeof(gr_seed), stronger_seed);
    return kept;
}

int GR_KERNEL(gr_find_seeds)(const gr_vote *votes, int count, const gr_shape *shapes, int examples,
                             const gr_vote_limits *limits, gr_ballot *all) {
    *all = (gr_ballot){.starts = malloc((2 * (size_t)examples + 1 + 3 * (size_t)count) * sizeof(int32_t)),
                       .per_band = BANDS / limits->height,
                       .per_strip = 1 / (STRIP_WIDTH * limits->pixel)};
    if (!all->starts) return -1;
    int32_t *starts = all->starts;
    int longest = 0, found = 0;
    memset(starts, 0, (examples + 1) * sizeof(int32_t));
    for (int i = 0; i < count; i++) starts[votes[i].owner + 1]++;
    for (int example = 0; example < examples; example++) {
        const int padded = starts[example + 1] > 1 ? (starts[example + 1] + 15) & ~15 : 0; /* a seed needs two */
        longest = padded > longest ? padded : longest;
        starts[example + 1] = starts[example] + padded;
    }
    const size_t slots = starts[examples];
    all->column[0] = calloc((GR_VOTE_COLUMNS + 1) * slots + 1, sizeof(float));
    all->seeds = malloc((slots + 1) * sizeof(gr_seed));
    bin *bins = all->column[0] && all->seeds ? malloc((8 * (size_t)longest + 64) * sizeof(bin)) : NULL;
    if (!bins) return -1;
    for (int c = 1; c < GR_VOTE_COLUMNS; c++) all->column[c] = all->column[0] + c * slots;
    all->cells = (int32_t *)(all->column[0] + GR_VOTE_COLUMNS * slots);
    sort_votes(votes, count, shapes, examples, longest > CROWDED, all, starts + examples + 1);
    for (int example = 0; example < examples; example++) {
        if (starts[example + 1] == starts[example]) continue;
        screen_votes(all, example, shapes[example].size, limits);
        found += seeds_of(all, example, shapes[example].fill, limits, bins, all->seeds + found);
    }
    all->count = sort_seeds(all->seeds, found, SEEDS_EACH * limits->most);
    free(bins);
    return 0;
}
