/* Small systems of normal equations. Include it after simd.h. */
#ifndef GR_SOLVE_H
#define GR_SOLVE_H

/* Solve n rows of n + 1 numbers, the last being the right side, which the solution replaces.
 * The matrix must be positive definite, and only its upper triangle is read. */
GR_INLINE void solve_normal(const int n, double rows[n][n + 1]) {
    for (int i = 0; i < n; i++)
        for (int j = i + 1; j < n; j++) {
            const double factor = rows[i][j] / rows[i][i];
            for (int k = j; k <= n; k++) rows[j][k] -= factor * rows[i][k];
        }
    for (int i = n - 1; i >= 0; i--) {
        for (int j = i + 1; j < n; j++) rows[i][n] -= rows[i][j] * rows[j][n];
        rows[i][n] /= rows[i][i];
    }
}

GR_INLINE vf vf_clip(vf v, float low, float high) { return vf_min(vf_max(v, vf_splat(low)), vf_splat(high)); }

#endif
