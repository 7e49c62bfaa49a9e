cimport cython
from pocketron.learning.features.reading cimport Reading

cdef list _WEEKDAYS, _HOURS

@cython.locals(second=str)
cpdef Reading of_iso_time(match)
