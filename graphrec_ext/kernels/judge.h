#ifndef GR_JUDGE_H
#define GR_JUDGE_H

#include "detail.h"
#include "layers.h"
#include "warp.h"

enum {
    GR_NODE = 4,         /* pixels of a patch between nodes */
    GR_MOST_SIDE = 48,   /* of a patch */
    GR_MOST_WIDTH = 136, /* channels into or out of a layer */
    GR_MOST_ENCODED = 32,
    GR_CODE = 16,       /* numbers in the unit vector by which a node is compared with its neighbours */
    GR_NODE_PLANES = 5, /* log lightness, two log colour ratios, the mask, and the share inside the picture */
    GR_STATISTICS = 4,  /* under the mask: the means of the first three, and the log of the contrast */
    GR_EXTRAS = 32,     /* bytes of a node's comparison, after its three runs of features */
    GR_FACTS = 13,      /* what is known of a candidate without looking */
    GR_RESIDUES = 2,    /* how far two patches are from equal, in their pixels and in their gradients */
    GR_HIDDEN = 64,
    GR_VERDICTS = 6 /* for each node, as bytes: object or background; same, hidden or different; its drift */
};

/* In the order that they run. */
enum {
    GR_EDGES,
    GR_CELLS,
    GR_FEATURES,
    GR_PROJECT,
    GR_MIX,
    GR_DOWN,
    GR_DEEP,
    GR_DEEPER,
    GR_TOP,
    GR_GATHER,
    GR_VERDICT,
    GR_LAYERS
};

/* `hidden` is (inputs + 1, GR_HIDDEN) and `answer` (GR_HIDDEN + 1); biases come last. */
typedef struct {
    gr_layer layers[GR_LAYERS];
    const float *hidden, *answer;
    int side;
} gr_network;

/* A square patch: `planes` holds luma, red - luma and blue - luma, then the mask and whether each
 * pixel lies inside its picture. */
enum { GR_PATCH_PLANES = 5 };

/* Node planes have two idle places after each row, so that a step to a neighbour needs no test. */
enum { GR_MOST_NODES = GR_MOST_SIDE / GR_NODE, GR_PLANE = (GR_MOST_NODES * (GR_MOST_NODES + 2) + 15) / 16 * 16 };

/* What the encoder makes of a patch. */
typedef struct {
    float code[GR_CODE][GR_PLANE], nodes[GR_NODE_PLANES][GR_PLANE], statistics[GR_STATISTICS];
    uint8_t pixels[(GR_MOST_SIDE + 2) * (GR_MOST_SIDE + 2) * 4]; /* the network's input, with a border */
    uint8_t features[GR_MOST_NODES * GR_MOST_NODES * GR_MOST_ENCODED];
} gr_encoding;

/* Fill in a patch, all but its mask, from an image. */
GR_DECLARE(void, gr_cut_patch, (const gr_mipmap *image, const double *matrix, int colours, int side, float *planes))
/* Fill in what needs no network: the pixels, the nodes and the statistics. */
GR_DECLARE(void, gr_standardise, (const float *planes, int side, gr_encoding *out))
GR_DECLARE(void, gr_residues, (const uint8_t *example, const uint8_t *seen, int side, float *residues))
GR_DECLARE(void, gr_encode, (const gr_network *network, const float *planes, gr_encoding *out))
/* The log-odds that it is the object. `detail` is NULL for a network that does without. `verdicts`, unless
 * NULL, is (nodes, nodes, GR_VERDICTS). */
GR_DECLARE(float, gr_compare,
           (const gr_network *network, const gr_encoding *example, const gr_encoding *seen, const gr_agreement *detail,
            const float *facts, uint8_t *verdicts))

#endif
