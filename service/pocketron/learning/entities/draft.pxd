cimport cython
from libc cimport math
from libc.stdint cimport int64_t
from pocketron.learning.entities.table cimport Histories, Row
from pocketron.learning.part cimport Index

cdef double NAN, HOUR, FAR_AHEAD, USUAL_EVENTS
cdef double LATELY, MOST_SEEN, LONGEST_KNOWN, STEPS

@cython.final
cdef class Draft:
    cdef Histories table
    cdef readonly Histories changed
    cdef double[4] fades
    cdef double time, traffic
    cdef bint enters
    cdef list numbers
    cdef bytearray packed
    cdef float[::1] activity

    cpdef void begin(self, double time, double traffic, list numbers, bint enters)
    @cython.locals(row=Index, stored=Index)
    cdef Index _row(self, int64_t key) except -2
    @cython.locals(row=Row)
    cpdef bytes follow(self, int64_t key, int64_t field)
    cdef double _share(self, Row row, Index memory) noexcept
    cdef Row _after_event(self, Row row)
    cpdef bytes packed_activity(self)
    cpdef void count_label(self, int side, int replaced_side) noexcept
    @cython.locals(row=Row, is_first=bint, key=int64_t, number=double, time=double, serial=int64_t)
    cpdef void label(self, bytes past, int side, int replaced_side, int64_t name)
