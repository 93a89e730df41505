/* What a matched graph says for and against its example: the terms that elastic.h lists.
 *
 * Terms about appearance weigh each node by how well its neighbourhood matched, so a hidden part
 * costs little. Terms that count agreeing nodes weigh all alike. Included by elastic.c.
 */

typedef struct { vf both, mine, seen; } products;

GR_INLINE void add_products(products *sums, vf weight, const vf *mine, const vf *seen, int first, int last) {
    for (int lane = first; lane < last; lane++) {
        sums->both += weight * mine[lane] * seen[lane];
        sums->mine += weight * square(mine[lane]), sums->seen += weight * square(seen[lane]);
    }
}

/* Near 0 where either side has less than `floor` to show. */
GR_INLINE float cosine(products sums, float floor) {
    return vf_sum(sums.both) / sqrtf((vf_sum(sums.mine) + floor) * (vf_sum(sums.seen) + floor));
}

GR_INLINE vf trusted(const workspace *w, int i) {
    return vf_load(w->inside + i) * own(w, SIGNED, i) * (0.05f + square(vf_max(vf_load(w->best + i), (vf){0})));
}

GR_INLINE float log_within(float value, float low, float high) { return logf(fminf(fmaxf(value, low), high) / high); }

/* Put the image's cell that each node chose in `moved`, and report the moves. */
static void follow_moves(workspace *w, float *nodes) {
    const int n = w->count;
    for (int i = 0; i < n; i++) {
        const int x = w->choice[i] % SIDE - FAR, y = w->choice[i] / SIDE - FAR;
        nodes[i] = GR_CELL * x, nodes[n + i] = GR_CELL * y;
        nodes[2 * n + i] = w->best[i] > 1 ? 1 : w->best[i] > 0 ? w->best[i] : 0;
    }
    EACH_NODE(i, n) {
        if (!vi_above((vi)(vf_load(w->inside + i) + vf_load(w->rim + i)), (vi){0})) {
            for (int lane = 0; lane < GR_LANES_PER_CELL; lane++) vf_store(w->moved + lane * n + i, (vf){0});
            continue;
        }
        const vi choice = vi_load(w->choice + i);
        vf cell[GR_LANES_PER_CELL] = {{0}};
        for (int move = 0; move < MOVES; move++) {
            const vi chosen = choice == move;
            if (!vi_above((vi){0}, chosen)) continue;
            const float *seen = w->seen + i + offset_of(w, move);
            for (int lane = 0; lane < GR_LANES_PER_CELL; lane++) cell[lane] = vf_select(chosen, vf_load(seen + lane * w->stride), cell[lane]);
        }
        for (int lane = 0; lane < GR_LANES_PER_CELL; lane++) vf_store(w->moved + lane * n + i, cell[lane]);
    }
}

/* For each node, how well the graph matches on both sides of it, along its row or its column. What
 * hides an object comes in from one side; a patch that differs amid a good match is another print. */
static void find_enclosure(const workspace *w, float *enclosed) {
    const int rows = w->graph->rows, columns = w->graph->columns;
    float *good = w->fit + 5 * w->count, *before = good + w->count;
    EACH_NODE(i, w->count) vf_store(good + i, vf_load(w->best + i) * vf_min(2.0f * vf_load(w->inside + i), vf_splat(1))), vf_store(enclosed + i, (vf){0});
    for (int down = 0; down < 2; down++) {
        const int lines = down ? columns : rows, length = down ? rows : columns, step = down ? columns : 1;
        for (int line = 0; line < lines; line++) {
            int at = down ? line : line * columns;
            float most = 0;
            for (int n = 0; n < length; n++, at += step) before[at] = most = good[at] > most ? good[at] : most;
            most = 0;
            for (int n = 0; n < length; n++) {
                at -= step, most = good[at] > most ? good[at] : most;
                const float both = before[at] < most ? before[at] : most;
                enclosed[at] = both > enclosed[at] ? both : enclosed[at];
            }
        }
    }
}

