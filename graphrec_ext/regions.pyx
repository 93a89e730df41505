"""Examples' masks as spreads of points: the simple map nearest to a free one, and which masks overlap."""

import numpy as np

from libc.math cimport INFINITY, fabs, fmax, fmin, fmod, hypot, rint, sqrt
from libc.stdint cimport uint8_t

from .maps cimport Map, array_of, inverse, map_of, product, through

cdef enum:
    SAMPLES = 144  # a Fibonacci number, so that the golden ratio spreads them evenly
    FEW_BOXES = 256  # so many are searched sooner than they are sorted

cdef double GOLDEN = 0.618034
cdef double NEAR = 3, ALIKE = 1.5  # one place: middles within a size over the first, sizes within the second

ctypedef struct Spread:
    double x[SAMPLES]
    double y[SAMPLES]

ctypedef struct Box:
    double left, top, right, bottom

ctypedef struct Placed:
    Spread points
    Map to_mask
    Box box

cdef Box NOWHERE = Box(INFINITY, INFINITY, -INFINITY, -INFINITY)


cdef void carry(const double *matrix, const Spread *source, Spread *target) noexcept nogil:
    cdef int i
    for i in range(SAMPLES):
        target.x[i], target.y[i] = through(matrix, source.x[i], source.y[i])


cdef (double, double) middle_of(const Spread *points) noexcept nogil:
    cdef double x = 0, y = 0
    cdef int i
    for i in range(SAMPLES):
        x, y = x + points.x[i], y + points.y[i]
    return x / SAMPLES, y / SAMPLES


cdef inline bint meet(const Box *a, const Box *b) noexcept:
    return a.left <= b.right and a.right >= b.left and a.top <= b.bottom and a.bottom >= b.top


cdef inline Box joined(Box a, Box b) noexcept:
    return Box(fmin(a.left, b.left), fmin(a.top, b.top), fmax(a.right, b.right), fmax(a.bottom, b.bottom))


