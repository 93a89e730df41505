/* What a matched graph says for and against its example. Included by elastic.c. */

GR_INLINE float cosine(const vf sums[3], float floor) { return vf_sum(sums[0]) / sqrtf((vf_sum(sums[1]) + floor) * (vf_sum(sums[2]) + floor)); }

GR_INLINE void add_products(vf sums[3], vf weight, const vf *a, const vf *b, int first, int last) {
    for (int lane = first; lane < last; lane++) sums[0] += weight * a[lane] * b[lane], sums[1] += weight * a[lane] * a[lane], sums[2] += weight * b[lane] * b[lane];
}

static void weigh_evidence(workspace *w, const double *m, float *e, float *nodes) {
    const int n = w->count, columns = w->graph->columns;
    for (int i = 0; i < n; i++) {
        const int x = w->choice[i] % SIDE - FAR, y = w->choice[i] / SIDE - FAR;
        nodes[i] = GR_CELL * x, nodes[n + i] = GR_CELL * y, nodes[2 * n + i] = fminf(1, fmaxf(0, w->best[i]));
        for (int lane = 0; lane < GR_LANES_PER_CELL; lane++) w->moved[lane * n + i] = w->seen[lane * w->stride + i + y * columns + x];
    }
    find_shift(w, w->moved, n);
    EACH_NODE(i, n) {
        vf same = {0};
        for (int lane = GR_SLOPE; lane < GR_RED_SLOPE; lane++) same += own(w, lane, i) * vf_load(w->moved + lane * n + i);
        vf_store(w->similar + i, 0.5f * same * vf_load(w->inside + i));
    }
    pool(w->similar, w->line, w->similar, n, columns, 1);
    vf means[2][4] = {{{0}}}, total = {0}, all = {0}, good = {0};
    EACH_NODE(i, n) {
        const vf inside = vf_load(w->inside + i), weight = inside * (0.05f + square(vf_max(vf_load(w->best + i), (vf){0})));
        for (int c = 0; c < 4; c++) means[0][c] += weight * own(w, c, i), means[1][c] += weight * vf_load(w->moved + c * n + i);
        total += inside, all += own(w, INSIDE, i), good += weight;
    }
    const float count = vf_sum(total) + 1e-3f, goodness = vf_sum(good) + 1e-6f;
    float mean[2][4];
    for (int c = 0; c < 8; c++) mean[c / 4][c % 4] = vf_sum(means[c / 4][c % 4]) / goodness;
    vf cos[9][3] = {{{0}}}, s[20] = {{0}};
    EACH_NODE(i, n) {
        const vf inside = vf_load(w->inside + i), rim = vf_load(w->rim + i), best = vf_load(w->best + i), weight = inside * (0.05f + square(vf_max(best, (vf){0})));
        vf a[GR_LANES_PER_CELL], b[GR_LANES_PER_CELL], still[GR_LANES_PER_CELL], ca[4], cb[4];
        for (int lane = 0; lane < GR_LANES_PER_CELL; lane++) a[lane] = own(w, lane, i), b[lane] = vf_load(w->moved + lane * n + i), still[lane] = vf_load(w->seen + lane * w->stride + i);
        for (int c = 0; c < 4; c++) ca[c] = a[c] - mean[0][c], cb[c] = b[c] - mean[1][c];
        add_products(cos[0], inside, a, b, GR_HARMONIC2, GR_RED_SLOPE);
        add_products(cos[1], inside, a, b, GR_SLOPE, GR_HARMONIC2);
        add_products(cos[2], inside, a, b, GR_RED_SLOPE, GR_LANES_PER_CELL);
        add_products(cos[3], rim, a, b, GR_HARMONIC2, GR_RED_SLOPE);
        add_products(cos[4], weight, ca, cb, 0, 1);
        add_products(cos[5], weight, ca, cb, 1, 2);
        add_products(cos[6], weight, ca, cb, 2, 4);
        add_products(cos[7], inside, a, still, GR_SLOPE, GR_RED_SLOPE);
        add_products(cos[8], weight, a, b, GR_SLOPE, GR_RED_SLOPE);
        const vf dl = square(b[1] - a[1] - w->shift[0]), raw = square(b[2] - a[2]) + square(b[3] - a[3]);
        const vf off = square(b[2] - a[2] - w->shift[1]) + square(b[3] - a[3] - w->shift[2]);
        const vf own_colour = square(a[2]) + square(a[3]), seen_colour = square(b[2] - w->shift[1]) + square(b[3] - w->shift[2]);
        const vf relative = off / (0.02f + 0.15f * (own_colour + seen_colour));
        const vf cross = square(a[2] * (b[3] - w->shift[2]) - a[3] * (b[2] - w->shift[1])) / (own_colour + seen_colour + 0.05f);
        const vf part = vf_min(vf_max(best - 0.45f, (vf){0}), vf_splat(1));
        s[0] += inside / (1.0f + 30.0f * raw);
        s[1] += inside / (1.0f + relative);
        s[2] += inside / (1.0f + 200.0f * off);
        s[3] += inside / (1.0f + 20.0f * dl);
        s[4] += inside * (square(vf_load(nodes + i)) + square(vf_load(nodes + n + i))) * (1.0f / 64);
        s[5] += inside * best;
        s[6] += inside * part;
        s[7] += inside * vf_load(w->nearest + i);
        s[8] += weight * relative / (3.0f + relative);
        s[9] += inside * own_colour / (own_colour + 0.1f) / (1.0f + relative);
        s[10] += inside * own_colour / (own_colour + 0.1f);
        s[11] += weight * cross / (0.01f + cross);
        const vf outside = own(w, OUTSIDE, i) * vf_load(w->visible + i) * vf_select(vi_lanes() + i > 0, vf_splat(1), (vf){0});
        s[12] += outside / (1.0f + 30.0f * (0.3f * square(still[1] - mean[1][1]) + square(still[2] - mean[1][2]) + square(still[3] - mean[1][3])));
        s[13] += outside;
        const vf alike = inside * vf_max(vf_load(w->similar + i) - 0.3f, (vf){0});
        s[16] += alike, s[17] += alike * square(relative / (2.0f + relative)), s[18] += alike * square(dl / (0.1f + dl));
        s[14] += inside * part * part;
        s[15] += weight / (1.0f + 20.0f * dl);
    }
    const float floors[9] = {0.05f, 0.05f, 0.05f, 0.05f, 0.002f, 0.01f, 0.003f, 0.05f, 0.05f};
    for (int k = 0; k < 9; k++) e[k] = cosine(cos[k], floors[k] * (k == 3 ? 0.3f * count : k >= 4 && k != 7 ? goodness : count));
    for (int k = 0; k < 12; k++) e[9 + k] = vf_sum(s[k]) / (k == 8 || k == 11 ? goodness : count);
    e[21] = vf_sum(s[12]) / (vf_sum(s[13]) + 1), e[22] = vf_sum(s[14]) / count, e[23] = vf_sum(s[15]) / goodness;
    e[24] = w->shift[0], e[25] = w->shift[1], e[26] = w->shift[2];
    e[27] = logf((w->energy + 0.01f) / (w->graph->planes[OUTSIDE * n] + 0.01f));
    e[28] = count / (vf_sum(all) + 1e-3f), e[29] = count, e[30] = vf_sum(cos[0][1]) / count;
    e[32] = logf((vf_sum(cos[6][2]) + 0.003f * goodness) / (vf_sum(cos[6][1]) + 0.003f * goodness));
    e[33] = logf((vf_sum(cos[5][2]) + 0.01f * goodness) / (vf_sum(cos[5][1]) + 0.01f * goodness));
    const double x = GR_CELL * (columns - 1) / 2.0, y = GR_CELL * (w->graph->rows - 1) / 2.0, depth = m[6] * x + m[7] * y + m[8];
    const double u = (m[0] * x + m[1] * y + m[2]) / depth, v = (m[3] * x + m[4] * y + m[5]) / depth;
    const double a = m[0] - m[6] * u, b = m[1] - m[7] * u, c = m[3] - m[6] * v, d = m[4] - m[7] * v;
    e[37] = GR_CELL * sqrtf(vf_sum(all) + 1), e[38] = e[37] * warp_span(m, x, y), e[39] = hypot(a - d, b + c) / (hypot(a + d, b - c) + 1e-12);
    e[40] = vf_sum(s[17]) / (vf_sum(s[16]) + 0.05f * count), e[41] = vf_sum(s[18]) / (vf_sum(s[16]) + 0.05f * count);
    e[42] = w->graph->colours == 3, e[43] = hypot(m[6], m[7]) * radius_of(w->graph) / fabs(depth);
    e[34] = w->graph->planes[OUTSIDE * n], e[35] = sqrtf(vf_sum(cos[6][1]) / goodness), e[36] = vf_sum(cos[0][2]) / count;
}
