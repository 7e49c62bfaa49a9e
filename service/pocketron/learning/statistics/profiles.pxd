cimport cython
from libc cimport math
from pocketron.learning.part cimport Index, Part
from pocketron.learning.sample cimport Sample

cdef double MEMORY, LARGEST_Z, RARE_PRIOR, LEAST_PADDED, PADDED_RATIO
cdef Index NUMBER, WORD

@cython.final
cdef class Profiles(Part):
    cdef public double samples, log_length
    cdef public Index texts
    cdef public double[::1] totals, rarities
    cdef public float[::1] seen, relevance
    cdef public float[:, ::1] counts, means, squares

    cdef double rarity(self, Index slot) noexcept
    @cython.locals(mean=double, variance=double)
    cdef void rescale(self, Index slot, double gain, double shift) noexcept
    cdef void add(self, Sample sample) noexcept
    cdef void _add_text(self, Sample sample) noexcept
    @cython.locals(count=double, total=double, between=double, square=double, overall=double)
    cdef double _relevance(self, Index slot, Index labels) noexcept
    @cython.locals(most=double, odds=double)
    cdef void discount_padding(self, Sample sample, Index commonest) noexcept
