from libc.stdint cimport uint8_t

from .maps cimport Map

cdef extern from "warp.h" nogil:
    enum:
        GR_MIP_LEVELS
        GR_MIP_SMALLEST

    ctypedef struct gr_mipmap:
        const uint8_t *pixels[16]
        int height, width, channels, levels

cdef class Mipmap:
    cdef gr_mipmap image
    cdef Map from_pixels, to_pixels
    cdef const uint8_t[:, :, ::1] pixels
    cdef uint8_t[::1] halvings
