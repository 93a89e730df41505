/* What remains of an aligned copy once all that may change between frames has been explained.
 *
 * With T the example's luma, and x and y from -1 to 1, the copy is fitted on a sample of pixels by
 *
 *     1, T, T^2 (exposure and gamma);  xT, yT, (x^2 + y^2) T (uneven light);  two blurs of T;  the background,
 *
 * with Cauchy's weights, so that a fault does not bend the fit. The residuals of that sample then give
 * the noise on the part and on its background, and how far edges stray, from which each pixel has its tolerance.
 */
#include "simd.h"
#include "residuals.h"
#include "solve.h"

enum { TERMS = 9, KINDS = 3, SAMPLES = KINDS * GR_SAMPLES, ROUNDS = 4 };
enum { ON_PART, ON_BACKGROUND, ON_EDGES };

static const float DEVIATIONS = 8.5f; /* medians of |noise|: 5.7 sigma, which one pixel in 100 million exceeds */
static const float FAINTEST = 0.1f;   /* the share of the contrast below which nothing is a difference */
static const float GRAIN = 2.5f;      /* noise is at most this times what smoothing removes; more is another surface */
static const float ROUGH = 0.2f;      /* though this share of the contrast may always be put down to the surface */
static const float LEAST_STRAY = 0.35f, MOST_STRAY = 1.2f, STRAYS = 5; /* pixels that an edge may move; medians */
static const float COLOUR_STRAY = 1.5f; /* cameras and JPEG keep colour at half the resolution */
static const float COLOUR_SHARE = 0.3f; /* of a colour's own strength, which clipping and white balance change */
static const float SATURATION = 1.7f;   /* the factor by which gamma may change all colours at once */
static const float CAUCHY = 3.5f;       /* medians of |residual| at which a sample has half its weight */
static const float RIDGE = 2e-5f;       /* holds terms that a plain part cannot tell apart */
static const float ROUNDING = 1.0f / 255;
static const float WORST = 0.5f;     /* the most that one pixel adds to the misfit, as a share of the contrast */
static const float EXPOSURE = 0.01f; /* the misfit of a whole change of brightness: it only parts equal shapes */

/* The filter 1 2 1 both ways. Rows run into each other, so the rim is of no use. */
static void smooth(const float *restrict from, ptrdiff_t height, ptrdiff_t width, float *restrict to) {
    memcpy(to, from, (width + 1) * sizeof(float));
    const ptrdiff_t last = (height - 1) * width - 1;
    for (ptrdiff_t i = width + 1; i < last; i++) {
        const float *up = from + i - width, *at = from + i, *down = from + i + width;
        to[i] = (up[-1] + up[1] + down[-1] + down[1] + 2 * (up[0] + down[0] + at[-1] + at[1]) + 4 * at[0]) * 0.0625f;
    }
    memcpy(to + last, from + last, (width + 1) * sizeof(float));
}

/* The weighted median of values from 0 to 2, to a few per cent, by halving the range of its logarithm. */
static float median(const float *values, const float *weights, int count) {
    float guess = 1.0f / 64, factor = 11.3f;
    for (int round = 0; round < 7; round++, factor = sqrtf(factor)) {
        vf balance = {0};
        for (int i = 0; i < count; i += VW)
            balance += vf_select(vf_load(values + i) > guess, vf_load(weights + i), -vf_load(weights + i));
        guess = vf_sum(balance) > 0 ? guess * factor : guess / factor;
    }
    return guess;
}

typedef struct {
    float factors[TERMS], gain, colour_gain, change, noise[2], stray;
} Light;

GR_INLINE void terms_of(vf luma, vf softer, vf softest, vf background, vf x, vf y, vf terms[TERMS]) {
    terms[0] = vf_splat(1), terms[1] = luma, terms[2] = luma * luma;
    terms[3] = x * luma, terms[4] = y * luma, terms[5] = (x * x + y * y) * luma;
    terms[6] = softer, terms[7] = softest, terms[8] = background;
}

GR_INLINE vf predicted(const float *factors, const vf terms[TERMS]) {
    vf sum = {0};
    for (int k = 0; k < TERMS; k++) sum += factors[k] * terms[k];
    return vf_clip(sum, 0, 1);
}

