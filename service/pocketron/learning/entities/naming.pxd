cimport cython
from libc.stdint cimport uint32_t, uint64_t
from pocketron.learning.features.reader cimport Extended, Reader
from pocketron.learning.part cimport Index

cdef Index _NUMBER_AT, _SERIAL_AT, _LABEL_AT, _FEATURES_AT

cdef union Bits:
    uint32_t word
    float single
    uint64_t pair
    double number

@cython.final
cdef class _Part:
    cdef str name
    cdef list fields
    cdef Index start

@cython.final
cdef class Naming:
    cdef list entities
    cdef list[_Part] parts
    cdef Bits bits

    @cython.locals(data=bytes, place=Index)
    cdef int add(self, Reader reader, dict history, dict labels) except -1

cdef uint32_t _word(const unsigned char* data, Index place) noexcept
@cython.locals(high=uint64_t)
cdef uint64_t _long(const unsigned char* data, Index place) noexcept

cdef class _Joined(Extended):
    cdef Naming naming
    cdef dict history, labels

    cdef void add_to(self, Reader reader)

cdef str _id_value(uint64_t serial)
