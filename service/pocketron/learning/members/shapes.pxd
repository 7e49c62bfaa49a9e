cimport cython
from libc cimport math
from pocketron.learning.members.line cimport Line
from pocketron.learning.part cimport Index
from pocketron.learning.sample cimport Sample, Terms

cdef double LARGEST_Z, COARSE_KNOTS, FINE_KNOTS, BINS, COARSE_PRIOR, FINE_PRIOR, PAIR_PRIOR
cdef double PAIR_WORK, LEAST_SIGHTINGS, GATE_RATE, GATE_FLOOR, GATE_MEMORY, LEAST_GATE, MOST_GATE
cdef Index CATEGORY, NUMBER, CELLS, FEW_CELLS, MOST_CURVES, PAIRED_FEATURES, GATES

cdef class Shapes(Line):
    cdef Terms terms
    cdef public bint is_large
    cdef public Index width, keys_used, first_pair, paired
    cdef public float[::1] cell_means, cell_known
    cdef public unsigned int[::1] keys
    cdef public double[::1] gate_excess, gate_squares, paired_ranks
    cdef public Index[::1] term_keys, term_gates, paired_keys, paired_places
    cdef public Index[:, ::1] term_places

    cdef void score(self, Sample sample)
    @cython.locals(is_too_narrow=bint)
    cdef void learn(self, Sample sample)
    cdef void forget(self, Index slot) noexcept
    @cython.final
    cdef void _add(
        self, Index key, double z, double prior, Index place, Index other_place
    ) noexcept
    @cython.locals(most=Index, in_bin=Index)
    cdef void _find_terms(self, Sample sample, Index own_sightings) noexcept
    @cython.locals(knot=Index)
    cdef void _add_curve(self, Index curve, double position, double prior, Index place) noexcept
    cdef void _offer(self, Index most, Index key, Index place, double rank) noexcept
    cdef void _add_pairs(self, Sample sample) noexcept
    @cython.final
    cdef Index _pair_key(self, Index one, Index other) noexcept
    cdef void _find_cells(self, bint claims) noexcept
    @cython.final
    cdef Index _find(self, Index key, bint claims) noexcept
    @cython.locals(gradient=double, step=double, excess=double)
    cdef void _learn_gates(self, Sample sample) noexcept
