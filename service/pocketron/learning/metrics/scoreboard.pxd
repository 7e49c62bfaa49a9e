cimport cython
from pocketron.learning.part cimport Index, Part
from pocketron.learning.sample cimport Sample

cdef double DECAY, LOSS_DECAY
cdef Index NO_LABEL

@cython.final
cdef class Scoreboard(Part):
    cdef public Index[::1] samples, errors, measured, unanswered
    cdef public double[::1] recent_samples, recent_errors, log_loss, recent_measured, recent_log_loss
    cdef public Index[:, ::1] confusion

    cdef void _correct(self, Index predictor, Index added) noexcept
    @cython.locals(is_wrong=bint)
    cdef void mark(self, Sample sample, Index predictor, Index guess, double loss) noexcept
    cdef void add_to_confusion(self, Sample sample) noexcept
    cdef bint _add(self, Index true, Index served, Index change) noexcept
