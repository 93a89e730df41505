/* The vector types and the few primitives that differ between levels. Include it first in a kernel.
 * All code after it may use the level's instructions, so none of it may run at load: see tables.h.
 *
 * `vf` and `vi` hold VW floats or 32-bit integers and take C's operators. Stored layouts must not
 * depend on VW: pad to 16 lanes, which every level divides.
 */
#ifndef GR_SIMD_H
#define GR_SIMD_H

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "levels.h"

#if defined(__x86_64__)
#include <immintrin.h>
#define GR_X86 GR_LEVEL
#else
#define GR_X86 (-1)
#endif
#if defined(__aarch64__)
#include <arm_neon.h>
#endif

#if GR_X86 == 2
#define VW 16
#if defined(__clang__)
#pragma clang attribute push(__attribute__((target("avx2,fma,avx512f,avx512bw,avx512dq,avx512vl,avx512vnni"))),        \
                             apply_to = function)
#else
#pragma GCC target("avx2,fma,avx512f,avx512bw,avx512dq,avx512vl,avx512vnni,prefer-vector-width=512")
#endif
#elif GR_X86 == 1
#define VW 8
#if defined(__clang__)
#pragma clang attribute push(__attribute__((target("avx2,fma"))), apply_to = function)
#else
#pragma GCC target("avx2,fma")
#endif
#else
#define VW 4
#endif

#define GR_INLINE static inline __attribute__((always_inline))

typedef float vf __attribute__((vector_size(4 * VW)));
typedef int32_t vi __attribute__((vector_size(4 * VW)));

GR_INLINE vf vf_load(const float *from) {
    vf v;
    memcpy(&v, from, sizeof v);
    return v;
}
GR_INLINE vi vi_load(const void *from) {
    vi v;
    memcpy(&v, from, sizeof v);
    return v;
}
GR_INLINE void vf_store(float *to, vf v) { memcpy(to, &v, sizeof v); }
GR_INLINE void vi_store(void *to, vi v) { memcpy(to, &v, sizeof v); }
GR_INLINE vf vf_splat(float x) { return x - (vf){0}; }
GR_INLINE vi vi_splat(int32_t x) { return x - (vi){0}; }
GR_INLINE vi vi_splat_bytes(const void *four) {
    int32_t x;
    memcpy(&x, four, 4);
    return vi_splat(x);
}
GR_INLINE vf vf_from(vi v) { return __builtin_convertvector(v, vf); }
GR_INLINE vi vi_from(vf v) { return __builtin_convertvector(v, vi); } /* towards zero */
GR_INLINE vi vi_select(vi mask, vi yes, vi no) { return (mask & yes) | (~mask & no); }
GR_INLINE vf vf_select(vi mask, vf yes, vf no) { return (vf)vi_select(mask, (vi)yes, (vi)no); }
GR_INLINE vf vf_abs(vf v) { return (vf)((vi)v & 0x7fffffff); }

#if GR_X86 == 2
#define GR_X86_OP(op) _mm512_##op
#define GR_X86_INTS __m512i
#elif GR_X86 == 1
#define GR_X86_OP(op) _mm256_##op
#define GR_X86_INTS __m256i
#elif GR_X86 == 0
#define GR_X86_OP(op) _mm_##op
#define GR_X86_INTS __m128i
#endif

/* vf_min and vf_max return their second argument when the first is NaN. */
#if GR_X86 >= 0
GR_INLINE vf vf_min(vf a, vf b) { return GR_X86_OP(min_ps)(a, b); }
GR_INLINE vf vf_max(vf a, vf b) { return GR_X86_OP(max_ps)(a, b); }
GR_INLINE vf vf_sqrt(vf v) { return GR_X86_OP(sqrt_ps)(v); }
#else
GR_INLINE vf vf_min(vf a, vf b) { return vf_select(a < b, a, b); }
GR_INLINE vf vf_max(vf a, vf b) { return vf_select(a > b, a, b); }
GR_INLINE vf vf_sqrt(vf v) {
    for (int i = 0; i < VW; i++) v[i] = sqrtf(v[i]);
    return v;
}
#endif

