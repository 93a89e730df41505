#include "levels.h"

#define GR_TILE 64       /* entries whose coarse codes are interleaved: [tile][word][entry][4 bytes] */
#define GR_QUERY_GROUP 6 /* the rows of query codes are padded to a multiple of this */
#define GR_MAX_QUERIES 768
#define GR_LINE 64 /* fine codes are a whole number of these */

typedef struct {
    int32_t query, entry;
} gr_pair;

/* Features as rows of a node table. A weight brings a node to the length that the similarity gives it,
 * and is 0 for an invalid member. */
typedef struct {
    const float *descriptors;
    const int32_t *members;
    const float *weights;
} gr_table;

/* The pairs within one tile whose score, offset + query . entry, is positive. Returns how many. */
GR_DECLARE(ptrdiff_t, gr_bound,
           (const int8_t *tile, const int32_t *offsets, int32_t first_entry, ptrdiff_t words, const uint8_t *queries,
            int count, gr_pair *pairs))

/* Keep the pairs whose score by the fine codes, which lie in rows, is positive. */
GR_DECLARE(ptrdiff_t, gr_refine,
           (const int8_t *entries, const int32_t *offsets, ptrdiff_t bytes, const uint8_t *queries, gr_pair *pairs,
            ptrdiff_t count))

/* Each pair's weighted sum of node products; with `mean`, divided by the nodes valid in both (eq. 4). */
GR_DECLARE(void, gr_compare,
           (const gr_table *queries, const gr_table *entries, ptrdiff_t members, ptrdiff_t width, int mean,
            const gr_pair *pairs, ptrdiff_t count, float *similarities))
