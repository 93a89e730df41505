/* Approximate search among unit vectors held as bytes, in inverted lists.
 *
 * Queries are grouped by the list that they probe and compared four at a time with a block of 16
 * entries, so a list is read from memory once. There is no heap and no branch on the data: each
 * query keeps the best entry of each of the 16 lanes. Its best match is always among those, and its
 * k best are unless two of them share a lane. Integer sums make every SIMD level agree exactly.
 */
#include "simd.h"
#include "lists.h"

enum { PARTS = GR_BLOCK / VW };
enum { ROWS = VW == 16 ? 8 : 4, STRIP = 3 }; /* of a product whose sums fit in the registers */

void GR_KERNEL(gr_quantise)(const float *rows, const float *offset, ptrdiff_t count, int width, int8_t *restrict codes) {
    for (ptrdiff_t i = 0; i < count; i++, rows += width, codes += width) {
        vf squares = {0};
        for (int d = 0; d < width; d += VW) {
            const vf v = vf_load(rows + d) - vf_load(offset + d);
            squares += v * v;
        }
        const float scale = GR_ENTRY_SCALE / sqrtf(vf_sum(squares) + 1e-30f);
        for (int d = 0; d < width; d += VW) {
            typedef int8_t bytes __attribute__((vector_size(VW)));
            const vf v = vf_min(vf_max((vf_load(rows + d) - vf_load(offset + d)) * scale, vf_splat(-127)), vf_splat(127));
            const bytes narrow = __builtin_convertvector(vi_from(v + 128.5f) - 128, bytes);
            memcpy(codes + d, &narrow, VW);
        }
    }
}

/* ROWS rows times a few vectors of the matrix's columns. */
GR_INLINE void multiply_strip(const float *const *rows, int width, const float *matrix, int dimensions, const int vectors, float *out) {
    vf sums[ROWS][STRIP];
    for (int r = 0; r < ROWS; r++)
        for (int v = 0; v < vectors; v++) sums[r][v] = (vf){0};
    for (ptrdiff_t d = 0; d < width; d++, matrix += dimensions)
#pragma GCC unroll 8
        for (int r = 0; r < ROWS; r++)
            for (int v = 0; v < vectors; v++) sums[r][v] += rows[r][d] * vf_load(matrix + v * VW);
    for (int r = 0; r < ROWS; r++)
        for (int v = 0; v < vectors; v++) vf_store(out + r * dimensions + v * VW, sums[r][v]);
}

/* gr_quantise of the rows times a (width, dimensions) matrix. A row's code does not depend on its neighbours. */
void GR_KERNEL(gr_project)(const float *rows, ptrdiff_t count, int width, const float *matrix, const float *offset, int dimensions, int8_t *codes) {
    float products[ROWS * GR_WIDEST];
    for (ptrdiff_t first = 0; first < count; first += ROWS) {
        const int some = count - first < ROWS ? count - first : ROWS;
        const float *block[ROWS];
        for (int r = 0; r < ROWS; r++) block[r] = rows + (first + (r < some ? r : 0)) * width;
        int column = 0;
        for (; column + STRIP * VW <= dimensions; column += STRIP * VW) multiply_strip(block, width, matrix + column, dimensions, STRIP, products + column);
        for (; column < dimensions; column += VW) multiply_strip(block, width, matrix + column, dimensions, 1, products + column);
        GR_KERNEL(gr_quantise)(products, offset, some, dimensions, codes + first * dimensions);
    }
}

/* Up to four queries against one list. */
GR_INLINE void scan_list(const gr_lists *lists, int list, const int8_t *halves, const int32_t *bias, const int32_t *who, const int together, ptrdiff_t lead, int32_t *scores, int32_t *ids) {
    const int width = lists->width;
    const int8_t *codes[4];
    for (int q = 0; q < together; q++) codes[q] = halves + (size_t)who[q] * width;
    for (int p = 0; p < PARTS; p++) {
        vi best[4], best_id[4];
        for (int q = 0; q < together; q++) best[q] = vi_load(scores + (size_t)who[q] * GR_BLOCK + p * VW), best_id[q] = vi_load(ids + (size_t)who[q] * GR_BLOCK + p * VW);
        for (size_t block = lists->starts[list]; block < (size_t)lists->starts[list + 1]; block++) {
            const uint8_t *bytes = lists->bytes + block * width * GR_BLOCK + p * 4 * VW;
            vi first[4], second[4]; /* two chains each, to hide the multiplier's latency */
            for (int q = 0; q < together; q++) first[q] = vi_splat(bias[who[q]]), second[q] = (vi){0};
            for (int d = 0; d < width; d += 8) {
                if (p == 0) __builtin_prefetch((const void *)((uintptr_t)bytes + lead + d * GR_BLOCK)), __builtin_prefetch((const void *)((uintptr_t)bytes + lead + d * GR_BLOCK + 64));
                const vi a = vi_load(bytes + d * GR_BLOCK), b = vi_load(bytes + (d + 4) * GR_BLOCK);
                for (int q = 0; q < together; q++) first[q] = vi_dot4(first[q], a, vi_splat_bytes(codes[q] + d)), second[q] = vi_dot4(second[q], b, vi_splat_bytes(codes[q] + d + 4));
            }
            const vi id = vi_load(lists->ids + block * GR_BLOCK + p * VW);
            for (int q = 0; q < together; q++) {
                const vi score = first[q] + second[q], better = (score > best[q]) & (id >= 0);
                best[q] = vi_select(better, score, best[q]), best_id[q] = vi_select(better, id, best_id[q]);
            }
        }
        for (int q = 0; q < together; q++) vi_store(scores + (size_t)who[q] * GR_BLOCK + p * VW, best[q]), vi_store(ids + (size_t)who[q] * GR_BLOCK + p * VW, best_id[q]);
    }
}

