/* Elastic graph matching.
 *
 * The image is warped into the example's frame and described by the same cells, so the filters see
 * both alike whatever the turn, size or perspective. Every node then tries 25 moves. Similarities
 * are pooled over neighbouring nodes before each chooses, and long moves cost, so the graph bends
 * but does not tear. The moves give a better map, and the process repeats. Phase differences refine
 * the map below a pixel (Wiskott et al. 1997).
 *
 * All planes are flat runs of nodes. A move past a row's end lands in the margin of the next row,
 * where no node has weight.
 */
#include "cells.c"
#include "elastic.h"
#include "fit.c"
#include "warp.c"

enum { FAR = 2, SIDE = 2 * FAR + 1, MOVES = SIDE * SIDE };
enum { WAVES = GR_LANES_PER_CELL, INSIDE = WAVES + 2 * GR_DIRECTIONS, RIM, OUTSIDE, SIGNED, NODE_X, NODE_Y };
#define EACH_NODE(i, count) for (int i = 0; i < (count); i += VW)

typedef struct {
    const gr_graph *graph;
    const float *tune;
    int count, guard, stride; /* nodes; and the image's planes have `guard` zeros either side */
    float *view, *scratch, *cells, *waves, *seen, *moved, *pooled, *similar, *inside, *rim, *visible, *support, *line, *fit, *best;
    int32_t *choice;
    float shift[3], energy; /* the image's lightness and colour less the example's; its mean energy */
} workspace;

GR_INLINE vf own(const workspace *w, int plane, int i) { return vf_load(w->graph->planes + plane * w->count + i); }
GR_INLINE vf square(vf v) { return v * v; }
static float radius_of(const gr_graph *g) { return GR_CELL * sqrtf(g->rows * g->columns) / 2; }
static float middle_x(const gr_graph *g) { return GR_CELL * (g->columns - 1) / 2.0f; }
static float middle_y(const gr_graph *g) { return GR_CELL * (g->rows - 1) / 2.0f; }
GR_INLINE int offset_of(const workspace *w, int move) { return (move / SIDE - FAR) * w->graph->columns + move % SIDE - FAR; }

/* Scale texture and gradients to about unit length, except where they are faint for this object.
 * Colour edges join the luma's, so that an outline shows against any background. */
static float normalise(const float *cells, int plane, const float *inside, int count, const float *t, float *out, int stride) {
    vf total = {0}, weight = {0};
    EACH_NODE(i, count) total += vf_load(inside + i) * vf_load(cells + i), weight += vf_load(inside + i);
    const float energy = vf_sum(total) / (vf_sum(weight) + 1e-6f), faint = t[0] * energy + t[1], gentle = t[2] * energy + t[3];
    EACH_NODE(i, count) {
        vf c[GR_LANES_PER_CELL], colour = {0}, texture = {0};
        for (int lane = 0; lane < GR_LANES_PER_CELL; lane++) c[lane] = vf_load(cells + lane * plane + i);
        for (int lane = GR_RED_SLOPE; lane < GR_LANES_PER_CELL; lane += 2) {
            const vf x = c[lane], y = c[lane + 1];
            c[GR_HARMONIC2] += t[4] * energy * (x * x - y * y), c[GR_HARMONIC2 + 1] += t[4] * energy * 2 * x * y;
            colour += x * x + y * y;
        }
        for (int lane = GR_HARMONIC2; lane < GR_RED_SLOPE; lane++) c[lane] *= lane < GR_HARMONIC4 ? 1 : t[5], texture += square(c[lane]);
        const vf slope = 1.0f / vf_sqrt(square(c[GR_SLOPE]) + square(c[GR_SLOPE + 1]) + gentle * gentle);
        texture = 1.0f / vf_sqrt(texture + faint * faint), colour = 1.0f / vf_sqrt(colour + t[6] * t[6]);
        c[GR_ENERGY] = c[GR_ENERGY] / (c[GR_ENERGY] + energy + 0.01f);
        for (int lane = 0; lane < GR_LANES_PER_CELL; lane++)
            vf_store(out + lane * stride + i, lane < GR_SLOPE ? c[lane] : c[lane] * (lane < GR_HARMONIC2 ? slope : lane < GR_RED_SLOPE ? texture : colour));
    }
    return energy;
}

