/* The judge: a small network that compares an example with the image warped into the example's frame.
 *
 * Both patches are standardised under the example's mask and pass through one encoder, which leaves
 * a node every four pixels. Each node is then compared: both sides' features and their distance, the
 * cosines with the image's 21 nearest nodes, both sides' colours, and for the look the cell of detail.c. Further layers reduce that to
 * log-odds, and to a verdict for each node. training/network.py is the same network in floats.
 */
#include "judge.h"
#include "warp.c"
#include "layers.c"
#include "detail.c"

enum { NEAR = 2, NEIGHBOURS = 21, GUARD = 32 };
enum { MASK = 3, INSIDE = 4 };
#define DARK 0.07f              /* added before taking logarithms, so that noise in the dark has no colour */
#define FAINTEST 0.02f          /* contrast under this is noise, and is not amplified further */
#define CHROMA_GAIN 1.5f        /* colour differences are smaller than the luma's */
#define RED_IN_GREEN 0.509370f  /* 0.299 / 0.587, from the luma's shares */
#define BLUE_IN_GREEN 0.194208f /* 0.114 / 0.587 */
#define RED_GAIN 0.6f           /* so that log(red / green) spans about -1 to 1 */
#define SPREAD_UNITS 10         /* in the whole range, so that a usual spread has a logarithm near 0 */
#define LEAST_RESIDUE 0.01f     /* closer copies differ only by rounding */
#define FULL_MASK 8             /* levels of the mask from which a gradient counts in full */
#define SOFT_LIMIT 3.0f         /* standardised values bend towards so many spreads */
#define NOISE_FLOOR 8.0f        /* in squared levels */
#define SHORT_CODE 8.0f         /* in levels; a shorter code says little, and stays short */

enum {
    LARGE_MAP = (GR_MOST_SIDE / 2 + 2) * (GR_MOST_SIDE / 2 + 2) * GR_MOST_ENCODED,
    NODE_MAP = (GR_MOST_NODES + 2) * (GR_MOST_NODES + 2) * GR_MOST_WIDTH,
    SMALL_MAP = (GR_MOST_NODES / 2 + 2) * (GR_MOST_NODES / 2 + 2) * GR_MOST_WIDTH
};

/* With a border of one pixel, filled with `zero`. */
static map bordered(uint8_t *memory, int side, int channels, int zero) {
    const int row = (side + 2) * channels;
    memset(memory, zero, (size_t)row * (side + 2));
    return (map){memory + row + channels, side, side, channels, row};
}

/* Run a layer into `memory`, with a border for the next one. */
static map next_map(const gr_layer *layer, map from, uint8_t *memory) {
    const map to = bordered(memory, (from.side + layer->stride - 1) / layer->stride, layer->out, 0);
    convolve(layer, from, to);
    return to;
}

void GR_KERNEL(gr_cut_patch)(const gr_mipmap *image, const double *m, int colours, int side, float *planes) {
    const int plane = side * side;
    GR_KERNEL(gr_warp)(image, m, planes, colours, side, side);
    if (colours == 1) memset(planes + plane, 0, 2 * plane * sizeof(float));
    for (int y = 0; y < side; y++)
        for (int left = 0; left < side; left += VW) {
            const vf x = vf_from(vi_lanes() + left);
            vf at[3];
            for (int k = 0; k < 3; k++) at[k] = (float)m[3 * k] * x + (float)(m[3 * k + 1] * y + m[3 * k + 2]);
            const vi inside = (at[0] >= -0.5f * at[2]) & (at[0] <= at[2] * (image->width - 0.5f)) &
                              (at[1] >= -0.5f * at[2]) & (at[1] <= at[2] * (image->height - 0.5f));
            vf_store(planes + INSIDE * plane + y * side + left, vf_select(inside, vf_splat(1), (vf){0}));
        }
}

