/* The small perspective map that best explains the nodes' moves, by reweighted least squares.
 *
 * Each node says how sure it is in each direction, so one on a straight edge constrains only the
 * move across it. Parameters are ordered shift, turn, size, stretch, shear, perspective: the first
 * 3, 4, 6 or 8 give a rigid, similarity, affine or perspective map. Included by elastic.c.
 */
#include "simd.h"

#define FIT_ROUNDS 3     /* of reweighting */
#define FIRST_LENIENCY 6 /* times the squared tolerance in the first, when there is no fit yet */
#define DAMPING 0.002    /* holds back the similarity too, where the nodes leave it open */
#define LONGEST_STEP 0.5 /* radii; a fit that moves the graph further is wild */

/* Planes of `count` nodes: place about the graph's middle in units of its radius, move in pixels,
 * and the inverse covariance of that move. */
typedef struct {
    const float *x, *y, *dx, *dy, *xx, *xy, *yy;
    int count;
} moves;

static void solve_symmetric(double a[8][9], int n, double *answer) {
    for (int i = 0; i < n; i++)
        for (int row = i + 1; row < n; row++)
            for (int column = row; column < 9; column++) a[row][column] -= a[i][row] / a[i][i] * a[i][column];
    for (int i = n - 1; i >= 0; i--) {
        answer[i] = a[i][8];
        for (int column = i + 1; column < n; column++) answer[i] -= a[i][column] * answer[column];
        answer[i] /= a[i][i];
    }
}

/* A node counts half when it is `tolerance` pixels from the fit. `stiffness` holds back all but the
 * similarity, as a share of the nodes' whole weight. */
static void fit_moves(const moves *m, int freedom, float tolerance, float stiffness, double p[8]) {
    memset(p, 0, 8 * sizeof(double));
    for (int round = 0; round < FIT_ROUNDS; round++) {
        vf sums[8][9] = {{{0}}};
        const float leniency = 1 / (tolerance * tolerance * (round ? 1 : FIRST_LENIENCY));
        for (int i = 0; i < m->count; i += VW) {
            const vf x = vf_load(m->x + i), y = vf_load(m->y + i), dx = vf_load(m->dx + i), dy = vf_load(m->dy + i),
                     zero = {0}, one = zero + 1;
            const vf u[8] = {one, zero, -y, x, x, y, -x * x, -x * y}, v[8] = {zero, one, x, y, -y, x, -x * y, -y * y};
            vf ex = dx, ey = dy, xx = vf_load(m->xx + i), xy = vf_load(m->xy + i), yy = vf_load(m->yy + i);
#pragma GCC unroll 8
            for (int k = 0; k < 8; k++) ex -= (float)p[k] * u[k], ey -= (float)p[k] * v[k];
            const vf trace = xx + yy + 1e-12f,
                     weight = trace / (trace + (ex * ex * xx + 2.0f * ex * ey * xy + ey * ey * yy) * 2.0f * leniency);
            xx *= weight, xy *= weight, yy *= weight;
#pragma GCC unroll 8
            for (int k = 0; k < 8; k++) {
                const vf a = xx * u[k] + xy * v[k], b = xy * u[k] + yy * v[k];
#pragma GCC unroll 8
                for (int l = k; l < 8; l++) sums[k][l] += a * u[l] + b * v[l];
                sums[k][8] += a * dx + b * dy;
            }
        }
        double a[8][9] = {{0}};
        for (int k = 0; k < freedom; k++)
            for (int l = k; l < 9; l++) a[k][l] = vf_sum(sums[k][l]);
        const double whole = (a[0][0] + a[1][1]) / 2 + 1e-9;
        for (int k = 0; k < freedom; k++) a[k][k] += whole * (k < 4 ? DAMPING : stiffness);
        solve_symmetric(a, freedom, p);
    }
}

static void multiply(const double *a, const double *b, double *product) {
    double result[9];
    for (int i = 0; i < 9; i++)
        result[i] = a[i / 3 * 3] * b[i % 3] + a[i / 3 * 3 + 1] * b[3 + i % 3] + a[i / 3 * 3 + 2] * b[6 + i % 3];
    memcpy(product, result, sizeof result);
}

/* Put the fitted map before `matrix`. The graph's middle is (x, y). */
static void apply_fit(const double p[8], double x, double y, double radius, double *matrix) {
    const double r = 1 / radius, out[9] = {radius, 0, x, 0, radius, y, 0, 0, 1},
                 in[9] = {r, 0, -x * r, 0, r, -y * r, 0, 0, 1};
    const double step[9] = {1 + (p[3] + p[4]) * r,
                            (p[5] - p[2]) * r,
                            p[0] * r,
                            (p[5] + p[2]) * r,
                            1 + (p[3] - p[4]) * r,
                            p[1] * r,
                            p[6] * r,
                            p[7] * r,
                            1};
    for (int k = 0; k < 8; k++)
        if (!(fabs(p[k]) < LONGEST_STEP * radius)) return;
    multiply(matrix, out, matrix);
    multiply(matrix, step, matrix);
    multiply(matrix, in, matrix);
}
