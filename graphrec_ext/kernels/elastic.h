#ifndef GR_ELASTIC_H
#define GR_ELASTIC_H

#include "cells.h"
#include "warp.h"

/* The evidence of a match. graphrec/verifiers/scoring.py says what each term means, in this order. */
enum {
    GR_CONSTANT, GR_IN_COLOUR, GR_OWN_CONTRAST, GR_VISIBLE, GR_TINY, GR_SMALL, GR_MIDDLING,
    GR_PATTERN, GR_RIGID_PATTERN, GR_COLOUR_EDGES, GR_BUSY_PLACES, GR_LIGHTNESS, GR_COLOUR, GR_EXACT,
    GR_COLOUR_CONFLICT, GR_FLAWS, GR_COLOUR_FLAWS, GR_TINT, GR_WARMTH, GR_EXPOSURE, GR_LEAK,
    GR_PLAIN, GR_PLAIN_RIGID, GR_PLAIN_LIGHTNESS, GR_PLAIN_POLARITY, GR_PLAIN_GAPS, GR_PLAIN_DISTORTION,
    GR_EVIDENCE
};

enum { GR_GRAPH_PLANES = GR_LANES_PER_CELL + 2 * GR_DIRECTIONS + 6 };

/* An example's graph at one size: a node at every cell of a view of `rows` by `columns` cells.
 * `planes` holds GR_GRAPH_PLANES planes of gr_graph_stride floats. */
typedef struct { float *planes; int rows, columns, colours; float plainness, energy; } gr_graph;

static inline int gr_graph_stride(int rows, int columns) { return (rows * columns + 15) & ~15; }

/* `matrix` takes the graph's view to the image, and is improved in place. `nodes` gets three
 * planes: how far each node moved in x and y, and its similarity. `freedom` is 3, 4, 6 or 8. */
typedef struct { double matrix[9]; float *evidence, *nodes, unit, coherence; int freedom, moves, phases; float tune[24]; } gr_match;

/* Both return -1 when memory runs out. */
GR_DECLARE(int, gr_make_graph, (const float *view, const float *cover, gr_graph *graph, const float *tune))
GR_DECLARE(int, gr_match_graph, (const gr_graph *graph, const gr_mipmap *image, gr_match *match))

#endif
