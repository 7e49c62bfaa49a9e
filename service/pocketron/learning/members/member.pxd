cimport cython
from libc.stdint cimport uint64_t
from pocketron.learning.part cimport Index, Part
from pocketron.learning.sample cimport Sample

cdef uint64_t _ALL_BITS, _GOLDEN, _FIRST_MIXER, _SECOND_MIXER

cdef class Member(Part):
    cdef readonly tuple outputs
    cdef public Index row

    cdef void score(self, Sample sample)
    cdef void learn(self, Sample sample)
    cdef void forget(self, Index slot) noexcept
    cdef Index hashed(self, uint64_t first, uint64_t second) noexcept