/* The mean of each node and its neighbours `step` away, along rows and then columns. Both planes have guards. */
GR_INLINE void pool(const float *from, float *line, float *to, int count, int columns, int step) {
    EACH_NODE(i, count) vf_store(line + i, vf_load(from + i - step) + vf_load(from + i) + vf_load(from + i + step));
    EACH_NODE(i, count) vf_store(to + i, (vf_load(line + i - step * columns) + vf_load(line + i) + vf_load(line + i + step * columns)) * (1.0f / 9));
}

GR_INLINE void pool_wide(const workspace *w, const float *from, float *to) {
    pool(from, w->line, to, w->count, w->graph->columns, 1);
    pool(to, w->line, to, w->count, w->graph->columns, (int)w->tune[7]);
}

static float *take(float **from, size_t floats) { return (*from += (floats + 15) & ~15) - ((floats + 15) & ~15); }

/* Returns the memory to free, or NULL. */
static float *open_workspace(workspace *w, const gr_graph *graph, const float *tune) {
    const int count = gr_graph_stride(graph->rows, graph->columns), guard = whole_vectors(FAR * (graph->columns + 1)), stride = count + guard;
    const size_t view = (size_t)graph->colours * count * GR_CELL * GR_CELL, scratch = cells_scratch(GR_CELL * graph->columns);
    const size_t zeroed = guard + (size_t)stride * (GR_LANES_PER_CELL + MOVES + 6), rest = (size_t)count * (3 * GR_LANES_PER_CELL + 12) + 32;
    float *memory = aligned_alloc(64, (zeroed + view + scratch + rest) * sizeof(float)), *next = memory;
    if (!memory) return NULL;
    memset(take(&next, zeroed), 0, zeroed * sizeof(float));
    float *guarded = memory + guard;
    *w = (workspace){graph, tune, count, guard, stride};
    w->seen = take(&guarded, GR_LANES_PER_CELL * stride), w->pooled = take(&guarded, MOVES * stride);
    w->similar = take(&guarded, stride), w->inside = take(&guarded, stride), w->rim = take(&guarded, stride);
    w->support = take(&guarded, stride), w->line = take(&guarded, stride), w->visible = take(&guarded, stride);
    w->view = take(&next, view), w->scratch = take(&next, scratch);
    w->cells = take(&next, GR_LANES_PER_CELL * count + 16), w->waves = take(&next, 2 * GR_DIRECTIONS * count + 16), w->moved = take(&next, GR_LANES_PER_CELL * count);
    w->fit = take(&next, 7 * count), w->best = take(&next, count), w->choice = (int32_t *)take(&next, count);
    const int plane = graph->rows * graph->columns; /* cells are read in whole vectors */
    memset(w->cells + GR_LANES_PER_CELL * plane, 0, 16 * sizeof(float)), memset(w->waves + 2 * GR_DIRECTIONS * plane, 0, 16 * sizeof(float));
    return memory;
}

