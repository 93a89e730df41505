#include "levels.h"

#define GR_GAS_MOST 4096 /* neurons: an index must fit the low bits of a float's mantissa */

typedef struct {
    float winner_step, neighbour_step, split_decay, error_decay;
    int32_t max_age, interval;
} gr_gas_rules;

/* Adapt the gas to `count` signals, in order. `weights` is (slots, width), `errors` (slots) and `ages`
 * (slots, slots), negative where there is no synapse; only its upper triangle is read. A slot without
 * a synapse is free. `seen` signals came before these. Returns -1 when out of memory. */
GR_DECLARE(int, gr_gas_learn,
           (float *weights, float *errors, int32_t *ages, int slots, int width, const float *signals, ptrdiff_t count,
            int64_t seen, const gr_gas_rules *rules))
