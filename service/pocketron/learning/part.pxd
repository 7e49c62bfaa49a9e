ctypedef Py_ssize_t Index

cdef class Part:
    pass
