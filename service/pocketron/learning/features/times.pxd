cimport cython
from pocketron.learning.features.reading cimport Reading
from pocketron.learning.part cimport Index

cdef Index DAY, TIME
cdef list _WEEKDAYS, _HOURS
cdef tuple _DAYS_BEFORE

@cython.locals(text=str, start=Index)
cpdef Reading of_iso_time(match)
@cython.locals(end=Index, second=Index, sign=Index)
cdef int _add_clock(Reading reading, str text, Index start) except -1
cdef Index _hours_and_minutes(str text, Index start, Index end) noexcept
cdef Index _pair(str text, Index place) noexcept
@cython.locals(dash=Index, year=Index, past=Index, days=Index, before=Index, length=Index, leap=bint)
cdef _days(str date)
