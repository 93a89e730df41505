/* Constants that are computed as a module loads.
 *
 * The loader runs every level's constructors, whatever the CPU. So they belong here, ahead of
 * simd.h, where the compiler may still use only the instructions that every CPU has.
 */
#ifndef GR_TABLES_H
#define GR_TABLES_H

#ifdef GR_SIMD_H
#error "include tables.h before simd.h"
#endif

#include <math.h>
#include <stdlib.h>

#include "cells.h"

enum { REACH = 5, ANGLES = 32 };
#define ENVELOPE 8.0 /* twice the variance of the filters' Gaussian: (sigma / k)^2 = 4 */

/* The halves of the cells' separable filters. */
static struct {
    float even[5][REACH + 1], odd[5][REACH + 1]; /* for the wave numbers k cos(pi d / 8), d = 0..4 */
    float flat[GR_DIRECTIONS];                   /* each filter's response to a constant */
} TAPS;

/* The cosines and sines of harmonics 1, 2 and 4 round the circle. */
static float HARMONICS[6][ANGLES];

__attribute__((constructor)) static void make_tables(void) {
    double total = 0, sums[5] = {0};
    for (int t = -REACH; t <= REACH; t++) total += exp(-t * t / ENVELOPE);
    for (int d = 0; d < 5; d++)
        for (int t = 0; t <= REACH; t++) {
            const double phase = M_PI / 2 * cos(M_PI * d / 8) * t, envelope = exp(-t * t / ENVELOPE) / total;
            TAPS.even[d][t] = envelope * cos(phase);
            TAPS.odd[d][t] = envelope * sin(phase);
            sums[d] += (t ? 2 : 1) * envelope * cos(phase);
        }
    for (int d = 0; d < GR_DIRECTIONS; d++) TAPS.flat[d] = sums[d <= 4 ? d : 8 - d] * sums[abs(4 - d)];
    for (int h = 0; h < 3; h++)
        for (int a = 0; a < ANGLES; a++) {
            HARMONICS[2 * h][a] = cos((1 << h) * 2 * M_PI * a / ANGLES);
            HARMONICS[2 * h + 1][a] = sin((1 << h) * 2 * M_PI * a / ANGLES);
        }
}

#endif
