/* The second half of the placement vote: from seeds to placements.
 *
 * Each seed climbs to a weighted affine fit of the votes that agree with it, and takes those votes out
 * of play for weaker seeds. Its cost is that of its example's votes in the cells that it can reach.
 */
#include "seeds.c"

enum { RIVALS = 10, REPEATS = 5 };      /* the most placements kept at one place, and the most of one example */
enum { CLIMBS = 3 };                    /* steps from a seed to its fit */
enum { SAME_PLACE = 4, SAME_SIZE = 2 }; /* rivals lie within a length over the first, at sizes within the second */
#define FIRST_REACH 0.25f               /* how far a vote may lie from the seed's map, in lengths of the object, */
#define REACH 0.16f                     /* and from a fitted one */
#define OUTRUN 0.15f                    /* a placement with less than this share of a rival's strength is dropped */
#define EXTENT 0.9f                     /* of its length; no vote of an object lies further from its centre */
#define FRAME_COST 1.5f                 /* in agreement, of a squared log size and of 1 - cos(turn) */
#define TRUST_FRAMES 0.01f              /* the votes' own frames count as a spread of this variance, */
#define STIFFNESS 0.02f                 /* and the similarity as this one against the affine map */
#define SPENT 0.1f                      /* a vote that agrees better belongs to this placement alone */

typedef struct {
    int first, last;
} stretch;

/* The votes that a seed can reach, in some octaves: stretches of whole vectors, in order and apart. */
typedef struct {
    float left, right;
    int example, top, bottom, lowest, highest, count;
    stretch each[OCTAVES * STRIPS];
} vicinity;

#define FOR_EACH_VECTOR(at, near)                                                                                      \
    for (const stretch *run = near->each; run < near->each + near->count; run++)                                       \
        for (int at = run->first; at < run->last; at += VW)

/* An affine map with its turn and size, and the inverse square of its reach. */
typedef struct {
    float m[6], x, y, log_size, near;
} guess;

static int stronger_placement(const void *a, const void *b) {
    const gr_placement *x = a, *y = b;
    return x->strength != y->strength ? (x->strength < y->strength) - (x->strength > y->strength)
                                      : memcmp(x, y, sizeof *x);
}

/* The first vote from `low` up to `high` that lies in this cell or a later one. */
static int first_in(const int32_t *cells, int low, int high, int cell) {
    while (low < high) {
        const int middle = low + (high - low) / 2;
        if (cells[middle] < cell) low = middle + 1;
        else high = middle;
    }
    return low;
}

static void within_reach(const gr_ballot *all, int example, const float *m, vicinity *near) {
    const float across = EXTENT * (fabsf(m[0]) + fabsf(m[1])), down = EXTENT * (fabsf(m[3]) + fabsf(m[4]));
    near->left = m[2] - across, near->right = m[2] + across;
    near->top = band_of(all, m[5] - down), near->bottom = band_of(all, m[5] + down);
    near->example = example, near->lowest = near->highest = -1;
}

/* Fill a vicinity with the votes that can agree with this size. That is exact: see FRAME_COST in `agreement`. */
static void gather(const gr_ballot *all, float size, vicinity *near) {
    const int crowded = is_crowded(all, near->example), end = all->starts[near->example + 1];
    const float factor = expf(1 / sqrtf(FRAME_COST));
    const int lowest = crowded ? octave_of(all, size / factor) : 0,
              highest = crowded ? octave_of(all, size * factor) : 0;
    if (lowest == near->lowest && highest == near->highest) return;
    near->lowest = lowest, near->highest = highest, near->count = 0;
    for (int octave = lowest, done = all->starts[near->example]; octave <= highest; octave++) {
        const int last = crowded ? strip_of(all, octave, near->right) : 0;
        for (int strip = crowded ? strip_of(all, octave, near->left) : 0; strip <= last; strip++) {
            const int first = first_in(all->cells, done, end, strip * BANDS + near->top);
            done = (first_in(all->cells, first, end, strip * BANDS + near->bottom + 1) + 15) & ~15;
            near->each[near->count++] = (stretch){first & ~15, done};
        }
    }
}

GR_INLINE guess guess_of(const float *m, float reach) {
    const float x = m[0] + m[4], y = m[3] - m[1], length = sqrtf(x * x + y * y) + 1e-20f, size = length / 2;
    return (guess){
        {m[0], m[1], m[2], m[3], m[4], m[5]}, x / length, y / length, logf(size), 1 / (reach * reach * size * size)};
}

