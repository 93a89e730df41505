/* Approximate search among unit vectors held as bytes, in inverted lists.
 *
 * Queries are grouped by the list that they probe and compared several at a time with a block of 16
 * entries, so a list is read from memory once. In a large model that reading is the limit, so blocks
 * are fetched well ahead, across the ends of lists. There is no heap and no branch on the data: each
 * query keeps the best entry of each of the 16 lanes. Its best match is always among those, and its
 * k best are unless two of them share a lane. Integer sums make every SIMD level agree exactly.
 * They fit in 16 bits, since an entry's length is about GR_ENTRY_SCALE and a query's half of that.
 *
 * Entries may be narrowed to 4 bits a number, which halves the memory that they take and that a search reads.
 */
#include "simd.h"
#include "lists.h"

enum { MOST_TOGETHER = 8, TOGETHER = VW == 16 ? MOST_TOGETHER : 4, LEAD_BYTES = 12288 };
enum { ALONG = 16 };             /* how much more an error along an entry costs; it cuts a neighbour's error in cosine by a third */
enum { SPAN = VW == 8 ? 2 : 1 }; /* vectors of a block that share a query's broadcast */
enum { ROWS = VW == 16 ? 8 : 4, STRIP = 3 }; /* of a product whose sums fit in the registers */

void GR_KERNEL(gr_quantise)(const float *rows, const float *offset, ptrdiff_t count, int width,
                            int8_t *restrict codes) {
    for (ptrdiff_t i = 0; i < count; i++, rows += width, codes += width) {
        vf squares = {0};
        for (int d = 0; d < width; d += VW) {
            const vf v = vf_load(rows + d) - vf_load(offset + d);
            squares += v * v;
        }
        const float scale = GR_ENTRY_SCALE / sqrtf(vf_sum(squares) + 1e-30f);
        for (int d = 0; d < width; d += VW) {
            typedef int8_t bytes __attribute__((vector_size(VW)));
            const vf v =
                vf_min(vf_max((vf_load(rows + d) - vf_load(offset + d)) * scale, vf_splat(-127)), vf_splat(127));
            const bytes narrow = __builtin_convertvector(vi_from(v + 128.5f) - 128, bytes);
            memcpy(codes + d, &narrow, VW);
        }
    }
}

