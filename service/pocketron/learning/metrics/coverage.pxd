cimport cython
from pocketron.learning.part cimport Index, Part
from pocketron.learning.sample cimport Sample

cdef double DECAY, FLAGGED_DECAY
cdef Index NO_LABEL, KINDS

@cython.final
cdef class Coverage(Part):
    cdef public Index[::1] answers, samples, errors
    cdef public double[::1] recent_answers, recent_samples, recent_errors

    cdef void add_answer(self, Index kind) noexcept
    cdef void add_label(self, Sample sample, Index kind) noexcept
