cimport cython
from pocketron.learning.features.reading cimport Reading
from pocketron.learning.part cimport Index

cdef Index CATEGORY, NUMBER, TEXT, UNDECLARED, STEADY_LISTS, ODD_LIST, NEVER_A_BAG

@cython.final
cdef class Field:
    cdef readonly str name, order
    cdef public Index declared, made, usual, lead, wordy, convention, values, width, steady
    cdef public bint is_known, is_listed, has_codes, is_marked, may_be_bag
    cdef public Index stamp, place, length, slot, present_slot
    cdef readonly double number
    cdef readonly object value
    cdef readonly Reading reading
    cdef readonly dict children, slots, part_slots

    cpdef Index kind(self) noexcept
    cdef bint holds_words(self) noexcept
    cpdef void count_list(self) noexcept
