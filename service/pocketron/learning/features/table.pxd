cimport cython
from pocketron.learning.features.field cimport Field
from pocketron.learning.features.reader cimport Reader
from pocketron.learning.part cimport Index

@cython.final
cdef class FeatureTable:
    cdef public object declared
    cdef readonly object notes
    cdef readonly tuple entities
    cdef readonly Reader reader
    cdef readonly dict fields, lists, slots
    cdef readonly list names
    cdef public Index room, name_bytes
    cdef Index _field_bytes, _max_fields, _next_look, _most_bytes

    cpdef bint has_room(self) noexcept
    cpdef bint is_bounded(self, str name) except -1
    @cython.locals(slot=Index)
    cpdef Index add(self, str name, Field field) except -1
