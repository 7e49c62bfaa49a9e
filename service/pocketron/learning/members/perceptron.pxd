cimport cython
from libc cimport math
from pocketron.learning.members.weight_sets cimport WeightSets
from pocketron.learning.part cimport Index
from pocketron.learning.sample cimport Sample

cdef double SPREAD_MEMORY
cdef Index CURRENT, POCKET, AVERAGE, NO_LABEL, WORD

cdef class Perceptron(WeightSets):
    cdef bint passive_aggressive
    cdef double rate
    cdef public double[::1] spread_totals, spread_counts

    cdef void learn(self, Sample sample)
    cdef void score(self, Sample sample)
    cdef bint is_mistake(self, Sample sample, Index which) noexcept
    @cython.final
    @cython.locals(is_stronger=bint)
    cdef Index _rival(self, Sample sample, Index which) noexcept
    cdef void _keep_score(self, Sample sample, bint is_mistake) noexcept
    @cython.locals(margin=double, lead=double)
    cdef double _passive_aggressive_step(self, Sample sample, Index rival) noexcept
    @cython.final
    @cython.locals(low=double, high=double)
    cdef double _spread(self, Sample sample, Index which) noexcept
    @cython.locals(logit=double)
    cdef void _write_logits(self, Sample sample, Index output, Index which) noexcept
    @cython.locals(total=double, lagging=double, weight=double)
    cdef double _padding(self, Sample sample, Index which, Index vector) noexcept
