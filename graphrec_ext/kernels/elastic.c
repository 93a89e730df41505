/* Elastic graph matching.
 *
 * The image is warped into the example's frame and described by the same cells, so the filters see
 * both alike whatever the turn, size or perspective. Every node then tries 25 moves. Similarities
 * are pooled over neighbouring nodes before each chooses, and long moves cost, so the graph bends
 * but does not tear. The moves give a better map, and the process repeats. Phase differences refine
 * the map below a pixel (Wiskott et al. 1997). A round costs a constant for each node.
 */
#include "nodes.c"
#include "fit.c"

#define MOVE_COST 0.015f       /* in similarity, for each squared cell */
#define COHERENT 0.25f         /* after moves, phases that agree less come from a turn in depth, and are ignored */
#define CRISP 0.75f            /* unless the nodes match this well: then the map is only a little off */
#define STILL 0.4              /* pixels; a fit that moves the graph less has settled */
#define MOVE_TOLERANCE 2.5f    /* pixels from the fit at which a move counts half: over half a cell */
#define PHASE_TOLERANCE 0.5f   /* the same for phases, which are good to a fraction of a pixel */
#define MOVE_STIFFNESS 0.01f   /* against stretch, shear and perspective, which coarse moves fix badly */
#define PHASE_STIFFNESS 0.002f /* phases fix them well */
#define MOST_TILT 0.7          /* no view changes the depth across a graph by a greater share */

/* A node's similarity. On a print, half goes to texture and the rest to these; a plain part has only texture. */
#define PRINT_SHARE 0.5f       /* of the texture's weight, given up on a print */
#define SLOPE_WEIGHT 0.35f     /* of the luma's gradient */
#define CHROMA_WEIGHT 0.25f    /* of the colours' gradients */
#define COLOUR_WEIGHT 0.5f     /* of the colour itself */
#define COLOUR_SHARPNESS 25.0f /* colours that are 1 / 5 apart match half */
#define LIGHT_SHARE 0.25f      /* of a squared difference in lightness, which shading changes */
#define COLOUR_BY_CHANCE 0.4f  /* what unrelated colours score, taken off */
#define RIM_WEIGHT 0.7f        /* of a node on the outline, which is partly background */
#define LEAST_SUPPORT 0.05f    /* so that a nearly empty neighbourhood scores little */

#define GOOD_MOVE 3.0f       /* a move has no share once it trails the best by 1 over this */
#define LEAST_VARIANCE 0.15f /* squared cells; no move is known much better than its cell */
#define OVERSHOOT 1.2f       /* a mean of moves falls short of the best one */
#define SILENCE 1e-4f        /* the energy of waves whose phases are noise */
#define RIDGE 0.05f          /* straight edges and flat patches are singular without it */
#define PRINTED_RIM 0.3f     /* the trust in phases on a print's outline, and */
#define PLAIN_RIM 0.7f       /* what a plain object adds: it has no others */
#define AFFINE_REACH 0.4     /* the nodes' mean squared move for a unit of an affine parameter */
#define TILT_REACH 0.1       /* and of a perspective one */

/* Fill `pooled` with each move's similarity, summed over the neighbourhood of each node. On the
 * outline only texture counts, since gradients and colour there depend on the ground. */
static void try_moves(workspace *w) {
    const int stride = w->stride;
    const float *const seen = w->seen, printed = 1 - w->graph->plainness, texture = 1 - PRINT_SHARE * printed;
    float *const pooled = w->pooled;
    int offsets[MOVES];
    for (int move = 0; move < MOVES; move++) offsets[move] = offset_of(w, move);
    EACH_NODE(i, w->count) {
        const vf inside = vf_load(w->inside + i), clear = inside * own(w, CLEAR, i),
                 any = vf_max(inside, RIM_WEIGHT * vf_load(w->rim + i));
        vf_store(w->support + i, any);
        if (!any_weight(any)) {
            for (int move = 0; move < MOVES; move++) vf_store(pooled + move * stride + i, (vf){0});
            continue;
        }
        vf mine[GR_LANES_PER_CELL];
        for (int c = 0; c < 3; c++) mine[GR_LIGHT + c] = own(w, GR_LIGHT + c, i) + w->shift[c];
        for (int lane = GR_SLOPE; lane < GR_LANES_PER_CELL; lane++)
            mine[lane] = own(w, lane, i) * (lane < GR_HARMONIC2   ? SLOPE_WEIGHT * printed * clear
                                            : lane < GR_RED_SLOPE ? texture * any
                                                                  : CHROMA_WEIGHT * printed * clear);
        for (int move = 0; move < MOVES; move++) {
            const float *there = seen + i + offsets[move];
            vf d[3], sums[2] = {{0}};
            for (int c = 0; c < 3; c++) d[c] = vf_load(there + (GR_LIGHT + c) * stride) - mine[GR_LIGHT + c];
            const vf colour =
                1.0f / (1.0f + COLOUR_SHARPNESS * (LIGHT_SHARE * square(d[0]) + square(d[1]) + square(d[2])));
#pragma GCC unroll 12
            for (int lane = GR_SLOPE; lane < GR_LANES_PER_CELL; lane++)
                sums[lane & 1] += mine[lane] * vf_load(there + lane * stride);
            vf_store(pooled + move * stride + i,
                     sums[0] + sums[1] + COLOUR_WEIGHT * clear * (colour - COLOUR_BY_CHANCE));
        }
    }
    for (int move = 0; move < MOVES; move++) pool_wide(w, pooled + move * stride);
    pool_wide(w, w->support);
}

