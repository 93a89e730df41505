/* The nodes of a graph, and the image's cells under them. Included by elastic.c.
 *
 * All planes are flat runs of nodes. A step past a row's end lands in the margin of the next row,
 * where no node has weight.
 */
#include "cells.c"
#include "elastic.h"
#include "warp.c"

enum { FAR = 2, SIDE = 2 * FAR + 1, MOVES = SIDE * SIDE };

/* Under these, a cell's values are noise and stay short when it is normalised. */
#define FAINT_SHARE 0.12f    /* texture, as a share of the object's mean energy, */
#define FAINT_TEXTURE 0.003f /* plus this */
#define FAINT_SLOPE 0.03f    /* a gradient: the mean energy plus this */
#define FAINT_ENERGY 0.01f   /* the energy itself: the mean plus this */
#define FAINT_CHROMA 0.09f   /* the colours' squared gradients */

#define COLOUR_EDGE 0.7f     /* the weight of a colour edge among the luma's */
#define FINE_HARMONICS 1.3f  /* a gain for the higher harmonics, which are weaker */
#define NEAR_EDGE 0.3f       /* the weight of an inner node whose neighbours are off the object, */
#define WELL_INSIDE 0.7f     /* and what they add by being on it */
#define RIM_PEAK 1.3f        /* the outline's weight is a tent over the cover, cut off at 1, */
#define RIM_SLOPE 5.0f       /* that ends about a quarter either side of a half */
#define CLEAR_POWER 6        /* of the cover, so that a little background discounts a node's colour */
#define CLEAR_POWER_PLAIN 3  /* more on a plain object, where any contrast is the background's */
#define SHIFT_LIGHT 0.2f     /* the weight of lightness in the mean shift; shading spreads it */
#define WIDE_SHIFT 4.0f      /* the inverse squared bandwidth of its first round */
#define NARROW_SHIFT 20.0f   /* and of the later ones */
#define STRONGEST_CAST 0.45f /* a greater change of colour is another object, not another lamp */

/* A graph's planes, after its normalised cells. */
enum {
    WAVES = GR_LANES_PER_CELL,          /* the complex responses */
    INSIDE = WAVES + 2 * GR_DIRECTIONS, /* weights: on the object, */
    RIM,                                /* on its outline, */
    CLEAR,                              /* and clear of whatever is behind it */
    NODE_X,
    NODE_Y /* about the middle, in units of the radius */
};

#define EACH_NODE(i, count) for (int i = 0; i < (count); i += VW)

typedef struct {
    const gr_graph *graph;
    int count, stride; /* nodes in a plane; and the stride of planes with zeros either side */
    double matrix[9];  /* from the graph's view to the image */
    float shift[3];    /* the image's lightness and colour, less the example's */
    float *seen, *pooled, *inside, *rim, *support, *line; /* with zeros either side */
    float *view, *scratch, *cells, *waves, *fit;
    int32_t *choice;
} workspace;

GR_INLINE vf own(const workspace *w, int plane, int i) { return vf_load(w->graph->planes + plane * w->count + i); }
GR_INLINE vf square(vf v) { return v * v; }
GR_INLINE vf positive(vf v) { return vf_max(v, (vf){0}); }
GR_INLINE int any_weight(vf weights) { return vi_above((vi)weights, (vi){0}) != 0; }
GR_INLINE int offset_of(const workspace *w, int move) {
    return (move / SIDE - FAR) * w->graph->columns + move % SIDE - FAR;
}
GR_INLINE float radius_of(const gr_graph *g) { return GR_CELL * sqrtf(g->rows * g->columns) / 2; }
GR_INLINE float middle_x(const gr_graph *g) { return GR_CELL * (g->columns - 1) / 2.0f; }
GR_INLINE float middle_y(const gr_graph *g) { return GR_CELL * (g->rows - 1) / 2.0f; }

static float *take(float **from, size_t floats) {
    float *taken = *from;
    *from += floats;
    return taken;
}

