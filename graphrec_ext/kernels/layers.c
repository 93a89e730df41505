/* Convolutions on bytes. Included by the kernels that have learned weights.
 *
 * A map is (rows, columns, channels) of bytes from 0 to 127, so that products are exact at every SIMD
 * level. A layer's output is round(clip(scale * sum + bias, 0, 127)): its batch norm, its rectifier and
 * its next input's scale in one step. A tile of positions by 16 channels stays in registers.
 */
#include "simd.h"
#include "layers.h"

enum { BLOCK = 16, BLOCK_PARTS = BLOCK / VW, POSITIONS = VW / 2, MIDDLE = 64, FULL = 127 };

typedef uint8_t vb __attribute__((vector_size(VW)));

/* `at` is the first pixel, inside any border. */
typedef struct {
    uint8_t *at;
    int rows, side, channels, row;
} map;

GR_INLINE uint8_t *pixel(map m, int y, int x) { return m.at + y * m.row + x * m.channels; }

GR_INLINE map bare(uint8_t *memory, int side, int channels) {
    return (map){memory, side, side, channels, side * channels};
}

GR_INLINE vi to_levels(vf v) { return vi_from(vf_min(vf_max(v, (vf){0}), vf_splat(FULL)) + 0.5f); }

/* From -1 to 1, about MIDDLE. */
GR_INLINE vi signed_levels(vf v) { return to_levels(MIDDLE + (FULL - MIDDLE) * vf_max(v, vf_splat(-1))); }

GR_INLINE vi four_bytes(vi a, vi b, vi c, vi d) { return a | b << 8 | c << 16 | d << 24; }

GR_INLINE void store_block(uint8_t *to, const vi levels[BLOCK_PARTS]) {
#if GR_X86 == 1 /* GCC masks and permutes each half by itself */
    const __m256i words = _mm256_permute4x64_epi64(_mm256_packs_epi32((__m256i)levels[0], (__m256i)levels[1]), 0xd8);
    _mm_storeu_si128((__m128i *)to,
                     _mm_packus_epi16(_mm256_castsi256_si128(words), _mm256_extracti128_si256(words, 1)));
#else
    for (int p = 0; p < BLOCK_PARTS; p++) {
        const vb bytes = __builtin_convertvector(levels[p], vb);
        memcpy(to + p * VW, &bytes, VW);
    }
#endif
}

/* A layer of size over 1 reads the border of `from`. */
static void convolve(const gr_layer *layer, map from, map to) {
    const int run = layer->size * layer->in, reach = layer->size > 1, count = to.rows * to.side;
    for (int first = 0, y = 0, x = 0; first < count; first += POSITIONS) {
        const uint8_t *windows[POSITIONS];
        uint8_t *targets[POSITIONS];
        for (int n = 0; n < POSITIONS; n++) { /* a short tile repeats the last position */
            windows[n] = pixel(from, y * layer->stride - reach, x * layer->stride - reach);
            targets[n] = pixel(to, y, x);
            if (first + n + 1 < count && ++x == to.side) x = 0, y++;
        }
        const int8_t *weights = layer->weights;
        for (int block = 0; block < layer->out; block += BLOCK) {
            vi sums[POSITIONS][BLOCK_PARTS] = {{{0}}};
            for (ptrdiff_t line = 0; line < layer->size * from.row; line += from.row)
                for (ptrdiff_t at = line; at < line + run; at += 8, weights += 8 * BLOCK)
#pragma GCC unroll 8
                    for (int n = 0; n < POSITIONS; n++) {
                        const vi u = vi_splat_bytes(windows[n] + at), v = vi_splat_bytes(windows[n] + at + 4);
#pragma GCC unroll 4
                        for (int p = 0; p < BLOCK_PARTS; p++)
                            sums[n][p] = vi_dot8(sums[n][p], u, vi_load(weights + 4 * p * VW), v,
                                                 vi_load(weights + 4 * (BLOCK + p * VW)));
                    }
#pragma GCC unroll 8
            for (int n = 0; n < POSITIONS; n++) {
                vi levels[BLOCK_PARTS];
#pragma GCC unroll 4
                for (int p = 0; p < BLOCK_PARTS; p++)
                    levels[p] = to_levels(vf_from(sums[n][p]) * vf_load(layer->scale + block + p * VW) +
                                          vf_load(layer->bias + block + p * VW));
                store_block(targets[n] + block, levels);
            }
        }
    }
}
