# A map is a 3 x 3 matrix, row by row.

ctypedef struct Map:
    double m[9]


cdef inline Map map_of(const double[:, :] matrix) except *:
    cdef Map result
    cdef int i
    if matrix is None or matrix.shape[0] != 3 or matrix.shape[1] != 3:
        raise ValueError("a map needs a 3 x 3 matrix")
    for i in range(9):
        result.m[i] = matrix[i // 3, i % 3]
    return result


cdef inline Map product(const double *a, const double *b) noexcept nogil:
    cdef Map result
    cdef int row, column
    for row in range(0, 9, 3):
        for column in range(3):
            result.m[row + column] = a[row] * b[column] + a[row + 1] * b[3 + column] + a[row + 2] * b[6 + column]
    return result


cdef inline Map inverse(const double *a) noexcept nogil:
    cdef Map result
    cdef int row, column, i, j, k, l
    for row in range(3):
        for column in range(3):
            i, j, k, l = (column + 1) % 3 * 3, (column + 2) % 3 * 3, (row + 1) % 3, (row + 2) % 3
            result.m[3 * row + column] = a[i + k] * a[j + l] - a[i + l] * a[j + k]
    cdef double determinant = a[0] * result.m[0] + a[1] * result.m[3] + a[2] * result.m[6]
    for i in range(9):
        result.m[i] /= determinant
    return result


cdef inline (double, double) through(const double *m, double x, double y) noexcept nogil:
    cdef double depth = m[6] * x + m[7] * y + m[8]
    return (m[0] * x + m[1] * y + m[2]) / depth, (m[3] * x + m[4] * y + m[5]) / depth


cdef object array_of(const double *m)
