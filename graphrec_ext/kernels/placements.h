#ifndef GR_PLACEMENTS_H
#define GR_PLACEMENTS_H

#include "levels.h"

/* A frame is a place and the vector that one view pixel along the feature's direction becomes. */
typedef struct { float x, y, dx, dy; } gr_frame;

/* One match: the example's frame (about its centre, in units of its size) and the image's. */
typedef struct { gr_frame example, image; float weight; int32_t owner; } gr_vote;

typedef struct {
    float turn;      /* the largest turn searched, in radians */
    float smallest, largest; /* bounds on scale */
    float pixel;     /* of the finest view, in the image */
    float height;    /* of the image */
    float tune[16];
} gr_vote_limits;

/* The affine map takes an example's frames, as in gr_vote, to the image. */
typedef struct { float affine[6], votes, strength, size; int32_t owner; } gr_placement;

/* Returns the number of placements, at most `most`, or -1 when memory runs out. */
GR_DECLARE(int, gr_place, (const gr_vote *votes, int count, const float *sizes, const float *areas, int examples, const gr_vote_limits *limits, int most, gr_placement *out))

#endif