static void fit_factors(vf terms[][TERMS + 1], const float *weights, float contrast, float *factors) {
    double rows[TERMS][TERMS + 1];
    for (int r = 0; r < TERMS; r++) {
        vf sums[TERMS + 1] = {0};
        for (int i = 0; i < SAMPLES / VW; i++) {
            const vf weighted = vf_load(weights + i * VW) * terms[i][r];
            for (int c = 0; c <= TERMS; c++) sums[c] += weighted * terms[i][c];
        }
        for (int c = r; c <= TERMS; c++) rows[r][c] = vf_sum(sums[c]);
    }
    const double total = rows[0][0] + 1e-6;
    for (int r = 0; r < TERMS; r++) rows[r][r] += RIDGE * total * (r < 2 ? 0.01 : contrast);
    solve_normal(TERMS, rows);
    for (int r = 0; r < TERMS; r++) factors[r] = rows[r][TERMS];
}

static float colour_gain(const gr_reference *reference, const float *colours, const float *weights, float gain) {
    const size_t plane = (size_t)reference->height * reference->width;
    float product = 1e-3f * gain, square = 1e-3f;
    for (int k = 0; k < 2; k++)
        for (int i = 0; i < GR_SAMPLES; i++) {
            const size_t at = k * plane + reference->samples[i];
            const float own = reference->planes[GR_RED * plane + at];
            product += weights[i] * own * colours[at], square += weights[i] * own * own;
        }
    return fminf(fmaxf(product / square, gain / SATURATION), gain * SATURATION);
}

/* `luma` is smoothed, and followed by the colours if there are any; `raw` is not. */
static Light fit_light(const gr_reference *reference, const float *raw, const float *luma, const float *ignored) {
    const size_t plane = (size_t)reference->height * reference->width;
    float used[SAMPLES], weights[SAMPLES], misses[SAMPLES], slopes[SAMPLES], grain[SAMPLES], values[7][SAMPLES];
    vf terms[SAMPLES / VW][TERMS + 1];
    for (int i = 0; i < SAMPLES; i++) {
        const int at = reference->samples[i], row = at / reference->width;
        for (int k = GR_LUMA; k <= GR_BACKGROUND; k++) values[k][i] = reference->planes[k * plane + at];
        values[4][i] = 2.0f * (at - row * reference->width) / reference->width - 1;
        values[5][i] = 2.0f * row / reference->height - 1, values[6][i] = luma[at];
        slopes[i] = reference->planes[GR_STEEPNESS * plane + at];
        grain[i] = fabsf(raw[at] - luma[at]);
        weights[i] = used[i] = !(ignored && ignored[at] > 0.5f);
    }
    for (int i = 0; i < SAMPLES; i += VW) {
        terms_of(vf_load(values[0] + i), vf_load(values[1] + i), vf_load(values[2] + i), vf_load(values[3] + i),
                 vf_load(values[4] + i), vf_load(values[5] + i), terms[i / VW]);
        terms[i / VW][TERMS] = vf_load(values[6] + i);
    }
    Light light;
    for (int round = 0; round < ROUNDS; round++) {
        fit_factors(terms, weights, reference->contrast, light.factors);
        for (int i = 0; i < SAMPLES; i += VW)
            vf_store(misses + i, vf_abs(terms[i / VW][TERMS] - predicted(light.factors, terms[i / VW])));
        const float scale = CAUCHY * median(misses, used, SAMPLES) + ROUNDING;
        for (int i = 0; i < SAMPLES; i++) {
            const float miss = misses[i] / (scale + LEAST_STRAY * slopes[i]);
            weights[i] = used[i] / (1 + miss * miss);
        }
    }
    vf sums[5] = {0};
    for (int i = 0; i < SAMPLES; i += VW) {
        const vf weight = vf_load(weights + i), own = vf_load(values[0] + i), seen = vf_load(values[6] + i);
        sums[0] += weight, sums[1] += weight * own, sums[2] += weight * seen;
        sums[3] += weight * own * own, sums[4] += weight * seen * seen;
    }
    const float total = vf_sum(sums[0]) + 1e-6f, own = vf_sum(sums[1]) / total, seen = vf_sum(sums[2]) / total;
    const float flat = 0.001f * reference->contrast * reference->contrast; /* an even part has no gain of its own */
    light.gain = sqrtf((fabsf(vf_sum(sums[4]) / total - seen * seen) + flat) /
                       (fabsf(vf_sum(sums[3]) / total - own * own) + flat));
    light.change = seen - own;
    for (int kind = ON_PART; kind <= ON_BACKGROUND; kind++)
        light.noise[kind] = DEVIATIONS * median(misses + kind * GR_SAMPLES, used + kind * GR_SAMPLES, GR_SAMPLES);
    const float roughest =
        fmaxf(ROUGH * light.gain * reference->contrast, GRAIN * DEVIATIONS * median(grain, used, GR_SAMPLES));
    light.noise[ON_PART] = fminf(light.noise[ON_PART], roughest);
    light.colour_gain = reference->colour ? colour_gain(reference, luma + plane, weights, light.gain) : 0;
    for (int i = ON_EDGES * GR_SAMPLES; i < SAMPLES; i++) misses[i] /= light.gain * slopes[i] + ROUNDING;
    light.stray = STRAYS * median(misses + ON_EDGES * GR_SAMPLES, used + ON_EDGES * GR_SAMPLES, GR_SAMPLES);
    light.stray = fminf(fmaxf(light.stray, LEAST_STRAY), MOST_STRAY);
    return light;
}

