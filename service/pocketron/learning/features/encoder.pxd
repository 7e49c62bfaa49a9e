cimport cython
from pocketron.learning.features.field cimport Field
from pocketron.learning.features.kinds cimport spelled
from pocketron.learning.features.reader cimport Reader
from pocketron.learning.features.reading cimport Reading
from pocketron.learning.features.table cimport FeatureTable
from pocketron.learning.learner cimport Learner
from pocketron.learning.part cimport Index
from pocketron.learning.sample cimport Sample
from pocketron.learning.statistics.scaler cimport Scaler

cdef Index CATEGORY, GAP, NUMBER, TEXT, TIME, UNDECLARED, WORD, OFTEN, SAMPLE_WORDS
cdef double ORDINARY, NUMBER_PRIOR, PRIOR, BEYOND_PRIOR
cdef list _NO_WORDS

@cython.final
cdef class Encoder:
    cdef readonly FeatureTable table
    cdef dict slots
    cdef readonly Reader reader
    cdef readonly Learner learner
    cdef Sample sample
    cdef Scaler scaler
    cdef bint is_plain, grows, lacks, has_all_slots, is_bare, is_renewed
    cdef Index times, uncounted
    cdef Index[::1] columns

    cpdef int encode(self, bint grows) except -1
    @cython.locals(place=Index)
    cdef void start_renewing(self, Index columns)
    cdef bint renew(self, const double[:, :] values, Index row) noexcept
    cdef void stop_renewing(self) noexcept
    cdef int note_lists(self, bint is_learned) except -1
    cpdef int learn(self, bint is_new) except -1
    cdef inline void _count(self, Field field) noexcept
    cdef Reading _settled(self, Field field, Reading reading)
    @cython.locals(user=Index, slot=Index, place=Index)
    cdef void _add_reading(self, Field field, Reading reading)
    cdef int _add_names(self, Field field, Reading reading) except -1
    @cython.locals(slot=Index)
    cdef bint _has_own_spelling(self, Field field, Reading reading) except -1
    cdef list _words(self, Field field, Reading reading)
    @cython.locals(gave_more=bint)
    cdef inline int _add_number(self, Field field, double number, Reading reading) except -1
    cdef inline bint _gives_more(self, Index slot, double number) noexcept
    @cython.locals(is_code=bint)
    cdef int _add_beside(self, Field field, Index slot, double number, Reading reading) except -1
    cdef Index _number_slot(self, Field field) except -1
    cdef int _add_beyond(self, Field field, str part) except -1
    cdef int _add_code(self, Field field, double number, Reading reading, bint makes) except -1
    @cython.locals(makes=bint)
    cdef int _add_presence(self, Field field, Index slot) except -1
    @cython.locals(first=Field, slot=Index)
    cdef int _add_distances(self) except -1
    cdef int _add_parts(self, Field field, tuple parts) except -1
    cdef inline int _add_category(self, Field field, value, Index sort, bint makes) except -1
    @cython.locals(slot=Index, name=str)
    cdef int _add(self, Field field, dict known, str mark, value, Index sort, bint makes) except -1
    @cython.locals(slot=Index, name=str)
    cdef Index _distance_slot(self, Field field, Field first) except -1
    @cython.locals(slot=Index)
    cdef Index _find(self, str name, Field field, Index sort, bint makes) except -1
    @cython.locals(slot=Index)
    cpdef Index add(self, str name, Field field, Index sort) except -1
    cpdef int hash_name(self, Index slot) except -1
    @cython.locals(sort=Index)
    cdef inline int _put(self, Index slot, double value) except -1
    cdef int _grow(self, Index features) except -1
