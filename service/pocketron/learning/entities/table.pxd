cimport cython
from libc cimport math
from libc.stdint cimport int64_t
from pocketron.learning.part cimport Index

cdef struct Row:
    int64_t key, field, seen_at
    double count, first, last, hour, day
    float[8] usual

cdef struct Event:
    int64_t key, field, earlier
    double time, traffic
    double[8] numbers

cdef double NAN, HOUR, FAR_AHEAD, USUAL_EVENTS

@cython.final
cdef class Histories:
    cdef public Index size, clock
    cdef readonly object rows
    cdef Row[::1] _rows
    cdef int[::1] _index

    cdef Index _place(self, int64_t key) noexcept
    cdef Index _store(self, Row[::1] after, Index start) noexcept
    cdef void _describe(self, const Event[::1] events, float[:, ::1] features, Row[::1] after) noexcept

@cython.locals(row=Row, event=Event)
cdef void _follow(Row[::1] rows, const Event[::1] events, float[:, ::1] features, Index at) noexcept
