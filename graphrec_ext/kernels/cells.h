#ifndef GR_CELLS_H
#define GR_CELLS_H

#include "levels.h"

enum { GR_CELL = 4, GR_DIRECTIONS = 8 };

/* What a cell holds. From GR_SLOPE on, lanes pair up as complex numbers that turn with the image:
 * a gradient by the same angle, and harmonic n of the amplitudes by n times it. */
enum {
    GR_ENERGY,
    GR_LIGHT,
    GR_RED,
    GR_BLUE,
    GR_SLOPE,
    GR_HARMONIC2 = 6,
    GR_HARMONIC4 = 8,
    GR_HARMONIC6 = 10,
    GR_RED_SLOPE = 12,
    GR_BLUE_SLOPE = 14,
    GR_LANES_PER_CELL = 16
};

static inline int gr_cell_count(int pixels) { return (pixels + GR_CELL - 1) / GR_CELL; }

#endif
