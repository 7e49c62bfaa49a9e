cimport cython
from libc cimport math
from pocketron.learning.part cimport Index, Part
from pocketron.learning.sample cimport Sample
from pocketron.learning.statistics.label_counts cimport LabelCounts

cdef double DECAY, LOWEST_LOGIT, PRIOR, LASTING_PRIOR, FORGETTING, LARGEST_STEP, WIDEST_SPREAD
cdef double SHIFT_RATE, LEAST_MEMORY, TRIAL_MEMORY, TRIAL_LEAD
cdef Index NO_LABEL, OUTPUTS, YOUNG_SAMPLES, STEP_EVERY

@cython.final
cdef class Mixer(Part):
    cdef LabelCounts counts
    cdef readonly list names
    cdef Index size, base_rate
    cdef double[::1] relative, has_base_rate, first_weights
    cdef unsigned char[::1] follows_latest
    cdef public Index samples
    cdef public double evidence, lead
    cdef public bint on_trial
    cdef public double[::1] weights, recent_errors, gradient, logits, chances, usual, steps
    cdef public double[::1] shifts, todays_chances
    cdef public double[:, ::1] curvature, centred, system
    cdef public unsigned char[::1] is_held, is_heard

    @cython.locals(only_counts=bint)
    cdef void _choose_outputs(self, Sample sample) noexcept
    cdef inline double _logit(self, Sample sample, Index output, Index label) noexcept
    cdef void mix(self, Sample sample) noexcept
    cdef void mix_again(self, Sample sample) noexcept
    cdef void _find_logits(self, Sample sample) noexcept
    cdef void _find_chances(self, Sample sample) noexcept
    cdef Index winner(self, Sample sample) noexcept
    @cython.locals(best=double, is_best=bint)
    cdef void mark(self, Sample sample) noexcept
    cdef void extend_trial(self, double loss_saved) noexcept
    cdef void learn(self, Sample sample, Index lag) noexcept
    @cython.locals(expected=double, widest=double, unit=double)
    cdef inline void _centre(self, Sample sample, Index output) noexcept
    cdef void _take_step(self, Index lag) noexcept
    @cython.locals(rest=double)
    cdef void _find_step(self) noexcept
