cimport cython
from pocketron.learning.features.field cimport Field

@cython.locals(field=Field)
cdef tuple _by_kind(list fields)
cpdef bytes as_bytes(value)
