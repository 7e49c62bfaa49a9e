cimport cython
from pocketron.learning.part cimport Index

cdef Index BLOCK

@cython.locals(pick=Index, signed_score=double)
cpdef tuple visit_rows(
    const double[:, ::1] signed_rows, Index[::1] order, const double[::1] draws, double[::1] weights,
    bint fit_bias, Index place, Index streak, Index visits,
    Index[::1] rows, double[::1] signed_scores, double[:, ::1] history,
)
@cython.locals(scratch="double[::1]", wrong=Index, missed=Index)
cpdef void count_errors(
    const double[:, ::1] columns, const unsigned char[::1] positive, const double[:, ::1] candidates,
    Index give_up_above, Index[::1] errors, Index[::1] mistakes,
)
@cython.locals(score=double)
cpdef void count_errors_sparsely(
    const Index[::1] ends, const Index[::1] columns, const double[::1] values,
    const unsigned char[::1] positive, const double[:, ::1] candidates,
    Index give_up_above, Index[::1] errors, Index[::1] mistakes,
)
