cimport cython
from pocketron.learning.features.field cimport Field
from pocketron.learning.part cimport Index

cdef Index ENTITY, NUMBER, TIME, _MOST_TIMES, _STEP_BACK, _MOST_VOTES, _DISTRUSTED
cdef double _DAY

@cython.locals(field=Field, names=list, rank=Index, time=double, first=double, second=double, third=double)
cpdef tuple read_event(reader, list fields)
@cython.locals(last=double, votes=Index)
cdef Index _rank(dict votes_of, str field, double time, bint is_declared) except -1
cpdef bytes as_bytes(value)
