cimport cython
from libc cimport math
from pocketron.learning.features.field cimport Field
from pocketron.learning.features.table cimport FeatureTable
from pocketron.learning.part cimport Index, Part

cdef double LEAST_PRESENT, ODD, LEAST_MISSED, LEAST_FACTOR, JUMP_ERRORS, LEVEL_RATE, HABIT_FADING
cdef Index MOST_FIELDS, BLOCK, KEPT, GOLDEN, LEAST_BLOCKS, MEMORY, CATEGORY, ENTITY, GAP, NUMBER, TIME
cdef Index ABSENT, OTHER_KIND, OTHER_UNIT, UNCHANGED, VANISHED

@cython.final
cdef class FieldWatch(Part):
    cdef public Index samples, looks, count
    cdef list[Field] fields
    cdef double block_level, block_spread
    cdef public unsigned char[:, ::1] recent_kinds, usual_kinds
    cdef public float[:, ::1] recent_values, usual_values
    cdef public Index[::1] blocks, number_blocks, change, spell
    cdef public double[:, ::1] shares, habit
    cdef public double[::1] level, spread, moves

    cdef bint is_due(self) noexcept
    @cython.locals(place=Index, kind=Index, value=double, field=Field)
    cdef int look(self, FeatureTable features) except -1
    @cython.locals(is_long=bint)
    cpdef Index changed(self, Index row) except -1
    cdef double _present(self, Index row) noexcept
    @cython.locals(found=Index)
    cdef Index _count(self, Index row, Index start, Index kind) noexcept
    @cython.locals(sizes=Index, total=double, squares=double, size=double)
    cdef bint _measure(self, Index row, Index start) noexcept
    @cython.locals(change=Index, ended=Index, has_sizes=bint, is_other=bint)
    cdef void _judge(self, Index row, Index start) noexcept
    @cython.locals(is_usual=bint, present=Index)
    cdef Index _change_of_kind(self, Index row, Index start) noexcept
    @cython.locals(is_alike=bint, jump=double, least=double)
    cdef bint _has_jumped(self, Index row) noexcept
    @cython.locals(drawn=Index, place=Index, rate=double)
    cdef void _learn(self, Index row, Index start) noexcept
    @cython.locals(earlier=Index, rate=double)
    cdef void _learn_level(self, Index row) noexcept

cdef Index _kind_of(Field field) noexcept
