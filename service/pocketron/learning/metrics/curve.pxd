cimport cython
from pocketron.learning.metrics.ranking cimport Ranking
from pocketron.learning.metrics.scoreboard cimport Scoreboard
from pocketron.learning.part cimport Index, Part

cdef Index MIX, SERVED

@cython.final
cdef class Curve(Part):
    cdef public Index count, stride
    cdef public Index[::1] sample, use, drifts
    cdef public double[:, ::1] accuracies
    cdef public double[::1] log_loss, auc, average_precision, flagged

    cdef int add(self, Scoreboard board, Ranking ranking, Index use, Index drifts, flagged) except -1
