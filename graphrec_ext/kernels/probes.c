/* Fitting a similarity map to an example's edges, to a small fraction of a pixel.
 *
 * A probe is a short profile t across an edge. The image's profile there is p = gain * t(k - d) + offset,
 * to first order gain * (t - d t') + offset. With t and t' made orthogonal to each other and to a constant,
 *
 *     gain = <p, t> / |t|^2        d = -<p, t'> / (gain |t'|^2)        correlation = <p, t> / (|p| |t|).
 *
 * So each probe has a light of its own, and blur, being symmetric, does not move it. A Gauss-Newton step
 * then explains the shifts d along the normals by a shift, a turn and a zoom, with Cauchy's weights.
 *
 * The score mixes the share of probes that are found, which a hidden side lowers only by its size, with the
 * squared correlation of all their taps together, which chance edges in clutter do not reach.
 */
#include "simd.h"
#include "probes.h"
#include "solve.h"

static const float POOR = 0.6f, GOOD = 0.9f; /* correlations that count for nothing, and in full */
static const float ODD = 1.1f, USUAL = 0.4f; /* the same for the logarithm of a probe's gain over the usual one */
static const float WIDEST_GAIN = 1.2f;       /* bounds the logarithm of the usual gain, which rules out faint ghosts */
static const float DIM = -3.2f, CLEAR = -2.5f; /* that of a probe on an unknown background: a twelfth is clear */
static const float FIRST_SPREAD = 1.0f, LEAST_SPREAD = 0.3f; /* of Cauchy's weights, in taps */
static const float TOGETHER = 0.4f; /* the share of the score that is the correlation of all taps */
static const float HOPE = 0.25f;    /* the share of the bar that a further step may still bring */
static const double DAMPING = 3e-4; /* holds what the edges leave open, such as a disc's turn */
static const double SETTLED = 0.02; /* a step of this many taps is the last */

static const double NEAR_ENOUGH = 0.1; /* the same for a pose that is only being tried against a bar */

typedef struct {
    float correlation[GR_MOST_PROBES], gain[GR_MOST_PROBES], shift[GR_MOST_PROBES];
    float usual_gain; /* logarithms, both */
    float together;
    int either; /* all bits, or none */
} Readings;

GR_INLINE vf bilinear(const gr_grey *image, vf x, vf y) {
    x = vf_clip(x, 0, image->width - 1), y = vf_clip(y, 0, image->height - 1);
    const vi column = vi_from(vf_min(x, vf_splat(image->width - 2))),
             row = vi_from(vf_min(y, vf_splat(image->height - 2)));
    int32_t at[VW];
    vi_store(at, row * image->width + column);
    vs both;
#pragma GCC unroll 16
    for (int i = 0; i < VW; i++) {
        int16_t upper, lower;
        memcpy(&upper, image->pixels + at[i], 2);
        memcpy(&lower, image->pixels + at[i] + image->width, 2);
        both[2 * i] = upper, both[2 * i + 1] = lower;
    }
    const vi four = (vi)both;
    const vf fx = x - vf_from(column), fy = y - vf_from(row);
    const vf a = vf_from(four & 255), b = vf_from(four >> 8 & 255), c = vf_from(four >> 16 & 255),
             d = vf_from(four >> 24 & 255);
    const vf upper = a + fx * (b - a);
    return upper + fy * (c + fx * (d - c) - upper);
}

#define ROW(name) vf_load(probes->rows + (size_t)(name) * probes->count + i)

GR_INLINE vf ramp(vf v, float low, float high) { return vf_clip((v - low) * (1 / (high - low)), 0, 1); }