int GR_KERNEL(gr_make_graph)(const float *view, const float *cover, gr_graph *graph, const float *tune) {
    workspace w;
    float *memory = open_workspace(&w, graph, tune), *planes = graph->planes;
    if (!memory) return -1;
    const int plane = graph->rows * graph->columns;
    make_cells(view, graph->colours, GR_CELL * graph->rows, GR_CELL * graph->columns, w.scratch, w.cells, w.waves);
    for (int lane = 0; lane < 2 * GR_DIRECTIONS; lane++) memcpy(planes + (WAVES + lane) * w.count, w.waves + lane * plane, plane * sizeof(float));
    memcpy(w.similar, cover, plane * sizeof(float));
    pool(w.similar, w.line, w.support, w.count, graph->columns, 1);
    for (int i = 0; i < plane; i++) {
        const float near = w.support[i];
        planes[INSIDE * w.count + i] = cover[i] * cover[i] * (0.3f + 0.7f * near * near);
        planes[SIGNED * w.count + i] = powf(0.5f * (cover[i] + near), tune[20] + (8 - tune[20]) * graph->plainness);
        planes[RIM * w.count + i] = fminf(1, fmaxf(0, 1.3f - 5 * fabsf(0.5f * (cover[i] + near) - 0.5f)));
        planes[OUTSIDE * w.count + i] = cover[i] < 0.02f && near > 0.02f;
        planes[NODE_X * w.count + i] = GR_CELL * (i % graph->columns - (graph->columns - 1) / 2.0f) / radius_of(graph);
        planes[NODE_Y * w.count + i] = GR_CELL * (i / graph->columns - (graph->rows - 1) / 2.0f) / radius_of(graph);
    }
    graph->energy = normalise(w.cells, plane, planes + INSIDE * w.count, w.count, tune, planes, w.count);
    free(memory);
    return 0;
}

/* Describe the image under the graph, and weigh the nodes that lie inside its frame. */
static void look(workspace *w, const gr_mipmap *image, const double *matrix, int with_waves) {
    const gr_graph *g = w->graph;
    GR_KERNEL(gr_warp)(image, matrix, w->view, g->colours, GR_CELL * g->rows, GR_CELL * g->columns);
    make_cells(w->view, g->colours, GR_CELL * g->rows, GR_CELL * g->columns, w->scratch, w->cells, with_waves ? w->waves : NULL);
    float m[9];
    for (int k = 0; k < 9; k++) m[k] = matrix[k];
    EACH_NODE(i, w->count) {
        const vf x = own(w, NODE_X, i) * radius_of(g) + middle_x(g), y = own(w, NODE_Y, i) * radius_of(g) + middle_y(g);
        const vf depth = m[6] * x + m[7] * y + m[8], u = m[0] * x + m[1] * y + m[2], v = m[3] * x + m[4] * y + m[5];
        const vf visible = vf_select((u >= 0.0f) & (v >= 0.0f) & (u <= depth * (float)(image->width - 1)) & (v <= depth * (float)(image->height - 1)), vf_splat(1), (vf){0});
        vf_store(w->visible + i, visible), vf_store(w->inside + i, visible * own(w, INSIDE, i)), vf_store(w->rim + i, visible * own(w, RIM, i));
    }
    w->energy = normalise(w->cells, g->rows * g->columns, w->inside, w->count, w->tune, w->seen, w->stride);
}

/* Exposure and white balance: the commonest difference of lightness and colour, found by mean shift. */
static void find_shift(workspace *w, const float *seen, int stride) {
    memset(w->shift, 0, sizeof w->shift);
    for (int round = 0; round < 3; round++) {
        vf sums[4] = {{0}};
        EACH_NODE(i, w->count) {
            vf d[3];
            for (int c = 0; c < 3; c++) d[c] = vf_load(seen + (GR_LIGHT + c) * stride + i) - own(w, GR_LIGHT + c, i);
            const vf off = 0.2f * square(d[0] - w->shift[0]) + square(d[1] - w->shift[1]) + square(d[2] - w->shift[2]);
            const vf weight = vf_load(w->inside + i) * own(w, SIGNED, i) / square(1.0f + off * (round ? 20.0f : 4.0f));
            for (int c = 0; c < 3; c++) sums[c] += weight * d[c];
            sums[3] += weight;
        }
        const float total = vf_sum(sums[3]) + 1e-6f;
        for (int c = 0; c < 3; c++) w->shift[c] = vf_sum(sums[c]) / total;
        const float cast = w->tune[8] / (sqrtf(w->shift[1] * w->shift[1] + w->shift[2] * w->shift[2]) + 1e-6f);
        if (cast < 1) w->shift[1] *= cast, w->shift[2] *= cast;
    }
}

