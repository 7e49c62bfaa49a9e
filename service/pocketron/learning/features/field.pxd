cimport cython
from libc cimport math
from pocketron.learning.features.reading cimport Reading
from pocketron.learning.part cimport Index

cdef Index CATEGORY, NESTED, NUMBER, TEXT, UNDECLARED, STEADY_LISTS, ODD_LIST, NEVER_A_BAG
cdef Index SURE_LEAD, SURE_POINT

@cython.final
cdef class Field:
    cdef readonly str name, order
    cdef public Index declared, made, usual, lead, wordy, convention, values, width, steady
    cdef public bint is_known, is_listed, is_settled, has_codes, is_marked, may_be_bag
    cdef public Index edition, stamp, place, length, slot, present_slot
    cdef readonly double number
    cdef readonly object value
    cdef readonly Reading reading
    cdef readonly dict children, slots, part_slots

    cpdef Index kind(self) noexcept
    cdef bint holds_words(self) noexcept
    @cython.locals(kind=Index, vote=Index, is_number=bint)
    cdef void count(self, Reading reading) noexcept
    cdef bint is_list_news(self) noexcept
    cpdef void count_list(self) noexcept

@cython.locals(thousandths=double, has_three_decimals=bint)
cdef bint _shows_point(double number) noexcept
