cimport cython
from pocketron.learning.features.kinds cimport shortened
from pocketron.learning.part cimport Index

cdef Index LONGEST_CATEGORY, _PIECE, _LONGEST_MARKS
cdef const unsigned char[::1] _parts
cdef unsigned char _WORD, _UNSPACED, _OTHER, _BLANK, _LATER

@cython.locals(start=Index, end=Index, at=Index, word=str)
cdef dict _tokens(str text)
cdef bint _is_simple(str text) except -1
@cython.locals(code=Index)
cdef unsigned char _part_of(Py_UCS4 character) noexcept
