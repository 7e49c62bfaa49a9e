cimport cython
from libc cimport math
from pocketron.learning.members.member cimport Member
from pocketron.learning.part cimport Index
from pocketron.learning.sample cimport Sample, Terms
from pocketron.learning.statistics.profiles cimport Profiles
from pocketron.learning.statistics.scaler cimport Scaler

cdef double DOUBT, LEARNING_DOUBT, WORDS_DOUBT, LEAST_GRADIENT, SHARE_SMOOTHING, MEMORY

cdef class Line(Member):
    cdef Profiles profiles
    cdef Scaler scaler
    cdef double forgetting
    cdef public float[:, :] means, known, sums
    cdef public double[::1] logits, variances, errors, gains, losses

    @cython.locals(logit=double)
    cdef void score(self, Sample sample)
    cdef void learn(self, Sample sample)
    cdef void forget(self, Index slot) noexcept
    cdef void score_terms(self, Sample sample, Terms terms) noexcept
    @cython.locals(total=double, logit=double, variance=double)
    cdef double _find_logits(self, Sample sample, Terms terms, double doubt) noexcept
    cdef void find_steps(self, Sample sample, Terms terms) noexcept
    cdef void take_steps(self, Sample sample, Terms terms) noexcept
    @cython.locals(shift=double, centre=double, unit=double, total=double)
    cdef void _move(self, Sample sample, Terms terms, Index label) noexcept
    cdef void _follow_shares(self, Sample sample, Index intercept) noexcept
