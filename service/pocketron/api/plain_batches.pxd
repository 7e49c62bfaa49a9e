cimport cython
from libc.stdint cimport int64_t

cdef double _NAN

@cython.final
cdef class _Scanner:
    cdef bytes body
    cdef const unsigned char* text
    cdef readonly Py_ssize_t at
    cdef object matrix
    cdef double[:, ::1] values
    cdef list labels
    cdef bytearray long_numbers
    cdef char* long_text
    cdef Py_ssize_t long_size

    cpdef Py_ssize_t read_samples(self, list[bytes] between, bytes gap, Py_ssize_t label_place) except -1
    @cython.locals(taken=Py_ssize_t)
    cdef int _fill(self, Py_ssize_t rows, list numbers) except -1
    @cython.locals(wanted="const unsigned char*")
    cdef inline bint _skip(self, bytes part) noexcept
    cdef int _read_label(self) except -1
    cdef inline void _pass_word(self) noexcept
    @cython.locals(first=Py_ssize_t, end=Py_ssize_t, shift=Py_ssize_t, is_valid=bint, digits=int64_t, power=int64_t)
    cdef double _read_number(self) except? -1e300
