cimport cython
from libc cimport math
from pocketron.learning.metrics.coverage cimport Coverage
from pocketron.learning.metrics.ranking cimport Ranking
from pocketron.learning.part cimport Index, Part
from pocketron.learning.sample cimport Sample
from pocketron.learning.statistics.label_counts cimport LabelCounts

cdef double FLAGGED_DECAY, PAY_BACK, MOST_OWED, UNTAUGHT_DOUBT
cdef Index SERVED, BANDS, BANDS_A_LOGIT, REVIEW_EVERY, FLAGGED, UNSURE, NO_LABEL

@cython.final
cdef class Decision(Part):
    cdef LabelCounts counts
    cdef Ranking ranking
    cdef bint balanced, has_threshold
    cdef double threshold, flag_share, min_probability
    cdef readonly Coverage coverage
    cdef public double share_threshold, over_budget, recent_predictions, recent_flags
    cdef public Index default_label, reweighted_samples

    cdef double _threshold(self) noexcept
    cdef Index decide(self, Sample sample, Index winner, bint by_set) noexcept
    @cython.locals(best=double)
    cdef Index _furthest_above_share(self, Sample sample, bint by_set) noexcept
    cdef Index serve_default(self, Sample sample) noexcept
    cdef Index kind_of(self, Sample sample, Index served, Index end_label) noexcept
    @cython.locals(is_flagged=bint, owed=double)
    cdef void note(self, Sample sample) noexcept
    cdef void _find_threshold(self) noexcept
