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

#define BLOCK 8                 /* signals that are screened together */
#define GROUP 4                 /* neurons that move side by side */
#define TILE (VW == 16 ? 2 : 1) /* vectors of neurons whose sums for a block fit the registers */
#define FAR 1e30f               /* the square of a free slot's sketch */
#define UNKNOWN 1e9f            /* the slack of a neuron that has no sketch yet */
#define STALE 2.5f             /* a neuron is sketched again when it has drifted this share of a typical slack */

typedef struct {
    ptrdiff_t slots, lanes, stride, words, top, alive; /* slots and width, padded; all neurons lie below `top` */
    float scale, zero, tolerance;                /* a sketch is scale * value + zero, from 0 to 127 */
    float *weights, *errors, *energy;            /* energy is |weight|^2 */
    float *square, *slack, *limit, *apart;       /* |W|^2; s; the s that is stale; |X - W|^2 */
    float *signals;
    int32_t *sketches, *signal_sketches, *dots, *rounded, *degree, *ages;
    int32_t *neighbours, *found;                /* lists are filled to a whole GROUP with a spare slot */
} Gas;

GR_INLINE float *weight(const Gas *g, int neuron) { return g->weights + (size_t)neuron * g->stride; }
GR_INLINE int32_t *neighbours(const Gas *g, int neuron) { return g->neighbours + (size_t)neuron * (g->slots + GROUP); }
GR_INLINE int32_t *age(const Gas *g, int a, int b) { return g->ages + (a < b ? a * g->slots + b : b * g->slots + a); }
GR_INLINE float inverse_length(const Gas *g, int neuron) { return 1 / sqrtf(g->energy[neuron]); }
GR_INLINE float larger(float a, float b) { return a > b ? a : b; }
GR_INLINE float smaller(float a, float b) { return a < b ? a : b; }

typedef float four __attribute__((vector_size(4 * GROUP)));

#if GR_X86 >= 0
GR_INLINE four four_sqrt(four v) { return _mm_sqrt_ps(v); }
GR_INLINE four four_min(four a, four b) { return _mm_min_ps(a, b); }
#else
GR_INLINE four four_sqrt(four v) { return vf_sqrt(v); }
GR_INLINE four four_min(four a, four b) { return vf_min(a, b); }
#endif
GR_INLINE four four_at(const float *values, const int32_t *at) {
    return (four){values[at[0]], values[at[1]], values[at[2]], values[at[3]]};
}

/* The sum of each of four vectors. */
GR_INLINE four four_sums(const vf *v) {
#if GR_X86 >= 0
    vf low = GR_X86_OP(unpacklo_ps)(v[0], v[1]) + GR_X86_OP(unpackhi_ps)(v[0], v[1]);
    vf high = GR_X86_OP(unpacklo_ps)(v[2], v[3]) + GR_X86_OP(unpackhi_ps)(v[2], v[3]);
    union {
        vf whole;
        four parts[VW / 4];
    } sums = {GR_X86_OP(shuffle_ps)(low, high, 0x44) + GR_X86_OP(shuffle_ps)(low, high, 0xee)};
    for (ptrdiff_t i = 1; i < VW / 4; i++) sums.parts[0] += sums.parts[i];
    return sums.parts[0];
#else
    return (four){vf_sum(v[0]), vf_sum(v[1]), vf_sum(v[2]), vf_sum(v[3])};
#endif
}

GR_INLINE vi lane_numbers(void) { return vi_load((const int32_t[]){0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15}); }

/* Append `at` + lane for each lane where a > b; neither is negative. The list has room for VW more. */
GR_INLINE ptrdiff_t append_above(int32_t *list, ptrdiff_t count, ptrdiff_t at, vf a, vf b) {
    unsigned bits = vi_above((vi)a, (vi)b);
#if GR_X86 == 2
    vi_store(list + count, (vi)_mm512_maskz_compress_epi32(bits, (__m512i)(lane_numbers() + (int32_t)at)));
    return count + __builtin_popcount(bits);
#else
    for (; bits; bits &= bits - 1) list[count++] = at + __builtin_ctz(bits);
    return count;
#endif
}

