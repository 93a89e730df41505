#ifndef GR_DETAIL_H
#define GR_DETAIL_H

#include "levels.h"

enum {
    GR_DETAIL_CELLS = 12, /* each way: one for each node of the look */
    GR_DETAIL_CELL = 8,   /* pixels */
    GR_DETAIL_SIDE = GR_DETAIL_CELLS * GR_DETAIL_CELL,
    GR_DETAIL_REACH = 4, /* pixels that a cell may move each way */
    GR_DETAIL_ROW = GR_DETAIL_SIDE + 2 * GR_DETAIL_REACH,
    GR_DETAIL_LANES = 16, /* a row of cells, padded for every SIMD level */
    GR_DETAIL_PLANES = 8,
    GR_DETAIL_SUMS = 4
};

/* A picture's fine pattern, as bytes about 64 with a border. `uniqueness` is filled for examples only. */
typedef struct {
    uint8_t levels[GR_DETAIL_ROW * (GR_DETAIL_ROW + 1)];
    float energy[GR_DETAIL_CELLS * GR_DETAIL_LANES], uniqueness[GR_DETAIL_CELLS * GR_DETAIL_LANES];
} gr_pattern;

/* How two patterns agree: bytes for each cell, and sums over all of them. */
typedef struct {
    uint8_t cells[GR_DETAIL_CELLS * GR_DETAIL_CELLS * GR_DETAIL_PLANES];
    float sums[GR_DETAIL_SUMS];
} gr_agreement;

/* `luma` is a square of GR_DETAIL_SIDE, and is overwritten. `known`, at half that side, is 1 where it counts. */
GR_DECLARE(void, gr_make_pattern, (float *luma, const float *known, int is_example, gr_pattern *out))
GR_DECLARE(void, gr_agree, (const gr_pattern *example, const gr_pattern *seen, gr_agreement *out))

#endif
