/* Exact search for all pairs above a similarity, as three sieves.
 *
 * gr_bound and gr_refine evaluate an upper bound on short and on long byte codes; graphrec/api/codes.py
 * proves that a matching pair scores above 0 in both. gr_bound sees every pair, at one product per
 * byte, and is limited by arithmetic. gr_refine and gr_compare see the few survivors, which lie
 * anywhere in memory, so they fetch ahead.
 */
#include "simd.h"

#include "threshold.h"

#define STRIP (VW == 16 ? 4 : 2) /* vectors of entries whose sums fit in the registers */
#define AHEAD 12

/* Set a bit for each entry of a strip that passes, in the masks of a group of queries. */
GR_INLINE void bound_strip(const int8_t *tile, const int32_t *offsets, int lane, ptrdiff_t words,
                           const uint8_t *queries, const int8_t *next, uint64_t masks[GR_QUERY_GROUP]) {
    vi sums[GR_QUERY_GROUP][STRIP];
    for (int q = 0; q < GR_QUERY_GROUP; q++)
        for (int s = 0; s < STRIP; s++) sums[q][s] = vi_load(offsets + lane + s * VW);
    ptrdiff_t word = 0;
    do {
        vi entries[STRIP];
        __builtin_prefetch(next + word * 64, 0, 2);
        for (int s = 0; s < STRIP; s++) entries[s] = vi_load(tile + 4 * (word * GR_TILE + lane + s * VW));
#pragma GCC unroll 6
        for (int q = 0; q < GR_QUERY_GROUP; q++) {
            vi query = vi_splat_bytes(queries + 4 * (q * words + word));
            for (int s = 0; s < STRIP; s++) sums[q][s] = vi_dot4(sums[q][s], query, entries[s]);
        }
    } while (++word < words);
#pragma GCC unroll 6
    for (int q = 0; q < GR_QUERY_GROUP; q++)
        for (int s = 0; s < STRIP; s++) masks[q] |= (uint64_t)vi_above(sums[q][s], vi_splat(0)) << (lane + s * VW);
}

ptrdiff_t GR_KERNEL(gr_bound)(const int8_t *tile, const int32_t *offsets, int32_t first_entry, ptrdiff_t words,
                              const uint8_t *queries, int count, gr_pair *pairs) {
    uint64_t passed[GR_MAX_QUERIES + 1];
    int32_t owners[GR_MAX_QUERIES + 1];
    int rows = 0;
    for (int first = 0; first < count; first += GR_QUERY_GROUP) {
        uint64_t masks[GR_QUERY_GROUP] = {0};
        /* Each group fetches a quarter of the next tile. A prefetch past the last one is harmless. */
        const int8_t *next =
            (const int8_t *)((uintptr_t)tile + words * (4 * GR_TILE + first / GR_QUERY_GROUP % 4 * 64));
        for (int lane = 0; lane < GR_TILE; lane += STRIP * VW)
            bound_strip(tile, offsets, lane, words, queries + 4 * first * words, next, masks);
#pragma GCC unroll 6
        for (int q = 0; q < GR_QUERY_GROUP; q++) { /* no branch: which queries pass cannot be predicted */
            passed[rows] = masks[q];
            owners[rows] = first + q;
            rows += masks[q] != 0;
        }
    }
    ptrdiff_t found = 0;
    for (int row = 0; row < rows && owners[row] < count;) {
        uint64_t mask = passed[row];
        pairs[found++] = (gr_pair){owners[row], first_entry + __builtin_ctzll(mask)};
        passed[row] = mask &= mask - 1;
        row += !mask;
    }
    return found;
}

GR_INLINE void fetch(const void *from, ptrdiff_t bytes) {
    for (ptrdiff_t at = 0; at < bytes; at += 64) __builtin_prefetch((const char *)from + at);
}

ptrdiff_t GR_KERNEL(gr_refine)(const int8_t *entries, const int32_t *offsets, ptrdiff_t bytes, const uint8_t *queries,
                               gr_pair *pairs, ptrdiff_t count) {
    ptrdiff_t kept = 0;
    for (ptrdiff_t i = 0; i < count; i++) {
        if (i + AHEAD < count) fetch(entries + pairs[i + AHEAD].entry * bytes, bytes);
        gr_pair pair = pairs[i];
        const int8_t *entry = entries + pair.entry * bytes;
        const uint8_t *query = queries + pair.query * bytes;
        vi sums = {0};
        for (ptrdiff_t at = 0; at < bytes; at += 4 * VW) sums = vi_dot4(sums, vi_load(query + at), vi_load(entry + at));
        int32_t score = offsets[pair.entry];
        for (int lane = 0; lane < VW; lane++) score += sums[lane];
        pairs[kept] = pair;
        kept += score > 0;
    }
    return kept;
}

void GR_KERNEL(gr_compare)(const gr_table *queries, const gr_table *entries, ptrdiff_t members, ptrdiff_t width,
                           int mean, const gr_pair *pairs, ptrdiff_t count, float *similarities) {
    for (ptrdiff_t i = 0; i < count; i++) {
        for (ptrdiff_t v = 0; v < members && i + 2 < count; v++)
            fetch(entries->descriptors + entries->members[pairs[i + 2].entry * members + v] * width, 4 * width);
        vf sums = {0};
        float rest = 0;
        int shared = 0;
        for (ptrdiff_t v = 0, q = pairs[i].query * members, e = pairs[i].entry * members; v < members; v++) {
            float weight = queries->weights[q + v] * entries->weights[e + v];
            if (weight == 0) continue;
            const float *a = queries->descriptors + queries->members[q + v] * width;
            const float *b = entries->descriptors + entries->members[e + v] * width;
            vf products = {0};
            float tail = 0;
            ptrdiff_t d = 0;
            for (; d + VW <= width; d += VW) products += vf_load(a + d) * vf_load(b + d);
            for (; d < width; d++) tail += a[d] * b[d];
            sums += weight * products;
            rest += weight * tail;
            shared++;
        }
        similarities[i] = (vf_sum(sums) + rest) / (mean && shared ? shared : 1);
    }
}
