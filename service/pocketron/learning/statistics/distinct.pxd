cimport cython
from libc cimport math
from libc.stdint cimport uint64_t
from pocketron.learning.part cimport Index, Part
from pocketron.learning.sample cimport Sample

cdef Index KEPT, SAMPLE_FEATURES, SERVED, VALUES_A_REPEAT
cdef double SURE_ERRORS
cdef uint64_t _GOLDEN

cdef union Bits:
    double number
    uint64_t whole

@cython.final
cdef class DistinctValues(Part):
    cdef public Index rows, count
    cdef public double[:, ::1] values
    cdef public unsigned char[:, ::1] sightings
    cdef public short[:, ::1] labels
    cdef public Index[::1] novel
    cdef public double[::1] agreement, doubt, ordered
    cdef bint are_codes
    cdef Bits _bits

    cdef Index add_row(self) except -2
    cdef bint add(self, Index row, double value, Sample sample) noexcept
    @cython.locals(is_news=bint, last=Index, chance=double)
    cdef bint _add_repeat(self, Index row, Index place, Sample sample) noexcept
    cdef bint _value_matters(self, Index row) noexcept
    @cython.locals(repeated=Index, value=double, are_whole=bint, do_repeat=bint)
    cdef void summarize(self, Index row) noexcept
