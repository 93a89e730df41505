# Letting go of the GIL costs a wait to get it back, which outlasts a very short kernel.

from cpython.pystate cimport PyThreadState

cdef extern from "Python.h" nogil:
    PyThreadState *PyEval_SaveThread()
    void PyEval_RestoreThread(PyThreadState *)


cdef inline PyThreadState *let_go(bint worthwhile) noexcept:
    return PyEval_SaveThread() if worthwhile else NULL


cdef inline void take_back(PyThreadState *state) noexcept nogil:
    if state:
        PyEval_RestoreThread(state)
