cimport cython
from libc cimport math
from pocketron.learning.part cimport Index, Part
from pocketron.learning.sample cimport Sample
from pocketron.learning.statistics.label_counts cimport LabelCounts

cdef double DECAY, LOWEST_LOGIT, FLAT_LOGIT, FLAT_GROWTH, LARGEST_CHANGE, IMBALANCED_FORGETTING
cdef Index SERVED, YOUNG_SAMPLES, STRIDE

@cython.final
cdef class Calibration(Part):
    cdef LabelCounts counts
    cdef public double[:, ::1] slope, curvature, offset, offset_curvature, cross_curvature

    cdef double _slope(self, Index which, Index side) noexcept
    @cython.locals(logit=double)
    cdef void serve(self, Sample sample, Index which, Index winner) noexcept
    cdef double stands_for(self, Index samples, Index which, bint is_wrong) noexcept
    @cython.locals(slope=double, mean=double, square=double, true_logit=double, loss=double, gradient=double, curvature=double, surprise=double, step=double)
    cdef double fit(self, Sample sample, Index which, Index winner, double weight) noexcept
    cdef void _add_curvatures(
        self, Index which, Index side, double weight, double chance, double mean, double curvature
    ) noexcept
    cdef double _step_both(
        self, Sample sample, Index which, Index side, double gradient, double surprise
    ) noexcept

cdef double _distance(double gap) noexcept
