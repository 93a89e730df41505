#include "levels.h"

#define GR_FAN_PLANES 9 /* the envelope, then the cosine and sine of four vertical wave numbers */
#define GR_FAN_LANES 16 /* the real and imaginary parts of eight directions */
#define GR_JETS_MIN_WIDTH 32

/* A fan is eight filters of one scale: the horizontal wave, three waves, a single wave, and the mirror
 * images of the three in reverse order. Its tables hold taps 0 to `radius`, with tap 0 halved. */
typedef struct {
    int radius;
    const float *down;   /* [tap][GR_FAN_PLANES] */
    const float *across; /* [tap][cosine, sine][GR_FAN_LANES] */
    const float *dc;     /* [GR_FAN_LANES]: how much of the blurred image each lane loses */
} gr_fan;

/* One fan's responses at the columns `xs` of a row, to out[i * stride]. `rows[tap]`, for taps of either
 * sign, is where the row that far below begins in the image. The xs ascend and lie within `margin` of the
 * image. `line` is scratch for columns -2 * margin to width + 2 * margin, with margin >= radius. */
GR_DECLARE(void, gr_jets,
           (const float *image, ptrdiff_t width, const ptrdiff_t *rows, const ptrdiff_t *xs, ptrdiff_t count,
            const gr_fan *fan, float *line, float *out, ptrdiff_t stride))
