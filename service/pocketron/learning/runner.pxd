cimport cython
from pocketron.learning.alarms.watch cimport FieldWatch
from pocketron.learning.features.encoder cimport Encoder
from pocketron.learning.features.field cimport Field
from pocketron.learning.features.reader cimport Reader
from pocketron.learning.features.reading cimport Reading
from pocketron.learning.learner cimport Learner
from pocketron.learning.part cimport Index
from pocketron.learning.sample cimport Sample

cdef struct Row:
    Index label, replaces, served, position, use, is_noted, origin
    double weight, chance, score

cdef Index NO_LABEL, NOT_GIVEN, SERVING, WORK_AT_ONCE, MOST_KEPT, FIT_STEP
cdef Index NESTED, NUMBER, UNDECLARED, UNTRIED, PASSED, HAS_LEVELS, SAMPLE_FEATURES, SAMPLE_WORDS
cdef double MAGNITUDE
cdef object Matrix

@cython.final
cdef class Runner:
    cdef Encoder encoder
    cdef Reader reader
    cdef Learner learner
    cdef Sample sample
    cdef FieldWatch watch
    cdef object settings
    cdef public dict label_indexes
    cdef readonly object trees
    cdef Index sweep_every, work, kept
    cdef public bint has_predicted, fits_trees
    cdef bint has_levels, is_array
    cdef list[Field] columns
    cdef list levels, readings
    cdef unsigned char[::1] states
    cdef const double[:, :] values

    cpdef Index predict_one(self, x, Index use) except -2
    @cython.locals(label=Index)
    cpdef Index learn_one(self, x, y, weight) except -2
    cdef int _predict(self, Index use) except -1
    cdef inline int _note(self) except -1
    cdef int _learn(self, Index label, double weight, earlier_scores) except -1
    @cython.locals(at=Index, column=Index)
    cpdef bint check(self, xs, bint learns) except -1
    cdef int _pass(self, Index at, Index column) except -1
    @cython.locals(characters=Index, level=Index, readings=list, reading=Reading)
    cdef bint _has_only_known_levels(self, Index at) except -1
    cdef bint _is_like_earlier_rows(self, Index at) except -1
    cpdef int run(self, xs, Row[::1] rows, Index start, Index end, dict earlier, double[:, :, ::1] out) except -1
    cdef int _run(self, xs, Row[::1] rows, Index start, Index end, dict earlier, double[:, :, ::1] out) except -1
    cdef int _open(self, xs) except -1
    cdef int _close(self) except -1
    cdef int _read(self, xs, Index at) except -1
    @cython.locals(column=Index, field=Field)
    cdef int _read_row(self, matrix, Index at) except -1
    @cython.locals(earlier=Reading, readings=list)
    cdef int _read_level(self, Field field, Index column, Index level) except -1
    cdef inline int _pace(self, Index work) except -1
