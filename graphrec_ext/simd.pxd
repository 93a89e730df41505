cdef int current_level() noexcept nogil