/* Fill `pooled` with each move's similarity, as a mean over the neighbourhood of each node. */
static void try_moves(workspace *w) {
    const float *t = w->tune;
    EACH_NODE(i, w->count) {
        const vf inside = vf_load(w->inside + i), polar = inside * own(w, SIGNED, i), any = vf_max(inside, t[21] * vf_load(w->rim + i));
        vf_store(w->support + i, any);
        if (!vi_above((vi)any, (vi){0})) {
            for (int move = 0; move < MOVES; move++) vf_store(w->pooled + move * w->stride + i, (vf){0});
            continue;
        }
        vf mine[GR_LANES_PER_CELL];
        for (int lane = GR_SLOPE; lane < GR_LANES_PER_CELL; lane++) mine[lane] = own(w, lane, i) * (lane < GR_HARMONIC2 ? t[9] * polar : lane < GR_RED_SLOPE ? (t[10] + 0.5f * w->graph->plainness) * any : t[11] * polar);
        for (int c = 0; c < 3; c++) mine[GR_LIGHT + c] = own(w, GR_LIGHT + c, i) + w->shift[c];
        for (int move = 0; move < MOVES; move++) {
            const float *seen = w->seen + i + offset_of(w, move);
            vf d[3], sums[2] = {{0}};
            for (int c = 0; c < 3; c++) d[c] = vf_load(seen + (GR_LIGHT + c) * w->stride) - mine[GR_LIGHT + c];
            const vf colour = 1.0f / (1.0f + t[12] * (t[13] * square(d[0]) + square(d[1]) + square(d[2])));
#pragma GCC unroll 12
            for (int lane = GR_SLOPE; lane < GR_LANES_PER_CELL; lane++) sums[lane & 1] += mine[lane] * vf_load(seen + lane * w->stride);
            vf_store(w->pooled + move * w->stride + i, sums[0] + sums[1] + t[14] * polar * (colour - 0.4f));
        }
    }
    for (int move = 0; move < MOVES; move++) pool_wide(w, w->pooled + move * w->stride, w->pooled + move * w->stride);
    pool_wide(w, w->support, w->support);
}

/* Each node's best move, and the mean and spread of its good ones for the fit. */
static void choose_moves(workspace *w) {
    const float *t = w->tune;
    EACH_NODE(i, w->count) {
        const vf scale = 1.0f / (vf_load(w->support + i) + 0.05f);
        vf value[MOVES], best = vf_splat(-9), sums[6] = {{0}};
        vi choice = vi_splat(MOVES / 2);
#pragma GCC unroll 25
        for (int move = 0; move < MOVES; move++) {
            const int x = move % SIDE - FAR, y = move / SIDE - FAR;
            value[move] = vf_load(w->pooled + move * w->stride + i) * scale - t[15] * (x * x + y * y);
            choice = vi_select(value[move] > best, vi_splat(move), choice), best = vf_max(value[move], best);
        }
#pragma GCC unroll 25
        for (int move = 0; move < MOVES; move++) {
            const float x = move % SIDE - FAR, y = move / SIDE - FAR;
            const vf share = square(square(vf_max(1.0f + (value[move] - best) * t[16], (vf){0})));
            sums[0] += share, sums[1] += share * x, sums[2] += share * y, sums[3] += share * (x * x), sums[4] += share * (x * y), sums[5] += share * (y * y);
        }
        const vf inverse = 1.0f / sums[0], x = sums[1] * inverse, y = sums[2] * inverse;
        const vf xx = sums[3] * inverse - x * x + 0.15f, xy = sums[4] * inverse - x * y, yy = sums[5] * inverse - y * y + 0.15f;
        const vf trust = vf_max(vf_load(w->inside + i), vf_load(w->rim + i)) * square(vf_max(best, (vf){0})) / (xx * yy - xy * xy);
        const vf planes[5] = {x * (float)GR_CELL * t[22], y * (float)GR_CELL * t[22], yy * trust, -xy * trust, xx * trust};
        for (int k = 0; k < 5; k++) vf_store(w->fit + k * w->count + i, planes[k]);
        vf_store(w->best + i, best), vi_store(w->choice + i, choice);
    }
}