/* ROWS rows times a few vectors of the matrix's columns. */
GR_INLINE void multiply_strip(const float *const *rows, int width, const float *matrix, int dimensions,
                              const int vectors, float *out) {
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
void GR_KERNEL(gr_project)(const float *rows, ptrdiff_t count, int width, const float *matrix, const float *offset,
                           int dimensions, int8_t *codes) {
    float products[ROWS * GR_WIDEST];
    for (ptrdiff_t first = 0; first < count; first += ROWS) {
        const int some = count - first < ROWS ? count - first : ROWS;
        const float *block[ROWS];
        for (int r = 0; r < ROWS; r++) block[r] = rows + (first + (r < some ? r : 0)) * width;
        int column = 0;
        for (; column + STRIP * VW <= dimensions; column += STRIP * VW)
            multiply_strip(block, width, matrix + column, dimensions, STRIP, products + column);
        for (; column < dimensions; column += VW)
            multiply_strip(block, width, matrix + column, dimensions, 1, products + column);
        GR_KERNEL(gr_quantise)(products, offset, some, dimensions, codes + first * dimensions);
    }
}

/* Round codes to 4 bits a number (see lists.h). A query that matters lies near the entry, so an error along the
 * entry costs more than one across it. Each number is therefore rounded to make
 * error^2 + ALONG (error of the entry's product with itself so far)^2 / length^2 least. That takes integers and one
 * division, so every SIMD level agrees. */
void GR_KERNEL(gr_narrow)(const int8_t *codes, ptrdiff_t count, int width, int step, uint8_t *halves) {
    const int softness = GR_ENTRY_SCALE * GR_ENTRY_SCALE / ALONG;
    for (ptrdiff_t first = 0; first < count; first += VW, codes += VW * width, halves += VW * width / 2) {
        const int some = count - first < VW ? count - first : VW;
        int32_t numbers[GR_WIDEST][VW];
        for (int i = 0; i < VW; i++)
            for (int d = 0; d < width; d++) numbers[d][i] = i < some ? codes[i * width + d] : 0;
        vi along = {0};
        for (int d = 0; d < width; d++) {
            const vi x = vi_load(numbers[d]), weight = x * x + softness;
            const vf steps = vf_from((x + 8 * step) * weight - x * along) / vf_from(step * weight);
            const vi n = vi_from(vf_min(vf_max(steps, vf_splat(0)), vf_splat(15)));
            along += (n * step - 15 * step / 2 - x) * x;
            vi_store(numbers[d], n);
        }
        for (int i = 0; i < some; i++)
            for (int d = 0; d < width; d += 8)
                for (int k = 0; k < 4; k++)
                    halves[(i * width + d) / 2 + k] = numbers[d + k][i] | numbers[d + 4 + k][i] << 4;
    }
}

typedef struct {
    const gr_lists *lists;
    int8_t *halves; /* the codes, halved so that byte products cannot saturate */
    int32_t *bias;  /* cancels the entries' offset */
    int32_t *scores, *ids;
} search;

GR_INLINE int block_bytes(const gr_lists *lists) { return lists->width * lists->bits * GR_BLOCK / 8; }

GR_INLINE void fetch_block(const gr_lists *lists, size_t block) {
    const int size = block_bytes(lists);
    for (int at = 0; at < size; at += 64) __builtin_prefetch(lists->bytes + block * size + at);
    __builtin_prefetch(lists->ids + block * GR_BLOCK);
}

/* A few queries against one list. With each block, one of those in `ahead` is fetched, unless that is NULL. */
GR_INLINE void scan_list(const search *s, int list, const int32_t *who, const int together, const int bits,
                         const int32_t *ahead) {
    const gr_lists *lists = s->lists;
    const int width = lists->width;
    const int8_t *codes[MOST_TOGETHER];
    for (int q = 0; q < together; q++) codes[q] = s->halves + (size_t)who[q] * width;
    for (int lane = 0; lane < GR_BLOCK; lane += SPAN * VW, ahead = NULL) {
        vi best[MOST_TOGETHER][SPAN], best_id[MOST_TOGETHER][SPAN], sums[MOST_TOGETHER][SPAN];
        for (int q = 0; q < together; q++)
            for (int v = 0; v < SPAN; v++) {
                const size_t at = (size_t)who[q] * GR_BLOCK + lane + v * VW;
                best[q][v] = vi_load(s->scores + at);
                best_id[q][v] = vi_load(s->ids + at);
            }
        for (size_t block = lists->starts[list], last = lists->starts[list + 1]; block < last; block++) {
            if (ahead) fetch_block(lists, *ahead++);
            const uint8_t *bytes = lists->bytes + block * block_bytes(lists) + 4 * lane;
            for (int q = 0; q < together; q++)
                for (int v = 0; v < SPAN; v++) sums[q][v] = vi_splat(s->bias[who[q]]);
            for (int first = 0; first < width; first += 16)
#pragma GCC unroll 4
                for (ptrdiff_t d = first; d < (ptrdiff_t)first + 16; d += 4) {
                    vi entries[SPAN];
                    for (int v = 0; v < SPAN; v++)
                        entries[v] = bits == 8
                                         ? vi_load(bytes + d * GR_BLOCK + 4 * v * VW)
                                         : vi_load(bytes + (first / 2 + (d - first) / 8 * 4) * GR_BLOCK + 4 * v * VW) >>
                                                   (d - first) % 8 &
                                               0x0f0f0f0f;
#pragma GCC unroll 8
                    for (int q = 0; q < together; q++) {
                        const vi query = vi_splat_bytes(codes[q] + d);
                        for (int v = 0; v < SPAN; v++) sums[q][v] = vi_short_dot4(sums[q][v], entries[v], query);
                    }
                }
#pragma GCC unroll 2
            for (int v = 0; v < SPAN; v++) {
                const vi id = vi_load(lists->ids + block * GR_BLOCK + lane + v * VW);
#pragma GCC unroll 8
                for (int q = 0; q < together; q++) {
                    const vi total = vi_short_total(sums[q][v]), better = (total > best[q][v]) & (id >= 0);
                    best[q][v] = vi_select(better, total, best[q][v]);
                    best_id[q][v] = vi_select(better, id, best_id[q][v]);
                }
            }
        }
        for (int q = 0; q < together; q++)
            for (int v = 0; v < SPAN; v++) {
                const size_t at = (size_t)who[q] * GR_BLOCK + lane + v * VW;
                vi_store(s->scores + at, best[q][v]);
                vi_store(s->ids + at, best_id[q][v]);
            }
    }
}

/* All the queries that probe one list. Each size of group has code of its own, with its sums in registers. */
GR_INLINE void scan_groups(const search *s, int list, const int32_t *who, int count, const int bits,
                           const int32_t *ahead) {
    for (; count >= TOGETHER; count -= TOGETHER, who += TOGETHER, ahead = NULL)
        scan_list(s, list, who, TOGETHER, bits, ahead);
#define GROUP(size)                                                                                                    \
    case size:                                                                                                         \
        if (size < TOGETHER) scan_list(s, list, who, size, bits, ahead);                                               \
        break;
    switch (count) {
        GROUP(1)
        GROUP(2)
        GROUP(3)
        GROUP(4)
        GROUP(5)
        GROUP(6)
        GROUP(7)
    }
}

static void halve_codes(const int8_t *restrict codes, int count, int width, int bits, int8_t *restrict halves,
                        int32_t *restrict bias) {
    for (size_t i = 0; i < (size_t)count * width; i++) halves[i] = (codes[i] + 1) >> 1;
    for (int i = 0; i < count; i++, halves += width) {
        int sum = 0;
        for (int d = 0; d < width; d++) sum += halves[d];
        bias[i] = short_start(bits == 8 ? -128 * sum : -15 * sum >> 1);
    }
}

/* Sort the queries into `who` by the list that they probe; `ends` closes each list's run.
 * Returns the number of lists that are `wanted`. */
static int group_by_list(const int32_t *probes, int count, int each, int lists, int32_t *who, int32_t *ends,
                         int32_t *wanted) {
    int distinct = 0;
    memset(ends, 0, (lists + 1) * sizeof(int32_t));
    for (int i = 0; i < count * each; i++)
        if ((uint32_t)probes[i] < (uint32_t)lists) ends[probes[i] + 1]++;
    for (int list = 0, before = 0; list < lists; list++) {
        wanted[distinct] = list, distinct += ends[list + 1] > 0;
        ends[list + 1] = before += ends[list + 1];
    }
    for (int i = 0; i < count; i++, probes += each)
        for (int p = 0; p < each; p++)
            if ((uint32_t)probes[p] < (uint32_t)lists) who[ends[probes[p]]++] = i;
    return distinct;
}

/* Every block that will be read, in order, and then `lead` more. Writes up to 16 past the blocks. */
static void list_blocks(const gr_lists *lists, const int32_t *wanted, int distinct, int lead, int32_t *blocks) {
    for (int n = 0; n < distinct; n++) {
        const int first = lists->starts[wanted[n]], length = lists->starts[wanted[n] + 1] - first;
        for (int done = 0; done < length; done += 16)
            for (int at = done; at < done + 16; at += VW) vi_store(blocks + at, vi_lanes() + (first + at));
        blocks += length;
    }
    memset(blocks, 0, lead * sizeof(int32_t));
}

/* Improve `scores` and `ids`, each (count, 16), with the lists in `probes`, (count, each).
 * A probe that names no list is passed over. Returns -1 when memory runs out. */
int GR_KERNEL(gr_scan)(const gr_lists *lists, const int8_t *codes, const int32_t *probes, int count, int each,
                       int32_t *scores, int32_t *ids) {
    const int lead = LEAD_BYTES / block_bytes(lists);
    const size_t total = (size_t)count * each,
                 numbers = 2 * total + lists->lists + 2 + count + lists->starts[lists->lists] + lead + 16;
    int32_t *who = malloc(numbers * sizeof(int32_t) + (size_t)count * lists->width);
    if (!who) return -1;
    int32_t *wanted = who + total, *ends = wanted + total + 1, *bias = ends + lists->lists + 1, *blocks = bias + count;
    const search s = {lists, (int8_t *)(who + numbers), bias, scores, ids};
    halve_codes(codes, count, lists->width, lists->bits, s.halves, bias);
    const int distinct = group_by_list(probes, count, each, lists->lists, who, ends, wanted);
    list_blocks(lists, wanted, distinct, lead, blocks);
    for (int n = 0, at = 0; n < distinct; n++) {
        const int list = wanted[n];
        if (lists->bits == 8) scan_groups(&s, list, who + at, ends[list] - at, 8, blocks + lead);
        else scan_groups(&s, list, who + at, ends[list] - at, 4, blocks + lead);
        at = ends[list];
        blocks += lists->starts[list + 1] - lists->starts[list];
    }
    free(who);
    return 0;
}

/* The best `each` of every query's 16 lanes, in order, by counting the lanes that beat each one.
 * `step` is what one unit of the entries stands for. */
void GR_KERNEL(gr_leaders)(const int32_t *scores, const int32_t *ids, int count, int each, int step,
                           float *similarities, int32_t *leaders) {
    for (int i = 0; i < count; i++, scores += GR_BLOCK, ids += GR_BLOCK, similarities += each, leaders += each) {
        int32_t rank[GR_BLOCK], lane_at[GR_BLOCK];
        for (int p = 0; p < GR_BLOCK; p += VW) {
            const vi mine = vi_load(scores + p) * GR_BLOCK + (vi_lanes() + p);
            vi beaten = {0};
            for (int lane = 0; lane < GR_BLOCK; lane++) beaten -= vi_splat(scores[lane] * GR_BLOCK + lane) > mine;
            vi_store(rank + p, beaten);
        }
        for (int lane = 0; lane < GR_BLOCK; lane++) lane_at[rank[lane]] = lane;
        for (int n = 0; n < each; n++)
            leaders[n] = ids[lane_at[n]],
            similarities[n] = scores[lane_at[n]] * step * (2.0f / GR_ENTRY_SCALE / GR_ENTRY_SCALE);
    }
}
