/* Growing Neural Gas (Fritzke 1995), with the two winners chosen by cosine (Neural Map, eq. 2).
 * graphrec/api/gas.py lists the steps.
 *
 * A step costs slots * width byte products, plus `width` floats for each neuron that is compared or
 * moved. A signal of no length moves nothing, but still counts towards insertion and decay.
 */
#include "simd.h"

#include "gas.h"
#include "gas_lanes.h"
#include "gas_search.h"

/* Move up to GROUP neurons towards a unit signal. Returns their squared distances before the move. */
GR_INLINE four move(Gas *g, const int32_t *list, int count, const float *signal, float step) {
    float *w[GROUP], *restrict energies = g->energy, *restrict slacks = g->slack;
    vf squares[GROUP] = {0};
    for (int n = 0; n < count; n++) w[n] = weight(g, list[n]);
#pragma GCC unroll 4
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

/* Make the block's remaining signals consider a neuron, or pass it over. */
static void set_apart(Gas *g, int neuron, float square) {
    g->square[neuron] = square, g->limit[neuron] = square;
    for (int s = 0; s < BLOCK; s++) g->apart[s * g->lanes + neuron] = square;
}

static void admit(Gas *g, int neuron) {
    g->energy[neuron] = larger(dot(weight(g, neuron), weight(g, neuron), g->stride), 1e-12f);
    set_apart(g, neuron, 0), g->slack[neuron] = UNKNOWN;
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
        if (!g->degree[from]) set_apart(g, from, FAR), g->errors[from] = g->slack[from] = 0, g->alive--;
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
    for (ptrdiff_t i = 0; i < g->stride; i++)
        weight(g, fresh)[i] = 0.5f * (weight(g, worst)[i] + weight(g, partner)[i]);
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
    g->errors[first] += move(g, winner, 1, signal, rules->winner_step)[0] / g->faded;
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

/* Errors stop short of the subnormal floats, which are slow. */
static void settle_errors(Gas *g) {
    for (ptrdiff_t i = 0; i < g->top; i++) g->errors[i] = g->errors[i] > 1e-30f ? g->errors[i] * g->faded : 0;
    g->faded = 1;
}

/* Copy a signal at unit length. Returns whether it has a length. */
GR_INLINE int take(const float *restrict from, ptrdiff_t width, float *restrict to) {
    const ptrdiff_t whole = width & -VW;
    vf squares = {0};
    float energy = 0;
    for (ptrdiff_t i = 0; i < whole; i += VW) squares += vf_load(from + i) * vf_load(from + i);
    for (ptrdiff_t i = whole; i < width; i++) energy += from[i] * from[i];
    energy += vf_sum(squares);
    if (!(energy > 1e-30f && energy < FAR)) return 0;
    float factor = 1 / sqrtf(energy);
    for (ptrdiff_t i = 0; i < width; i++) to[i] = from[i] * factor;
    return 1;
}

/* Spread the bytes over the values of a sample of the signals. */
static void choose_scale(Gas *g, const float *signals, ptrdiff_t count, int width) {
    float low = 0, high = 0;
    for (ptrdiff_t row = 0; row < count; row += count / 32 + 1)
        if (take(signals + row * width, width, g->signals))
            for (ptrdiff_t i = 0; i < width; i++) low = smaller(g->signals[i], low), high = larger(g->signals[i], high);
    g->scale = 127 / larger(high - low, 1e-3f);
    g->zero = roundf(-low * g->scale);
    g->tolerance = STALE * sqrtf(width / 12.0f); /* a rounding error has the variance 1 / 12 */
}

/* Lay the work arrays out from `base`, each on a cache line. Returns the bytes that they take. */
static size_t lay_out(Gas *g, uintptr_t base) {
    size_t used = 0, lanes = g->lanes, stride = g->stride;
#define PLACE(name, count) g->name = (void *)(base + used), used += ((count) * sizeof *g->name + 63) & ~(size_t)63
    PLACE(weights, (g->slots + 1) * stride);
    PLACE(signals, BLOCK * stride);
    PLACE(rounded, stride);
    PLACE(sketches, lanes * g->words);
    PLACE(signal_sketches, (BLOCK + 1) * stride / 4);
    PLACE(apart, BLOCK * lanes);
    PLACE(errors, lanes);
    PLACE(energy, lanes);
    PLACE(square, lanes);
    PLACE(slack, lanes);
    PLACE(limit, lanes);
    PLACE(degree, lanes);
    PLACE(found, lanes + VW);
    PLACE(neighbours, (size_t)g->slots * (g->slots + GROUP));
    return used;
}

int GR_KERNEL(gr_gas_learn)(float *weights, float *errors, int32_t *ages, int slots, int width, const float *signals,
                            ptrdiff_t count, int64_t seen, const gr_gas_rules *rules) {
    Gas gas = {slots, (slots + 32) & -32, (width + 15) & -16, (width + 3) / 4, .faded = 1, .ages = ages}, *g = &gas;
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
        set_apart(g, i, FAR), g->energy[i] = 1;
        if (!g->degree[i]) continue;
        memcpy(weight(g, i), weights + (size_t)i * width, width * sizeof(float));
        g->errors[i] = errors[i];
        admit(g, i);
    }

    int until_insertion = (int)(rules->interval - seen % rules->interval);
    for (ptrdiff_t start = 0; start < count && g->alive >= 2; start += BLOCK) {
        const int size = count - start < BLOCK ? (int)(count - start) : BLOCK;
        int32_t guesses[BLOCK][GROUP] = {0};
        int usable[BLOCK];
        for (ptrdiff_t s = 0; s < size; s++)
            usable[s] = take(signals + (start + s) * width, width, g->signals + s * g->stride);
        for (ptrdiff_t s = 0; s < size; s++) {
            uint8_t *bytes = (uint8_t *)g->signal_sketches + s * g->stride;
            g->signal_slack[s] = sketch(g, g->signals + s * g->stride, 1, bytes, g->signal_square + s);
        }
        screen(g);
        for (ptrdiff_t s = 0; s < size; s++) guess_winners(g, g->apart + s * g->lanes, guesses[s]);
        for (ptrdiff_t s = 0; s < size; s++) {
            if (start + BLOCK + s < count)
                for (ptrdiff_t i = 0; i < width; i += 16)
                    __builtin_prefetch(signals + (start + BLOCK + s) * width + i, 0, 2);
            if (usable[s]) {
                const float *signal = g->signals + s * g->stride;
                Winners w = find_winners(g, signal, g->apart + s * g->lanes, g->signal_slack[s], guesses[s]);
                int first = neuron_of(w.first), second = neuron_of(w.second);
                if (first < slots && second < slots && first != second && g->degree[first] && g->degree[second])
                    adapt(g, signal, first, second, rules);
            }
            if (!--until_insertion) {
                until_insertion = rules->interval;
                if (g->alive < slots) insert(g, rules->split_decay);
            }
            if ((g->faded *= rules->error_decay) < 0.5f) settle_errors(g); /* long before precision suffers */
        }
    }

    settle_errors(g);
    for (int a = 0; a < slots; a++) {
        if (g->degree[a]) memcpy(weights + (size_t)a * width, weight(g, a), width * sizeof(float));
        else memset(weights + (size_t)a * width, 0, width * sizeof(float));
        errors[a] = g->errors[a];
        for (int b = a + 1; b < slots; b++) ages[b * slots + a] = ages[a * slots + b];
    }
    free(memory);
    return 0;
}