/* Returns the memory to free, or NULL. */
static void *open_workspace(workspace *w, const gr_graph *graph) {
    const size_t count = gr_graph_stride(graph->rows, graph->columns), plane = graph->rows * graph->columns;
    const size_t guard = whole_vectors(FAR * (graph->columns + 1)), stride = count + guard,
                 guarded = GR_LANES_PER_CELL + MOVES + 4;
    const size_t view = graph->colours * count * GR_CELL * GR_CELL, scratch = cells_scratch(GR_CELL * graph->columns);
    const size_t cells = GR_LANES_PER_CELL * count + 16;
    void *memory = malloc((16 + guard + guarded * stride + view + scratch + 2 * cells + 6 * count) * sizeof(float));
    if (!memory) return NULL;
    float *next = (float *)(((uintptr_t)memory + 63) & ~(uintptr_t)63);
    memset(take(&next, guard), 0, (guard + guarded * stride) * sizeof(float));
    *w = (workspace){graph, count, stride};
    w->seen = take(&next, GR_LANES_PER_CELL * stride);
    w->pooled = take(&next, MOVES * stride);
    w->inside = take(&next, stride);
    w->rim = take(&next, stride);
    w->support = take(&next, stride), w->line = take(&next, stride);
    w->view = take(&next, view), w->scratch = take(&next, scratch);
    w->cells = take(&next, cells);
    w->waves = take(&next, cells);
    w->fit = take(&next, 5 * count);
    w->choice = (int32_t *)take(&next, count);
    memset(w->cells + GR_LANES_PER_CELL * plane, 0, 16 * sizeof(float)); /* cells are read in whole vectors */
    memset(w->waves + 2 * GR_DIRECTIONS * plane, 0, 16 * sizeof(float));
    return memory;
}

/* The mean of each node and its neighbours `step` away, along rows and then columns. */
GR_INLINE void pool(const workspace *w, const float *from, float *to, int step) {
    float *line = w->line;
    const int count = w->count, down = step * w->graph->columns;
    EACH_NODE(i, count) vf_store(line + i, vf_load(from + i - step) + vf_load(from + i) + vf_load(from + i + step));
    EACH_NODE(i, count)
        vf_store(to + i, (vf_load(line + i - down) + vf_load(line + i) + vf_load(line + i + down)) * (1.0f / 9));
}

/* The mean over a window of 7 by 7 nodes. */
GR_INLINE void pool_wide(const workspace *w, float *plane) { pool(w, plane, plane, 1), pool(w, plane, plane, 2); }

/* Scale texture and gradients to about unit length, except where they are faint for this object.
 * Colour edges join the luma's, so that an outline shows against any ground. */
static void normalise(const workspace *w, const float *inside, float *out, int stride) {
    const int plane = w->graph->rows * w->graph->columns;
    vf total = {0}, weight = {0};
    EACH_NODE(i, w->count) total += vf_load(inside + i) * vf_load(w->cells + i), weight += vf_load(inside + i);
    const float energy = vf_sum(total) / (vf_sum(weight) + 1e-6f), faint = FAINT_SHARE * energy + FAINT_TEXTURE,
                gentle = energy + FAINT_SLOPE;
    EACH_NODE(i, w->count) {
        vf c[GR_LANES_PER_CELL], colour = {0}, texture = {0};
        for (int lane = 0; lane < GR_LANES_PER_CELL; lane++) c[lane] = vf_load(w->cells + lane * plane + i);
        for (int lane = GR_RED_SLOPE; lane < GR_LANES_PER_CELL; lane += 2) {
            const vf x = c[lane], y = c[lane + 1];
            c[GR_HARMONIC2] += COLOUR_EDGE * energy * (x * x - y * y);
            c[GR_HARMONIC2 + 1] += 2 * COLOUR_EDGE * energy * x * y;
            colour += x * x + y * y;
        }
        for (int lane = GR_HARMONIC2; lane < GR_RED_SLOPE; lane++)
            c[lane] *= lane < GR_HARMONIC4 ? 1 : FINE_HARMONICS, texture += square(c[lane]);
        const vf slope = 1.0f / vf_sqrt(square(c[GR_SLOPE]) + square(c[GR_SLOPE + 1]) + gentle * gentle);
        texture = 1.0f / vf_sqrt(texture + faint * faint);
        colour = 1.0f / vf_sqrt(colour + FAINT_CHROMA);
        c[GR_ENERGY] /= c[GR_ENERGY] + energy + FAINT_ENERGY;
        for (int lane = GR_SLOPE; lane < GR_LANES_PER_CELL; lane++)
            c[lane] *= lane < GR_HARMONIC2 ? slope : lane < GR_RED_SLOPE ? texture : colour;
        for (int lane = 0; lane < GR_LANES_PER_CELL; lane++) vf_store(out + lane * stride + i, c[lane]);
    }
}

