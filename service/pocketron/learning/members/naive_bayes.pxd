cimport cython
from libc cimport math
from pocketron.learning.members.member cimport Member
from pocketron.learning.part cimport Index
from pocketron.learning.sample cimport Sample
from pocketron.learning.statistics.profiles cimport Profiles

cdef double TAILS, LEAST_VARIANCE, SMOOTHING, LARGEST_Z
cdef Index NUMBER, WORD

cdef class NaiveBayes(Member):
    cdef Profiles profiles

    cdef void score(self, Sample sample)
    cdef void _add_number(self, Sample sample, Index slot, double z) noexcept
    @cython.locals(seen=double, expected=double, ratio=double)
    cdef void _add_category(self, Sample sample, Index slot, double share) noexcept
