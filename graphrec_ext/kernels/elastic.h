#ifndef GR_ELASTIC_H
#define GR_ELASTIC_H

#include "cells.h"
#include "warp.h"

/* The evidence of a match. graphrec/pipeline/verifiers/scoring.py says what each term means, in this order. */
enum {
    GR_CONSTANT,
    GR_IN_COLOUR,
    GR_OWN_CONTRAST,
    GR_VISIBLE,
    GR_TINY,
    GR_SMALL,
    GR_MIDDLING,
    GR_PATTERN,
    GR_PATTERN_IN_HARSH_LIGHT,
    GR_RIGID_PATTERN,
    GR_EXACT,
    GR_COLOUR_EDGES,
    GR_BUSY_PLACES,
    GR_LIGHTNESS,
    GR_COLOUR,
    GR_COLOUR_CONFLICT,
    GR_FLAWS,
    GR_COLOUR_FLAWS,
    GR_TINT,
    GR_EXPOSURE,
    GR_LEAK,
    GR_GAPS,
    GR_DISTORTION,
    GR_PLAINNESS,
    GR_EVIDENCE
};

enum { GR_GRAPH_PLANES = GR_LANES_PER_CELL + 2 * GR_DIRECTIONS + 6 };

/* An example's graph at one size: a node at every cell of a view of `rows` by `columns` cells.
 * `planes` holds GR_GRAPH_PLANES planes of gr_graph_stride floats. The view's pixel (0, 0) is (x, y)
 * of the example as given, and one of its pixels spans `zoom` there. */
typedef struct {
    float *planes;
    int rows, columns, colours;
    double x, y, zoom;
    float plainness, energy;
} gr_graph;

static inline int gr_graph_stride(int rows, int columns) { return (rows * columns + 15) & ~15; }

typedef struct {
    int freedom;       /* 3, 4, 6 or 8: a rigid, similarity, affine or perspective map */
    int moves, phases; /* rounds of each; moves come first, and end once the map is still */
    float unit;        /* the pixels of the image that count as one in the evidence */
    float hopeless;    /* moves end early when the nodes' mean similarity is below this */
} gr_plan;

typedef struct {
    double matrix[9];           /* from the example as given to the image; improved in place */
    double x, y, length, scale; /* where the graph's middle lies, its length there, and the map's scale */
    float evidence[GR_EVIDENCE];
    float coherence; /* of the phases in the last round, up to 1 */
    int32_t folded;  /* whether the map mirrors the graph, or bends it further than a view would */
} gr_match;

/* Both return -1 when memory runs out. `nodes`, unless NULL, gets each node's place in the image
 * and its similarity: (rows * columns, 3). */
GR_DECLARE(int, gr_make_graph, (const float *view, const float *cover, gr_graph *graph))
GR_DECLARE(int, gr_match_graph,
           (const gr_graph *graph, const gr_mipmap *image, const gr_plan *plan, gr_match *match, float *nodes))

#endif
