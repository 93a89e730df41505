"""Which poses explain the same edges of an image.

Overlap of areas cannot say: rings interlock, and a washer may lie on a plate. So a pose claims the places
where its example has an edge, in that edge's direction, and a later pose must bring enough of its own.
"""

import numpy as np

from libc.math cimport M_PI, atan2f, fabs, floor, hypot, rint
from libc.stdint cimport uint8_t

from .maps cimport Map, inverse, map_of, product, through

cdef enum:
    SECTORS = 8
    PROBE_STEP = 3  # every third probe is enough to tell


cdef class Edges:
    """An example's probes as float32 rows x, y, nx, ny; a map of uint8 with a bit for each eighth of a turn in
    which an edge faces there; the matrix from the probes' coordinates to that map; and the example's radius."""

    cdef const float[:, ::1] probes
    cdef const uint8_t[:, ::1] sectors
    cdef Map to_sectors
    cdef double radius

    def __cinit__(self, const float[:, ::1] probes not None, const uint8_t[:, ::1] sectors not None, matrix, radius):
        if probes.shape[0] < 4:
            raise ValueError("probes need places and normals")
        self.probes, self.sectors, self.to_sectors, self.radius = probes, sectors, map_of(matrix), radius

    cdef double claim(
        self, Edges other, const double *between, const float[::1] shares, uint8_t[::1] claimed, bint either
    ):
        """Mark the other's probes that lie on these edges, and return their shares."""
        cdef double x, y, total = 0
        cdef float nx, ny
        cdef Py_ssize_t i
        cdef int bits, height = self.sectors.shape[0], width = self.sectors.shape[1]
        for i in range(0, shares.shape[0], PROBE_STEP):
            x, y = through(between, other.probes[0, i], other.probes[1, i])
            if not (shares[i] > 0 and -0.5 < x < width - 0.5 and -0.5 < y < height - 0.5):
                continue
            if not (bits := self.sectors[<Py_ssize_t> (y + 0.5), <Py_ssize_t> (x + 0.5)]):
                continue
            if either:
                bits |= (bits << (SECTORS // 2)) | (bits >> (SECTORS // 2))
            nx = between[0] * other.probes[2, i] + between[1] * other.probes[3, i]
            ny = between[3] * other.probes[2, i] + between[4] * other.probes[3, i]
            if (bits >> (<int> rint(atan2f(ny, nx) * SECTORS / (2 * M_PI)) & (SECTORS - 1))) & 1:
                claimed[i], total = 1, total + shares[i]
        return total


def owners(list edges, const double[:, :, ::1] poses not None, list shares, double most_claimed, bint either):
    """For poses in order of merit, each with its Edges and its probes' shares of the score: the position of the
    earlier leader that claims most of it, if all of those together claim over `most_claimed`; or else its own,
    which makes it a leader. Also, for each leader, the earlier ones that may touch it."""
    cdef Py_ssize_t count = len(edges), index, leader, best, i, column, row
    if not (count == poses.shape[0] == len(shares)) or poses.shape[1] != 3 or poses.shape[2] != 3:
        raise ValueError("each pose needs its edges and its shares")
    cdef double[::1] radii = np.empty(count + 1)
    cdef double cell = 1, most, part, total, taken
    cdef Edges own, other
    cdef const float[::1] share
    cdef uint8_t[::1] claimed
    cdef Map back, between
    for index in range(count):
        radii[index] = (<Edges?> edges[index]).radius * hypot(poses[index, 0, 0], poses[index, 1, 0])
        cell = max(cell, 2 * radii[index])
    cdef dict grid = {}, near = {}
    cdef list result = [], touching
    for index in range(count):
        own, share = edges[index], shares[index]
        if share.shape[0] != own.probes.shape[1]:
            raise ValueError("each probe needs a share")
        claimed, touching, best, most = bytearray(share.shape[0] + 1), [], index, 0
        column, row = int(floor(poses[index, 0, 2] / cell)), int(floor(poses[index, 1, 2] / cell))
        for i in range(9):
            for leader in grid.get((column + i % 3 - 1, row + i // 3 - 1), ()):
                part = hypot(poses[index, 0, 2] - poses[leader, 0, 2], poses[index, 1, 2] - poses[leader, 1, 2])
                if part > radii[index] + radii[leader]:
                    continue
                touching.append(leader)
                other, back = edges[leader], inverse(&poses[leader, 0, 0])
                between = product(other.to_sectors.m, product(back.m, &poses[index, 0, 0]).m)
                if (part := other.claim(own, between.m, share, claimed, either)) > most:
                    best, most = leader, part
        total = taken = 0
        for i in range(0, share.shape[0], PROBE_STEP):
            total, taken = total + share[i], taken + share[i] * claimed[i]
        result.append(best if taken > most_claimed * total else index)
        if result[index] == index:
            grid.setdefault((column, row), []).append(index)
            near[index] = touching
    return result, near


def distinct(const double[:, :, ::1] poses not None, double radius, double reach):
    """The positions of the poses that differ from each kept one before them: by more than `reach` in where they put
    the origin, or in how far they carry a point at this radius from it."""
    cdef Py_ssize_t index, other, i, column, row
    cdef double apart, gap
    cdef dict grid = {}
    cdef list kept = []
    if poses.shape[1] != 3 or poses.shape[2] != 3 or not reach > 0:
        raise ValueError("poses must be 3 x 3, and the reach positive")
    for index in range(poses.shape[0]):
        column, row = int(floor(poses[index, 0, 2] / reach)), int(floor(poses[index, 1, 2] / reach))
        for other in grid.get((column, row), ()):
            apart = 0
            for i in range(6):
                gap = fabs(poses[index, i // 3, i % 3] - poses[other, i // 3, i % 3])
                apart = max(apart, gap if i % 3 == 2 else gap * radius)
            if apart <= reach:
                break
        else:
            kept.append(index)
            for i in range(9):
                grid.setdefault((column + i % 3 - 1, row + i // 3 - 1), []).append(index)
    return kept
