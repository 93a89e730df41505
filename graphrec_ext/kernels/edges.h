#ifndef GR_EDGES_H
#define GR_EDGES_H

#include "levels.h"

enum {
    GR_UNIT = 31,        /* the length of a full direction in a field, whose bytes are GR_ZERO + that */
    GR_ZERO = 32,        /* no direction */
    GR_POINT_UNIT = 15,  /* the same in a template, so that GR_MOST_POINTS products fit in 16 bits */
    GR_MOST_POINTS = 64, /* of one pose */
    GR_STAGE = 4,        /* points between two looks at the running sum */
    GR_TILE_WIDTH = 64,  /* places scored at once: two to eight vectors of sums */
    GR_TILE_HEIGHT = 34, /* so that a tile's share of the field stays in the first cache */
};

/* A template at one turn and size. */
typedef struct {
    int32_t group;                           /* the poses of one template are consecutive, and share this */
    int32_t turn, size;                      /* its steps on those two axes */
    int32_t turns;                           /* how many steps lead back to the first turn; 0 if none do */
    int32_t stages;                          /* its points, in stages */
    int32_t perfect;                         /* the sum that a true copy is expected to reach */
    int32_t bars[GR_MOST_POINTS / GR_STAGE]; /* what the sum must exceed after each stage */
} gr_pose;

typedef struct {
    int16_t x, y, u, v;
} gr_point;

typedef struct {
    int32_t x, y, pose;
    float score;
} gr_peak;

GR_DECLARE(void, gr_mix, (const uint8_t *colours, size_t count, const uint8_t *weights, uint8_t *out))
GR_DECLARE(void, gr_reduce, (const uint8_t *from, int height, int width, uint16_t *row, uint8_t *to))
GR_DECLARE(void, gr_directions,
           (const uint8_t *from, int height, int width, int doubled, float faint, int16_t *rows, uint16_t *to,
            ptrdiff_t stride))
/* Returns how many peaks there are in rows top to bottom, or -1 without memory. The caller frees *peaks. */
GR_DECLARE(ptrdiff_t, gr_scan,
           (const uint16_t *field, ptrdiff_t stride, int width, int top, int bottom, const gr_pose *poses,
            const gr_point *points, int count, gr_peak **peaks))

#endif
