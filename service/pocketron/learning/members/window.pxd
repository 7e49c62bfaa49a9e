cimport cython
from libc cimport math
from pocketron.learning.members.member cimport Member
from pocketron.learning.part cimport Index
from pocketron.learning.sample cimport Sample
from pocketron.learning.statistics.profiles cimport Profiles
from pocketron.learning.statistics.scaler cimport Scaler

cdef double EVEN_SHARE
cdef Index CATEGORY, NUMBER

cdef class Window(Member):
    cdef Profiles profiles
    cdef Scaler scaler
    cdef public Index capacity, samples, number_columns, category_columns
    cdef public unsigned int[:, ::1] fields, categories
    cdef public float[:, ::1] numbers
    cdef public float[::1] usual, weights
    cdef public int[::1] labels
    cdef public Index[::1] origins

    cdef Index column_of(self, Index sort, Index field, Index after) noexcept
    @cython.locals(field=Index, number_field=Index)
    cdef void learn(self, Sample sample)
    cdef Index _add_column(self, Index sort, Index field, double value) except -2
    @cython.locals(cast=double)
    cdef void votes_to_logits(self, Sample sample, Index row, double smoothing) noexcept
