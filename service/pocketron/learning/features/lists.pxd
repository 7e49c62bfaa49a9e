cimport cython
from pocketron.learning.features.kinds cimport shortened, spelled, tidy
from pocketron.learning.features.reading cimport Reading
from pocketron.learning.part cimport Index

cdef Index SAMPLE_FEATURES

cdef list present(str field, list items)
cdef Reading as_tags(str field, list items)
cdef by_key(str field, list objects)
cdef Reading as_total(str field, list values)
@cython.locals(place=Index)
cdef bint are_same(list first, list second) noexcept
