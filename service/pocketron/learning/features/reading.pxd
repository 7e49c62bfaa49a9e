cimport cython
from pocketron.learning.part cimport Index

cdef double _NAN

@cython.freelist(16)
@cython.final
@cython.no_gc
cdef class Reading:
    cdef public Index kind, convention
    cdef public double number, seconds
    cdef public str code, text
    cdef public tuple categories, parts
    cdef public bint is_phrase
    cdef public object nested
    cdef public Reading other
    cdef Index user
    cdef list tags, slots, _words

    cpdef list words(self)
