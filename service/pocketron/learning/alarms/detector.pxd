cimport cython
from libc cimport math
from pocketron.learning.members.line cimport Line
from pocketron.learning.members.perceptron cimport Perceptron
from pocketron.learning.part cimport Index, Part
from pocketron.learning.sample cimport Sample
from pocketron.learning.statistics.label_counts cimport LabelCounts

cdef double MEMORY, KEPT_LEAD, MOST_LEAD, FAINT, DOMINANT, COPY_RATE, QUICK_RATE, LARGEST_SCORE
cdef double LARGEST_FALL, SURPRISING, RANDOM, FLIPPED, ALL_WRONG, HORIZON, LEAD_ERRORS, SURE
cdef Index WAITING, PARTNERS, LEAST_EXCESS, LEAST_CHANGES, REST, AVERAGE, NO_LABEL, SERVED
cdef Index BY_SERVED, BY_SHARES, BY_MEMORY, BY_TRIALS, EVIDENCE, HITS, SINCE, TRIES, USUAL

@cython.final
cdef class Detector(Part):
    cdef LabelCounts counts
    cdef Perceptron perceptron
    cdef Line steady
    cdef public float[::1] memory
    cdef Index now
    cdef public Index[:, ::1] changed_at
    cdef public double[:, ::1] pairs, recalls, accuracy
    cdef public float[:, :, ::1] scores
    cdef public double usual_gap, best, answer_share, common_share
    cdef public Index rests_until, answer, best_at, top, waiting, known_labels, waiting_label, run_label, run
    cdef public Index longest_run, run_predictions, common_label, excess, excess_since

    @cython.locals(is_same=bint)
    cdef void note(self, Sample sample) noexcept
    @cython.locals(is_correction=bint, is_fair=bint, is_eighth=bint)
    cdef void observe(self, Sample sample, Index lag, bint is_picked) noexcept
    @cython.locals(before=Index, runs=Index, fall=double)
    cpdef bint is_stuck(self, bint surely) noexcept
    cdef void _end_run(self, Index label) noexcept
    @cython.locals(is_common=bint)
    cdef void _count_share(self, Index label) noexcept
    @cython.locals(right=double)
    cdef void _test_recall(self, Sample sample) noexcept
    @cython.locals(weight=double)
    cdef void _copy_weights(self, Sample sample) noexcept
    @cython.locals(total=double, value=double, remembered=double)
    cdef void _write_scores(self, Sample sample, Index place) noexcept
    @cython.locals(own=double, other=double)
    cdef double _leaning(self, Index place, Index row, Index label) noexcept
    cdef void _wait(self, Sample sample) noexcept
    @cython.locals(in_doubt=bint, has_opinion=bint, partners=Index, place=Index, right=double, gap=double, weight=double)
    cdef void _pair(self, Sample sample) noexcept
    cdef void _test(self, double[:, ::1] records, Index row, double right, double weight, double lag, Index label) noexcept
    cdef void _find(self, Index label, Index by, Index sample) noexcept

cdef void _add(double[:, ::1] records, Index row, double right, double weight) noexcept
cdef bint _leads(double[:, ::1] records, Index row) noexcept
cdef float _held(double score) noexcept