/* How well votes agree with a map in place, direction and size: from 0 to 1. */
GR_INLINE vf agreement(float *const *c, int at, const guess *g) {
    const vf ex = vf_load(c[EX] + at), ey = vf_load(c[EY] + at);
    const vf dx = vf_load(c[IX] + at) - (g->m[0] * ex + g->m[1] * ey + g->m[2]),
             dy = vf_load(c[IY] + at) - (g->m[3] * ex + g->m[4] * ey + g->m[5]);
    const vf size = vf_load(c[LOG_SIZE] + at) - g->log_size,
             turn = 1.0f - vf_load(c[TURN_X] + at) * g->x - vf_load(c[TURN_Y] + at) * g->y;
    const vf closeness = vf_max(1.0f - (dx * dx + dy * dy) * g->near - FRAME_COST * (size * size + turn), (vf){0});
    return closeness * closeness;
}

/* One step towards the affine map of the agreeing votes. Where they lie too close together to show
 * it, their own turns and sizes give the similarity, and the similarity gives the rest. */
static void climb(const gr_ballot *all, vicinity *near, float reach, float *m) {
    enum { W, X, Y, U, V, XX, XY, YY, XU, YU, XV, YV, SIZE, TX, TY, SUMS };
    float *const *c = all->column;
    const guess g = guess_of(m, reach);
    gather(all, expf(g.log_size), near);
    vf sums[SUMS] = {{0}};
    FOR_EACH_VECTOR(at, near) {
        const vf w = agreement(c, at, &g) * vf_load(c[FREE] + at);
        if (!vi_above((vi)w, (vi){0})) continue;
        const vf x = vf_load(c[EX] + at), y = vf_load(c[EY] + at), u = vf_load(c[IX] + at) - m[2],
                 v = vf_load(c[IY] + at) - m[5];
        const vf terms[SUMS] = {vf_splat(1),
                                x,
                                y,
                                u,
                                v,
                                x * x,
                                x * y,
                                y * y,
                                x * u,
                                y * u,
                                x * v,
                                y * v,
                                vf_load(c[LOG_SIZE] + at),
                                vf_load(c[TURN_X] + at),
                                vf_load(c[TURN_Y] + at)};
#pragma GCC unroll 16
        for (int t = 0; t < SUMS; t++) sums[t] += w * terms[t];
    }
    float s[SUMS];
    for (int t = 0; t < SUMS; t++) s[t] = vf_sum(sums[t]) / vf_sum(sums[W]);
    if (!(s[W] > 0)) return;
    const float own = TRUST_FRAMES * expf(s[SIZE]) / (sqrtf(s[TX] * s[TX] + s[TY] * s[TY]) + 1e-20f);
    const float xx = s[XX] - s[X] * s[X], xy = s[XY] - s[X] * s[Y], yy = s[YY] - s[Y] * s[Y];
    const float xu = s[XU] - s[X] * s[U], yu = s[YU] - s[Y] * s[U], xv = s[XV] - s[X] * s[V], yv = s[YV] - s[Y] * s[V];
    const float a = (xu + yv + own * s[TX]) / (xx + yy + TRUST_FRAMES),
                b = (xv - yu + own * s[TY]) / (xx + yy + TRUST_FRAMES);
    const float p = xx + STIFFNESS, q = yy + STIFFNESS, det = p * q - xy * xy;
    const float right[2][2] = {{xu + STIFFNESS * a, yu - STIFFNESS * b}, {xv + STIFFNESS * b, yv + STIFFNESS * a}};
    for (int row = 0; row < 2; row++, m += 3) {
        m[0] = (q * right[row][0] - xy * right[row][1]) / det;
        m[1] = (p * right[row][1] - xy * right[row][0]) / det;
        m[2] += s[U + row] - m[0] * s[X] - m[1] * s[Y];
    }
}

/* The free votes that agree with a map. They are then spent. */
static float spend(const gr_ballot *all, vicinity *near, const float *m) {
    float *const *c = all->column;
    const guess g = guess_of(m, REACH);
    gather(all, expf(g.log_size), near);
    vf total = {0};
    FOR_EACH_VECTOR(at, near) {
        const vf share = agreement(c, at, &g), weight = vf_load(c[FREE] + at);
        total += share * weight;
        vf_store(c[FREE] + at, vf_select(share > SPENT, (vf){0}, weight));
    }
    return vf_sum(total);
}

