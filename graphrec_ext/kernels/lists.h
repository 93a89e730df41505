#ifndef GR_LISTS_H
#define GR_LISTS_H

#include "levels.h"

enum { GR_BLOCK = 16, GR_ENTRY_SCALE = 200, GR_WIDEST = 256 };

/* Entries in lists, in blocks of 16: bytes are (blocks, width / 4, 16, 4), offset by 128, and list i
 * has blocks starts[i] to starts[i + 1]. An unused slot has the id -1.
 *
 * With 4 bits there are half as many bytes. Of each eight numbers of a code, the first four lie in the low
 * halves of four bytes and the rest in the high halves. A half of n stands for n - 7.5 steps. */
typedef struct {
    const uint8_t *bytes;
    const int32_t *ids, *starts;
    int lists, width, bits;
} gr_lists;

GR_DECLARE(void, gr_quantise, (const float *rows, const float *offset, ptrdiff_t count, int width, int8_t *codes))
GR_DECLARE(void, gr_project,
           (const float *rows, ptrdiff_t count, int width, const float *matrix, const float *offset, int dimensions,
            int8_t *codes))
GR_DECLARE(void, gr_narrow, (const int8_t *codes, ptrdiff_t count, int width, int step, uint8_t *halves))
GR_DECLARE(int, gr_scan,
           (const gr_lists *lists, const int8_t *codes, const int32_t *probes, int count, int each, int32_t *scores,
            int32_t *ids))
GR_DECLARE(void, gr_leaders,
           (const int32_t *scores, const int32_t *ids, int count, int each, int step, float *similarities,
            int32_t *leaders))

#endif
