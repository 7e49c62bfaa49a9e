cimport cython

@cython.final
cdef class Lock:
    cdef bint is_held
    cdef int waiting
    cdef object wakings

    cpdef acquire(self)
    cpdef release(self)
