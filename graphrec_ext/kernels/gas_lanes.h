/* Vector steps of the neural gas that simd.h lacks. */

#define GROUP 4 /* neurons that are compared or moved side by side, so that they share one reduction */

GR_INLINE float larger(float a, float b) { return a > b ? a : b; }
GR_INLINE float smaller(float a, float b) { return a < b ? a : b; }

typedef float four __attribute__((vector_size(4 * GROUP)));

#if GR_X86 >= 0
GR_INLINE four four_sqrt(four v) { return _mm_sqrt_ps(v); }
GR_INLINE four four_min(four a, four b) { return _mm_min_ps(a, b); }
#else
GR_INLINE four four_sqrt(four v) { return vf_sqrt(v); }
GR_INLINE four four_min(four a, four b) { return vf_min(a, b); }
#endif
GR_INLINE four four_at(const float *values, const int32_t *at) {
    return (four){values[at[0]], values[at[1]], values[at[2]], values[at[3]]};
}

/* The sum of each of four vectors. */
GR_INLINE four four_sums(const vf *v) {
#if GR_X86 >= 0
    vf low = GR_X86_OP(unpacklo_ps)(v[0], v[1]) + GR_X86_OP(unpackhi_ps)(v[0], v[1]);
    vf high = GR_X86_OP(unpacklo_ps)(v[2], v[3]) + GR_X86_OP(unpackhi_ps)(v[2], v[3]);
    union {
        vf whole;
        four parts[VW / 4];
    } sums = {GR_X86_OP(shuffle_ps)(low, high, 0x44) + GR_X86_OP(shuffle_ps)(low, high, 0xee)};
    for (ptrdiff_t i = 1; i < VW / 4; i++) sums.parts[0] += sums.parts[i];
    return sums.parts[0];
#else
    return (four){vf_sum(v[0]), vf_sum(v[1]), vf_sum(v[2]), vf_sum(v[3])};
#endif
}

GR_INLINE vi lane_numbers(void) {
    return vi_load((const int32_t[]){0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15});
}

/* Append `at` + lane for each lane where a > b; neither is negative. The list has room for VW more. */
GR_INLINE ptrdiff_t append_above(int32_t *list, ptrdiff_t count, ptrdiff_t at, vf a, vf b) {
    unsigned bits = vi_above((vi)a, (vi)b);
#if GR_X86 == 2
    vi_store(list + count, (vi)_mm512_maskz_compress_epi32(bits, (__m512i)(lane_numbers() + (int32_t)at)));
    return count + __builtin_popcount(bits);
#else
    for (; bits; bits &= bits - 1) list[count++] = at + __builtin_ctz(bits);
    return count;
#endif
}

GR_INLINE float dot(const float *a, const float *b, ptrdiff_t stride) {
    vf even = {0}, odd = {0};
    ptrdiff_t i = 0;
    for (; i + VW < stride; i += 2 * VW) {
        even += vf_load(a + i) * vf_load(b + i);
        odd += vf_load(a + i + VW) * vf_load(b + i + VW);
    }
    if (i < stride) even += vf_load(a + i) * vf_load(b + i);
    return vf_sum(even + odd);
}

/* The least of a vector's lanes. */
GR_INLINE int32_t least_of(vi v) {
#if GR_X86 == 2
    return _mm512_reduce_min_epi32((__m512i)v);
#else
    int32_t least = v[0];
    for (int lane = 1; lane < VW; lane++) least = v[lane] < least ? v[lane] : least;
    return least;
#endif
}
