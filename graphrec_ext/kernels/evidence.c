/* What a matched graph says for and against its example: the terms that elastic.h lists.
 *
 * Terms about appearance weigh each node by how well its neighbourhood matched, so a hidden part
 * costs little. Terms that count agreeing nodes weigh all alike. Included by elastic.c.
 */

typedef struct {
    vf both, mine, seen;
} products;

/* What is the same for all nodes: sums of weights, weighted means, and the gain of the tone curve. */
typedef struct {
    float visible, whole, extent, trust, mine[GR_SLOPE], seen[GR_SLOPE], tone;
} totals;

GR_INLINE void add_products(products *sums, vf weight, const vf *mine, const vf *seen, int first, int last) {
    for (int lane = first; lane < last; lane++) {
        sums->both += weight * mine[lane] * seen[lane];
        sums->mine += weight * square(mine[lane]);
        sums->seen += weight * square(seen[lane]);
    }
}

/* Near 0 where either side has less than `floor` to show. */
GR_INLINE float cosine(products sums, float floor) {
    return vf_sum(sums.both) / sqrtf((vf_sum(sums.mine) + floor) * (vf_sum(sums.seen) + floor));
}

GR_INLINE vf matched(const workspace *w, int i) { return 0.05f + square(positive(vf_load(w->best + i))); }
GR_INLINE vf clear_inside(const workspace *w, int i) { return vf_load(w->inside + i) * own(w, CLEAR, i); }
GR_INLINE float log_within(float value, float low, float high) { return logf(fminf(fmaxf(value, low), high) / high); }

/* Put the image's cell that each node chose in `moved`. */
static void follow_moves(workspace *w) {
    EACH_NODE(i, w->count) {
        const vi choice = vi_load(w->choice + i), weighty = vf_load(w->inside + i) + vf_load(w->rim + i) > 0.0f;
        vf cell[GR_LANES_PER_CELL] = {{0}};
        for (unsigned waiting = vi_above((vi){0}, weighty); waiting;) {
            const int move = w->choice[i + __builtin_ctz(waiting)];
            const vi chosen = choice == move;
            const float *seen = w->seen + i + offset_of(w, move);
#pragma GCC unroll 16
            for (int lane = 0; lane < GR_LANES_PER_CELL; lane++)
                cell[lane] = vf_select(chosen, vf_load(seen + lane * w->stride), cell[lane]);
            waiting &= ~vi_above((vi){0}, chosen);
        }
        for (int lane = 0; lane < GR_LANES_PER_CELL; lane++) vf_store(w->moved + lane * w->count + i, cell[lane]);
    }
}

/* For each node, how well the graph matches on both sides of it, along its row or its column. What
 * hides an object comes in from one side; a patch that differs amid a good match is another print. */
static const float *find_enclosure(const workspace *w) {
    const int rows = w->graph->rows, columns = w->graph->columns;
    float *restrict good = w->spare, *restrict before = good + w->count, *restrict enclosed = before + w->count;
    EACH_NODE(i, w->count) {
        vf_store(good + i, vf_load(w->best + i) * vf_min(2.0f * vf_load(w->inside + i), vf_splat(1)));
        vf_store(enclosed + i, (vf){0});
    }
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
    return enclosed;
}

static totals total_up(const workspace *w) {
    vf mine[GR_SLOPE] = {{0}}, seen[GR_SLOPE] = {{0}}, visible = {0}, whole = {0}, extent = {0}, trust = {0},
       squares[2] = {{0}};
    EACH_NODE(i, w->count) {
        const vf weight = clear_inside(w, i) * matched(w, i);
        for (int lane = 0; lane < GR_SLOPE; lane++)
            mine[lane] += weight * own(w, lane, i), seen[lane] += weight * vf_load(w->moved + lane * w->count + i);
        squares[0] += weight * square(own(w, GR_LIGHT, i));
        squares[1] += weight * square(vf_load(w->moved + GR_LIGHT * w->count + i));
        visible += vf_load(w->inside + i);
        whole += own(w, INSIDE, i);
        extent += vf_max(own(w, INSIDE, i), own(w, RIM, i));
        trust += weight;
    }
    totals t = {vf_sum(visible) + 1e-3f, vf_sum(whole) + 1e-3f, vf_sum(extent) + 1, vf_sum(trust) + 1e-9f};
    for (int lane = 0; lane < GR_SLOPE; lane++)
        t.mine[lane] = vf_sum(mine[lane]) / t.trust, t.seen[lane] = vf_sum(seen[lane]) / t.trust;
    const float my_variance = vf_sum(squares[0]) / t.trust - t.mine[GR_LIGHT] * t.mine[GR_LIGHT];
    const float seen_variance = vf_sum(squares[1]) / t.trust - t.seen[GR_LIGHT] * t.seen[GR_LIGHT];
    t.tone = fminf(fmaxf(sqrtf((seen_variance + 0.02f) / (my_variance + 0.02f)), 0.6f), 1.6f);
    return t;
}

