"""Threads take turns at the GIL without going to sleep.

A thread that finds the GIL taken sleeps, and waking it can take longer than the Python between two
kernels does. So a `with nogil` block that a query passes through opens with `begin_kernel` and closes
with `end_kernel`, which waits a moment for any thread that has just left a kernel to reach its next.
This is only a hint: the GIL still does the locking, and the wait is bounded.
"""

from libc.stdint cimport int64_t
from posix.time cimport CLOCK_MONOTONIC, clock_gettime, timespec

cdef extern from "<sched.h>" nogil:
    int sched_yield()

cdef extern from * nogil:
    enum: __ATOMIC_RELAXED
    void __atomic_store_n(int64_t *, int64_t, int)
    int64_t __atomic_load_n(int64_t *, int)
    bint __atomic_compare_exchange_n(int64_t *, int64_t *, int64_t, bint, int, int)

cdef enum:
    PATIENCE = 200_000  # nanoseconds

cdef int64_t taken_until = 0


cdef int64_t now() noexcept nogil:
    cdef timespec time
    clock_gettime(CLOCK_MONOTONIC, &time)
    return <int64_t> time.tv_sec * 1_000_000_000 + time.tv_nsec


cdef void begin_kernel() noexcept nogil:
    __atomic_store_n(&taken_until, 0, __ATOMIC_RELAXED)


cdef void end_kernel() noexcept nogil:
    cdef int64_t time = now(), last = time + PATIENCE, until
    while time < last:
        until = __atomic_load_n(&taken_until, __ATOMIC_RELAXED)
        if until <= time and __atomic_compare_exchange_n(
            &taken_until, &until, time + PATIENCE, False, __ATOMIC_RELAXED, __ATOMIC_RELAXED
        ):
            return
        sched_yield()
        time = now()
