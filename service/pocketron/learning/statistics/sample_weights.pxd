cimport cython
from pocketron.learning.part cimport Index, Part

cdef double HORIZON, RISE, FADE, MOST_RELATIVE

@cython.final
cdef class SampleWeights(Part):
    cdef public double heaviest, mean, square
    cdef public Index count

    cdef double capped(self, double weight) noexcept
    cdef double relative(self, double weight) noexcept