int GR_KERNEL(gr_make_graph)(const float *view, const float *cover, gr_graph *graph) {
    workspace w;
    void *memory = open_workspace(&w, graph);
    if (!memory) return -1;
    const int plane = graph->rows * graph->columns, n = w.count;
    float *planes = graph->planes;
    make_cells(view, graph->colours, GR_CELL * graph->rows, GR_CELL * graph->columns, w.scratch, w.cells, w.waves);
    for (int lane = 0; lane < 2 * GR_DIRECTIONS; lane++)
        memcpy(planes + (WAVES + lane) * n, w.waves + lane * plane, plane * sizeof(float));
    memcpy(w.inside, cover, plane * sizeof(float));
    pool(&w, w.inside, w.support, 1);
    EACH_NODE(i, n) {
        const vf here = vf_load(w.inside + i), near = vf_load(w.support + i), smooth = 0.5f * (here + near);
        const vf real = vf_select(vi_lanes() + i < plane, vf_splat(1), (vf){0});
        vf_store(planes + INSIDE * n + i, square(here) * (NEAR_EDGE + WELL_INSIDE * square(near)));
        vf_store(planes + RIM * n + i,
                 real * vf_min(positive(RIM_PEAK - RIM_SLOPE * vf_abs(smooth - 0.5f)), vf_splat(1)));
        vf_store(planes + CLEAR * n + i,
                 vf_exp(vf_log(smooth + 0.01f) * (CLEAR_POWER + CLEAR_POWER_PLAIN * graph->plainness)));
    }
    for (int y = 0, i = 0; y < graph->rows; y++)
        for (int x = 0; x < graph->columns; x++, i++) {
            planes[NODE_X * n + i] = (GR_CELL * x - middle_x(graph)) / radius_of(graph);
            planes[NODE_Y * n + i] = (GR_CELL * y - middle_y(graph)) / radius_of(graph);
        }
    normalise(&w, planes + INSIDE * n, planes, n);
    free(memory);
    return 0;
}

/* Where nodes lie in the image, in homogeneous coordinates, after a move in the graph's view. */
GR_INLINE void project(const workspace *w, int i, vf dx, vf dy, vf at[3]) {
    const gr_graph *g = w->graph;
    const vf x = own(w, NODE_X, i) * radius_of(g) + middle_x(g) + dx,
             y = own(w, NODE_Y, i) * radius_of(g) + middle_y(g) + dy;
    for (int k = 0; k < 3; k++)
        at[k] = (float)w->matrix[3 * k] * x + (float)w->matrix[3 * k + 1] * y + (float)w->matrix[3 * k + 2];
}

/* Describe the image under the graph, and weigh only the nodes that lie inside its frame. */
static void look(workspace *w, const gr_mipmap *image, int with_waves) {
    const gr_graph *g = w->graph;
    GR_KERNEL(gr_warp)(image, w->matrix, w->view, g->colours, GR_CELL * g->rows, GR_CELL * g->columns);
    make_cells(w->view, g->colours, GR_CELL * g->rows, GR_CELL * g->columns, w->scratch, w->cells,
               with_waves ? w->waves : NULL);
    EACH_NODE(i, w->count) {
        vf at[3];
        project(w, i, (vf){0}, (vf){0}, at);
        const vi across = (at[0] >= -at[2]) & (at[0] <= at[2] * (float)image->width),
                 down = (at[1] >= -at[2]) & (at[1] <= at[2] * (float)image->height);
        const vf visible = vf_select(across & down, vf_splat(1), (vf){0});
        vf_store(w->inside + i, visible * own(w, INSIDE, i));
        vf_store(w->rim + i, visible * own(w, RIM, i));
    }
    if (!with_waves) normalise(w, w->inside, w->seen, w->stride);
}

/* Exposure and white balance: the commonest difference of lightness and colour, found by mean shift. */
static void find_shift(workspace *w) {
    float shift[3] = {0};
    for (int round = 0; round < 3; round++) {
        vf sums[4] = {{0}};
        EACH_NODE(i, w->count) {
            vf d[3];
            for (int c = 0; c < 3; c++)
                d[c] = vf_load(w->seen + (GR_LIGHT + c) * w->stride + i) - own(w, GR_LIGHT + c, i);
            const vf off = SHIFT_LIGHT * square(d[0] - shift[0]) + square(d[1] - shift[1]) + square(d[2] - shift[2]);
            const vf weight =
                vf_load(w->inside + i) * own(w, CLEAR, i) / square(1.0f + off * (round ? NARROW_SHIFT : WIDE_SHIFT));
            for (int c = 0; c < 3; c++) sums[c] += weight * d[c];
            sums[3] += weight;
        }
        const float total = vf_sum(sums[3]) + 1e-9f;
        for (int c = 0; c < 3; c++) shift[c] = vf_sum(sums[c]) / total;
        const float room = STRONGEST_CAST / (sqrtf(shift[1] * shift[1] + shift[2] * shift[2]) + 1e-6f);
        if (room < 1) shift[1] *= room, shift[2] *= room;
    }
    memcpy(w->shift, shift, sizeof shift);
}
