#ifndef GR_RESIDUALS_H
#define GR_RESIDUALS_H

#include "levels.h"

/* The planes of a reference. All are smoothed, and grey ones end before GR_RED. */
enum {
    GR_LUMA,
    GR_SOFTER,
    GR_SOFTEST,    /* what a little blur adds to luma, and what much blur does */
    GR_BACKGROUND, /* how much of a pixel is background */
    GR_STEEPNESS,  /* luma's steepest slope nearby */
    GR_ZONE,       /* 0 where nothing is compared, 1 on the part, 2 on the background at it, 3 farther off */
    GR_VARIATION,  /* how far good copies were seen to differ */
    GR_RED,
    GR_BLUE, /* less luma */
    GR_COLOUR_STEEPNESS,
    GR_PLANES,
};
enum { GR_SAMPLES = 160 }; /* of each of three kinds: flat on the part, on the background, on edges */

typedef struct {
    const float *planes;
    const int32_t *samples;
    int height, width, colour; /* the width is a multiple of 16 */
    float contrast;
} gr_reference;

/* `seen` has one plane or three. `ignored` is NULL, or over a half where nothing is to be compared. `out` gets two planes:
 * each pixel's residual over its tolerance, and over the contrast. `scratch` holds three planes. Returns the misfit. */
GR_DECLARE(float, gr_residuals,
           (const gr_reference *reference, const float *seen, const float *ignored, float *scratch, float *out))

#endif