static void read_probes(const gr_grey *image, int level, const gr_probes *probes, int either, const double *pose,
                        Readings *out) {
    const double zoom = 1.0 / (1 << level);
    const float a = pose[0] * zoom, b = pose[1] * zoom, c = pose[3] * zoom, d = pose[4] * zoom;
    const float left = (pose[2] + 0.5) * zoom - 0.5, top = (pose[5] + 0.5) * zoom - 0.5;
    vf gains = {0}, weights = {0}, within[3] = {0}, between[6] = {0}, unsigned_ = {0};
    for (int i = 0; i < probes->count; i += VW) {
        const vf x = a * ROW(GR_X) + b * ROW(GR_Y) + left, y = c * ROW(GR_X) + d * ROW(GR_Y) + top;
        const vf dx = (a * ROW(GR_NX) + b * ROW(GR_NY)) * probes->spacing;
        const vf dy = (c * ROW(GR_NX) + d * ROW(GR_NY)) * probes->spacing;
        vf mean = {0}, square = {0}, shape = {0}, slope = {0};
        const vf middle = bilinear(image, x, y);
        for (int k = 0; k < GR_TAPS; k++) {
            const float along = k - GR_TAPS / 2;
            if (!along) continue;
            const vf value = bilinear(image, x + along * dx, y + along * dy) - middle,
                     share = ROW(GR_WINDOW + k) * value;
            mean += share, square += share * value;
            shape += ROW(GR_SHAPE + k) * value, slope += ROW(GR_SLOPE + k) * value;
        }
        const vi inside = (x > -0.5f) & (x < image->width - 0.5f) & (y > -0.5f) & (y < image->height - 0.5f);
        const vi flipped = (shape < 0) & (either ? vi_splat(-1) : ROW(GR_EITHER) > 0);
        shape = vf_select(inside, vf_select(flipped, -shape, shape), (vf){0}),
        slope = vf_select(flipped, -slope, slope);
        const vf variance = vf_max(square - mean * mean, vf_splat(1e-3f)), correlation = shape / vf_sqrt(variance);
        const vf seen = vf_select(inside, ROW(GR_WEIGHT), (vf){0}), p = mean + middle - 128.0f, t = ROW(GR_MEAN);
        within[0] += seen * variance, within[1] += seen * ROW(GR_CONTRAST) * ROW(GR_CONTRAST);
        within[2] += seen * shape * ROW(GR_CONTRAST), unsigned_ += ROW(GR_EITHER);
        between[0] += seen * p * p, between[1] += seen * t * t, between[2] += seen * p * t;
        between[3] += seen * p, between[4] += seen * t, between[5] += seen;
        const vf gain = vf_log(vf_max(shape / ROW(GR_CONTRAST), vf_splat(1e-3f)));
        const vf weight = ROW(GR_WEIGHT) * (1.0f - ROW(GR_EITHER)) * ramp(correlation, POOR, GOOD);
        vf_store(out->correlation + i, correlation);
        vf_store(out->gain + i, gain);
        vf_store(out->shift + i, -slope * ROW(GR_LEVER) / vf_sqrt(shape * shape + slope * slope + 1e-6f));
        gains += weight * gain, weights += weight;
    }
    const float seen = vf_sum(between[5]) + 1e-9f, p = vf_sum(between[3]), t = vf_sum(between[4]);
    const float apart = !either && !vf_sum(unsigned_); /* whether the probes' means can be compared */
    const float pp = vf_sum(within[0]) + apart * (vf_sum(between[0]) - p * p / seen);
    const float tt = vf_sum(within[1]) + apart * (vf_sum(between[1]) - t * t / seen);
    const float pt = vf_sum(within[2]) + apart * (vf_sum(between[2]) - p * t / seen);
    out->either = -either;
    out->together = pt > 0 ? seen * fminf(1, pt * pt / (pp * tt + 1e-9f)) : 0;
    out->usual_gain = fminf(fmaxf(vf_sum(gains) / (vf_sum(weights) + 1e-9f), -WIDEST_GAIN), WIDEST_GAIN);
}

/* How well a probe's gain agrees with the others'. Against an unknown background it need only be clear. */
GR_INLINE vf agreement(const gr_probes *probes, const Readings *readings, int i) {
    const vf gain = vf_load(readings->gain + i);
    const vf clear = ramp(gain, DIM, CLEAR);
    return vf_select(readings->either | (ROW(GR_EITHER) > 0), clear,
                     ramp(vf_abs(gain - readings->usual_gain), ODD, USUAL));
}

static double scale_of(const double *pose) { return sqrt(fabs(pose[0] * pose[4] - pose[1] * pose[3])); }

