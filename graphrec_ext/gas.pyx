"""The steps of a Growing Neural Gas. See kernels/gas.c."""

from libc.stdint cimport int32_t, int64_t

from .simd cimport current_level

cdef extern from "gas.h" nogil:
    enum: GR_GAS_MOST
    ctypedef struct gr_gas_rules:
        float winner_step, neighbour_step, split_decay, error_decay
        int32_t max_age, interval
    ctypedef int (*gr_gas_learn_t)(
        float *, float *, int32_t *, int, int, const float *, ptrdiff_t, int64_t, const gr_gas_rules *
    ) noexcept nogil
    gr_gas_learn_t gr_gas_learn(int level)

MOST_NEURONS = GR_GAS_MOST
MOST_WIDTH = 1 << 17  # sums of byte products must fit 32 bits


def learn(
    float[:, ::1] weights,
    float[::1] errors,
    int32_t[:, ::1] ages,
    const float[:, ::1] signals,
    int64_t seen,
    *,
    float winner_step,
    float neighbour_step,
    int32_t max_age,
    int32_t interval,
    float split_decay,
    float error_decay,
):
    """Adapt `weights`, `errors` and `ages` in place to each signal in turn."""
    cdef Py_ssize_t slots = weights.shape[0], width = weights.shape[1]
    cdef gr_gas_rules rules = gr_gas_rules(winner_step, neighbour_step, split_decay, error_decay, max_age, interval)
    cdef int status
    if not (2 <= slots <= GR_GAS_MOST and 1 <= width <= MOST_WIDTH):
        raise ValueError(f"a gas has 2 to {GR_GAS_MOST} neurons of 1 to {MOST_WIDTH} values")
    if not (errors.shape[0] == ages.shape[0] == ages.shape[1] == slots and signals.shape[1] == width):
        raise ValueError("the weights, errors, ages and signals do not agree in shape")
    if seen < 0 or interval < 1 or not 0 <= max_age < 1 << 30:
        raise ValueError("seen, interval or max_age is out of range")
    if not signals.shape[0]:
        return
    with nogil:
        status = gr_gas_learn(current_level())(
            &weights[0, 0], &errors[0], &ages[0, 0], slots, width, &signals[0, 0], signals.shape[0], seen, &rules
        )
    if status:
        raise MemoryError
