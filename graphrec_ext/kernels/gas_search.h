/* The state of a neural gas while it learns, and the search for a signal's two winners.
 *
 * The search is screened, exactly. Each neuron's direction w has a sketch W in bytes, and a slack
 * s >= |w - W| that grows whenever the neuron moves. A signal x has a sketch X and a slack t likewise. Then
 *
 *     |x - w| >= |X - W| - s - t,
 *
 * and only the few neurons that this cannot rule out are compared in floats. Since a stale sketch is
 * still right, the byte products are taken for a block of signals at once. Signals that the sketches
 * fit badly cost time and nothing else.
 */

#define BLOCK 12                /* signals that are screened together */
#define TILE (VW == 16 ? 2 : 1) /* vectors of neurons whose sums for a block fit the registers */
#define FAR 1e30f               /* the square of a free slot's sketch */
#define UNKNOWN 1e9f            /* the slack of a neuron that has no sketch yet */
#define STALE 3.0f              /* a neuron is sketched again when it has drifted this many typical slacks */

typedef struct {
    ptrdiff_t slots, lanes;       /* room for neurons; the same with a spare slot, in whole tiles */
    ptrdiff_t stride, words;      /* the floats of a padded weight; the 32-bit words of a sketch */
    ptrdiff_t top, alive;         /* all neurons lie below `top` */
    float scale, zero, tolerance; /* a sketch is scale * value + zero, from 0 to 127 */
    float *weights, *energy;      /* energy is |weight|^2 */
    float *errors, faded;         /* a neuron's error is errors[neuron] * faded */
    int32_t *degree, *ages;
    int32_t *neighbours, *found;   /* lists, filled to a whole GROUP with the spare slot */
    int32_t *sketches, *rounded;   /* (lanes / VW, words, VW); scratch */
    float *square, *slack, *limit; /* |W|^2; s; the s that is stale */
    float *signals, *apart;        /* the block at length 1; |X - W|^2, (BLOCK, lanes) */
    int32_t *signal_sketches;      /* (BLOCK, stride / 4), and a row of scratch */
    float signal_square[BLOCK], signal_slack[BLOCK];
} Gas;

GR_INLINE float *weight(const Gas *g, int neuron) { return g->weights + (size_t)neuron * g->stride; }
GR_INLINE int32_t *neighbours(const Gas *g, int neuron) { return g->neighbours + (size_t)neuron * (g->slots + GROUP); }
GR_INLINE int32_t *age(const Gas *g, int a, int b) {
    const int low = a < b ? a : b;
    return g->ages + low * g->slots + (a + b - low);
}
GR_INLINE float inverse_length(const Gas *g, int neuron) { return 1 / sqrtf(g->energy[neuron]); }
/* Round factor * values to bytes. Returns the slack, which also covers float rounding in the bound. */
GR_INLINE float sketch(const Gas *g, const float *values, float factor, uint8_t *restrict bytes, float *square) {
    vf squares = {0}, misses = {0};
    const ptrdiff_t stride = g->stride;
    const float gain = factor * g->scale, zero = g->zero;
    int32_t *restrict rounded = g->rounded;
#pragma GCC unroll 4
    for (ptrdiff_t i = 0; i < stride; i += VW) {
        vf exact = vf_load(values + i) * gain + zero;
        vi whole = vi_from(vf_min(vf_max(exact + 0.5f, vf_splat(0)), vf_splat(127)));
        vf kept = vf_from(whole);
        squares += kept * kept;
        misses += (kept - exact) * (kept - exact);
#if VW == 16
        _mm_storeu_si128((__m128i *)(bytes + i), _mm512_cvtepi32_epi8((__m512i)whole));
#else
        vi_store(rounded + i, whole);
#endif
    }
    if (VW != 16)
        for (ptrdiff_t i = 0; i < stride; i++) bytes[i] = (uint8_t)rounded[i];
    *square = vf_sum(squares) - (stride - 4 * g->words) * zero * zero;
    return sqrtf(vf_sum(misses)) + 1e-3f * sqrtf(fabsf(*square)); /* covers the rounding of the sums */
}

static void sketch_neuron(Gas *g, int neuron) {
    int32_t *words = g->signal_sketches + BLOCK * g->stride / 4;
    g->slack[neuron] = sketch(g, weight(g, neuron), inverse_length(g, neuron), (uint8_t *)words, g->square + neuron);
    g->limit[neuron] = g->slack[neuron] + g->tolerance;
    int32_t *column = g->sketches + (size_t)(neuron / VW) * g->words * VW + neuron % VW;
#pragma GCC unroll 4
    for (ptrdiff_t i = 0, count = g->words; i < count; i++) column[i * VW] = words[i];
}

