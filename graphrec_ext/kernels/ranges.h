#ifndef GR_RANGES_H
#define GR_RANGES_H

#include "levels.h"

/* Whether every value is a number under 2^51 in size. */
GR_DECLARE(int, gr_moderate, (const float *values, ptrdiff_t count))

#endif