GR_INLINE float dot(const float *a, const float *b, ptrdiff_t stride) {
    vf even = {0}, odd = {0};
    ptrdiff_t i = 0;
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
    const ptrdiff_t stride = g->stride;
    const float gain = factor * g->scale, zero = g->zero;
    int32_t *restrict rounded = g->rounded;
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
    return sqrtf(vf_sum(misses)) + 1e-3f * sqrtf(fabsf(*square));
}

static void sketch_neuron(Gas *g, int neuron) {
    int32_t *words = g->signal_sketches + BLOCK * g->stride / 4;
    g->slack[neuron] = sketch(g, weight(g, neuron), inverse_length(g, neuron), (uint8_t *)words, g->square + neuron);
    g->limit[neuron] = g->slack[neuron] + g->tolerance;
    int32_t *column = g->sketches + (size_t)(neuron / VW) * g->words * VW + neuron % VW;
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
#pragma GCC unroll 8
            for (ptrdiff_t s = 0; s < BLOCK; s++) {
                vi four = vi_splat_bytes(g->signal_sketches + s * pitch + word);
#pragma GCC unroll 2
                for (ptrdiff_t t = 0; t < TILE; t++) sums[s][t] = vi_dot4(sums[s][t], four, neurons[t]);
            }
        }
#pragma GCC unroll 8
        for (ptrdiff_t s = 0; s < BLOCK; s++)
#pragma GCC unroll 2
            for (ptrdiff_t t = 0; t < TILE; t++) vi_store(g->dots + s * g->lanes + at + t * VW, sums[s][t]);
    }
}

