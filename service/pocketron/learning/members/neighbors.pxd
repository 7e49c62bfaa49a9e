cimport cython
from libc cimport math
from pocketron.learning.members.window cimport Window
from pocketron.learning.part cimport Index
from pocketron.learning.sample cimport Sample

cdef double LEAST_RELEVANCE, SHARPNESS, SHARP_SMOOTHING
cdef float FARTHEST, STRAIGHTNESS
cdef Index CATEGORY, NUMBER, NEAREST

cdef class Neighbors(Window):
    cdef Index voters, found
    cdef public float[::1] distances
    cdef public double[::1] nearest_distances
    cdef public Index[::1] nearest_rows

    cdef void score(self, Sample sample)
    cdef void _vote(self, Sample sample, Index output_row, double sharpness, double smoothing) noexcept
    cdef void _find_nearest(self, Sample sample) noexcept
    cdef void _insert(self, Index row) noexcept
    cdef bint _measure(self, Sample sample, Index start, Index end) noexcept
    @cython.locals(farthest=float, straightness=float, gap=float)
    cdef void _add_gaps(
        self, Index column, float value, float scale, float weight, Index start, Index end
    ) noexcept
