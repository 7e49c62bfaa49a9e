cimport cython
from pocketron.learning.features.reading cimport Reading
from pocketron.learning.part cimport Index

cdef Index DAY, TIME, _NO_DAY
cdef list _WEEKDAYS, _HOURS, _PARTS
cdef tuple _DAYS_BEFORE

@cython.locals(start=Index, has_t=bint, weekday=Index)
cpdef Reading of_iso_time(str text)
@cython.locals(end=Index, minutes=Index, seconds=Index, minute=Index, second=Index)
cdef bint _add_clock(Reading reading, str text, Index start) except -1
@cython.locals(seconds=Index, offset=Index)
cdef bint _add_offset(Reading reading, str text, Index start) noexcept
cdef Index _next_pair(str text, Index place) noexcept
cdef Index _pair(str text, Index place) noexcept
@cython.locals(digit=Index)
cdef Index _digit(str text, Index place) noexcept
cdef Py_UCS4 _at(str text, Index place) noexcept
@cython.locals(dash=Index, year=Index, past=Index, days=Index, before=Index, length=Index, leap=bint)
cdef Index _days(str text) noexcept
