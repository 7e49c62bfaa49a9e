from pocketron.learning.learner cimport Learner
from pocketron.learning.members.member cimport Member
from pocketron.learning.part cimport Index

cdef Index BIAS

cpdef weights_of(Learner learner, Index use, slots)
cdef int _score_alone(
    Learner learner,
    list[Member] members,
    Index row,
    Index[:] slots,
    double[:] scaled,
    double[:] z,
    double[:, ::1] out,
) except -1
