from libc.stdint cimport int8_t

cdef extern from "layers.h" nogil:
    ctypedef struct gr_layer:
        const int8_t *weights
        const float *scale
        const float *bias
        int inputs "in", out, size, stride

cdef class Layer:
    cdef gr_layer layer
    cdef const int8_t[::1] weights
    cdef const float[::1] scale, bias
