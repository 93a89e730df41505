#include "levels.h"

#define GR_BUNCH_STRIP 32 /* the image's jets lie in strips: [strip][dimension][GR_BUNCH_STRIP] */
#define GR_BUNCH_ROWS 4

/* The products of GR_BUNCH_ROWS jets with every jet of the image, to out[row][strips * GR_BUNCH_STRIP]. */
GR_DECLARE(void, gr_jet_products,
           (const float *const *jets, const float *image, ptrdiff_t strips, ptrdiff_t width, float *out))
