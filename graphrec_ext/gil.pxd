cdef void begin_kernel() noexcept nogil
cdef void end_kernel() noexcept nogil
