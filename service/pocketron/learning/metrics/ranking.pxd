cimport cython
from libc cimport math
from pocketron.learning.part cimport Index, Part
from pocketron.learning.sample cimport Sample

cdef Index NO_LABEL, SERVED, BANDS, BANDS_A_LOGIT, LABELLED_HALF_LIFE, PREDICTED_HALF_LIFE

ctypedef fused Count:
    float
    double

@cython.final
cdef class Ranking(Part):
    cdef public double[:, ::1] ever
    cdef public float[:, ::1] recent
    cdef public float[::1] predicted
    cdef public Index labelled, labelled_halves_at, predictions, predicted_halves_at

    cdef Index band_of(self, Sample sample, Index end_label) noexcept
    @cython.locals(counts="float[:, :]")
    cdef tuple recent_areas(self)
    cdef void add_prediction(self, Index band) noexcept
    cdef void add_label(self, Index band, Index label, Index replaces) noexcept

cdef void _halve(float[:] counts) noexcept
cpdef tuple areas(double[:, :] counts)
@cython.locals(negatives=double, positives=double, above=double, precisions=double, negative=double, positive=double)
cdef tuple areas_of(Count[:, :] counts)
