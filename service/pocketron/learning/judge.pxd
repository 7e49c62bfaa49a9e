cimport cython
from libc cimport math
from pocketron.learning.members.perceptron cimport Perceptron
from pocketron.learning.metrics.calibration cimport Calibration
from pocketron.learning.metrics.ranking cimport Ranking
from pocketron.learning.metrics.scoreboard cimport Scoreboard
from pocketron.learning.mixing.mixer cimport Mixer
from pocketron.learning.part cimport Index
from pocketron.learning.sample cimport Sample
from pocketron.learning.statistics.label_counts cimport LabelCounts

cdef double DECAY, LOSS_DECAY
cdef Index COMMONEST, CURRENT, MIX, NO_LABEL, NOT_GIVEN, OUTPUTS, PREVIOUS, SERVED

@cython.final
cdef class Judge:
    cdef Perceptron perceptron
    cdef LabelCounts counts
    cdef Calibration calibration
    cdef Mixer mixer
    cdef Scoreboard scoreboard
    cdef Ranking ranking
    cdef bint is_late, is_recalled, has_outputs
    cdef Index end_label

    cdef void begin(self, Sample sample) noexcept
    @cython.locals(is_dated=bint, least=double, is_whole=bint)
    cdef void recall(self, Sample sample, const float[:, ::1] earlier) noexcept
    @cython.locals(has_choice=bint)
    cdef bint count(self, Sample sample) noexcept
    cdef bint _was_known(self, Sample sample, Index label) noexcept
    cdef double _chance(self, Sample sample, Index label, bint by_mix) noexcept
    cdef double _loss(self, Sample sample, bint by_mix) noexcept
    @cython.locals(is_wrong=bint)
    cdef void _mark_sets(self, Sample sample, double served_loss) noexcept
    cdef void _mark_members(self, Sample sample, double served_loss) noexcept
    cdef void _mark_served(self, Sample sample, double loss) noexcept