/* The cosines of a unit signal with up to GROUP neurons. */
GR_INLINE four cosines(const Gas *g, const int32_t *list, int count, const float *signal) {
    const float *w[GROUP];
    vf sums[GROUP] = {0};
    for (int n = 0; n < count; n++) w[n] = weight(g, list[n]);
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

/* The least of a vector's lanes. */
GR_INLINE int32_t least_of(vi v) {
#if GR_X86 == 2
    return _mm512_reduce_min_epi32((__m512i)v);
#else
    int32_t least = v[0];
    for (int lane = 1; lane < VW; lane++) least = v[lane] < least ? v[lane] : least;
    return least;
#endif
}

GR_INLINE Winners find_winners(Gas *g, const float *signal, const int32_t *dots, float square, float slack) {
    /* Guess two, from the least |X - W|^2 of each lane with the neuron in its low bits. */
    const ptrdiff_t top = g->top;
    const float *restrict squares = g->square, *restrict slacks = g->slack;
    float *restrict apart = g->apart;
    int32_t *found = g->found;
    vi index = lane_numbers();
    vf least = vf_splat(FAR);
    for (ptrdiff_t at = 0; at < top; at += VW, index += VW) {
        vf gap = vf_abs(vf_load(squares + at) + square - 2 * vf_from(vi_load(dots + at)));
        vf_store(apart + at, gap);
        least = vf_min((vf)(((vi)gap & -GR_GAS_MOST) | index), least);
    }
    const int32_t first = least_of((vi)least);
    const int32_t second = least_of(vi_select((vi)least == first, vi_splat(INT32_MAX), (vi)least));
    int32_t guess[GROUP] = {first & (GR_GAS_MOST - 1), second & (GR_GAS_MOST - 1)};
    Winners w = {INT64_MIN, INT64_MIN};
    float reach = UNKNOWN;
    if (guess[0] < top && guess[1] < top && g->degree[guess[0]] && g->degree[guess[1]]) {
        four close = cosines(g, guess, 2, signal);
        rank(&w, close[0], guess[0]), rank(&w, close[1], guess[1]);
        reach = g->scale * sqrtf(fabsf(2 - 2 * smaller(close[0], close[1])) + 1e-5f) + slack;
        apart[guess[0]] = apart[guess[1]] = FAR;
    }
    /* Compare every other neuron that might be as close as the farther of those. */
    ptrdiff_t count = 0;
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

/* Move up to GROUP neurons towards a unit signal. Returns their squared distances before the move. */
GR_INLINE four move(Gas *g, const int32_t *list, int count, const float *signal, float step) {
    float *w[GROUP], *restrict energies = g->energy, *restrict slacks = g->slack;
    vf squares[GROUP] = {0};
    for (int n = 0; n < count; n++) w[n] = weight(g, list[n]);
    for (ptrdiff_t i = 0, stride = g->stride; i < stride; i += VW) {
        vf target = vf_load(signal + i);
#pragma GCC unroll 4
        for (int n = 0; n < count; n++) {
            vf old = vf_load(w[n] + i), gap = target - old;
            squares[n] += gap * gap;
            vf_store(w[n] + i, old + step * gap);
        }
    }
    four distances = four_sums(squares), before = four_at(energies, list);
    four after = -four_min((step - 1) * (before - step * distances) - step, (four){0} - 1e-12f);
    /* For any a and b, |a / |a| - b / |b||^2 <= |a - b|^2 / (|a| |b|). */
    four drift = g->scale * step * four_sqrt(distances / four_min(before, after));
    for (int n = 0; n < count; n++) energies[list[n]] = after[n], slacks[list[n]] += drift[n];
    return distances;
}

static void admit(Gas *g, int neuron) {
    g->energy[neuron] = larger(dot(weight(g, neuron), weight(g, neuron), g->stride), 1e-12f);
    g->square[neuron] = g->limit[neuron] = 0, g->slack[neuron] = UNKNOWN;
    g->top = neuron < g->top ? g->top : neuron + 1;
    g->alive++;
}

GR_INLINE void link_neurons(Gas *g, int a, int b) {
    neighbours(g, a)[g->degree[a]++] = b;
    neighbours(g, b)[g->degree[b]++] = a;
}

/* Remove a synapse, and a neuron that is left without any. */
static void cut(Gas *g, int a, int b) {
    *age(g, a, b) = -1;
    for (int end = 0; end < 2; end++) {
        int from = end ? b : a, to = end ? a : b, i = 0;
        int32_t *list = neighbours(g, from);
        while (list[i] != to) i++;
        list[i] = list[--g->degree[from]];
        if (!g->degree[from]) g->square[from] = g->limit[from] = FAR, g->errors[from] = g->slack[from] = 0, g->alive--;
    }
}

/* Put a new neuron halfway between the one with most error and its neighbour with most. */
static void insert(Gas *g, float decay) {
    int worst = -1, fresh = 0;
    for (ptrdiff_t i = 0; i < g->top; i++)
        if (g->degree[i] && (worst < 0 || g->errors[i] > g->errors[worst])) worst = i;
    const int32_t *list = neighbours(g, worst);
    int partner = list[0];
    for (ptrdiff_t i = 1; i < g->degree[worst]; i++) {
        float lead = g->errors[list[i]] - g->errors[partner];
        if (lead > 0 || (lead == 0 && list[i] < partner)) partner = list[i];
    }
    while (g->degree[fresh]) fresh++;
    for (ptrdiff_t i = 0; i < g->stride; i++) weight(g, fresh)[i] = 0.5f * (weight(g, worst)[i] + weight(g, partner)[i]);
    admit(g, fresh);
    link_neurons(g, fresh, worst), link_neurons(g, fresh, partner);
    *age(g, fresh, worst) = *age(g, fresh, partner) = 0;
    cut(g, worst, partner);
    g->errors[partner] *= decay;
    g->errors[fresh] = g->errors[worst] *= decay;
}

GR_INLINE void adapt(Gas *g, const float *signal, int first, int second, const gr_gas_rules *rules) {
    int32_t *list = neighbours(g, first);
    const int32_t winner[GROUP] = {first};
    const ptrdiff_t degree = g->degree[first];
    g->errors[first] += move(g, winner, 1, signal, rules->winner_step)[0];
    for (int n = 0; n < GROUP; n++) list[degree + n] = g->slots;
    for (ptrdiff_t i = 0; i < degree; i += GROUP) move(g, list + i, GROUP, signal, rules->neighbour_step);
    int32_t oldest = 0;
    for (ptrdiff_t i = 0; i < degree; i++) {
        int32_t older = ++*age(g, first, list[i]);
        oldest = older > oldest ? older : oldest;
    }
    if (*age(g, first, second) < 0) link_neurons(g, first, second);
    *age(g, first, second) = 0;
    if (oldest > rules->max_age)
        for (ptrdiff_t i = g->degree[first] - 1; i >= 0; i--)
            if (*age(g, first, list[i]) > rules->max_age) cut(g, first, list[i]);
}

/* Copy a signal at unit length. Returns whether it has a length. */
GR_INLINE int take(const Gas *g, const float *from, int width, float *to) {
    memcpy(to, from, width * sizeof(float));
    float energy = dot(to, to, g->stride);
    if (!(energy > 1e-30f && energy < FAR)) return 0;
    float factor = 1 / sqrtf(energy);
    for (ptrdiff_t i = 0; i < g->stride; i += VW) vf_store(to + i, vf_load(to + i) * factor);
    return 1;
}

/* Spread the bytes over the values of a sample of the signals. */
static void choose_scale(Gas *g, const float *signals, ptrdiff_t count, int width) {
    float low = 0, high = 0;
    for (ptrdiff_t row = 0; row < count; row += count / 32 + 1)
        if (take(g, signals + row * width, width, g->signals))
            for (ptrdiff_t i = 0; i < width; i++) low = smaller(g->signals[i], low), high = larger(g->signals[i], high);
    g->scale = 127 / larger(high - low, 1e-3f);
    g->zero = roundf(-low * g->scale);
    g->tolerance = STALE * sqrtf(width / 12.0f);
}

/* Lay the work arrays out from `base`, each on a cache line. Returns the bytes that they take. */
static size_t lay_out(Gas *g, uintptr_t base) {
    size_t used = 0, lanes = g->lanes, stride = g->stride;
#define PLACE(name, count) g->name = (void *)(base + used), used += ((count) * sizeof *g->name + 63) & ~(size_t)63
    PLACE(weights, (g->slots + 1) * stride), PLACE(signals, BLOCK * stride), PLACE(rounded, stride);
    PLACE(sketches, lanes * g->words), PLACE(signal_sketches, (BLOCK + 1) * stride / 4), PLACE(dots, BLOCK * lanes);
    PLACE(errors, lanes), PLACE(energy, lanes), PLACE(square, lanes), PLACE(slack, lanes);
    PLACE(limit, lanes), PLACE(apart, lanes), PLACE(degree, lanes), PLACE(found, lanes + VW);
    PLACE(neighbours, (size_t)g->slots * (g->slots + GROUP));
    return used;
}

int GR_KERNEL(gr_gas_learn)(float *weights, float *errors, int32_t *ages, int slots, int width, const float *signals,
                            ptrdiff_t count, int64_t seen, const gr_gas_rules *rules) {
    Gas gas = {slots, (slots + 32) & -32, (width + 15) & -16, (width + 3) / 4, .ages = ages}, *g = &gas;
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
    for (ptrdiff_t i = 0; i < g->lanes; i++) {
        g->square[i] = g->apart[i] = FAR, g->energy[i] = 1;
        g->limit[i] = FAR;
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
        for (ptrdiff_t s = 0; s < size; s++) usable[s] = take(g, signals + (start + s) * width, width, g->signals + s * g->stride);
        for (ptrdiff_t s = 0; s < size; s++)
            slacks[s] = sketch(g, g->signals + s * g->stride, 1, (uint8_t *)g->signal_sketches + s * g->stride, squares + s);
        screen(g);
        for (ptrdiff_t s = 0; s < size; s++) {
            if (start + BLOCK + s < count)
                for (ptrdiff_t i = 0; i < width; i += 16) __builtin_prefetch(signals + (start + BLOCK + s) * width + i);
            if (usable[s]) {
                const float *signal = g->signals + s * g->stride;
                Winners w = find_winners(g, signal, g->dots + s * g->lanes, squares[s], slacks[s]);
                int first = neuron_of(w.first), second = neuron_of(w.second);
                if (first < slots && second < slots && first != second && g->degree[first] && g->degree[second])
                    adapt(g, signal, first, second, rules);
            }
            if (!--until_insertion) {
                until_insertion = rules->interval;
                if (g->alive < slots) insert(g, rules->split_decay);
            }
            for (ptrdiff_t at = 0; at < g->top; at += VW) { /* errors stop short of the slow, subnormal floats */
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