/* The terms that compare each node with the cell that it moved to. It leaves in `pooled` how
 * surely the object is unhidden round each node. */
static void weigh_moved(const workspace *w, const totals *t, float *e) {
    const float *enclosure = find_enclosure(w), *shift = w->shift, printed = 1 - w->graph->plainness;
    float *alike = w->pooled, *judged = alike + w->stride; /* the moves are done with these */
    products pattern = {0}, colour_edges = {0}, energy = {0};
    vf lightness = {0}, colour = {0}, conflict = {0}, flaws = {0}, colour_flaws = {0}, clears = {0}, detail = {0};
    EACH_NODE(i, w->count) {
        const vf clear = clear_inside(w, i), weight = clear * matched(w, i),
                 any = vf_max(vf_load(w->inside + i), 0.5f * vf_load(w->rim + i));
        vf_store(alike + i, (vf){0}), vf_store(judged + i, clear);
        if (!any_weight(any)) continue;
        vf mine[GR_LANES_PER_CELL], seen[GR_LANES_PER_CELL];
        for (int lane = 0; lane < GR_LANES_PER_CELL; lane++)
            mine[lane] = own(w, lane, i), seen[lane] = vf_load(w->moved + lane * w->count + i);
        mine[GR_ENERGY] -= t->mine[GR_ENERGY];
        seen[GR_ENERGY] -= t->seen[GR_ENERGY];
        add_products(&energy, weight, mine, seen, GR_ENERGY, GR_ENERGY + 1);
        add_products(&pattern, weight * printed, mine, seen, GR_SLOPE, GR_HARMONIC2);
        add_products(&pattern, any * matched(w, i), mine, seen, GR_HARMONIC2, GR_RED_SLOPE);
        add_products(&colour_edges, clear, mine, seen, GR_RED_SLOPE, GR_LANES_PER_CELL);

        const vf expected = (mine[GR_LIGHT] - t->mine[GR_LIGHT]) * t->tone + t->mine[GR_LIGHT] + shift[0];
        const vf red = seen[GR_RED] - shift[1], blue = seen[GR_BLUE] - shift[2];
        const vf off = square(red - mine[GR_RED]) + square(blue - mine[GR_BLUE]);
        const vf saturation = square(red) + square(blue) + square(mine[GR_RED]) + square(mine[GR_BLUE]);
        const vf as_light = 1.0f / (1.0f + 20.0f * square(seen[GR_LIGHT] - expected));
        vf_store(alike + i, clear * as_light / (1.0f + 40.0f * off));
        lightness += weight * as_light;
        colour += clear / (1.0f + 200.0f * off), clears += clear;
        conflict += weight * off / (off + 0.06f + 0.45f * saturation);

        products here = {0};
        add_products(&here, vf_splat(1), mine, seen, GR_SLOPE, GR_RED_SLOPE);
        const vf enclosed = vf_load(enclosure + i);
        flaws +=
            clear * positive(enclosed - 0.5f) * positive(0.25f * (here.mine + here.seen - 2.0f * here.both) - 0.15f);
        colour_flaws += clear * positive(enclosed - 0.68f) * square(off / (off + 0.04f + 0.3f * saturation));
        detail += any * here.mine;
    }
    pool_wide(w, alike), pool_wide(w, judged);
    EACH_NODE(i, w->count) vf_store(alike + i, square(vf_load(alike + i) / (vf_load(judged + i) + 1e-6f)));
    /* A cosine over more textured nodes is less likely to be chance. */
    e[GR_PATTERN] = (cosine(pattern, 0.02f * t->trust) - 0.55f) * sqrtf(vf_sum(detail) / 100);
    e[GR_COLOUR_EDGES] = cosine(colour_edges, 0.05f * t->visible);
    e[GR_BUSY_PLACES] = cosine(energy, 0.002f * t->trust);
    e[GR_LIGHTNESS] = vf_sum(lightness) / t->trust;
    e[GR_COLOUR] = vf_sum(colour) / (vf_sum(clears) + 1e-9f);
    e[GR_COLOUR_CONFLICT] = vf_sum(conflict) / t->trust;
    e[GR_FLAWS] = sqrtf(vf_sum(flaws) / t->visible);
    e[GR_COLOUR_FLAWS] = sqrtf(vf_sum(colour_flaws) / t->visible);
    /* Harsh light spoils colours, and leaves the pattern to speak for itself. */
    e[GR_PATTERN_IN_HARSH_LIGHT] = fmaxf(e[GR_PATTERN] - 0.3f, 0) *
                                   fminf(1, fabsf(logf(t->tone)) + fabsf(shift[0]) + fabsf(shift[1]) + fabsf(shift[2]));
    e[GR_TINT] = 0.7f * fabsf(shift[1] + shift[2]);
    e[GR_EXPOSURE] = fabsf(shift[0]);
}

