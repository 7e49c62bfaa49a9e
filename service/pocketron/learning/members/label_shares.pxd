from libc cimport math
from pocketron.learning.members.member cimport Member
from pocketron.learning.sample cimport Sample

cdef double COMMON_MEMORY, LATEST_MEMORY

cdef class LabelShares(Member):
    cdef public double[::1] common, latest

    cdef void score(self, Sample sample)
    cdef void learn(self, Sample sample)
