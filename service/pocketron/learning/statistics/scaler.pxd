cimport cython
from libc cimport math
from pocketron.learning.part cimport Index, Part
from pocketron.learning.sample cimport Sample
from pocketron.learning.statistics.distinct cimport DistinctValues
from pocketron.learning.statistics.profiles cimport Profiles

cdef double DEVIATION_SIZE, HORIZON, SETTLED, REACH, FARTHEST, DENSE_GAP, SPARSE_GAP, GAP_MEMORY
cdef double INTERCEPT_PRIOR, LEAST_SPREAD, UNBOUNDED, FIRST_VALUE_SIZE
cdef Index BIAS, INTERCEPT, NUMBER, WORD, RESCALE_EVERY

@cython.final
cdef class Scaler(Part):
    cdef readonly bint scales, has_intercept
    cdef Profiles profiles
    cdef bint tempers, has_rescaled
    cdef readonly DistinctValues distinct
    cdef public Index clock, restarts
    cdef public Index[::1] count, seen_at, absences, rises, restarted
    cdef public double[::1] center, scale, low, high, lower_fence, upper_fence
    cdef public double[::1] mean, variance, averaged, gap
    cdef public unsigned char[::1] dense, has_codes, is_time
    cdef public int[::1] row

    @cython.locals(words=Index, is_raw=bint)
    cdef void apply(self, Sample sample, double bias) noexcept
    cdef void add_intercept(self, Sample sample, double bias) noexcept
    cpdef double lowest(self, Index slot) noexcept
    cpdef double highest(self, Index slot) noexcept
    cdef inline double z_of(self, Index slot, double scaled) noexcept
    cdef double unbounded_z(self, Index slot, double value) noexcept
    cdef inline double _tempered(self, Index slot, double z) noexcept
    cdef int observe(self, Sample sample) except -1
    @cython.locals(was_constant=bint, has_moved=bint, is_young=bint)
    cdef inline int _observe(self, Sample sample, Index slot, double value) except -1
    cdef int _start_row(self, Sample sample, Index slot) except -1
    cdef void _set_fences(self, Index slot) noexcept
    @cython.locals(is_centred=bint, gain=double)
    cdef void _rescale(self, Index slot) noexcept
    cdef bint _is_constant(self, Index slot) noexcept
    cdef bint keeps_rising(self, Index slot) noexcept