cdef class BoxTree:
    """Finds the boxes that meet a box, in about logarithmic time. It is a binary R-tree, packed by
    sort-tile-recursive (Leutenegger et al., 1997): node n bounds the nodes 2n and 2n + 1."""

    cdef double[:, ::1] nodes
    cdef Py_ssize_t[::1] order, found
    cdef Py_ssize_t count, leaves

    def __cinit__(self, boxes):
        self.count, self.leaves = len(boxes), 1
        while self.leaves < self.count:
            self.leaves *= 2
        order = np.arange(self.count)
        if self.count > FEW_BOXES:
            columns = np.argsort(np.argsort(boxes[:, 0])) >> (int(self.count).bit_length() // 2)
            order = np.lexsort((boxes[:, 1], columns))
        self.order, self.found, self.nodes = order, np.empty_like(order), np.empty((2 * self.leaves, 4))
        cdef const double[:, ::1] given = boxes
        cdef Box *nodes = <Box *> &self.nodes[0, 0]
        cdef Py_ssize_t i
        for i in range(self.leaves):
            nodes[self.leaves + i] = (<Box *> &given[self.order[i], 0])[0] if i < self.count else NOWHERE
        for i in range(self.leaves - 1, 0, -1):
            nodes[i] = joined(nodes[2 * i], nodes[2 * i + 1])

    cdef Py_ssize_t find(self, const Box *box, Py_ssize_t node=1, Py_ssize_t hits=0) noexcept:
        """Puts their positions in `found`, in no order, and returns how many there are."""
        if not meet(box, <Box *> &self.nodes[node, 0]) or node >= self.leaves + self.count:
            return hits
        if node < self.leaves:
            return self.find(box, 2 * node + 1, self.find(box, 2 * node, hits))
        self.found[hits] = self.order[node - self.leaves]
        return hits + 1

    cdef list meeting(self, const Box *box):
        """Their positions, in order."""
        cdef Py_ssize_t hits = self.find(box), i
        return sorted([self.found[i] for i in range(hits)])


cdef class Region:
    """A bool mask that is not empty, with the matrix from its pixels to the example as given."""

    cdef const uint8_t[:, ::1] mask
    cdef Map matrix
    cdef Spread points
    cdef double x, y, area

    def __cinit__(self, mask, matrix):
        self.mask, self.matrix = np.ascontiguousarray(mask, bool).view(np.uint8), map_of(matrix)
        cdef const Py_ssize_t[::1] lengths = np.count_nonzero(mask, axis=1)
        cdef Py_ssize_t total = np.sum(lengths), row = 0, before = 0, column, passed
        cdef Spread pixels
        cdef int i
        if not total:
            raise ValueError("a region needs a mask that is not empty")
        # Rows are taken in proportion to their length, and the golden ratio spreads the points along them.
        for i in range(SAMPLES):
            while before + lengths[row] <= <Py_ssize_t> ((i + 0.5) * (<double> total / SAMPLES)):
                before, row = before + lengths[row], row + 1
            column, passed = -1, <Py_ssize_t> (fmod(i * GOLDEN, 1) * lengths[row])
            while passed >= 0:
                column += 1
                passed -= self.mask[row, column] != 0
            pixels.x[i], pixels.y[i] = column, row
        carry(self.matrix.m, &pixels, &self.points)
        self.x, self.y = middle_of(&self.points)
        self.area = total * fabs(self.matrix.m[0] * self.matrix.m[4] - self.matrix.m[1] * self.matrix.m[3])

    def nearest(self, matrix, int freedom):
        """The rigid (3), similarity (4) or affine (6) map that is nearest to a matrix over the mask,
        and the mean square of the distance between them."""
        cdef Spread images
        cdef Map given = map_of(matrix)
        carry(given.m, &self.points, &images)
        cdef double xx = 1e-9, xy = 0, yy = 1e-9, xu = 0, xv = 0, yu = 0, yv = 0, x, y, u, v, a, b, c, d, norm
        cdef (double, double) middle = middle_of(&self.points), centre = middle_of(&images)
        cdef int i
        for i in range(SAMPLES):
            x, y = self.points.x[i] - middle[0], self.points.y[i] - middle[1]
            u, v = images.x[i] - centre[0], images.y[i] - centre[1]
            xx, xy, yy = xx + x * x, xy + x * y, yy + y * y
            xu, xv, yu, yv = xu + x * u, xv + x * v, yu + y * u, yv + y * v
        if freedom == 6:
            norm = xx * yy - xy * xy
            a, b, c, d = yy * xu - xy * yu, xx * yu - xy * xu, yy * xv - xy * yv, xx * yv - xy * xv
        else:
            a, b, c, d = xu + yv, yu - xv, xv - yu, xu + yv
            norm = hypot(a, b) + 1e-9 if freedom == 3 else xx + yy
        a, b, c, d = a / norm, b / norm, c / norm, d / norm
        cdef Map fit
        x, y = centre[0] - a * middle[0] - b * middle[1], centre[1] - c * middle[0] - d * middle[1]
        fit.m = [a, b, x, c, d, y, 0, 0, 1]
        cdef double squares = 0
        for i in range(SAMPLES):
            u, v = through(fit.m, self.points.x[i], self.points.y[i])
            squares += (u - images.x[i]) ** 2 + (v - images.y[i]) ** 2
        return array_of(fit.m), squares / SAMPLES

    cdef inline bint holds(self, const Map *to_mask, double x, double y) noexcept:
        x, y = through(to_mask.m, x, y)
        x, y = rint(x), rint(y)
        if not (0 <= x < self.mask.shape[1] and 0 <= y < self.mask.shape[0]):
            return False
        return self.mask[<Py_ssize_t> y, <Py_ssize_t> x]


def places_of(list regions, list matrices):
    """For regions laid on one image, best first: the position of each one's leader. That is the first
    leader whose middle is within a third of their size of its own, and whose size is within a factor of
    1.5; or itself. A size is the root of an area."""
    cdef Py_ssize_t count = len(regions), i, j, hit
    if len(matrices) != count:
        raise ValueError("each region needs a matrix")
    boxes = np.empty((count, 4))
    cdef double[:, ::1] middles = boxes
    cdef double[::1] sizes = np.empty(count)
    cdef Region region
    cdef Map matrix
    cdef double x, y, u, v, s, t, smaller
    for i in range(count):
        region, matrix = <Region?> regions[i], map_of(matrices[i])
        x, y = through(matrix.m, region.x, region.y)
        u, v = through(matrix.m, region.x + 1, region.y)
        s, t = through(matrix.m, region.x, region.y + 1)
        sizes[i] = sqrt(region.area * fabs((u - x) * (t - y) - (v - y) * (s - x)))
        middles[i, 0], middles[i, 1], middles[i, 2], middles[i, 3] = x, y, x, y
    cdef BoxTree tree = BoxTree(boxes)
    cdef Box around
    found = np.arange(count)
    cdef Py_ssize_t[::1] leaders = found
    for i in range(count):
        x, y, s = middles[i, 0], middles[i, 1], sizes[i] / NEAR
        around = Box(x - s, y - s, x + s, y + s)
        for hit in range(tree.find(&around)):
            j = tree.found[hit]
            if j < leaders[i] and leaders[j] == j:
                u, v, smaller = x - middles[j, 0], y - middles[j, 1], fmin(sizes[i], sizes[j])
                if NEAR * NEAR * (u * u + v * v) < smaller * smaller and sizes[i] + sizes[j] < (1 + ALIKE) * smaller:
                    leaders[i] = j
    return found.tolist()


cdef class Overlay:
    """Regions laid on one image, each through its own matrix. They are named by their positions."""

    cdef tuple regions
    cdef uint8_t[::1] memory
    cdef Placed *placed
    cdef BoxTree tree

    def __cinit__(self, regions, list matrices):
        self.regions = tuple(regions)
        if len(self.regions) != len(matrices):
            raise ValueError("each region needs a matrix")
        self.memory = np.empty((len(matrices) + 1) * sizeof(Placed), np.uint8)
        self.placed = <Placed *> &self.memory[0]
        cdef Placed *each = self.placed
        cdef Region region
        cdef Map matrix
        cdef Py_ssize_t index
        cdef int i
        boxes = np.empty((len(matrices), 4))
        cdef double[:, ::1] bounds = boxes
        cdef Box *box
        for index in range(len(self.regions)):
            region, matrix = <Region?> self.regions[index], map_of(matrices[index])
            carry(matrix.m, &region.points, &each.points)
            each.to_mask = inverse(product(matrix.m, region.matrix.m).m)
            each.box, box = NOWHERE, &each.box
            for i in range(SAMPLES):
                box.left, box.right = min(box.left, each.points.x[i]), max(box.right, each.points.x[i])
                box.top, box.bottom = min(box.top, each.points.y[i]), max(box.bottom, each.points.y[i])
            (<Box *> &bounds[index, 0])[0] = each.box
            each += 1
        self.tree = BoxTree(boxes)

    cdef Placed *at(self, Py_ssize_t index) except NULL:
        if not 0 <= index < len(self.regions):
            raise IndexError("no such region")
        return self.placed + index

    def span(self, Py_ssize_t index):
        """The area of a region's bounding box."""
        cdef Box *own = &self.at(index).box
        return (own.right - own.left) * (own.bottom - own.top)

    def within(self, Py_ssize_t index, double width, double height):
        """The share of a region that lies inside an image of this size."""
        cdef Spread *points = &self.at(index).points
        cdef int inside = 0, i
        for i in range(SAMPLES):
            inside += -0.5 <= points.x[i] <= width - 0.5 and -0.5 <= points.y[i] <= height - 0.5
        return inside / <double> SAMPLES

    def near(self, Py_ssize_t index, others=None):
        """Those of the others, or else of all, whose bounding boxes meet this region's."""
        cdef Box *own = &self.at(index).box
        if others is None:
            return self.tree.meeting(own)
        return [other for other in others if meet(own, &self.at(other).box)]

    def under(self, Py_ssize_t index, double share):
        """The regions of which this one covers at least a share."""
        cdef Placed *own = self.at(index)
        cdef Region region = self.regions[index]
        cdef Py_ssize_t other
        cdef Spread *points
        cdef int covered, i
        found = []
        for other in self.tree.meeting(&own.box):
            covered, points = 0, &self.placed[other].points
            for i in range(SAMPLES):
                covered += region.holds(&own.to_mask, points.x[i], points.y[i])
            if covered >= share * SAMPLES:
                found.append(other)
        return found

    def covers(self, Py_ssize_t index, const double[:, :] points not None):
        """bool for each (x, y) of the image: whether it lies on a region."""
        cdef Placed *own = self.at(index)
        cdef Region region = self.regions[index]
        cdef Py_ssize_t i
        if points.shape[1] != 2:
            raise ValueError("points must be (x, y)")
        result = np.empty(points.shape[0], np.uint8)
        cdef uint8_t[::1] out = result
        for i in range(points.shape[0]):
            out[i] = region.holds(&own.to_mask, points[i, 0], points[i, 1])
        return result.view(bool)
