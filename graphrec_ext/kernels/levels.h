/* Run-time choice of the SIMD level: 0 portable, 1 AVX2 with FMA, 2 AVX-512 with VNNI.
 *
 * A kernel is written once, in NAME.c, and compiled once per level (setup.py). Its header declares
 *
 *     GR_DECLARE(void, gr_scale, (float *values, int count))
 *
 * NAME.c defines `void GR_KERNEL(gr_scale)(float *values, int count)`, and Cython calls
 * `gr_scale(level)(values, count)`. Off x86-64, all three are the portable code.
 */
#ifndef GR_LEVELS_H
#define GR_LEVELS_H

#include <stddef.h>
#include <stdint.h>

#define GR_DECLARE(result, name, arguments)                                                                            \
    typedef result(*name##_t) arguments;                                                                               \
    result name##_0 arguments;                                                                                         \
    result name##_1 arguments;                                                                                         \
    result name##_2 arguments;                                                                                         \
    static inline name##_t name(int level) { return level == 2 ? name##_2 : level == 1 ? name##_1 : name##_0; }

#define GR_JOIN_(name, level) name##_##level
#define GR_JOIN(name, level) GR_JOIN_(name, level)
#define GR_KERNEL(name) GR_JOIN(name, GR_LEVEL)

static inline int gr_best_level(void) {
#if defined(__x86_64__)
    __builtin_cpu_init();
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return 0;
#if !defined(__APPLE__) /* macOS enables AVX-512 lazily, so its flags cannot be trusted there */
    if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512vnni"))
        return 2;
#endif
    return 1;
#else
    return 0;
#endif
}

#endif