/* The terms that compare each node with the cell straight under it. */
static void weigh_still(const workspace *w, const totals *t, float *e) {
    products rigid = {0};
    vf leak = {0}, surround = {0}, gaps = {0}, outline = {0}, rims = {0}, whole_rim = {0};
    EACH_NODE(i, w->count) {
        const vf rim = vf_load(w->rim + i), any = vf_max(rim, vf_load(w->inside + i)),
                 outside = own(w, OUTSIDE, i) * vf_load(w->visible + i);
        vf mine[GR_RED_SLOPE], seen[GR_RED_SLOPE], contrast = {0};
        for (int lane = 0; lane < GR_RED_SLOPE; lane++)
            mine[lane] = own(w, lane, i), seen[lane] = vf_load(w->seen + lane * w->stride + i);
        products here = {0};
        add_products(&here, vf_splat(1), mine, seen, GR_HARMONIC2, GR_RED_SLOPE);
        rigid.both += any * here.both;
        rigid.mine += any * here.mine;
        rigid.seen += any * here.seen;
        const vf bare = rim * vf_load(w->pooled + i); /* an outline that is hidden has no gap */
        gaps += bare * vf_min(positive(0.6f * here.mine - here.both), vf_splat(0.5f));
        outline += bare * here.mine;
        rims += rim, whole_rim += own(w, RIM, i);
        for (int lane = GR_LIGHT; lane < GR_SLOPE; lane++)
            contrast += (lane == GR_LIGHT ? 0.3f : 1) * square(seen[lane] - t->seen[lane]);
        leak += outside / (1.0f + 30.0f * contrast);
        surround += outside;
    }
    e[GR_RIGID_PATTERN] = cosine(rigid, 0.02f * t->visible);
    e[GR_LEAK] = vf_sum(leak) / (vf_sum(surround) + 1);
    e[GR_GAPS] = vf_sum(gaps) / (vf_sum(outline) + 0.1f);
    e[GR_VISIBLE] =
        logf((fminf(fminf(t->visible / t->whole, (vf_sum(rims) + 1) / (vf_sum(whole_rim) + 1)), 0.95f) + 0.15f) / 1.1f);
}

static void weigh_evidence(workspace *w, float unit, float *e) {
    follow_moves(w);
    find_shift(w, w->moved, w->count);
    const totals t = total_up(w);
    weigh_moved(w, &t, e);
    weigh_still(w, &t, e);

    const gr_graph *g = w->graph;
    const double *m = w->matrix, x = middle_x(g), y = middle_y(g), depth = m[6] * x + m[7] * y + m[8];
    const double u = (m[0] * x + m[1] * y + m[2]) / depth, v = (m[3] * x + m[4] * y + m[5]) / depth;
    const double a = m[0] - m[6] * u, b = m[1] - m[7] * u, c = m[3] - m[6] * v, d = m[4] - m[7] * v;
    const float size = GR_CELL * sqrtf(t.extent) * warp_span(m, x, y) / unit;
    e[GR_CONSTANT] = 1;
    e[GR_PLAINNESS] = g->plainness;
    e[GR_IN_COLOUR] = g->colours == 3;
    e[GR_OWN_CONTRAST] = logf((fmaxf(g->energy, 0.05f) + 0.01f) / 0.1f);
    e[GR_TINY] = log_within(size, 20, 56);
    e[GR_SMALL] = log_within(size, 56, 160);
    e[GR_MIDDLING] = log_within(size, 160, 400);
    e[GR_EXACT] = e[GR_LIGHTNESS] * fmaxf(e[GR_RIGID_PATTERN] - 0.6f, 0) * -log_within(size, 20, 110);
    e[GR_RIGID_PATTERN] = fmaxf(e[GR_RIGID_PATTERN] - 0.7f, 0);
    e[GR_DISTORTION] = fmin(1, sqrt(((a - d) * (a - d) + (b + c) * (b + c)) / ((a + d) * (a + d) + (b - c) * (b - c))));
}
