cimport cython
from pocketron.learning.part cimport Index

@cython.final
cdef class _Part:
    cdef str name
    cdef list fields
    cdef object unpack
    cdef Index size

@cython.final
cdef class Naming:
    cdef list entities
    cdef list[_Part] parts

    @cython.locals(history=dict, part=_Part, values=tuple, at=Index)
    cpdef dict row(self, xs, histories, dict labels, Index place)
