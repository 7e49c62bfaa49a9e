cimport cython
from libc.stdint cimport int64_t
from pocketron.learning.part cimport Index

cdef struct Row:
    int64_t key, field, seen_at
    double count, first, last, hour, day
    float[8] usual
    int64_t serial, last_label
    double newest, positive_at
    float[4] positives
    float[4] labels

@cython.final
cdef class Histories:
    cdef public Index size, clock
    cdef public double positives, labels
    cdef readonly object rows
    cdef Row[::1] _rows
    cdef int[::1] _index

    cdef void clear(self) noexcept
    cdef void go_on_from(self, Histories other) noexcept
    cdef void _allocate(self, Index room)
    cdef void _index_rows(self, Index size) noexcept
    cdef Index _place(self, int64_t key) noexcept
    cdef Index find(self, int64_t key) noexcept
    cdef Index add(self, int64_t key) except -1
    cdef Index _store(self, Histories draft, Index start) except -1
