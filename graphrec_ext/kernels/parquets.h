#ifndef GR_PARQUETS_H
#define GR_PARQUETS_H

#include "cells.h"
#include "layers.h"

enum { GR_PARQUET_NODES = 9, GR_PARQUET_WIDTH = GR_PARQUET_NODES * GR_LANES_PER_CELL, GR_PARQUET_TURNS = 4 };
enum { GR_WIDEST_CODE_LAYER = 256 };

typedef struct {
    float radius;         /* of the ring of nodes, in pixels */
    float floor;          /* parquets with less energy have no direction, and are left out */
    float rival;          /* a further direction is kept when it is within this share of the best */
    const gr_layer *code; /* two layers that turn each descriptor into its learned code, or NULL */
} gr_parquet_shape;

/* Returns the number of parquets. */
GR_DECLARE(int, gr_parquets,
           (const float *cells, int rows, int columns, const float *points, int count, const gr_parquet_shape *shape,
            float *xy, float *angles, float *descriptors))

/* `cells` is (rows, columns, GR_LANES_PER_CELL). Returns -1 when memory runs out. */
GR_DECLARE(int, gr_cells, (const float *planes, int colours, int height, int width, float *cells))

#endif
