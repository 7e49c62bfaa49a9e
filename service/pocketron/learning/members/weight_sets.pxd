cimport cython
from pocketron.learning.members.member cimport Member
from pocketron.learning.part cimport Index
from pocketron.learning.sample cimport Sample
from pocketron.learning.statistics.label_counts cimport LabelCounts

cdef double POCKET_PATIENCE, RESTART_RATIO, RESTART_SLACK
cdef Index CURRENT, POCKET, AVERAGE, LATE_CLASS, POCKET_LET_GO, AVERAGE_RESTARTED

cdef class WeightSets(Member):
    cdef readonly LabelCounts counts
    cdef public Index samples, mistakes, updates, drift_count
    cdef public Index pocket_taken_at, pocket_updates, average_age, average_updates
    cdef public double run, pocket_run, pocket_misses
    cdef public double[:, ::1] current, pocket, lag, scores
    cdef public Index[:, ::1] changed
    cdef public double[::1] recent_errors
    cdef public Index[::1] delay, drift_samples, drift_kinds
    cdef public unsigned char[::1] seen

    cdef void _fill(self, double[:, ::1] weights, Index which, Index[:] slots) noexcept
    @cython.final
    cdef inline double pocket_of(self, Index slot, Index vector) noexcept
    @cython.final
    cdef inline double lag_of(self, Index slot, Index vector) noexcept
    @cython.final
    cdef inline double mass_of(self, Index vector) noexcept
    @cython.locals(current=double)
    cdef void score_sets(self, Sample sample) noexcept
    cdef void move(self, Sample sample, Index vector, double step) noexcept
    cdef void extend_run(self, bint pocket_missed) noexcept
    cdef void add_class(self, Index label, bint multiclass) noexcept
    cdef void advance_average(self) noexcept
    cpdef Index leader(self) noexcept
    cdef void _note_drift(self, Index kind) noexcept
