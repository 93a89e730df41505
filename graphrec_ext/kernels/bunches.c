/* The cross run between jets of a model graph and all jets of an image graph (eq. 19).
 *
 * A pair of nodes meets under exactly one translation, so the scan over all translations costs one
 * product per pair of jets and dimension, however large the image is.
 */
#include "simd.h"

#include "bunches.h"

void GR_KERNEL(gr_jet_products)(const float *const *jets, const float *image, ptrdiff_t strips, ptrdiff_t width,
                                float *out) {
    for (ptrdiff_t strip = 0; strip < strips; strip++)
        for (int lane = 0; lane < GR_BUNCH_STRIP; lane += 2 * VW) {
            vf sums[GR_BUNCH_ROWS][2] = {0};
            for (ptrdiff_t d = 0; d < width; d++) {
                const float *column = image + (strip * width + d) * GR_BUNCH_STRIP + lane;
                for (int row = 0; row < GR_BUNCH_ROWS; row++)
                    for (int half = 0; half < 2; half++) sums[row][half] += jets[row][d] * vf_load(column + half * VW);
            }
            for (int row = 0; row < GR_BUNCH_ROWS; row++)
                for (int half = 0; half < 2; half++)
                    vf_store(out + (row * strips + strip) * GR_BUNCH_STRIP + lane + half * VW, sums[row][half]);
        }
}
