from pocketron.learning.learner cimport Learner
from pocketron.learning.members.member cimport Member
from pocketron.learning.part cimport Index

cdef Index BIAS, LINEAR, WORD

cpdef weights_of(Learner learner, Index use, slots)
cpdef add_terms(Learner learner, Index use, list slots, list values)
cdef int _score_alone(
    Learner learner,
    list[Member] members,
    Index[:] rows,
    Index[:] slots,
    double[:] scaled,
    double[:] z,
    double[:, :, ::1] out,
) except -1