/* Each node's best move, and for the fit the mean and spread of its good ones. Returns the mean similarity. */
static float choose_moves(workspace *w) {
    vf total = {0}, weights = {0};
    EACH_NODE(i, w->count) {
        const vf scale = 1.0f / (vf_load(w->support + i) + LEAST_SUPPORT),
                 weight = vf_max(vf_load(w->inside + i), vf_load(w->rim + i));
        vf value[MOVES], best = vf_splat(-9), sums[6] = {{0}};
        vi choice = vi_splat(MOVES / 2);
#pragma GCC unroll 25
        for (int move = 0; move < MOVES; move++) {
            const int x = move % SIDE - FAR, y = move / SIDE - FAR;
            value[move] = vf_load(w->pooled + move * w->stride + i) * scale - MOVE_COST * (x * x + y * y);
            choice = vi_select(value[move] > best, vi_splat(move), choice);
            best = vf_max(value[move], best);
        }
#pragma GCC unroll 25
        for (int move = 0; move < MOVES; move++) {
            const float x = move % SIDE - FAR, y = move / SIDE - FAR;
            const vf share = square(square(positive(1.0f + GOOD_MOVE * (value[move] - best))));
            sums[0] += share, sums[1] += share * x, sums[2] += share * y;
            sums[3] += share * (x * x);
            sums[4] += share * (x * y);
            sums[5] += share * (y * y);
        }
        const vf inverse = 1.0f / sums[0], x = sums[1] * inverse, y = sums[2] * inverse;
        const vf xx = sums[3] * inverse - x * x + LEAST_VARIANCE, xy = sums[4] * inverse - x * y,
                 yy = sums[5] * inverse - y * y + LEAST_VARIANCE;
        const vf trust = weight * square(positive(best)) / (xx * yy - xy * xy);
        const float step = OVERSHOOT * GR_CELL;
        const vf planes[5] = {x * step, y * step, yy * trust, -xy * trust, xx * trust};
        for (int k = 0; k < 5; k++) vf_store(w->fit + k * w->count + i, planes[k]);
        vi_store(w->choice + i, choice);
        total += weight * best, weights += weight;
    }
    return vf_sum(total) / (vf_sum(weights) + 1e-6f);
}

/* Each node's move from the phase differences of its eight responses. Returns their coherence. */
static float phase_moves(workspace *w) {
    /* pi / 2 * cos(d * pi / 8): the waves are four pixels long. */
    static const float WAVE_X[8] = {1.5707963f, 1.4512266f,  1.1107207f,  0.6011177f,
                                    0,          -0.6011177f, -1.1107207f, -1.4512266f};
    const int plane = w->graph->rows * w->graph->columns;
    const float plain = w->graph->plainness;
    vf coherent = {0}, whole = {0};
    EACH_NODE(i, w->count) {
        vf xx = {0}, xy = {0}, yy = {0}, px = {0}, py = {0}, mine = {0}, seen = {0}, along = {0}, real[GR_DIRECTIONS],
           imaginary[GR_DIRECTIONS];
        for (int d = 0; d < GR_DIRECTIONS; d++) {
            const vf a = own(w, WAVES + 2 * d, i), b = own(w, WAVES + 2 * d + 1, i);
            const vf c = vf_load(w->waves + 2 * d * plane + i), e = vf_load(w->waves + (2 * d + 1) * plane + i);
            real[d] = a * c + b * e, imaginary[d] = b * c - a * e;
            mine += a * a + b * b, seen += c * c + e * e, along += real[d];
        }
        /* A plain object may lie on a ground of the other polarity, which turns every phase by half a wave. */
        const vf sign = plain > 0.5f ? vf_select(along < 0.0f, vf_splat(-1), vf_splat(1)) : vf_splat(1);
        for (int d = 0; d < GR_DIRECTIONS; d++) {
            const float kx = WAVE_X[d], ky = WAVE_X[abs(4 - d)];
            const vf weight = 0.5f * (vf_sqrt(square(real[d]) + square(imaginary[d])) +
                                      sign * real[d]); /* opposite phases say nothing */
            xx += weight * (kx * kx);
            xy += weight * (kx * ky);
            yy += weight * (ky * ky);
            px += sign * imaginary[d] * kx, py += sign * imaginary[d] * ky;
        }
        const vf scale = 1.0f / vf_sqrt((mine + SILENCE) * (seen + SILENCE)), agreement = sign * along * scale,
                 inside = vf_load(w->inside + i);
        const vf ridge = RIDGE * (xx + yy) + 1e-9f;
        const vf inverse = 1.0f / ((xx + ridge) * (yy + ridge) - xy * xy);
        const vf trust =
            scale * vf_max(inside, (PRINTED_RIM + PLAIN_RIM * plain) * vf_load(w->rim + i) * positive(agreement));
        const vf planes[5] = {((yy + ridge) * px - xy * py) * inverse, ((xx + ridge) * py - xy * px) * inverse,
                              xx * trust, xy * trust, yy * trust};
        for (int k = 0; k < 5; k++) vf_store(w->fit + k * w->count + i, planes[k]);
        coherent += inside * agreement;
        whole += inside * mine / (mine + SILENCE);
    }
    return vf_sum(coherent) / (vf_sum(whole) + 1);
}

