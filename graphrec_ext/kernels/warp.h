#ifndef GR_WARP_H
#define GR_WARP_H

#include "levels.h"

enum { GR_MIP_LEVELS = 16, GR_MIP_SMALLEST = 8 };

/* An 8-bit image and its successive halvings. Every side is at least GR_MIP_SMALLEST. */
typedef struct {
    const uint8_t *pixels[GR_MIP_LEVELS];
    int height, width, channels, levels;
} gr_mipmap;

GR_DECLARE(void, gr_halve, (const uint8_t *from, int height, int width, int channels, uint8_t *to))
GR_DECLARE(void, gr_warp, (const gr_mipmap *image, const double *matrix, float *out, int planes, int height, int width))

#endif