/* The mean of each node's pixels; then its colour as logarithms, in which a lamp's is a shift. */
static void pool_nodes(const float *planes, int side, gr_encoding *out) {
    const int nodes = side / GR_NODE, row = nodes + NEAR;
    memset(out->nodes, 0, sizeof out->nodes);
    for (int c = 0; c < GR_NODE_PLANES; c++)
        for (int y = 0; y < nodes; y++) {
            const float *from = planes + (c * side + GR_NODE * y) * side;
            float line[GR_MOST_SIDE];
            for (int x = 0; x < side; x += VW)
                vf_store(line + x, vf_load(from + x) + vf_load(from + side + x) + vf_load(from + 2 * side + x) +
                                       vf_load(from + 3 * side + x));
            for (int x = 0; x < nodes; x++)
                out->nodes[c][y * row + x] = (line[4 * x] + line[4 * x + 1] + line[4 * x + 2] + line[4 * x + 3]) / 16;
        }
    vf sums[4] = {{0}};
    for (int i = 0; i < nodes * row; i += VW) {
        const vf base = vf_load(out->nodes[0] + i) + DARK, r = vf_load(out->nodes[1] + i),
                 b = vf_load(out->nodes[2] + i), least = vf_splat(DARK / 2);
        const vf red = vf_log(vf_max(base + r, least)), blue = vf_log(vf_max(base + b, least)),
                 green = vf_log(vf_max(base - RED_IN_GREEN * r - BLUE_IN_GREEN * b, least));
        /* Each spans about -1 to 1. */
        const vf colour[3] = {(red + green + blue) / 4.0f + 1.0f, RED_GAIN * (red - green),
                              0.5f * blue - 0.25f * (red + green)};
        const vf weight = vf_load(out->nodes[MASK] + i) * vf_load(out->nodes[INSIDE] + i);
        for (int c = 0; c < 3; c++) vf_store(out->nodes[c] + i, colour[c]), sums[c] += weight * colour[c];
        sums[3] += weight;
    }
    for (int c = 0; c < 3; c++) out->statistics[c] = vf_sum(sums[c]) / (vf_sum(sums[3]) + 1e-3f);
}

void GR_KERNEL(gr_standardise)(const float *planes, int side, gr_encoding *out) {
    const int plane = side * side;
    const float gains[3] = {1, CHROMA_GAIN, CHROMA_GAIN};
    vf sums[3] = {{0}}, squares = {0}, weights = {0};
    for (int i = 0; i < plane; i += VW) {
        const vf mask = vf_load(planes + MASK * plane + i), weight = mask * mask * vf_load(planes + INSIDE * plane + i);
        for (int c = 0; c < 3; c++) {
            const vf v = gains[c] * vf_load(planes + c * plane + i);
            sums[c] += weight * v, squares += weight * v * v;
        }
        weights += weight;
    }
    const float total = vf_sum(weights) + 1e-3f;
    float means[3], variance = vf_sum(squares) / total;
    for (int c = 0; c < 3; c++) means[c] = vf_sum(sums[c]) / total, variance -= means[c] * means[c];
    const float spread = sqrtf(fmaxf(variance, 0) + FAINTEST * FAINTEST), unit = 1 / (SOFT_LIMIT * spread);
    const map to = bordered(out->pixels, side, 4, MIDDLE);
    for (int y = 0; y < side; y++)
        for (int x = 0; x < side; x += VW) {
            const float *at = planes + y * side + x;
            const vf inside = vf_load(at + INSIDE * plane);
            vf z[3];
            for (int c = 0; c < 3; c++) z[c] = (gains[c] * vf_load(at + c * plane) - means[c]) * unit;
            const vf bend = inside / vf_sqrt(1.0f + z[0] * z[0] + z[1] * z[1] + z[2] * z[2]);
            vi_store(pixel(to, y, x),
                     four_bytes(signed_levels(z[0] * bend), signed_levels(z[1] * bend), signed_levels(z[2] * bend),
                                signed_levels(0.5f * (inside * (vf_load(at + MASK * plane) + 1.0f) - 1.0f))));
        }
    pool_nodes(planes, side, out);
    out->statistics[3] = logf(SPREAD_UNITS * spread);
}

GR_INLINE vf level_of(const uint8_t *pixels, int channel) {
    return vf_from((vi_load(pixels) >> 8 * channel & 255) - MIDDLE);
}

/* Logarithms, so that they tell an exact copy from a good match, which a small network does badly. */
void GR_KERNEL(gr_residues)(const uint8_t *example, const uint8_t *seen, int side, float *residues) {
    const int row = (side + 2) * 4;
    vf apart[2] = {{0}}, whole[2] = {{0}};
    for (int y = 2; y < side; y++)
        for (int at = y * row + 4; at < y * row + 4 + 4 * side; at += 4 * VW) {
            const vf mask = vf_max(level_of(seen + at, MASK), (vf){0}), near = vf_min(mask, vf_splat(FULL_MASK));
            for (int c = 0; c < 3; c++) {
                const vf a = level_of(example + at, c), b = level_of(seen + at, c);
                apart[0] += mask * (a - b) * (a - b), whole[0] += mask * (a * a + b * b + NOISE_FLOOR);
            }
            for (int step = 4; step <= row; step += row - 4) {
                const vf a = level_of(example + at + step, 0) - level_of(example + at - step, 0),
                         b = level_of(seen + at + step, 0) - level_of(seen + at - step, 0);
                apart[1] += near * (a - b) * (a - b), whole[1] += near * (a * a + b * b + NOISE_FLOOR);
            }
        }
    for (int k = 0; k < GR_RESIDUES; k++)
        residues[k] = 1 + logf((vf_sum(apart[k]) + 1) / (vf_sum(whole[k]) + 1) + LEAST_RESIDUE);
}

