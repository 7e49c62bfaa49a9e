cimport cython
from pocketron.learning.features cimport times
from pocketron.learning.features.kinds cimport shortened, tidy
from pocketron.learning.features.reading cimport Reading
from pocketron.learning.part cimport Index

cdef Index CATEGORY, GAP, LONGEST_CATEGORY, NESTED, NUMBER, SHORT, TEXT, TIME
cdef double MAGNITUDE
cdef list _MATCHERS

@cython.locals(text=str, reading=Reading)
cpdef Reading read(str value)
cdef bint _has_digit(str text) noexcept
cdef Reading _nested(str text)
@cython.locals(count=Index, was_between=bint, is_between=bint)
cdef Index _count_words(str text) noexcept
@cython.locals(words=Index, is_unspaced=bint, is_address=bint, is_text=bint)
cdef Reading _words(str text)
cpdef Reading read_as(Index kind, str value)
