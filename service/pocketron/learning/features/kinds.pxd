cpdef str tidy(str category)
cpdef str shortened(str text)
cpdef str spelled(value)
