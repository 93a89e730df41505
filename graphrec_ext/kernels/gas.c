/* Growing Neural Gas (Fritzke 1995), with the two winners chosen by cosine (Neural Map, eq. 2).
 *
 * Nearly all the arithmetic of a step is in finding the winners, so that search is screened, exactly.
 * Each neuron's direction w has a sketch W in bytes, and a slack s >= |w - W| that grows whenever the
 * neuron moves. A signal x has a sketch X and a slack t likewise. Then
 *
 *     |x - w| >= |X - W| - s - t,
 *
 * and only the few neurons that this cannot rule out are compared in floats. Since a stale sketch is
 * still right, the byte products are taken for a block of signals at once.
 *
 * A step costs slots * width byte products, plus `width` floats for each neuron compared or moved.
 * Signals that the sketches fit badly cost time and nothing else. Signals of no length are passed over.
 */
#include "simd.h"

#include "gas.h"

#define BLOCK 8
#define TILE (VW == 16 ? 2 : 1) /* vectors of neurons whose sums for a block fit the registers */
#define FAR 1e30f               /* the square of a free slot's sketch */
#define UNKNOWN 1e9f            /* the slack of a neuron that has no sketch yet */
#define STALE 0.75f             /* a neuron is sketched again when it has drifted this share of a typical slack */

typedef struct {
    int slots, lanes, stride, words, top, alive; /* slots and width, padded; all neurons lie below `top` */
    float scale, zero, tolerance;                /* a sketch is scale * value + zero, from 0 to 127 */
    float *weights, *errors, *energy, *inverse;  /* energy is |weight|^2, and inverse 1 / |weight| */
    float *square, *slack, *limit, *apart;       /* |W|^2; s; the s that is stale; |X - W|^2 */
    float *signals;
    int32_t *sketches, *signal_sketches, *dots, *rounded, *degree, *ages, *found;
    uint16_t *neighbours;
} Gas;

GR_INLINE float *weight(const Gas *g, int neuron) { return g->weights + (size_t)neuron * g->stride; }
GR_INLINE uint16_t *neighbours(const Gas *g, int neuron) { return g->neighbours + (size_t)neuron * g->slots; }
GR_INLINE int32_t *age(const Gas *g, int a, int b) { return g->ages + (a < b ? a * g->slots + b : b * g->slots + a); }
GR_INLINE float larger(float a, float b) { return a > b ? a : b; }
GR_INLINE float smaller(float a, float b) { return a < b ? a : b; }

GR_INLINE float dot(const float *a, const float *b, int stride) {
    vf even = {0}, odd = {0};
    int i = 0;
    for (; i + VW < stride; i += 2 * VW) {
        even += vf_load(a + i) * vf_load(b + i);
        odd += vf_load(a + i + VW) * vf_load(b + i + VW);
    }
    if (i < stride) even += vf_load(a + i) * vf_load(b + i);
    return vf_sum(even + odd);
}

