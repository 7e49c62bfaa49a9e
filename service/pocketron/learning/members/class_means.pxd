cimport cython
from libc cimport math
from pocketron.learning.members.member cimport Member
from pocketron.learning.part cimport Index
from pocketron.learning.sample cimport Sample
from pocketron.learning.statistics.profiles cimport Profiles

cdef double SMOOTHING, WORD_SMOOTHING, WORD_EVIDENCE, SATURATION, WORD_UNIT, MEMORY
cdef Index CATEGORY, NUMBER, WORD

cdef class ClassMeans(Member):
    cdef Profiles profiles
    cdef public Index samples, next_recount
    cdef public double usual_features, usual_length
    cdef public double[::1] number_squares, word_squares

    cdef void score(self, Sample sample)
    @cython.final
    cdef void _add_word(self, Sample sample, Index place, double total) noexcept
    @cython.locals(product=double, evidence=double)
    cdef void _add_categories(self, Sample sample, Index label, double unit, double total) noexcept
    @cython.locals(share=double, found=double, expected=double)
    @cython.final
    cdef inline double _lift(
        self, Sample sample, Index slot, Index label, double smoothing, double total
    ) noexcept
    cdef void learn(self, Sample sample)
    @cython.locals(count=double)
    @cython.final
    cdef inline double _mean(self, Index slot, Index label) noexcept
    cdef void _recount(self, Sample sample) noexcept

cdef double _saturated(double count) noexcept
