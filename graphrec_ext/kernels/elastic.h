#ifndef GR_ELASTIC_H
#define GR_ELASTIC_H

#include "cells.h"
#include "warp.h"

enum { GR_GRAPH_PLANES = GR_LANES_PER_CELL + 2 * GR_DIRECTIONS + 5 };

/* An example's graph at one size: a node at every cell of a view of `rows` by `columns` cells.
 * `planes` holds GR_GRAPH_PLANES planes of gr_graph_stride floats. The view's pixel (0, 0) is (x, y)
 * of the example as given, and one of its pixels spans `zoom` there. */
typedef struct {
    float *planes;
    int rows, columns, colours;
    double x, y, zoom;
    float plainness;
} gr_graph;

static inline int gr_graph_stride(int rows, int columns) { return (rows * columns + 15) & ~15; }

typedef struct {
    int freedom;       /* 3, 4, 6 or 8: a rigid, similarity, affine or perspective map */
    int moves, phases; /* rounds of each; moves come first, and end once the map is still */
    float hopeless;    /* moves end early when the nodes' mean similarity is below this */
    int held;          /* whether moves only measure, and leave the map to the phases */
} gr_plan;

typedef struct {
    double matrix[9];           /* from the example as given to the image; improved in place */
    double x, y, length, scale; /* where the graph's middle lies, its length there, and the map's scale */
    float similarity;           /* the nodes' mean in the last round of moves */
    float coherence;            /* of the phases in the last round, up to 1 */
    int32_t folded;             /* whether the map mirrors the graph, or bends it further than a view would */
} gr_match;

/* Both return -1 when memory runs out. `nodes`, unless NULL, gets each node's place in the image:
 * (rows * columns, 2). */
GR_DECLARE(int, gr_make_graph, (const float *view, const float *cover, gr_graph *graph))
GR_DECLARE(int, gr_match_graph,
           (const gr_graph *graph, const gr_mipmap *image, const gr_plan *plan, gr_match *match, float *nodes))

#endif