/* Each node's move from the phase differences of its eight responses. Returns their coherence. */
static float phase_moves(workspace *w) {
    static const float KX[8] = {1.5707963f, 1.4512266f, 1.1107207f, 0.6011177f, 0, -0.6011177f, -1.1107207f, -1.4512266f};
    const int plane = w->graph->rows * w->graph->columns;
    vf coherent = {0}, whole = {0};
    EACH_NODE(i, w->count) {
        vf xx = {0}, xy = {0}, yy = {0}, px = {0}, py = {0}, mine = {0}, seen = {0}, along = {0};
        for (int d = 0; d < GR_DIRECTIONS; d++) {
            const float kx = KX[d], ky = KX[abs(4 - d)];
            const vf a = own(w, WAVES + 2 * d, i), b = own(w, WAVES + 2 * d + 1, i), c = vf_load(w->waves + 2 * d * plane + i), e = vf_load(w->waves + (2 * d + 1) * plane + i);
            const vf real = a * c + b * e, imaginary = b * c - a * e, size = vf_sqrt(real * real + imaginary * imaginary);
            const vf weight = 0.5f * (size + real); /* phases half a wave apart say nothing */
            xx += weight * (kx * kx), xy += weight * (kx * ky), yy += weight * (ky * ky), px += imaginary * kx, py += imaginary * ky;
            mine += a * a + b * b, seen += c * c + e * e, along += real;
        }
        const vf scale = 1.0f / vf_sqrt((mine + 1e-4f) * (seen + 1e-4f)), ridge = 0.05f * (xx + yy) + 1e-9f, inverse = 1.0f / ((xx + ridge) * (yy + ridge) - xy * xy);
        const vf inside = vf_load(w->inside + i), trust = scale * vf_max(inside, 0.3f * vf_load(w->rim + i) * vf_max(along * scale, (vf){0}));
        const vf planes[5] = {((yy + ridge) * px - xy * py) * inverse, ((xx + ridge) * py - xy * px) * inverse, xx * trust, xy * trust, yy * trust};
        for (int k = 0; k < 5; k++) vf_store(w->fit + k * w->count + i, planes[k]);
        coherent += inside * along * scale, whole += inside * mine / (mine + 1e-4f);
    }
    return vf_sum(coherent) / (vf_sum(whole) + 1);
}

static void refit(const workspace *w, gr_match *match, float tolerance, float stiffness) {
    const gr_graph *g = w->graph;
    const float *f = w->fit;
    const int n = w->count;
    double p[8];
    fit_moves(&(moves){g->planes + NODE_X * n, g->planes + NODE_Y * n, f, f + n, f + 2 * n, f + 3 * n, f + 4 * n, n}, match->freedom, tolerance, stiffness, p);
    apply_fit(p, middle_x(g), middle_y(g), radius_of(g), match->matrix);
}

#include "evidence.c"

int GR_KERNEL(gr_match_graph)(const gr_graph *graph, const gr_mipmap *image, gr_match *match) {
    workspace w;
    float *memory = open_workspace(&w, graph, match->tune);
    if (!memory) return -1;
    for (int pass = 1; pass <= match->moves; pass++) {
        look(&w, image, match->matrix, 0);
        find_shift(&w, w.seen, w.stride);
        try_moves(&w);
        choose_moves(&w);
        if (pass == match->moves) weigh_evidence(&w, match);
        refit(&w, match, match->tune[17], match->tune[18]);
    }
    for (int pass = 1; pass <= match->phases; pass++) {
        look(&w, image, match->matrix, 1);
        match->coherence = phase_moves(&w);
        refit(&w, match, 0.5f, match->tune[19]);
    }
    free(memory);
    return 0;
}
