#ifndef GR_PROBES_H
#define GR_PROBES_H

#include "levels.h"

enum { GR_TAPS = 5, GR_MOST_PROBES = 1024, GR_MOST_LEVELS = 24 };

/* The rows of a table of probes. */
enum {
    GR_X,
    GR_Y, /* its place in the example, from the anchor */
    GR_NX,
    GR_NY,                          /* the unit normal of its edge, towards the light side */
    GR_WEIGHT,                      /* its share of the score; they sum to 1 */
    GR_EITHER,                      /* 1 if light for dark is as good */
    GR_CONTRAST,                    /* |t| */
    GR_MEAN,                        /* of its profile, less the mean of all */
    GR_LEVER,                       /* |t| / |t'| */
    GR_WINDOW,                      /* GR_TAPS rows: each tap's weight; they sum to 1 */
    GR_SHAPE = GR_WINDOW + GR_TAPS, /* GR_TAPS rows: the window times t / |t| */
    GR_SLOPE = GR_SHAPE + GR_TAPS,  /* and times t' / |t'| */
    GR_PROBE_ROWS = GR_SLOPE + GR_TAPS,
};

typedef struct {
    const uint8_t *pixels;
    int height, width;
} gr_grey;

typedef struct {
    const float *rows;
    int count;     /* a multiple of 16 */
    float spacing; /* between taps, in the example's pixels */
} gr_probes;

typedef struct {
    int either;         /* whether light for dark is as good for every probe */
    int turns;          /* whether the turn may change */
    double least, most; /* the bounds of the scale */
    int steps;          /* the most for each table */
    float bar;          /* a pose that is not on its way to this score is given up */
    double radius;      /* of the example */
} gr_freedom;

/* Moves `pose` (2 x 3, from the anchored example to level 0), and returns its score. */
GR_DECLARE(float, gr_settle,
           (const gr_grey *pyramid, int levels, const gr_probes *probes, const gr_freedom *freedom, double *pose,
            float *shares))

#endif
