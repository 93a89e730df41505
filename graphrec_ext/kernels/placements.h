#ifndef GR_PLACEMENTS_H
#define GR_PLACEMENTS_H

#include "levels.h"

/* A frame is a place, and the vector that one view pixel along the feature's direction becomes. */
typedef struct {
    float x, y, dx, dy;
} gr_frame;

/* One match: its frames in an example as given and in the image. */
typedef struct {
    gr_frame example, image;
    float weight;
    int32_t owner;
} gr_vote;

/* An example's centre, its length, and its area over the square of that. */
typedef struct {
    float x, y, size, fill;
} gr_shape;

typedef struct {
    float turn;              /* the largest turn searched, in radians */
    float smallest, largest; /* bounds on scale */
    float pixel, height;     /* in the image: a pixel of the finest view, and the whole height */
    int most, thin;          /* peaks to follow up; whether to keep only the leaders at each place */
} gr_vote_limits;

/* `strength` is the votes over what an object of that size would draw. */
typedef struct {
    double matrix[9];
    float x, y, size, votes, strength;
    int32_t owner;
} gr_placement;

/* A full bin, named by its heaviest vote. */
typedef struct {
    float strength;
    int32_t vote, owner;
} gr_seed;

enum { GR_VOTE_COLUMNS = 8 };

/* Votes by example, padded to whole vectors, and within each by cell of the image; and their
 * seeds, strongest first. `cells` lies beside the columns. `column[0]`, `starts` and `seeds` are the caller's to free. */
typedef struct {
    float *column[GR_VOTE_COLUMNS];
    int32_t *starts, *cells;
    gr_seed *seeds;
    int count, used; /* of the seeds */
    float per_band, per_strip;
} gr_ballot;

/* Both return -1 when memory runs out. */
GR_DECLARE(int, gr_find_seeds,
           (const gr_vote *votes, int count, const gr_shape *shapes, int examples, const gr_vote_limits *limits,
            gr_ballot *all))

/* Returns the number of placements, strongest first. Ballots that share out the examples in order give
 * what one ballot of all their votes would. */
GR_DECLARE(int, gr_place,
           (gr_ballot *const *ballots, int count, const gr_shape *shapes, const gr_vote_limits *limits,
            gr_placement *out))

#endif
