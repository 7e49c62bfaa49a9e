cimport cython
from pocketron.learning.members.member cimport Member
from pocketron.learning.members.window cimport Window
from pocketron.learning.part cimport Index
from pocketron.learning.sample cimport Sample

cdef float ABSENT
cdef Index NUMBER, NUMBERS

cdef class Reservoir(Member):
    cdef Window window
    cdef public Index capacity, samples, rows
    cdef public float[:, ::1] numbers, codes
    cdef public int[::1] labels
    cdef public double[::1] weights
    cdef public float[::1] values
    cdef public Index[::1] places, origins

    @cython.final
    cdef void lay_out(self, Sample sample) noexcept
    @cython.locals(is_narrow=bint)
    cdef void learn(self, Sample sample)
