cimport cython
from pocketron.learning.members.member cimport Member
from pocketron.learning.members.reservoir cimport Reservoir
from pocketron.learning.part cimport Index
from pocketron.learning.sample cimport Sample

cdef Index NUMBERS, FIRST_FIT, LOOK_EVERY

cdef class Trees(Member):
    cdef readonly Reservoir reservoir
    cdef public object mixer
    cdef public Index count, fitted_at
    cdef public bint is_due
    cdef public int[::1] labels
    cdef public unsigned char[:, ::1] columns, links
    cdef public double[:, ::1] thresholds
    cdef public float[:, ::1] values

    @cython.locals(node=Index, label=Index)
    cdef void score(self, Sample sample)
    @cython.locals(node=Index, child=Index, label=Index, sign=double, change=double)
    cdef void _follow_paths(self, Sample sample, Index vector, double[::1] shares) noexcept
    cdef void learn(self, Sample sample)
    @cython.final
    cdef inline double _sign(self, Index label) noexcept
    @cython.final
    @cython.locals(column=Index, value=double, threshold=double, is_second=Index, child=Index)
    cdef inline Index _child(self, Index tree, Index node) noexcept