static void weigh_geometry(const workspace *w, const gr_match *match, float visible, float nodes, float *e) {
    const double *m = match->matrix, x = middle_x(w->graph), y = middle_y(w->graph), depth = m[6] * x + m[7] * y + m[8];
    const double u = (m[0] * x + m[1] * y + m[2]) / depth, v = (m[3] * x + m[4] * y + m[5]) / depth;
    const double a = m[0] - m[6] * u, b = m[1] - m[7] * u, c = m[3] - m[6] * v, d = m[4] - m[7] * v;
    const float size = GR_CELL * sqrtf(nodes + 1) * warp_span(m, x, y) / match->unit;
    e[GR_VISIBLE] = logf((fminf(visible, 0.95f) + 0.15f) / 1.1f);
    e[GR_TINY] = log_within(size, 20, 56), e[GR_SMALL] = log_within(size, 56, 160), e[GR_MIDDLING] = log_within(size, 160, 400);
    e[GR_PLAIN_DISTORTION] = w->graph->plainness * fminf(1, hypot(a - d, b + c) / (hypot(a + d, b - c) + 1e-12));
}

static void weigh_evidence(workspace *w, gr_match *match) {
    const int n = w->count;
    follow_moves(w, match->nodes);
    find_shift(w, w->moved, n);
    find_enclosure(w, w->similar);
    vf sums[2][GR_SLOPE] = {{{0}}}, visible = {0}, whole = {0}, extent = {0}, trust = {0};
    EACH_NODE(i, n) {
        const vf weight = trusted(w, i);
        for (int lane = 0; lane < GR_SLOPE; lane++) sums[0][lane] += weight * own(w, lane, i), sums[1][lane] += weight * vf_load(w->moved + lane * n + i);
        visible += vf_load(w->inside + i), whole += own(w, INSIDE, i), extent += vf_max(own(w, INSIDE, i), own(w, RIM, i)), trust += weight;
    }
    const float count = vf_sum(visible) + 1e-3f, trusts = vf_sum(trust) + 1e-6f, *shift = w->shift;
    float my_mean[GR_SLOPE], seen_mean[GR_SLOPE];
    for (int lane = 0; lane < GR_SLOPE; lane++) my_mean[lane] = vf_sum(sums[0][lane]) / trusts, seen_mean[lane] = vf_sum(sums[1][lane]) / trusts;

    products pattern = {0}, rigid = {0}, colour_edges = {0}, energy = {0};
    vf flaws = {0}, colour_flaws = {0}, core = {0}, steps[4] = {{0}};
    vf lightness = {0}, colour = {0}, conflict = {0}, leak = {0}, surround = {0}, gaps = {0}, outline = {0};
    EACH_NODE(i, n) {
        const vf inside = vf_load(w->inside + i), rim = vf_load(w->rim + i), weight = trusted(w, i);
        vf mine[GR_LANES_PER_CELL], moved[GR_LANES_PER_CELL], still[GR_LANES_PER_CELL], my_spread[2], seen_spread[2];
        for (int lane = 0; lane < GR_LANES_PER_CELL; lane++)
            mine[lane] = own(w, lane, i), moved[lane] = vf_load(w->moved + lane * n + i), still[lane] = vf_load(w->seen + lane * w->stride + i);
        for (int lane = 0; lane < 2; lane++) my_spread[lane] = mine[lane] - my_mean[lane], seen_spread[lane] = moved[lane] - seen_mean[lane];
        const vf matched = vf_max(inside, 0.5f * rim) * (0.05f + square(vf_max(vf_load(w->best + i), (vf){0})));
        add_products(&pattern, weight, mine, moved, GR_SLOPE, GR_HARMONIC2), add_products(&pattern, matched, mine, moved, GR_HARMONIC2, GR_RED_SLOPE);
        add_products(&rigid, vf_max(rim, inside), mine, still, GR_HARMONIC2, GR_RED_SLOPE);
        add_products(&colour_edges, inside * own(w, SIGNED, i), mine, moved, GR_RED_SLOPE, GR_LANES_PER_CELL);
        add_products(&energy, weight, my_spread, seen_spread, GR_ENERGY, GR_ENERGY + 1);

        const vf red = moved[GR_RED] - shift[1], blue = moved[GR_BLUE] - shift[2], off = square(red - mine[GR_RED]) + square(blue - mine[GR_BLUE]);
        const vf saturation = square(red) + square(blue) + square(mine[GR_RED]) + square(mine[GR_BLUE]);
        lightness += weight / (1.0f + 20.0f * square(moved[GR_LIGHT] - mine[GR_LIGHT] - shift[0]));
        const vf polar = inside * own(w, SIGNED, i);
        colour += polar / (1.0f + 200.0f * off), core += polar;
        conflict += weight * off / (off + 0.06f + 0.45f * saturation);

        products here = {0};
        add_products(&here, vf_splat(1), mine, moved, GR_SLOPE, GR_RED_SLOPE);
        const vf unlike = vf_max(0.25f * (here.mine + here.seen - 2.0f * here.both) - 0.15f, (vf){0}), clash = square(off / (off + 0.04f + 0.3f * saturation));
        const vf amid = polar * vf_max(vf_load(w->similar + i) - w->tune[23], (vf){0}), amid2 = polar * vf_max(vf_load(w->similar + i) - 0.68f, (vf){0});
        flaws += amid * unlike, colour_flaws += amid2 * clash;
        for (int k = 0; k < 4; k++) {
            const vf *slope = k == 3 ? mine + GR_SLOPE : still + (k ? GR_RED_SLOPE + 2 * (k - 1) : GR_SLOPE);
            steps[k] += rim * (mine[GR_SLOPE] * slope[0] + mine[GR_SLOPE + 1] * slope[1]);
        }

        const vf outside = own(w, OUTSIDE, i) * vf_load(w->visible + i);
        const vf contrast = 0.3f * square(still[GR_LIGHT] - seen_mean[GR_LIGHT]) + square(still[GR_RED] - seen_mean[GR_RED]) + square(still[GR_BLUE] - seen_mean[GR_BLUE]);
        leak += outside / (1.0f + 30.0f * contrast), surround += outside;

        products edge = {0};
        add_products(&edge, vf_splat(1), mine, still, GR_HARMONIC2, GR_RED_SLOPE);
        gaps += rim * vf_min(vf_max(0.6f * edge.mine - edge.both, (vf){0}), vf_splat(0.5f)), outline += rim * edge.mine;
    }
    float *e = match->evidence;
    const float plain = w->graph->plainness;
    e[GR_CONSTANT] = 1, e[GR_IN_COLOUR] = w->graph->colours == 3, e[GR_OWN_CONTRAST] = logf((w->graph->energy + 0.01f) / 0.1f);
    e[GR_PATTERN] = cosine(pattern, 0.02f * trusts), e[GR_RIGID_PATTERN] = cosine(rigid, 0.02f * count);
    e[GR_COLOUR_EDGES] = cosine(colour_edges, 0.05f * count), e[GR_BUSY_PLACES] = cosine(energy, 0.002f * trusts);
    e[GR_LIGHTNESS] = vf_sum(lightness) / trusts, e[GR_COLOUR] = vf_sum(colour) / (vf_sum(core) + 1e-6f);
    e[GR_EXACT] = e[GR_LIGHTNESS] * fmaxf(e[GR_RIGID_PATTERN] - 0.6f, 0) * fmaxf(0, -logf(w->graph->rows * w->graph->columns / 900.0f));
    e[GR_COLOUR_CONFLICT] = vf_sum(conflict) / trusts, e[GR_TINT] = 0.7f * fabsf(shift[1] + shift[2]);
    e[GR_LEAK] = vf_sum(leak) / (vf_sum(surround) + 1);
    e[GR_PLAIN_GAPS] = plain * vf_sum(gaps) / (vf_sum(outline) + 0.1f), e[GR_PLAIN_LIGHTNESS] = plain * e[GR_LIGHTNESS];
    e[GR_PLAIN_RIGID] = plain * e[GR_RIGID_PATTERN], e[GR_PLAIN] = plain;
    e[GR_PLAIN_POLARITY] = plain * fminf(1, hypotf(vf_sum(steps[0]), hypotf(vf_sum(steps[1]), vf_sum(steps[2]))) / (vf_sum(steps[3]) + 0.1f));
    e[GR_WARMTH] = 0.7f * fabsf(shift[1] - shift[2]), e[GR_EXPOSURE] = fabsf(shift[0]);
    e[GR_FLAWS] = sqrtf(vf_sum(flaws) / count), e[GR_COLOUR_FLAWS] = sqrtf(vf_sum(colour_flaws) / count);
    e[GR_OWN_CONTRAST] *= 1 - plain, e[GR_IN_COLOUR] *= 1 - plain;
    weigh_geometry(w, match, count / (vf_sum(whole) + 1e-3f), vf_sum(extent), e);
}