/* Improve `scores` and `ids`, each (count, 16), with the lists in `probes`, (count, each).
 * A probe that names no list is passed over. Returns -1 when memory runs out. */
int GR_KERNEL(gr_scan)(const gr_lists *lists, const int8_t *codes, const int32_t *probes, int count, int each, int32_t *scores, int32_t *ids) {
    const int width = lists->width, total = count * each;
    int32_t *ends = malloc(((size_t)lists->lists + 1 + total + count) * sizeof(int32_t) + (size_t)count * width);
    if (!ends) return -1;
    int32_t *who = ends + lists->lists + 1, *bias = who + total;
    int8_t *restrict halves = (int8_t *)(bias + count); /* halved, so that byte products cannot saturate */
    for (size_t i = 0; i < (size_t)count * width; i++) halves[i] = (codes[i] + 1) >> 1;
    for (int i = 0; i < count; i++) {
        int sum = 0;
        for (int d = 0; d < width; d++) sum += halves[(size_t)i * width + d];
        bias[i] = -128 * sum;
    }
    memset(ends, 0, (lists->lists + 1) * sizeof(int32_t));
    for (int i = 0; i < total; i++)
        if ((uint32_t)probes[i] < (uint32_t)lists->lists) ends[probes[i] + 1]++;
    for (int list = 0; list < lists->lists; list++) ends[list + 1] += ends[list];
    for (int i = 0; i < count; i++)
        for (int p = 0; p < each; p++)
            if ((uint32_t)probes[i * each + p] < (uint32_t)lists->lists) who[ends[probes[i * each + p]]++] = i;
    for (int list = 0, at = 0, ahead = 0; list < lists->lists; list++) {
        if (at == ends[list]) continue;
        for (ahead = list + 1; ahead < lists->lists && ends[ahead] == ends[list];) ahead++;
        /* The first pass over this list fetches the next, so that memory and arithmetic overlap. */
        ptrdiff_t lead = ((ptrdiff_t)lists->starts[ahead] - lists->starts[list]) * width * GR_BLOCK;
        __builtin_prefetch(lists->ids + (size_t)lists->starts[ahead] * GR_BLOCK);
        for (; at + 4 <= ends[list]; at += 4) scan_list(lists, list, halves, bias, who + at, 4, lead, scores, ids), lead = 0;
        for (; at + 2 <= ends[list]; at += 2) scan_list(lists, list, halves, bias, who + at, 2, lead, scores, ids), lead = 0;
        for (; at < ends[list]; at++) scan_list(lists, list, halves, bias, who + at, 1, lead, scores, ids), lead = 0;
    }
    free(ends);
    return 0;
}

/* The best `each` of every query's 16 lanes, in order, by counting the lanes that beat each one. */
void GR_KERNEL(gr_leaders)(const int32_t *scores, const int32_t *ids, int count, int each, float *similarities, int32_t *leaders) {
    for (int i = 0; i < count; i++, scores += GR_BLOCK, ids += GR_BLOCK, similarities += each, leaders += each) {
        int32_t rank[GR_BLOCK], lane_at[GR_BLOCK];
        for (int p = 0; p < GR_BLOCK; p += VW) {
            const vi mine = vi_load(scores + p) * GR_BLOCK + (vi_lanes() + p);
            vi beaten = {0};
            for (int lane = 0; lane < GR_BLOCK; lane++) beaten -= vi_splat(scores[lane] * GR_BLOCK + lane) > mine;
            vi_store(rank + p, beaten);
        }
        for (int lane = 0; lane < GR_BLOCK; lane++) lane_at[rank[lane]] = lane;
        for (int n = 0; n < each; n++) leaders[n] = ids[lane_at[n]], similarities[n] = scores[lane_at[n]] * (2.0f / GR_ENTRY_SCALE / GR_ENTRY_SCALE);
    }
}
