/* Exact nearest-neighbour search in a tree of boxes, for points whose first coordinates matter most.
 *
 * A point may have further coordinates of which only the length, its tail t, is known. With d the
 * distance over the known coordinates, the true distance D between a point and the query obeys
 *
 *     d^2 <= D^2 <= d^2 + (t + t')^2.
 *
 * The least upper bound so far, widened by the band, prunes by the lower one: whole subtrees by the
 * distance to their box, and leaves as soon as a partial sum is past it. Nothing is approximate.
 *
 * A query costs from a few leaves, for data of low intrinsic dimension, up to one pass over all.
 */
#include "simd.h"

#include "exact.h"

#define PARTS (GR_FAN / VW)
#define DEEPEST 9

typedef struct {
    const gr_tree *tree;
    const float *query;
    float tail, band, upper, bound;            /* the least upper bound, and the same widened; both squared */
    ptrdiff_t sizes[DEEPEST], firsts[DEEPEST]; /* for each level from the leaves up: its size and first box */
    ptrdiff_t found, products;
    int32_t *places;
    float *squares;
} Search;

/* The lanes at or under the bound. Floats that are not negative order as their bits do. */
GR_INLINE unsigned within(const vf *squares, float bound) {
    unsigned beyond = 0;
    for (int p = 0; p < PARTS; p++) beyond |= vi_above((vi)squares[p], (vi)vf_splat(bound)) << (p * VW);
    return ~beyond & ((1u << GR_FAN) - 1);
}

GR_INLINE unsigned existing(ptrdiff_t left) { return (1u << (left < GR_FAN ? left : GR_FAN)) - 1; }

GR_INLINE const float *chunk_of(const Search *s, int chunk, ptrdiff_t leaf) {
    return s->tree->leaves + (chunk * s->sizes[0] + leaf) * GR_CHUNK * GR_FAN;
}

GR_INLINE void add_chunk(const Search *s, int chunk, ptrdiff_t leaf, vf *sums) {
    const float *values = chunk_of(s, chunk, leaf), *query = s->query + chunk * GR_CHUNK;
    for (int p = 0; p < PARTS; p++) {
        vf pair[2] = {sums[p], {0}};
#pragma GCC unroll 8
        for (int i = 0; i < GR_CHUNK; i++) {
            vf gap = vf_load(values + i * GR_FAN + p * VW) - query[i];
            pair[i & 1] += gap * gap;
        }
        sums[p] = pair[0] + pair[1];
    }
}

/* Scan some leaves of a node side by side, chunk by chunk, so that their loads overlap. */
static void scan(Search *s, ptrdiff_t node, unsigned leaves) {
    vf sums[GR_FAN][PARTS];
    for (unsigned bits = leaves; bits; bits &= bits - 1) memset(sums[__builtin_ctz(bits)], 0, sizeof sums[0]);
    for (int chunk = 0; leaves && chunk < s->tree->coordinates / GR_CHUNK; chunk++)
        for (unsigned bits = leaves; bits; bits &= bits - 1) {
            int child = __builtin_ctz(bits);
            add_chunk(s, chunk, node * GR_FAN + child, sums[child]);
            s->products += GR_CHUNK * GR_FAN;
            leaves ^= (unsigned)!within(sums[child], s->bound) << child;
        }
    for (; leaves; leaves &= leaves - 1) {
        int child = __builtin_ctz(leaves);
        ptrdiff_t first = (node * GR_FAN + child) * GR_FAN;
        float squares[GR_FAN];
        memcpy(squares, sums[child], sizeof squares);
        for (unsigned bits = within(sums[child], s->bound) & existing(s->tree->count - first); bits; bits &= bits - 1) {
            int lane = __builtin_ctz(bits);
            float tails = s->tree->tails[first + lane] + s->tail, upper = squares[lane] + tails * tails;
            if (upper < s->upper) {
                float reach = (sqrtf(upper) + s->band) * (1 + 1e-5f); /* covers the rounding of the sums */
                s->upper = upper, s->bound = reach * reach;
            }
            s->places[s->found] = (int32_t)(first + lane);
            s->squares[s->found] = squares[lane];
            s->found += squares[lane] <= s->bound;
        }
    }
}

/* Search under a node whose children are on `level`, nearest box first. */
static void descend(Search *s, int level, ptrdiff_t node) {
    const int boxed = s->tree->boxed;
    const float *box = s->tree->boxes + (s->firsts[level] + node) * boxed * 2 * GR_FAN;
    vf sums[PARTS] = {0};
    for (int i = 0; i < boxed; i++, box += 2 * GR_FAN)
        for (int p = 0; p < PARTS; p++) {
            vf at = vf_splat(s->query[i]);
            vf gap = vf_min(vf_max(at, vf_load(box + p * VW)), vf_load(box + GR_FAN + p * VW)) - at;
            sums[p] += gap * gap;
        }
    s->products += boxed * GR_FAN;
    unsigned open = existing(s->sizes[level] - node * GR_FAN);
    while ((open &= within(sums, s->bound))) {
        if (!level && s->found) {
            scan(s, node, open);
            return;
        }
        int32_t keys[GR_FAN], least = INT32_MAX;
        memcpy(keys, sums, sizeof keys);
        for (int i = 0; i < GR_FAN; i++) {
            int32_t key = open >> i & 1 ? (keys[i] & 0x7fffffe0) | i : INT32_MAX;
            least = key < least ? key : least;
        }
        int child = least & (GR_FAN - 1);
        open ^= 1u << child;
        if (level) descend(s, level - 1, node * GR_FAN + child);
        else scan(s, node, 1u << child);
    }
}

ptrdiff_t GR_KERNEL(gr_shortlist)(const gr_tree *tree, const float *query, float tail, float band, int32_t *places,
                                  float *squares, int64_t *products) {
    Search s = {tree, query, tail, band, INFINITY, INFINITY, .places = places, .squares = squares};
    int level = 0;
    s.sizes[0] = (tree->count + GR_FAN - 1) / GR_FAN;
    for (; s.sizes[level] > GR_FAN; level++) {
        s.sizes[level + 1] = (s.sizes[level] + GR_FAN - 1) / GR_FAN;
        s.firsts[level + 1] = s.firsts[level] + s.sizes[level + 1];
    }
    descend(&s, level, 0);
    *products += s.products;
    ptrdiff_t kept = 0;
    for (ptrdiff_t i = 0; i < s.found; i++) {
        places[kept] = places[i], squares[kept] = squares[i];
        kept += squares[i] <= s.bound;
    }
    return kept;
}