/* Sketch the stale neurons again, then multiply every sketch by those of the block's signals. */
static void screen(Gas *g) {
    ptrdiff_t stale = 0;
    for (ptrdiff_t at = 0; at < g->top; at += VW)
        stale = append_above(g->found, stale, at, vf_load(g->slack + at), vf_load(g->limit + at));
    for (ptrdiff_t i = 0; i < stale; i++) sketch_neuron(g, g->found[i]);
    const ptrdiff_t words = g->words, pitch = g->stride / 4;
    for (ptrdiff_t at = 0; at < g->top; at += TILE * VW) {
        vi sums[BLOCK][TILE] = {0};
        const int32_t *tile = g->sketches + (size_t)at * words;
        for (ptrdiff_t word = 0; word < words; word++) {
            vi neurons[TILE];
            for (ptrdiff_t t = 0; t < TILE; t++) neurons[t] = vi_load(tile + (t * words + word) * VW);
#pragma GCC unroll 12
            for (ptrdiff_t s = 0; s < BLOCK; s++) {
                vi four = vi_splat_bytes(g->signal_sketches + s * pitch + word);
#pragma GCC unroll 2
                for (ptrdiff_t t = 0; t < TILE; t++) sums[s][t] = vi_dot4(sums[s][t], four, neurons[t]);
            }
        }
#pragma GCC unroll 12
        for (ptrdiff_t s = 0; s < BLOCK; s++)
#pragma GCC unroll 2
            for (ptrdiff_t t = 0; t < TILE; t++) {
                vf squares = vf_load(g->square + at + t * VW) + g->signal_square[s];
                vf_store(g->apart + s * g->lanes + at + t * VW, vf_abs(squares - 2 * vf_from(sums[s][t])));
            }
    }
}

/* The cosines of a unit signal with up to GROUP neurons. */
GR_INLINE four cosines(const Gas *g, const int32_t *list, int count, const float *signal) {
    const float *w[GROUP];
    vf sums[GROUP] = {0};
    for (int n = 0; n < count; n++) w[n] = weight(g, list[n]);
#pragma GCC unroll 4
    for (ptrdiff_t i = 0, stride = g->stride; i < stride; i += VW)
#pragma GCC unroll 4
        for (int n = 0; n < count; n++) sums[n] += vf_load(signal + i) * vf_load(w[n] + i);
    return four_sums(sums) / four_sqrt(four_at(g->energy, list));
}

/* The two best so far. A key holds a cosine above its neuron, so that ranking needs no branch. */
typedef struct {
    int64_t first, second;
} Winners;

GR_INLINE void rank(Winners *w, float cosine, int neuron) {
    int32_t bits;
    memcpy(&bits, &cosine, sizeof bits);
    int64_t key = (int64_t)(bits ^ (bits >> 31 & INT32_MAX)) * 65536 + (65535 - neuron);
    int64_t lower = key < w->first ? key : w->first;
    w->first = key < w->first ? w->first : key;
    w->second = lower < w->second ? w->second : lower;
}

GR_INLINE int neuron_of(int64_t key) { return 65535 - (int)(key & 65535); }

/* Two neurons that look close to a signal: the least |X - W|^2 of each lane, with the neuron in its low bits. */
GR_INLINE void guess_winners(const Gas *g, const float *apart, int32_t *guess) {
    vi index = lane_numbers();
    vf least = vf_splat(FAR);
#pragma GCC unroll 4
    for (ptrdiff_t at = 0, top = g->top; at < top; at += VW, index += VW)
        least = vf_min((vf)((vi_load(apart + at) & -GR_GAS_MOST) | index), least);
    const int32_t first = least_of((vi)least);
    const int32_t second = least_of(vi_select((vi)least == first, vi_splat(INT32_MAX), (vi)least));
    guess[0] = first & (GR_GAS_MOST - 1), guess[1] = second & (GR_GAS_MOST - 1);
}

GR_INLINE Winners find_winners(Gas *g, const float *signal, float *apart, float slack, const int32_t *guess) {
    const ptrdiff_t top = g->top;
    const float *slacks = g->slack;
    int32_t *found = g->found;
    Winners w = {INT64_MIN, INT64_MIN};
    float reach = UNKNOWN;
    if (guess[0] != guess[1] && guess[0] < top && guess[1] < top && g->degree[guess[0]] && g->degree[guess[1]]) {
        four close = cosines(g, guess, 2, signal);
        rank(&w, close[0], guess[0]), rank(&w, close[1], guess[1]);
        reach = g->scale * sqrtf(fabsf(2 - 2 * smaller(close[0], close[1])) + 1e-5f) + slack; /* with rounding */
        apart[guess[0]] = apart[guess[1]] = FAR;
    }
    /* Compare every other neuron that might be as close as the farther of those. */
    ptrdiff_t count = 0;
#pragma GCC unroll 4
    for (ptrdiff_t at = 0; at < top; at += VW) {
        vf radius = vf_load(slacks + at) + reach;
        count = append_above(found, count, at, radius * radius, vf_load(apart + at));
    }
    for (int n = 0; n < GROUP; n++) found[count + n] = g->slots;
    for (ptrdiff_t i = 0; i < count; i += GROUP) {
        four close = cosines(g, found + i, GROUP, signal);
        for (int n = 0; n < GROUP; n++) rank(&w, close[n] - 4 * (i + n >= count), found[i + n]);
    }
    return w;
}
