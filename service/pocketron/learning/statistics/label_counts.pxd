cimport cython
from pocketron.learning.part cimport Index, Part

cdef double HORIZON, RARE_SHARE, SORTED_SHARE, RUN_RATE
cdef Index NO_LABEL, RARE_AFTER, LEAST_RUN

@cython.final
cdef class LabelCounts(Part):
    cdef public Index total, changes, commonest, previous
    cdef public Index[::1] counts
    cdef public double others, in_runs
    cdef public bint imbalanced, sorted, late

    cdef double share_of(self, Index label, Index labels) noexcept
    cdef bint is_one_run_each(self, Index labels) noexcept
    @cython.locals(change=Index, is_other=bint, follows=bint)
    cdef void count(self, Index label, Index replaces, bint late) noexcept
