cimport cython
from libc cimport math
from pocketron.learning.features cimport grammar, lists
from pocketron.learning.features.field cimport Field
from pocketron.learning.features.kinds cimport spelled
from pocketron.learning.features.reading cimport Reading
from pocketron.learning.part cimport Index

cdef double EXACT, MAGNITUDE, NAN, ORDINARY
cdef Index CATEGORY, ENTITY, GAP, NESTED, NUMBER, TEXT, TIME, UNDECLARED, NESTING, SAMPLE_FEATURES
cdef Index SAMPLE_WORDS, MOST_REMEMBERED, LONGEST_REMEMBERED, MOST_LISTS, LOOK_AHEAD

@cython.final
@cython.no_gc
cdef class Path:
    cdef Field parent, field
    cdef object key

cdef class Reader

cdef class Extended:
    cdef object x

    cdef void add_to(self, Reader reader)

@cython.final
cdef class Reader:
    cdef readonly Field root
    cdef dict by_name
    cdef list[dict] readings
    cdef readonly list[Field] fields, lists
    cdef list[Field] ordered, arrivals
    cdef list[Path] paths
    cdef Index tidy_at, next_path, list_count, stamp, count, size, characters
    cdef readonly bint is_plain, is_ordered, has_unknown, is_same

    cpdef int read(self, x) except -1
    @cython.locals(extended=Extended)
    cdef int _read_sample(self, x) except -1
    @cython.locals(field=Field)
    cdef int offer(self, str name, value) except -1
    @cython.locals(field=Field)
    cdef int offer_number(self, str name, double number) except -1
    @cython.locals(is_crowded=bint)
    cdef bint begin(self) except -1
    cdef int end(self) except -1
    @cython.locals(field=Field, place=Index, candidates=list)
    cdef int _list_fields(self) except -1
    cdef void check_words(self)
    cpdef Field field(self, str name)
    cpdef Field keep(self, Field field)
    cdef inline Field child(self, Field parent, key)
    @cython.locals(field=Field, is_exact=bint, place=Index)
    cdef Field _look_up(self, Field parent, key)
    @cython.locals(by_key=dict, place=Index)
    cdef int _read_items(self, Field parent, items, Index depth) except -1
    cdef int note_list(self, Field field, Index length) except -1
    cdef int read_value(self, Field field, value, Index depth) except -1
    cdef inline int read_number(self, Field field, double number) except -1
    @cython.locals(is_time=bint)
    cdef int _read_odd_number(self, Field field, double number) except -1
    cdef int _read_entity(self, Field field, value) except -1
    cdef int _read_whole(self, Field field, whole) except -1
    @cython.locals(reading=Reading)
    cdef int _read_string(self, Field field, str text, Index depth) except -1
    cdef Reading read_level(self, Field field, value, Reading reading)
    cdef int _put_string(self, Field field, str text, Reading reading, Index depth) except -1
    @cython.locals(reading=Reading, remembered=dict, is_rare=bint)
    cdef Reading _reading_of(self, Field field, Index kind, str text)
    @cython.locals(other=Field)
    cdef bint _fits(self, Field field, Reading reading, Index depth) except -1
    @cython.locals(strings=Index, wholes=Index, objects=Index, is_flat=bint, is_bag=bint, reading=Reading)
    cdef void _read_list(self, Field field, list items, Index depth)
    @cython.locals(reading=Reading)
    cdef int _read_bag(self, Field parent, list objects, Index depth) except -1
    cdef inline int _put(self, Field field, double number, Reading reading) except -1
    cdef int _refuse_size(self) except -1
    cdef int _admit(self, Field field) except -1
    cdef void _put_reading(self, Field field, Reading reading) noexcept