/* One step. Returns its length in taps, and narrows `spread` to the shifts that remain. */
static double step(const gr_probes *probes, const Readings *readings, const gr_freedom *freedom, double *pose,
                   float *spread) {
    vf sums[4][5] = {0}, total = {0}, misses = {0};
    const float per_radius = 1 / freedom->radius, narrowness = 1 / (*spread * *spread);
    const float turning = freedom->turns * per_radius, zooming = (freedom->least < freedom->most) * per_radius;
    for (int i = 0; i < probes->count; i += VW) {
        const vf shift = vf_load(readings->shift + i), fit = ramp(vf_load(readings->correlation + i), 0, GOOD);
        const vf weight = ROW(GR_WEIGHT) * agreement(probes, readings, i) * fit * fit /
                          ((1.0f + shift * shift * narrowness) * ROW(GR_LEVER) * ROW(GR_LEVER));
        const vf x = ROW(GR_X), y = ROW(GR_Y), nx = ROW(GR_NX), ny = ROW(GR_NY);
        const vf terms[5] = {nx, ny, (ny * x - nx * y) * turning, (nx * x + ny * y) * zooming, shift};
        for (int r = 0; r < 4; r++)
            for (int c = r; c < 5; c++) sums[r][c] += weight * terms[r] * terms[c];
        total += weight, misses += weight * vf_abs(shift);
    }
    double rows[4][5];
    const double weight = vf_sum(total) + 1e-12;
    for (int r = 0; r < 4; r++)
        for (int c = r; c < 5; c++) rows[r][c] = vf_sum(sums[r][c]) + (r == c) * DAMPING * weight;
    solve_normal(4, rows);
    *spread = fmaxf(LEAST_SPREAD, fminf(*spread, 3 * vf_sum(misses) / weight));
    const double dx = rows[0][4] * probes->spacing, dy = rows[1][4] * probes->spacing, scale = scale_of(pose);
    const double turn = rows[2][4] * probes->spacing * per_radius;
    const double zoom =
        fmin(fmax(scale * (1 + rows[3][4] * probes->spacing * per_radius), freedom->least), freedom->most) / scale;
    const double cosine = zoom * cos(turn), sine = zoom * sin(turn);
    for (double *row = pose; row < pose + 6; row += 3) {
        const double a = row[0], b = row[1];
        row[0] = a * cosine + b * sine, row[1] = b * cosine - a * sine, row[2] += a * dx + b * dy;
    }
    return (hypot(dx, dy) + (fabs(turn) + fabs(zoom - 1)) * freedom->radius) / probes->spacing;
}

static float score_of(const gr_probes *probes, const Readings *readings, float *shares) {
    vf sum = {0};
    for (int i = 0; i < probes->count; i += VW) {
        const vf share =
            ROW(GR_WEIGHT) * ramp(vf_load(readings->correlation + i), POOR, GOOD) * agreement(probes, readings, i);
        vf_store(shares + i, share);
        sum += share;
    }
    const float found = fminf(vf_sum(sum), 1);
    return (1 - TOGETHER) * found +
           TOGETHER * (readings->either ? found * found : fminf(readings->together, 2 * found));
}

float GR_KERNEL(gr_settle)(const gr_grey *pyramid, int levels, const gr_probes *probes, const gr_freedom *freedom,
                           double *pose, float *shares) {
    int level = 0;
    for (double span = scale_of(pose) * probes->spacing; span > M_SQRT2 && level + 1 < levels; span /= 2) level++;
    Readings readings;
    float spread = FIRST_SPREAD, last = 0;
    for (int n = 0;; n++) {
        read_probes(pyramid + level, level, probes, freedom->either, pose, &readings);
        const float score = score_of(probes, &readings, shares);
        const float hope = n ? fmaxf(HOPE * freedom->bar, (score - last) * (freedom->steps - n)) : 1;
        if (n >= freedom->steps || score + hope < freedom->bar) return score;
        if (!(step(probes, &readings, freedom, pose, &spread) > (freedom->bar > 0 ? NEAR_ENOUGH : SETTLED)))
            return score;
        last = score;
    }
}