/* Fit the nodes' moves. Returns about how far that takes the graph, in its own pixels. */
static double fit_graph(const workspace *w, int freedom, float tolerance, float stiffness, double p[8]) {
    const float *f = w->fit, *planes = w->graph->planes;
    const int n = w->count;
    fit_moves(&(moves){planes + NODE_X * n, planes + NODE_Y * n, f, f + n, f + 2 * n, f + 3 * n, f + 4 * n, n}, freedom,
              tolerance, stiffness, p);
    double squares = 0;
    for (int k = 0; k < 8; k++) squares += p[k] * p[k] * (k < 2 ? 1 : k < 6 ? AFFINE_REACH : TILT_REACH);
    return sqrt(squares);
}

static void report_nodes(const workspace *w, float *nodes) {
    const int plane = w->graph->rows * w->graph->columns;
    EACH_NODE(i, w->count) {
        const vi choice = vi_load(w->choice + i);
        vf at[3];
        project(w, i, vf_from((choice % SIDE - FAR) * GR_CELL), vf_from((choice / SIDE - FAR) * GR_CELL), at);
        const vf x = at[0] / at[2], y = at[1] / at[2];
        for (int k = 0; k < VW && i + k < plane; k++) *nodes++ = x[k], *nodes++ = y[k];
    }
}

static void report_map(const workspace *w, gr_match *match) {
    const gr_graph *g = w->graph;
    const double *m = w->matrix, x = middle_x(g), y = middle_y(g), depth = m[6] * x + m[7] * y + m[8],
                 span = warp_span(m, x, y);
    const double back[9] = {1 / g->zoom, 0, -g->x / g->zoom, 0, 1 / g->zoom, -g->y / g->zoom, 0, 0, 1};
    multiply(m, back, match->matrix);
    match->x = (m[0] * x + m[1] * y + m[2]) / depth;
    match->y = (m[3] * x + m[4] * y + m[5]) / depth;
    match->length = 2 * fmax(x, y) * span;
    match->scale = span / g->zoom;
    match->folded =
        !(determinant(m) > 0 && fabs(m[6]) * x + fabs(m[7]) * y < MOST_TILT * depth && span > 1e-3 && span < 1e6);
}

int GR_KERNEL(gr_match_graph)(const gr_graph *graph, const gr_mipmap *image, const gr_plan *plan, gr_match *match,
                              float *nodes) {
    workspace w;
    void *memory = open_workspace(&w, graph);
    if (!memory) return -1;
    multiply(match->matrix, (double[9]){graph->zoom, 0, graph->x, 0, graph->zoom, graph->y, 0, 0, 1}, w.matrix);
    double step[8];
    for (int left = plan->moves; left > 0; left--) {
        look(&w, image, 0);
        find_shift(&w);
        try_moves(&w);
        match->similarity = choose_moves(&w);
        if (plan->held || fit_graph(&w, plan->freedom, MOVE_TOLERANCE, MOVE_STIFFNESS, step) < STILL ||
            match->similarity < plan->hopeless)
            left = 1;
        if (left == 1 && nodes) report_nodes(&w, nodes);
        if (!plan->held) apply_fit(step, middle_x(graph), middle_y(graph), radius_of(graph), w.matrix);
    }
    for (int left = plan->phases; left > 0; left--) {
        look(&w, image, 1);
        match->coherence = phase_moves(&w);
        if (plan->moves && match->coherence < COHERENT && match->similarity < CRISP) break;
        if (fit_graph(&w, plan->freedom, PHASE_TOLERANCE, PHASE_STIFFNESS, step) < STILL / 4) left = 1;
        apply_fit(step, middle_x(graph), middle_y(graph), radius_of(graph), w.matrix);
    }
    report_map(&w, match);
    free(memory);
    return 0;
}
