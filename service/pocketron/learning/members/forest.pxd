cimport cython
from pocketron.learning.members.member cimport Member
from pocketron.learning.members.window cimport Window
from pocketron.learning.part cimport Index
from pocketron.learning.sample cimport Sample

cdef double FADE, SMOOTHING
cdef Index NUMBER, NUMBERS, TREES, MOST_NODES, LONGEST_WAIT, ROWS_A_WAIT, SMALLEST_SPLIT, TRIES
cdef Index ROWS_A_TRY, JUDGES, VOTERS, LEAF

cdef class Forest(Member):
    cdef Window window
    cdef public Index growths, wait, draws
    cdef public Index[::1] starts, leaves, voters
    cdef public Index[:, ::1] spans, sides
    cdef public float[:, ::1] thresholds
    cdef public unsigned short[:, ::1] columns, links, earlier
    cdef public float[::1] values
    cdef public unsigned short[::1] order, leaf_of

    cdef void score(self, Sample sample)
    @cython.locals(link=Index, row=Index)
    cdef void _vote(self, Sample sample, Index tree) noexcept
    @cython.locals(is_moving=bint)
    cdef void _find_leaves(self, Sample sample) noexcept
    cdef void learn(self, Sample sample)
    cdef bint _has_columns(self) noexcept
    @cython.final
    cdef void _chain(self, Index tree, Index leaf, Index link) noexcept
    @cython.final
    cdef Index _draw(self, Index choices) noexcept
    @cython.final
    cdef inline float _value(self, Index column, Index row) noexcept
    cdef void _grow(self, Index tree, Index labels) noexcept
    cdef Index _divide(self, Index tree, Index node, Index start, Index end) noexcept
    @cython.locals(threshold=double, other=double)
    cdef void _choose_split(self, Index tree, Index node, Index start, Index end, Index labels) noexcept
    @cython.locals(left=double, right=double, left_squares=double, right_squares=double)
    cdef double _purity(self, Index column, float threshold, Index start, Index end, Index labels) noexcept

cdef float _code(unsigned int key) noexcept
cdef Index _side(Index column, float threshold, float value) noexcept
