#include "levels.h"

#define GR_FAN 16  /* points in a leaf, and children of a node */
#define GR_CHUNK 8 /* coordinates between two chances to abandon a leaf */

typedef struct {
    const float *leaves; /* (coordinates / GR_CHUNK, leaves, GR_CHUNK, GR_FAN) */
    const float *tails;  /* (leaves, GR_FAN) */
    const float *boxes;  /* (nodes, boxed, 2, GR_FAN): the children's lows and highs, lowest level first */
    ptrdiff_t count;     /* points */
    int coordinates, boxed;
} gr_tree;

/* Write to `places` the points that may lie within `band` of the nearest to the query, and to `squares`
 * their squared distances without the tails. Both have room for every point. Returns how many, and adds
 * to `products` the coordinates that it compared. */
GR_DECLARE(ptrdiff_t, gr_shortlist,
           (const gr_tree *tree, const float *query, float tail, float band, int32_t *places, float *squares,
            int64_t *products))
