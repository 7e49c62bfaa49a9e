cimport cython
from pocketron.learning.alarms.detector cimport Detector
from pocketron.learning.judge cimport Judge
from pocketron.learning.members.member cimport Member
from pocketron.learning.members.perceptron cimport Perceptron
from pocketron.learning.metrics.calibration cimport Calibration
from pocketron.learning.metrics.curve cimport Curve
from pocketron.learning.metrics.ranking cimport Ranking
from pocketron.learning.metrics.scoreboard cimport Scoreboard
from pocketron.learning.mixing.mixer cimport Mixer
from pocketron.learning.part cimport Index, Part
from pocketron.learning.policies.decision cimport Decision
from pocketron.learning.sample cimport Sample
from pocketron.learning.statistics.label_counts cimport LabelCounts
from pocketron.learning.statistics.profiles cimport Profiles
from pocketron.learning.statistics.sample_weights cimport SampleWeights
from pocketron.learning.statistics.scaler cimport Scaler

cdef double HEAVIEST_CORRECTION
cdef Index BLEND, NO_LABEL, SERVED, SERVING

@cython.final
cdef class Learner(Part):
    cdef public Index use, steps, evicted, lag
    cdef Index _sized_at, _size_bytes
    cdef double learning_rate
    cdef readonly Sample sample
    cdef readonly Scaler scaler
    cdef readonly LabelCounts counts
    cdef readonly Profiles profiles
    cdef readonly SampleWeights sample_weights
    cdef readonly Perceptron perceptron
    cdef readonly Mixer mixer
    cdef readonly Calibration calibration
    cdef readonly Scoreboard scoreboard
    cdef readonly Ranking ranking
    cdef readonly Decision decision
    cdef readonly Curve curve
    cdef readonly Detector detector
    cdef readonly object watch
    cdef readonly dict named_members, room
    cdef readonly list[Member] members
    cdef Judge judge

    cdef int predict(self, Index use) except -1
    cdef void scale(self) noexcept
    cdef int score(self) except -1
    cdef bint judge_sample(self, earlier_scores) except -1
    @cython.locals(is_outdated=bint)
    cdef int learn(self, double given_weight, bint mixer_learns) except -1
    cdef int _forget_restarted(self) except -1
    cpdef Index serving(self) noexcept
