/* The check that every descriptor passes. It reads each value once, with no branch. */
#include "simd.h"
#include "ranges.h"

int GR_KERNEL(gr_moderate)(const float *values, ptrdiff_t count) {
    uint32_t over = 0, bits;
    for (ptrdiff_t i = 0; i < count; i++) {
        memcpy(&bits, values + i, 4);
        over |= (bits & 0x7fffffffu) + (0x80000000u - 0x59000000u); /* carries into the sign from 2^51 */
    }
    return !(over >> 31);
}