GR_INLINE float vf_sum(vf v) {
#if GR_X86 == 2
    return _mm512_reduce_add_ps(v);
#elif GR_X86 == 1
    __m128 half = _mm256_castps256_ps128(v) + _mm256_extractf128_ps(v, 1);
    return (half[0] + half[2]) + (half[1] + half[3]);
#else
    return (v[0] + v[2]) + (v[1] + v[3]);
#endif
}

GR_INLINE float vf_top(vf v) {
#if GR_X86 == 2
    return _mm512_reduce_max_ps(v);
#else
    float top = v[0];
    for (int i = 1; i < VW; i++) top = v[i] > top ? v[i] : top;
    return top;
#endif
}

/* The even or the odd lanes of two vectors laid end to end. */
#if VW == 16
#define GR_LANES(n, step)                                                                                              \
    n, n + step, n + 2 * step, n + 3 * step, n + 4 * step, n + 5 * step, n + 6 * step, n + 7 * step, n + 8 * step,     \
        n + 9 * step, n + 10 * step, n + 11 * step, n + 12 * step, n + 13 * step, n + 14 * step, n + 15 * step
#elif VW == 8
#define GR_LANES(n, step)                                                                                              \
    n, n + step, n + 2 * step, n + 3 * step, n + 4 * step, n + 5 * step, n + 6 * step, n + 7 * step
#else
#define GR_LANES(n, step) n, n + step, n + 2 * step, n + 3 * step
#endif
#if GR_X86 == 1 /* GCC would permute both across their halves, which is slow */
GR_INLINE vf vf_even(vf a, vf b) { return (vf)_mm256_permute4x64_pd((__m256d)_mm256_shuffle_ps(a, b, 0x88), 0xd8); }
GR_INLINE vf vf_odd(vf a, vf b) { return (vf)_mm256_permute4x64_pd((__m256d)_mm256_shuffle_ps(a, b, 0xdd), 0xd8); }
#elif defined(__clang__)
GR_INLINE vf vf_even(vf a, vf b) { return __builtin_shufflevector(a, b, GR_LANES(0, 2)); }
GR_INLINE vf vf_odd(vf a, vf b) { return __builtin_shufflevector(a, b, GR_LANES(1, 2)); }
#else
GR_INLINE vf vf_even(vf a, vf b) { return __builtin_shuffle(a, b, (vi){GR_LANES(0, 2)}); }
GR_INLINE vf vf_odd(vf a, vf b) { return __builtin_shuffle(a, b, (vi){GR_LANES(1, 2)}); }
#endif
GR_INLINE vi vi_lanes(void) { return (vi){GR_LANES(0, 1)}; }

/* Each pair of lanes exchanged. */
GR_INLINE vf vf_swap(vf v) {
    typedef uint64_t pairs __attribute__((vector_size(4 * VW)));
    return (vf)((pairs)v << 32 | (pairs)v >> 32);
}

/* Store the first `count` lanes, or all of them if there are more. */
GR_INLINE void vf_store_some(float *to, vf v, ptrdiff_t count) {
#if GR_X86 == 2
    _mm512_mask_storeu_ps(to, count >= VW ? 0xffff : (1u << count) - 1, v);
#else
    if (count >= VW) vf_store(to, v);
    else
        for (int i = 0; i < count; i++) to[i] = v[i];
#endif
}

/* The natural logarithm of positive numbers, to 1e-5: the exponent times ln 2, plus 2 artanh(t) by its series. */
GR_INLINE vf vf_log(vf v) {
    vi exponent = ((vi)v - 0x3f3504f3) >> 23; /* leaves a mantissa from 0.707 to 1.414 */
    vf mantissa = (vf)((vi)v - exponent * (1 << 23));
    vf t = (mantissa - 1.0f) / (mantissa + 1.0f), tt = t * t;
    return vf_from(exponent) * 0.69314718f + t * (2.0f + tt * (0.6666667f + tt * 0.4f));
}

/* e to the power, to 1e-4 of the result, from -80 to 80: a power of two, times Taylor's series. */
GR_INLINE vf vf_exp(vf v) {
    const vf twos = vf_min(vf_max(v, vf_splat(-80)), vf_splat(80)) * 1.44269504f;
    const vi whole = vi_from(twos + 127.5f);
    const vf t = (twos - vf_from(whole - 127)) * 0.69314718f;
    return (vf)(whole << 23) * (1.0f + t * (1.0f + t * (0.5f + t * (0.1666667f + t * 0.0416667f))));
}

