"""The outlines of a mask's pieces and holes, as polygons."""

import numpy as np

from libc.math cimport fabs, hypot
from libc.stdint cimport uint8_t

cdef int[4] ACROSS = [1, 0, -1, 0], DOWN = [0, 1, 0, -1]


cdef void simplify(const double[:, ::1] points, Py_ssize_t first, Py_ssize_t last, double tolerance, uint8_t[::1] kept):
    """Douglas and Peucker's method. The longer half is a turn of the loop, so that the stack stays shallow."""
    cdef Py_ssize_t i, farthest
    cdef double dx, dy, x, y, length, distance, most
    while True:
        dx, dy = points[last, 0] - points[first, 0], points[last, 1] - points[first, 1]
        length, most, farthest = hypot(dx, dy), tolerance, first
        for i in range(first + 1, last):
            x, y = points[i, 0] - points[first, 0], points[i, 1] - points[first, 1]
            distance = fabs(x * dy - y * dx) / length if length else hypot(x, y)
            if distance > most:
                most, farthest = distance, i
        if farthest == first:
            return
        kept[farthest] = 1
        if 2 * farthest < first + last:
            simplify(points, first, farthest, tolerance, kept)
            first = farthest
        else:
            simplify(points, farthest, last, tolerance, kept)
            last = farthest


def contours(mask, double tolerance):
    """(N, 2) for each piece and each hole of a bool mask: corners of the pixels' boundary, enough of them to
    keep within the tolerance. Specks that leave no polygon are dropped."""
    framed = np.zeros((mask.shape[0] + 2, mask.shape[1] + 2), np.uint8)
    framed[1 : mask.shape[0] + 1, 1 : mask.shape[1] + 1] = mask != 0
    cdef uint8_t[:, ::1] inside = framed, walked = np.zeros_like(framed)
    cdef Py_ssize_t row, column, x, y, count
    cdef int heading, left
    sides = np.count_nonzero(np.diff(framed, axis=0)) + np.count_nonzero(np.diff(framed, axis=1))
    corners = np.empty((sides + 1, 2))
    cdef double[:, ::1] points = corners
    found = []
    for row in range(1, inside.shape[0] - 1):
        for column in range(1, inside.shape[1] - 1):
            if not inside[row, column] or inside[row - 1, column] or walked[row, column]:
                continue
            # Walk along the sides of pixel (x, y), with the inside on the right, from its top side.
            x, y, heading, count = column, row, 0, 0
            while heading or not walked[y, x]:
                walked[y, x] |= heading == 0
                left = (heading + 3) % 4
                points[count, 0] = x - 1 + (ACROSS[left] - ACROSS[heading]) / 2.0
                points[count, 1] = y - 1 + (DOWN[left] - DOWN[heading]) / 2.0
                count += 1
                if inside[y + DOWN[heading] + DOWN[left], x + ACROSS[heading] + ACROSS[left]]:
                    x, y, heading = x + ACROSS[heading] + ACROSS[left], y + DOWN[heading] + DOWN[left], left
                elif inside[y + DOWN[heading], x + ACROSS[heading]]:
                    x, y = x + ACROSS[heading], y + DOWN[heading]
                else:
                    heading = (heading + 1) % 4
            points[count, 0], points[count, 1] = points[0, 0], points[0, 1]
            kept = np.zeros(count, np.uint8)
            kept[0] = 1
            simplify(points, 0, count, tolerance, kept)
            if np.count_nonzero(kept) > 2:
                found.append(corners[:count][kept.view(bool)])
    return found