/* Round factor * values to bytes. Returns the slack, which also covers float rounding in the bound. */
GR_INLINE float sketch(const Gas *g, const float *values, float factor, uint8_t *restrict bytes, float *square) {
    vf squares = {0}, misses = {0};
    const int stride = g->stride;
    const float gain = factor * g->scale, zero = g->zero;
    int32_t *restrict rounded = g->rounded;
    for (int i = 0; i < stride; i += VW) {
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
        for (int i = 0; i < stride; i++) bytes[i] = (uint8_t)rounded[i];
    *square = vf_sum(squares) - (stride - 4 * g->words) * zero * zero;
    return sqrtf(vf_sum(misses)) + 1e-3f * sqrtf(larger(*square, 0));
}

static void sketch_neuron(Gas *g, int neuron) {
    int32_t *words = g->signal_sketches + BLOCK * g->stride / 4;
    g->slack[neuron] = sketch(g, weight(g, neuron), g->inverse[neuron], (uint8_t *)words, g->square + neuron);
    g->limit[neuron] = g->slack[neuron] + g->tolerance;
    int32_t *column = g->sketches + (size_t)(neuron / VW) * g->words * VW + neuron % VW;
    for (int i = 0, count = g->words; i < count; i++) column[i * VW] = words[i];
}

/* Sketch the stale neurons again, then multiply every sketch by those of the block's signals. */
static void screen(Gas *g) {
    int stale = 0;
    for (int at = 0; at < g->top; at += VW)
        for (unsigned bits = vi_above(vi_load(g->slack + at), vi_load(g->limit + at)); bits; bits &= bits - 1)
            g->found[stale++] = at + __builtin_ctz(bits);
    for (int i = 0; i < stale; i++) sketch_neuron(g, g->found[i]);
    const int words = g->words, pitch = g->stride / 4;
    for (int at = 0; at < g->top; at += TILE * VW) {
        vi sums[BLOCK][TILE] = {0};
        const int32_t *tile = g->sketches + (size_t)at * words;
        for (int word = 0; word < words; word++) {
            vi neurons[TILE];
            for (int t = 0; t < TILE; t++) neurons[t] = vi_load(tile + (t * words + word) * VW);
#pragma GCC unroll 8
            for (int s = 0; s < BLOCK; s++) {
                vi four = vi_splat_bytes(g->signal_sketches + s * pitch + word);
#pragma GCC unroll 2
                for (int t = 0; t < TILE; t++) sums[s][t] = vi_dot4(sums[s][t], four, neurons[t]);
            }
        }
#pragma GCC unroll 8
        for (int s = 0; s < BLOCK; s++)
#pragma GCC unroll 2
            for (int t = 0; t < TILE; t++) vi_store(g->dots + s * g->lanes + at + t * VW, sums[s][t]);
    }
}

typedef struct {
    int first, second;
    float best, next;
} Winners;

GR_INLINE void compare(const Gas *g, const float *signal, int neuron, Winners *w) {
    float cosine = dot(signal, weight(g, neuron), g->stride) * g->inverse[neuron];
    int wins = cosine > w->best, places = cosine > w->next;
    w->second = wins ? w->first : places ? neuron : w->second;
    w->first = wins ? neuron : w->first;
    w->next = larger(smaller(cosine, w->best), w->next);
    w->best = larger(cosine, w->best);
}

GR_INLINE Winners find_winners(Gas *g, const float *signal, const int32_t *dots, float square, float slack) {
    /* Two neurons that look close, from the least |X - W|^2 of each lane with the index in its low bits. */
    const int top = g->top;
    vi index;
    for (int lane = 0; lane < VW; lane++) index[lane] = lane;
    vf least = vf_splat(FAR);
    for (int at = 0; at < top; at += VW, index += VW) {
        vf apart = vf_abs(vf_load(g->square + at) + square - 2 * vf_from(vi_load(dots + at)));
        vf_store(g->apart + at, apart);
        least = vf_min((vf)(((vi)apart & -GR_GAS_MOST) | index), least);
    }
    int32_t keys[VW], first = INT32_MAX, second = INT32_MAX;
    vi_store(keys, (vi)least);
    for (int lane = 0; lane < VW; lane++) first = keys[lane] < first ? keys[lane] : first;
    vi_store(keys, vi_select((vi)least == first, vi_splat(INT32_MAX), (vi)least));
    for (int lane = 0; lane < VW; lane++) second = keys[lane] < second ? keys[lane] : second;
    Winners w = {-1, -1, -2, -2};
    const int32_t guesses[2] = {first, second};
    for (int i = 0; i < 2; i++) {
        int neuron = guesses[i] & (GR_GAS_MOST - 1);
        if (neuron >= top || !g->degree[neuron] || g->apart[neuron] == FAR) continue;
        compare(g, signal, neuron, &w);
        g->apart[neuron] = FAR;
    }
    /* Every other neuron that might be as close as the farther of those. */
    const float reach = g->scale * sqrtf(larger(2 - 2 * w.next, 0) + 1e-5f) + slack;
    int count = 0;
    for (int at = 0; at < top; at += 64) {
        uint64_t bits = 0;
        for (int part = 0; part < 64; part += VW) {
            vf radius = vf_load(g->slack + at + part) + reach;
            bits |= (uint64_t)vi_above((vi)(radius * radius), vi_load(g->apart + at + part)) << part;
        }
        for (; bits; bits &= bits - 1) g->found[count++] = at + __builtin_ctzll(bits);
    }
    for (int i = 0; i < count; i++)
        if (g->degree[g->found[i]]) compare(g, signal, g->found[i], &w);
    return w;
}

/* Move a neuron towards a unit signal. Returns their squared distance before the move. */
GR_INLINE float move(Gas *g, int neuron, const float *signal, float step) {
    float *w = weight(g, neuron);
    vf squares = {0};
    for (int i = 0, stride = g->stride; i < stride; i += VW) {
        vf old = vf_load(w + i), gap = vf_load(signal + i) - old;
        squares += gap * gap;
        vf_store(w + i, old + step * gap);
    }
    float distance = vf_sum(squares);
    float energy = (1 - step) * (g->energy[neuron] - step * distance) + step;
    float inverse = 1 / sqrtf(larger(energy, 1e-12f));
    /* For any a and b, |a / |a| - b / |b||^2 <= |a - b|^2 / (|a| |b|). */
    g->slack[neuron] += g->scale * step * sqrtf(distance * inverse * g->inverse[neuron]);
    g->energy[neuron] = energy, g->inverse[neuron] = inverse;
    return distance;
}

static void admit(Gas *g, int neuron) {
    g->energy[neuron] = dot(weight(g, neuron), weight(g, neuron), g->stride);
    g->inverse[neuron] = 1 / sqrtf(larger(g->energy[neuron], 1e-12f));
    g->square[neuron] = g->limit[neuron] = 0, g->slack[neuron] = UNKNOWN;
    g->top = neuron < g->top ? g->top : neuron + 1;
    g->alive++;
}

GR_INLINE void link_neurons(Gas *g, int a, int b) {
    neighbours(g, a)[g->degree[a]++] = (uint16_t)b;
    neighbours(g, b)[g->degree[b]++] = (uint16_t)a;
}

/* Remove a synapse, and a neuron that is left without any. */
static void cut(Gas *g, int a, int b) {
    *age(g, a, b) = -1;
    for (int end = 0; end < 2; end++) {
        int from = end ? b : a, to = end ? a : b, i = 0;
        uint16_t *list = neighbours(g, from);
        while (list[i] != to) i++;
        list[i] = list[--g->degree[from]];
        if (!g->degree[from]) g->square[from] = FAR, g->errors[from] = g->slack[from] = 0, g->alive--;
    }
}

/* Put a new neuron halfway between the one with most error and its neighbour with most. */
static void insert(Gas *g, float decay) {
    int worst = -1, fresh = 0;
    for (int i = 0; i < g->top; i++)
        if (g->degree[i] && (worst < 0 || g->errors[i] > g->errors[worst])) worst = i;
    const uint16_t *list = neighbours(g, worst);
    int partner = list[0];
    for (int i = 1; i < g->degree[worst]; i++) {
        float lead = g->errors[list[i]] - g->errors[partner];
        if (lead > 0 || (lead == 0 && list[i] < partner)) partner = list[i];
    }
    while (g->degree[fresh]) fresh++;
    for (int i = 0; i < g->stride; i++) weight(g, fresh)[i] = 0.5f * (weight(g, worst)[i] + weight(g, partner)[i]);
    admit(g, fresh);
    link_neurons(g, fresh, worst), link_neurons(g, fresh, partner);
    *age(g, fresh, worst) = *age(g, fresh, partner) = 0;
    cut(g, worst, partner);
    g->errors[partner] *= decay;
    g->errors[fresh] = g->errors[worst] *= decay;
}

GR_INLINE void adapt(Gas *g, const float *signal, int first, int second, const gr_gas_rules *rules) {
    const uint16_t *list = neighbours(g, first);
    g->errors[first] += move(g, first, signal, rules->winner_step);
    int32_t oldest = 0;
    for (int i = 0, degree = g->degree[first]; i < degree; i++) {
        int32_t older = ++*age(g, first, list[i]);
        oldest = older > oldest ? older : oldest;
        move(g, list[i], signal, rules->neighbour_step);
    }
    if (*age(g, first, second) < 0) link_neurons(g, first, second);
    *age(g, first, second) = 0;
    if (oldest > rules->max_age)
        for (int i = g->degree[first] - 1; i >= 0; i--)
            if (*age(g, first, list[i]) > rules->max_age) cut(g, first, list[i]);
}

/* Copy a signal at unit length. Returns whether it has a length. */
GR_INLINE int take(const Gas *g, const float *from, int width, float *to) {
    memcpy(to, from, width * sizeof(float));
    float energy = dot(to, to, g->stride);
    if (!(energy > 1e-30f && energy < FAR)) return 0;
    float factor = 1 / sqrtf(energy);
    for (int i = 0; i < g->stride; i += VW) vf_store(to + i, vf_load(to + i) * factor);
    return 1;
}

/* Spread the bytes over the values of a sample of the signals. */
static void choose_scale(Gas *g, const float *signals, ptrdiff_t count, int width) {
    float low = 0, high = 0;
    for (ptrdiff_t row = 0; row < count; row += count / 32 + 1)
        if (take(g, signals + row * width, width, g->signals))
            for (int i = 0; i < width; i++) low = smaller(g->signals[i], low), high = larger(g->signals[i], high);
    g->scale = 127 / larger(high - low, 1e-3f);
    g->zero = roundf(-low * g->scale);
    g->tolerance = STALE * sqrtf(width / 12.0f);
}

/* Lay the work arrays out from `base`, each on a cache line. Returns the bytes that they take. */
static size_t lay_out(Gas *g, uintptr_t base) {
    size_t used = 0, lanes = g->lanes, stride = g->stride;
#define PLACE(name, count) g->name = (void *)(base + used), used += ((count) * sizeof *g->name + 63) & ~(size_t)63
    PLACE(weights, g->slots * stride), PLACE(signals, BLOCK * stride), PLACE(rounded, stride);
    PLACE(sketches, lanes * g->words), PLACE(signal_sketches, (BLOCK + 1) * stride / 4), PLACE(dots, BLOCK * lanes);
    PLACE(errors, lanes), PLACE(energy, lanes), PLACE(inverse, lanes), PLACE(square, lanes), PLACE(slack, lanes);
    PLACE(limit, lanes), PLACE(apart, lanes), PLACE(degree, lanes), PLACE(found, lanes);
    PLACE(neighbours, (size_t)g->slots * g->slots);
    return used;
}

int GR_KERNEL(gr_gas_learn)(float *weights, float *errors, int32_t *ages, int slots, int width, const float *signals,
                            ptrdiff_t count, int64_t seen, const gr_gas_rules *rules) {
    Gas gas = {slots, (slots + 63) & -64, (width + 15) & -16, (width + 3) / 4, .ages = ages}, *g = &gas;
    void *memory = calloc(lay_out(g, 0) + 64, 1);
    if (!memory) return -1;
    lay_out(g, ((uintptr_t)memory + 63) & ~(uintptr_t)63);
    choose_scale(g, signals, count, width);
    for (int a = 0; a < slots; a++)
        for (int b = a + 1; b < slots; b++)
            if (*age(g, a, b) >= 0) {
                if (*age(g, a, b) > rules->max_age) *age(g, a, b) = rules->max_age;
                link_neurons(g, a, b);
            }
    for (int i = 0; i < g->lanes; i++) {
        g->square[i] = g->apart[i] = FAR;
        if (!g->degree[i]) continue;
        memcpy(weight(g, i), weights + (size_t)i * width, width * sizeof(float));
        g->errors[i] = errors[i];
        admit(g, i);
    }

    int until_insertion = (int)(rules->interval - seen % rules->interval);
    for (ptrdiff_t start = 0; start < count && g->alive >= 2; start += BLOCK) {
        const int size = count - start < BLOCK ? (int)(count - start) : BLOCK;
        float squares[BLOCK], slacks[BLOCK];
        int usable[BLOCK];
        for (int s = 0; s < size; s++) usable[s] = take(g, signals + (start + s) * width, width, g->signals + s * g->stride);
        for (int s = 0; s < size; s++)
            slacks[s] = sketch(g, g->signals + s * g->stride, 1, (uint8_t *)g->signal_sketches + s * g->stride, squares + s);
        screen(g);
        for (int s = 0; s < size; s++) {
            if (start + BLOCK + s < count)
                for (int i = 0; i < width; i += 16) __builtin_prefetch(signals + (start + BLOCK + s) * width + i);
            if (usable[s]) {
                const float *signal = g->signals + s * g->stride;
                Winners w = find_winners(g, signal, g->dots + s * g->lanes, squares[s], slacks[s]);
                if (w.second >= 0 && w.first != w.second) adapt(g, signal, w.first, w.second, rules);
            }
            if (!--until_insertion) {
                until_insertion = rules->interval;
                if (g->alive < slots) insert(g, rules->split_decay);
            }
            for (int at = 0; at < g->top; at += VW) { /* errors stop short of the slow, subnormal floats */
                vf error = vf_load(g->errors + at);
                vf_store(g->errors + at, vf_select(error > 1e-30f, error * rules->error_decay, vf_splat(0)));
            }
        }
    }

    for (int a = 0; a < slots; a++) {
        if (g->degree[a]) memcpy(weights + (size_t)a * width, weight(g, a), width * sizeof(float));
        else memset(weights + (size_t)a * width, 0, width * sizeof(float));
        errors[a] = g->errors[a];
        for (int b = a + 1; b < slots; b++) ages[b * slots + a] = ages[a * slots + b];
    }
    free(memory);
    return 0;
}