void GR_KERNEL(gr_encode)(const gr_network *network, const float *planes, gr_encoding *out) {
    const gr_layer *layers = network->layers;
    const int side = network->side, nodes = side / GR_NODE, row = nodes + NEAR;
    uint8_t bytes[GR_PLANE * GR_CODE], edges[LARGE_MAP], cells[NODE_MAP];
    GR_KERNEL(gr_standardise)(planes, side, out);
    const map input = {out->pixels + (side + 3) * 4, side, side, 4, (side + 2) * 4};
    const map features = bare(out->features, nodes, layers[GR_FEATURES].out), codes = bare(bytes, nodes, GR_CODE);
    convolve(layers + GR_FEATURES, next_map(layers + GR_CELLS, next_map(layers + GR_EDGES, input, edges), cells),
             features);
    convolve(layers + GR_PROJECT, features, codes);

    int32_t words[GR_CODE / 4][GR_PLANE];
    memset(words, MIDDLE, sizeof words);
    for (int y = 0; y < nodes; y++)
        for (int x = 0; x < nodes; x++)
            for (int k = 0; k < GR_CODE / 4; k++) memcpy(&words[k][y * row + x], pixel(codes, y, x) + 4 * k, 4);
    for (int i = 0; i < GR_PLANE; i += VW) {
        vf code[GR_CODE], squares = vf_splat(SHORT_CODE * SHORT_CODE);
#pragma GCC unroll 16
        for (int k = 0; k < GR_CODE; k++) {
            code[k] = vf_from((vi_load(words[k / 4] + i) >> 8 * (k % 4) & 255) - MIDDLE);
            squares += code[k] * code[k];
        }
        const vf inverse = 1.0f / vf_sqrt(squares);
        for (int k = 0; k < GR_CODE; k++) vf_store(out->code[k] + i, code[k] * inverse);
    }
}

/* For each node: the example's features, the image's, their distance, and the extras. */
static void set_side_by_side(const gr_encoding *a, const gr_encoding *b, int width, map to) {
    const int nodes = to.side, row = nodes + NEAR;
    float guarded[GR_CODE][GUARD + GR_PLANE + GUARD] = {{0}};
    int32_t words[GR_EXTRAS / 4][GR_PLANE];
    for (int k = 0; k < GR_CODE; k++) memcpy(guarded[k] + GUARD, b->code[k], sizeof b->code[k]);
    for (int i = 0; i < nodes * row; i += VW) {
        vf extras[GR_EXTRAS], *next = extras;
        for (int dy = -NEAR; dy <= NEAR; dy++) {
            vf sums[2 * NEAR + 1] = {{0}};
            for (int k = 0; k < GR_CODE; k++)
#pragma GCC unroll 5
                for (int dx = -NEAR; dx <= NEAR; dx++)
                    sums[dx + NEAR] += vf_load(a->code[k] + i) * vf_load(guarded[k] + GUARD + i + dy * row + dx);
            for (int dx = -NEAR; dx <= NEAR; dx++)
                if (abs(dx * dy) < NEAR * NEAR) *next++ = sums[dx + NEAR];
        }
        *next++ = 2.0f * vf_load(a->nodes[MASK] + i) - 1.0f;
        *next++ = 2.0f * vf_load(b->nodes[INSIDE] + i) - 1.0f;
        for (int c = 0; c < 3; c++) {
            const vf mine = vf_load(a->nodes[c] + i), seen = vf_load(b->nodes[c] + i);
            next[c] = mine, next[3 + c] = seen;
            next[6 + c] = 2.0f * ((seen - b->statistics[c]) - (mine - a->statistics[c]));
        }
        for (int k = 0; k < GR_EXTRAS; k += 4)
            vi_store(words[k / 4] + i, four_bytes(signed_levels(extras[k]), signed_levels(extras[k + 1]),
                                                  signed_levels(extras[k + 2]), signed_levels(extras[k + 3])));
    }
    for (int y = 0; y < nodes; y++)
        for (int x = 0; x < nodes; x++) {
            const uint8_t *mine = a->features + (y * nodes + x) * width, *seen = b->features + (y * nodes + x) * width;
            uint8_t *out = pixel(to, y, x);
            for (int c = 0; c < width; c += BLOCK) {
                uint8_t u[BLOCK], v[BLOCK], gap[BLOCK];
                memcpy(u, mine + c, BLOCK), memcpy(v, seen + c, BLOCK);
#pragma GCC unroll 0
                for (int k = 0; k < BLOCK; k++) gap[k] = u[k] < v[k] ? v[k] - u[k] : u[k] - v[k];
                memcpy(out + c, u, BLOCK), memcpy(out + width + c, v, BLOCK), memcpy(out + 2 * width + c, gap, BLOCK);
            }
            for (int k = 0; k < GR_EXTRAS / 4; k++) memcpy(out + 3 * width + 4 * k, &words[k][y * row + x], 4);
        }
}

