/* The most that one core can do with the kernels' own primitives. limits.py compiles and times it. */
#include "simd.h"

#define CHAINS 12 /* independent sums: enough to hide the latency, and few enough for 16 registers */

#if GR_X86 >= 0
#define OPAQUE(value) __asm__ volatile("" : "+v"(value))
#else
#define OPAQUE(value) __asm__ volatile("" : "+w"(value))
#endif

/* Each returns how many products it made, or how many bytes it read. */
double float_products(const void *data, ptrdiff_t rounds) {
    vf sums[CHAINS] = {0}, a = vf_load(data), b = a;
    for (ptrdiff_t round = 0; round < rounds; round++)
#pragma GCC unroll 12
        for (int chain = 0; chain < CHAINS; chain++) {
            OPAQUE(a);
            sums[chain] += a * b;
            OPAQUE(sums[chain]);
        }
    return (double)rounds * CHAINS * VW;
}

double byte_products(const void *data, ptrdiff_t rounds) {
    vi sums[CHAINS] = {0}, a = vi_load(data), b = a;
    for (ptrdiff_t round = 0; round < rounds; round++)
#pragma GCC unroll 12
        for (int chain = 0; chain < CHAINS; chain++) {
            OPAQUE(a);
            sums[chain] = vi_dot4(sums[chain], a, b);
            OPAQUE(sums[chain]);
        }
    return (double)rounds * CHAINS * VW * 4;
}

double bytes_read(const void *data, ptrdiff_t size) {
    vi sum = {0};
    for (ptrdiff_t at = 0; at + 4 * VW <= size; at += 4 * VW) sum += vi_load((const char *)data + at);
    OPAQUE(sum);
    return size;
}

#include "simd_end.h"
