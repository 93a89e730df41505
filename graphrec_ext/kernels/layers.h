#ifndef GR_LAYERS_H
#define GR_LAYERS_H

#include "levels.h"

/* A convolution from bytes to bytes. `weights` is (out / 16, size, size * in / 4, 16, 4). */
typedef struct {
    const int8_t *weights;
    const float *scale, *bias;
    int in, out, size, stride;
} gr_layer;

#endif