/* Bit i is set where a[i] > b[i]. */
GR_INLINE unsigned vi_above(vi a, vi b) {
#if GR_X86 == 2
    __mmask16 bits = _mm512_cmpgt_epi32_mask((__m512i)a, (__m512i)b);
    __asm__("" : "+k"(bits)); /* or GCC 12 may spill 16 bits and read back 32 */
    return bits;
#elif GR_X86 >= 0
    return GR_X86_OP(movemask_ps)((vf)(a > b));
#elif defined(__aarch64__)
    return vaddvq_s32((int32x4_t)((a > b) & (vi){1, 2, 4, 8}));
#else
    vi bits = (a > b) & (vi){1, 2, 4, 8};
    return bits[0] | bits[1] | bits[2] | bits[3];
#endif
}

typedef int16_t vs __attribute__((vector_size(4 * VW)));

/* Of unsigned bytes in `u` and signed bytes in `s`: the sums of each two neighbouring products.
 * Exact at every level while they are under 2^15: keep u <= 127 or |s| <= 64. */
GR_INLINE vs vs_dot2(vi u, vi s) {
#if GR_X86 > 0
    return (vs)GR_X86_OP(maddubs_epi16)((GR_X86_INTS)u, (GR_X86_INTS)s);
#else
    typedef uint16_t ushorts __attribute__((vector_size(16)));
    return ((vs)u & 255) * ((vs)((ushorts)s << 8) >> 8) + (vs)((ushorts)u >> 8) * ((vs)s >> 8);
#endif
}

/* Add to each lane its two halves. */
GR_INLINE vi vi_add_pairs(vi sum, vs pairs) {
#if GR_X86 >= 0
    return sum + (vi)GR_X86_OP(madd_epi16)((GR_X86_INTS)pairs, GR_X86_OP(set1_epi16)(1));
#elif defined(__aarch64__)
    return (vi)vpadalq_s16((int32x4_t)sum, (int16x8_t)pairs);
#else
    for (int i = 0; i < VW; i++) sum[i] += pairs[2 * i] + pairs[2 * i + 1];
    return sum;
#endif
}

/* Add to each lane the products of its four bytes, within the limits of vs_dot2. */
GR_INLINE vi vi_dot4(vi sum, vi u, vi s) {
#if GR_X86 == 2
    __asm__("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(u), "v"(s)); /* GCC 12's intrinsic copies the sum */
    return sum;
#else
    return vi_add_pairs(sum, vs_dot2(u, s));
#endif
}

/* Two of those, for u and v up to 127 and signed bytes within 64, whose products can be summed in 16 bits. */
GR_INLINE vi vi_dot8(vi sum, vi u, vi s, vi v, vi t) {
#if GR_X86 == 2
    return vi_dot4(vi_dot4(sum, u, s), v, t);
#else
    return vi_add_pairs(sum, vs_dot2(u, s) + vs_dot2(v, t));
#endif
}

/* vi_dot4 for totals that fit in 16 bits, with half the multiplications where there is no VNNI: each
 * lane keeps two sums that may wrap round. Start from short_start, and read the total by vi_short_total. */
#if GR_X86 == 2
GR_INLINE int32_t short_start(int32_t first) { return first; }
GR_INLINE vi vi_short_dot4(vi sum, vi u, vi s) { return vi_dot4(sum, u, s); }
GR_INLINE vi vi_short_total(vi sum) { return sum; }
#else
GR_INLINE int32_t short_start(int32_t first) { return first & 0xffff; }
GR_INLINE vi vi_short_dot4(vi sum, vi u, vi s) {
    sum = (vi)((vs)sum + vs_dot2(u, s));
#if GR_X86 >= 0
    __asm__("" : "+x"(sum)); /* or GCC regroups the additions, and spills their terms */
#endif
    return sum;
}
GR_INLINE vi vi_short_total(vi sum) { return ((sum << 16) + sum) >> 16; }
#endif

#endif