#define PLANE(name) vf_load(reference->planes + (name) * plane + at)

float GR_KERNEL(gr_residuals)(const gr_reference *reference, const float *seen, const float *ignored, float *scratch,
                              float *out) {
    const int height = reference->height, width = reference->width;
    const size_t plane = (size_t)height * width;
    for (int k = 0; k < (reference->colour ? 3 : 1); k++) smooth(seen + k * plane, height, width, scratch + k * plane);
    const Light light = fit_light(reference, seen, scratch, ignored);
    const float contrast = light.gain * reference->contrast, floor = fmaxf(FAINTEST * contrast, 3 * ROUNDING);
    const vf on_part = vf_splat(fmaxf(floor, light.noise[ON_PART]));
    const vf on_background = vf_max(on_part, vf_splat(light.noise[ON_BACKGROUND]));
    double misfit = 0, area = 1e-6;
    for (int row = 0; row < height; row++) {
        vf misfits = {0}, areas = {0}, terms[TERMS];
        for (int column = 0; column < width; column += VW) {
            const size_t at = (size_t)row * width + column;
            const vf x = vf_from(vi_lanes() + column) * (2.0f / width) - 1.0f, zone = PLANE(GR_ZONE);
            terms_of(PLANE(GR_LUMA), PLANE(GR_SOFTER), PLANE(GR_SOFTEST), PLANE(GR_BACKGROUND), x,
                     vf_splat(2.0f * row / height - 1), terms);
            const vf least = vf_select(zone > 1, on_background, on_part) + light.gain * PLANE(GR_VARIATION);
            vf miss = vf_abs(vf_load(scratch + at) - predicted(light.factors, terms));
            vf excess = miss / (least + light.stray * light.gain * PLANE(GR_STEEPNESS));
            if (reference->colour) {
                const vf red = light.colour_gain * PLANE(GR_RED), blue = light.colour_gain * PLANE(GR_BLUE);
                const vf off = vf_max(vf_abs(vf_load(scratch + plane + at) - red),
                                      vf_abs(vf_load(scratch + 2 * plane + at) - blue));
                const vf allowed = least + floor + COLOUR_SHARE * vf_max(vf_abs(red), vf_abs(blue)) +
                                   COLOUR_STRAY * light.gain * PLANE(GR_COLOUR_STEEPNESS);
                const vi counts = (PLANE(GR_BACKGROUND) < 0.02f) & (off > excess * allowed);
                miss = vf_select(counts, vf_max(miss, off), miss), excess = vf_select(counts, off / allowed, excess);
            }
            excess = vf_select(zone > 2, vf_min(excess, vf_splat(1)), excess); /* a burr may reach there; dirt stays */
            const vi compared = (zone > 0) & (ignored ? vf_load(ignored + at) <= 0.5f : vi_splat(-1));
            miss = vf_select(compared, miss * (1 / contrast), (vf){0});
            vf_store(out + at, vf_select(compared, excess, (vf){0}));
            vf_store(out + plane + at, miss);
            const vf counted = vf_clip(miss - FAINTEST - PLANE(GR_VARIATION) * (1 / reference->contrast), 0, WORST);
            misfits += counted * counted, areas -= vf_from(compared);
        }
        misfit += vf_sum(misfits), area += vf_sum(areas);
    }
    return misfit / area + EXPOSURE * light.change * light.change;
}