/* Returns whether the seed gave a placement. */
static int follow_up(const gr_ballot *all, gr_seed from, gr_shape shape, const gr_vote_limits *limits,
                     gr_placement *out) {
    float *const *c = all->column;
    const int at = from.vote;
    if (!(c[FREE][at] > 0)) return 0;
    const float a = expf(c[LOG_SIZE][at]) * c[TURN_X][at], b = expf(c[LOG_SIZE][at]) * c[TURN_Y][at];
    float m[6] = {a, -b, c[IX][at] - a * c[EX][at] + b * c[EY][at], b, a, c[IY][at] - b * c[EX][at] - a * c[EY][at]};
    vicinity near;
    within_reach(all, from.owner, m, &near);
    for (int step = 0; step < CLIMBS; step++) climb(all, &near, step ? REACH : FIRST_REACH, m);
    const float votes = spend(all, &near, m), size = sqrtf(m[0] * m[4] - m[1] * m[3]);
    *out = (gr_placement){{[8] = 1}, m[2], m[5], size, votes, strength_of(votes, size, shape.fill, limits), from.owner};
    for (int row = 0; row < 6; row += 3) {
        out->matrix[row] = m[row] / shape.size;
        out->matrix[row + 1] = m[row + 1] / shape.size;
        out->matrix[row + 2] = m[row + 2] - out->matrix[row] * shape.x - out->matrix[row + 1] * shape.y;
    }
    return out->strength > 0 && size > 0 && size + fabsf(m[2]) + fabsf(m[5]) < 1e9f;
}

/* Of sorted placements, keep the leading few that compete for each place. `before` chains those in a band. */
static int thin_out(const gr_ballot *bands, gr_placement *all, int count, int32_t *before) {
    int32_t last[BANDS];
    int kept = 0;
    memset(last, -1, sizeof last);
    for (int i = 0; i < count; i++) {
        const gr_placement p = all[i];
        int rivals = 0, repeats = 0, outrun = 0;
        for (int band = band_of(bands, p.y - p.size / SAME_PLACE); band <= band_of(bands, p.y + p.size / SAME_PLACE);
             band++)
            for (int other = last[band]; other >= 0; other = before[other]) {
                const gr_placement *q = all + other;
                const float dx = p.x - q->x, dy = p.y - q->y, shorter = p.size < q->size ? p.size : q->size;
                if (SAME_PLACE * SAME_PLACE * (dx * dx + dy * dy) < shorter * shorter &&
                    p.size + q->size < (1 + SAME_SIZE) * shorter)
                    rivals++, repeats += p.owner == q->owner, outrun |= p.strength < OUTRUN * q->strength;
            }
        if (rivals >= RIVALS || repeats >= REPEATS || outrun) continue;
        before[kept] = last[band_of(bands, p.y)];
        last[band_of(bands, p.y)] = kept;
        all[kept++] = p;
    }
    return kept;
}

/* The ballot with the strongest seed that is still unused, or NULL. */
static gr_ballot *strongest(gr_ballot *const *ballots, int count) {
    gr_ballot *best = NULL;
    for (int i = 0; i < count; i++) {
        gr_ballot *each = ballots[i];
        if (each->used < each->count && (!best || each->seeds[each->used].strength > best->seeds[best->used].strength))
            best = each;
    }
    return best;
}

int GR_KERNEL(gr_place)(gr_ballot *const *ballots, int count, const gr_shape *shapes, const gr_vote_limits *limits,
                        gr_placement *out) {
    int placed = 0;
    gr_ballot *from;
    for (int tried = 0;
         tried < SEEDS_EACH * limits->most && placed < limits->most && (from = strongest(ballots, count)); tried++) {
        const gr_seed seed = from->seeds[from->used++];
        placed += follow_up(from, seed, shapes[seed.owner], limits, out + placed);
    }
    qsort(out, placed, sizeof *out, stronger_placement);
    if (!limits->thin || !placed) return placed;
    int32_t *before = malloc(placed * sizeof(int32_t));
    placed = before ? thin_out(ballots[0], out, placed, before) : -1;
    free(before);
    return placed;
}
