cimport cython
from pocketron.learning.part cimport Index, Part

cdef Index NO_LABEL

cdef class Terms(Part):
    cdef public Index size
    cdef public Index[::1] slots
    cdef public double[::1] z, priors

@cython.final
cdef class Sample(Terms):
    cdef public bint multiclass, mixed, linear, is_padded, has_changed
    cdef public double bias_input, score, weight, chance
    cdef public Index first_label, end_label, labels, first_vector, words
    cdef public Index use, predicted, label, served, position, replaces, origin
    cdef public unsigned int[::1] sort_of, key_of, field_of
    cdef public Index[::1] sorts
    cdef public double[::1] values, scaled
    cdef public double[:, ::1] scores

    cdef Index best_label(self, Index row) noexcept
    @cython.locals(was_wrong=bint)
    cdef Index added_errors(self, Index guess) noexcept