/* Each channel's mean, in levels. Returns the end of them. */
static float *mean_of(map m, float *means) {
    uint16_t sums[GR_MOST_WIDTH] = {0};
    for (int y = 0; y < m.side; y++)
        for (int x = 0; x < m.side; x++)
            for (int c = 0; c < m.channels; c++) sums[c] += pixel(m, y, x)[c];
    for (int c = 0; c < m.channels; c++) means[c] = sums[c] * (1.0f / (m.side * m.side));
    return means + m.channels;
}

static float conclude(const gr_network *network, const float *inputs, int count) {
    vf hidden[GR_HIDDEN / VW];
    memcpy(hidden, network->hidden + count * GR_HIDDEN, sizeof hidden);
    for (int i = 0; i < count; i++)
#pragma GCC unroll 16
        for (int p = 0; p < GR_HIDDEN / VW; p++)
            hidden[p] += inputs[i] * vf_load(network->hidden + i * GR_HIDDEN + p * VW);
    vf sum = {0};
    for (int p = 0; p < GR_HIDDEN / VW; p++) sum += vf_max(hidden[p], (vf){0}) * vf_load(network->answer + p * VW);
    return vf_sum(sum) + network->answer[GR_HIDDEN];
}

/* A node's verdict comes from its own comparison and from the wide view above it. */
static void give_verdicts(const gr_layer *layers, map mixed, map deep, uint8_t *verdicts) {
    uint8_t memory[2][NODE_MAP];
    const map both = bare(memory[0], mixed.side, mixed.channels + deep.channels);
    for (int y = 0; y < both.side; y++)
        for (int x = 0; x < both.side; x++) {
            memcpy(pixel(both, y, x), pixel(mixed, y, x), mixed.channels);
            memcpy(pixel(both, y, x) + mixed.channels, pixel(deep, y / 2, x / 2), deep.channels);
        }
    const map last = next_map(layers + GR_VERDICT, next_map(layers + GR_GATHER, both, memory[1]), memory[0]);
    for (int y = 0; y < last.side; y++)
        for (int x = 0; x < last.side; x++, verdicts += GR_VERDICTS) memcpy(verdicts, pixel(last, y, x), GR_VERDICTS);
}

float GR_KERNEL(gr_compare)(const gr_network *network, const gr_encoding *example, const gr_encoding *seen,
                            const gr_agreement *detail, const float *facts, uint8_t *verdicts) {
    const gr_layer *layers = network->layers;
    uint8_t large[2][NODE_MAP], small[2][SMALL_MAP];
    const map pairs = bare(large[0], network->side / GR_NODE, layers[GR_MIX].in);
    set_side_by_side(example, seen, layers[GR_FEATURES].out, pairs);
    for (int node = 0; detail && node < pairs.side * pairs.side; node++)
        memcpy(pairs.at + (node + 1) * pairs.channels - GR_DETAIL_PLANES, detail->cells + node * GR_DETAIL_PLANES,
               GR_DETAIL_PLANES);
    const map mixed = next_map(layers + GR_MIX, pairs, large[1]), down = next_map(layers + GR_DOWN, mixed, small[0]);
    const map deep = next_map(layers + GR_DEEPER, next_map(layers + GR_DEEP, down, small[1]), small[0]);
    float inputs[2 * GR_MOST_WIDTH + 2 * GR_STATISTICS + GR_FACTS + GR_RESIDUES + GR_DETAIL_SUMS];
    float *rest = mean_of(next_map(layers + GR_TOP, deep, small[1]), mean_of(deep, inputs));
    memcpy(rest, example->statistics, sizeof example->statistics);
    memcpy(rest + GR_STATISTICS, seen->statistics, sizeof seen->statistics);
    memcpy(rest + 2 * GR_STATISTICS, facts, GR_FACTS * sizeof(float));
    rest += 2 * GR_STATISTICS + GR_FACTS;
    GR_KERNEL(gr_residues)(example->pixels, seen->pixels, network->side, rest);
    rest += GR_RESIDUES;
    for (int k = 0; detail && k < GR_DETAIL_SUMS; k++) *rest++ = detail->sums[k];
    if (verdicts) give_verdicts(layers, mixed, deep, verdicts);
    return conclude(network, inputs, rest - inputs);
}
