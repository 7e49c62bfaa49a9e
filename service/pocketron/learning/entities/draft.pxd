cimport cython
from libc cimport math
from libc.stdint cimport int64_t
from pocketron.learning.entities.reading cimport as_bytes
from pocketron.learning.entities.table cimport Histories, Row
from pocketron.learning.part cimport Index

cdef double NAN, HOUR, FAR_AHEAD, USUAL_EVENTS
cdef double LATELY, MOST_SEEN, LONGEST_KNOWN

@cython.locals(name=str, past=bytes)
cpdef list pasts(dict history)

cdef struct Past:
    int64_t key
    double number, time
    int64_t serial
    int last_label
    float[7] features

cdef double _power(double base, double exponent) noexcept

@cython.final
cdef class Draft:
    cdef Histories table
    cdef readonly Histories changed
    cdef double[4] fades
    cdef double time, traffic
    cdef bint enters
    cdef Row unused
    cdef list numbers
    cdef bytearray packed, packed_past
    cdef char* activity_bytes
    cdef char* past_bytes
    cdef Index past_size
    cdef Past[::1] past
    cdef float[::1] activity

    cpdef void begin(self, double time, double traffic, list numbers, bint enters)
    @cython.locals(row=Index, stored=Index)
    cdef Index _row(self, int64_t key) except -2
    cpdef dict follow(self, dict values, list entities, list pairs)
    @cython.locals(row=Row, known=double)
    cdef bytes _follow(self, int64_t key, int64_t field)
    cdef double _share(self, Row row, Index memory) noexcept
    cdef Row _after_event(self, Row row)
    cpdef void label(self, list events, int side, int replaced_side, int64_t name)
    @cython.locals(row=Row, is_first=bint, place=Index)
    cdef void _label(self, bytes past, int side, int replaced_side, int64_t name)
