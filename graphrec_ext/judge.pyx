"""The judge's network (kernels/judge.c): is an example really where a map puts it?"""

import numpy as np

from libc.math cimport expf, fabs, fmax, fmin, hypot, log, sqrt
from libc.stdint cimport uint8_t
from libc.string cimport memcpy

from .maps cimport Map, array_of, inverse, map_of, product, through
from .simd cimport current_level
from .warp cimport Mipmap, gr_mipmap
from .weights cimport Layer, gr_layer

# A map's facts are clipped to the range that the network was trained on, and scaled to about unit spread.
cdef double SMALLEST = 16, USUAL = 80, LARGEST = 160, SIZE_GAIN = 2  # pixels of the frame's side
cdef double MOST_STRETCH = 0.6, STRETCH_GAIN = 6, MOST_TILT = 0.7, TILT_GAIN = 4
cdef double UPRIGHT_GAIN = 8  # the second measure of being upright falls to 0 at about 30 degrees
cdef double BACKGROUND_WEIGHT = 1e-3  # of a node's drift; enough to keep the fit from being singular

cdef extern from "judge.h" nogil:
    enum:
        GR_NODE, GR_MOST_SIDE, GR_MOST_WIDTH, GR_MOST_ENCODED, GR_CODE, GR_NODE_PLANES, GR_STATISTICS
        GR_EXTRAS, GR_FACTS, GR_HIDDEN, GR_VERDICTS, GR_LAYERS, GR_PATCH_PLANES, GR_PLANE
        GR_RESIDUES, GR_DETAIL_SIDE, GR_DETAIL_CELLS, GR_DETAIL_PLANES, GR_DETAIL_SUMS

    ctypedef struct gr_network:
        gr_layer layers[GR_LAYERS]
        const float *hidden
        const float *answer
        int side

    ctypedef struct gr_encoding:
        float nodes[GR_NODE_PLANES][GR_PLANE]
        float statistics[GR_STATISTICS]
        uint8_t pixels[1]

    ctypedef struct gr_pattern:
        pass

    ctypedef struct gr_agreement:
        uint8_t cells[1]
        float sums[GR_DETAIL_SUMS]

    ctypedef void (*gr_warp_t)(const gr_mipmap *, const double *, float *, int, int, int) noexcept nogil
    ctypedef void (*gr_make_pattern_t)(float *, const float *, int, gr_pattern *) noexcept nogil
    ctypedef void (*gr_agree_t)(const gr_pattern *, const gr_pattern *, gr_agreement *) noexcept nogil
    ctypedef void (*gr_cut_patch_t)(const gr_mipmap *, const double *, int, int, float *) noexcept nogil
    ctypedef void (*gr_standardise_t)(const float *, int, gr_encoding *) noexcept nogil
    ctypedef void (*gr_residues_t)(const uint8_t *, const uint8_t *, int, float *) noexcept nogil
    ctypedef void (*gr_encode_t)(const gr_network *, const float *, gr_encoding *) noexcept nogil
    ctypedef float (*gr_compare_t)(
        const gr_network *, const gr_encoding *, const gr_encoding *, const gr_agreement *, const float *, uint8_t *
    ) noexcept nogil
    gr_warp_t gr_warp(int level)
    gr_make_pattern_t gr_make_pattern(int level)
    gr_agree_t gr_agree(int level)
    gr_cut_patch_t gr_cut_patch(int level)
    gr_standardise_t gr_standardise(int level)
    gr_residues_t gr_residues(int level)
    gr_encode_t gr_encode(int level)
    gr_compare_t gr_compare(int level)

NODE, FACTS = GR_NODE, GR_FACTS
DETAIL_SIDE, DETAIL_PLANES, DETAIL_SUMS = GR_DETAIL_SIDE, GR_DETAIL_PLANES, GR_DETAIL_SUMS
LAYERS = {
    "edges": (4, 2), "cells": (3, 2), "features": (3, 1), "project": (1, 1), "mix": (1, 1), "down": (3, 2),
    "deep": (3, 1), "deeper": (3, 1), "top": (3, 2), "gather": (1, 1), "verdict": (1, 1),
}  # each one's size and stride
VERDICT_ZERO, VERDICT_LEVELS = 64, 8  # a verdict's byte for log-odds of 0, and its levels for each unit
DRIFT_UNITS = 2  # of those, for a drift of one node

cdef enum:
    OWN_FACTS = 4  # those of the example alone
    EVIDENCE = 4  # those that the caller gives for each candidate
    DRIFT = 4  # its first byte in a verdict
    MASK = 3  # planes of a patch
    INSIDE = 4


cdef check_side(int side):
    if side % 16 or not 0 < side <= GR_MOST_SIDE:
        raise ValueError(f"a patch's side must be a multiple of 16, up to {GR_MOST_SIDE}")


cdef int side_of(const uint8_t[:, :, ::1] verdicts) except -1:
    if verdicts.shape[0] < 2 or verdicts.shape[1] != verdicts.shape[0] or verdicts.shape[2] != GR_VERDICTS:
        raise ValueError("verdicts must be those of a square of nodes")
    return verdicts.shape[0]


cdef class Network:
    """Weights for patches of one side. `arrays` holds each of LAYERS, as `Layer` takes it, and the floats
    `hidden` and `answer` of kernels/judge.h. With one node for each cell of a `Pattern`, it reads detail too."""

    cdef gr_network network
    cdef readonly bint reads_detail
    cdef list held
    cdef const float[:, ::1] hidden
    cdef const float[::1] answer

    def __cinit__(self, int side, arrays):
        check_side(side)
        self.reads_detail = side == GR_NODE * GR_DETAIL_CELLS
        out = {name: len(arrays[name]) for name in LAYERS}
        compared = 3 * out["features"] + GR_EXTRAS + self.reads_detail * GR_DETAIL_PLANES
        inputs = (
            4, out["edges"], out["cells"], out["features"], compared, out["mix"],
            out["down"], out["deep"], out["deeper"], out["mix"] + out["deeper"], out["gather"],
        )
        if (
            max(*out.values(), *inputs) > GR_MOST_WIDTH or max(out["edges"], out["features"]) > GR_MOST_ENCODED
            or out["project"] != GR_CODE
        ):
            raise ValueError("a layer is too wide")
        self.held = [Layer(arrays, name, width, *LAYERS[name]) for name, width in zip(LAYERS, inputs)]
        for number in range(GR_LAYERS):
            self.network.layers[number] = (<Layer> self.held[number]).layer
        hidden, answer = (np.array(arrays[name], np.float32, order="C") for name in ("hidden", "answer"))
        pooled = out["deeper"] + out["top"] + 2 * GR_STATISTICS + GR_FACTS + GR_RESIDUES
        pooled += self.reads_detail * GR_DETAIL_SUMS
        if hidden.shape != (pooled + 1, GR_HIDDEN) or answer.shape != (GR_HIDDEN + 1,):
            raise ValueError("the last layers do not fit")
        self.hidden, self.answer = hidden, answer
        self.network.hidden, self.network.answer, self.network.side = &self.hidden[0, 0], &self.answer[0], side

    @property
    def side(self):
        return self.network.side


cdef class Frame:
    """Where the judge looks. `matrix` leads from a square about the origin, of side 1, to the example as
    given. `facts` are four numbers about the example, the first being 1 if it is compared in colour."""

    cdef Map unit
    cdef float own[OWN_FACTS]

    def __cinit__(self, matrix, facts):
        self.unit, self.own = map_of(matrix), facts

    cdef Map of_patch(self, int side) noexcept nogil:
        cdef Map square
        cdef double corner = (1.0 - side) / (2 * side)
        square.m = [1.0 / side, 0, corner, 0, 1.0 / side, corner, 0, 0, 1]
        return product(self.unit.m, square.m)

    cdef void cut(self, const gr_mipmap *image, const double *matrix, int side, float *planes) noexcept nogil:
        gr_cut_patch(current_level())(
            image, product(matrix, self.of_patch(side).m).m, 3 if self.own[0] else 1, side, planes
        )

    cdef void gather_facts(self, const double *matrix, const float *evidence, float *facts) noexcept nogil:
        """The example's own, the caller's, and the map's: its size in the image, its stretch, its
        perspective, and two measures of how upright it is. Each is of about unit spread."""
        cdef Map whole = product(matrix, self.unit.m)
        cdef double depth = whole.m[8], u = whole.m[2] / depth, v = whole.m[5] / depth
        cdef double a = matrix[0] - matrix[6] * u, b = matrix[1] - matrix[7] * u
        cdef double c = matrix[3] - matrix[6] * v, d = matrix[4] - matrix[7] * v
        cdef double length = hypot(a + d, b - c) + 1e-30, upright = (a + d) / length * (1 if depth > 0 else -1)
        cdef double area = fabs((a * d - b * c) * (self.unit.m[0] * self.unit.m[4] - self.unit.m[1] * self.unit.m[3]))
        memcpy(facts, self.own, sizeof(self.own))
        memcpy(facts + OWN_FACTS, evidence, EVIDENCE * sizeof(float))
        facts += OWN_FACTS + EVIDENCE
        facts[0] = SIZE_GAIN * log(fmin(fmax(sqrt(area) / fabs(depth), SMALLEST), LARGEST) / USUAL)
        facts[1] = STRETCH_GAIN * fmin(hypot(a - d, b + c) / length, MOST_STRETCH)
        facts[2] = TILT_GAIN * fmin(hypot(whole.m[6], whole.m[7]) / fabs(depth), MOST_TILT)
        facts[3], facts[4] = upright, fmax(0, 1 - UPRIGHT_GAIN * (1 - upright))

    def patch(self, Mipmap image not None, matrix, int side):
        """float32 (5, side, side): an image in this frame, given the map from the example to it. The
        mask's plane is zero."""
        check_side(side)
        result = np.zeros((GR_PATCH_PLANES, side, side), np.float32)
        cdef float[:, :, ::1] planes = result
        self.cut(&image.image, product(image.to_pixels.m, map_of(matrix).m).m, side, &planes[0, 0, 0])
        return result

    def facts(self, matrix, evidence):
        """float32: all that `weigh` tells the network beside the patches."""
        cdef float given[EVIDENCE]
        cdef float facts[GR_FACTS]
        given = evidence
        self.gather_facts(map_of(matrix).m, given, facts)
        return np.array(facts, np.float32)

    def verdicts_at(self, const uint8_t[:, :, ::1] verdicts not None, const double[:, :] points not None):
        """(3, points): for places in the example as given, the probabilities that each is object and
        not background; and if so, that the image shows it there, and that something hides it."""
        cdef int nodes = side_of(verdicts), k, row, column
        if points.shape[1] != 2:
            raise ValueError("points must be (x, y)")
        result = np.empty((3, points.shape[0]))
        cdef double[:, ::1] out = result
        cdef Map to_nodes = inverse(self.of_patch(nodes).m)
        cdef double x, y, upper, lower, zero = VERDICT_ZERO, levels = VERDICT_LEVELS
        cdef double odds[DRIFT]
        cdef Py_ssize_t i
        for i in range(points.shape[0]):
            x, y = through(to_nodes.m, points[i, 0], points[i, 1])
            x, y = fmin(fmax(x, 0), nodes - 1.001), fmin(fmax(y, 0), nodes - 1.001)
            row, column = <int> y, <int> x
            x, y = x - column, y - row
            for k in range(DRIFT):
                upper = (1 - x) * verdicts[row, column, k] + x * verdicts[row, column + 1, k]
                lower = (1 - x) * verdicts[row + 1, column, k] + x * verdicts[row + 1, column + 1, k]
                odds[k] = expf(((1 - y) * upper + y * lower - zero) / levels)
            out[0, i] = odds[0] / (1 + odds[0])
            out[1, i], out[2, i] = odds[1] / (odds[1] + odds[2] + odds[3]), odds[2] / (odds[1] + odds[2] + odds[3])
        return result

    def correction(self, const uint8_t[:, :, ::1] verdicts not None):
        """3 x 3, to go before a map: the affine map that best follows the drifts of the object's nodes."""
        cdef int nodes = side_of(verdicts), row, column, i, j
        cdef Map normal, moved, to_example = self.of_patch(nodes)
        cdef double weight, zero = VERDICT_ZERO, levels = VERDICT_LEVELS * DRIFT_UNITS
        cdef double here[3]
        cdef double there[3]
        normal.m = [0, 0, 0, 0, 0, 0, 0, 0, 0]
        moved = normal
        for row in range(nodes):
            for column in range(nodes):
                weight, here = 1 if verdicts[row, column, 0] > zero else BACKGROUND_WEIGHT, [column, row, 1]
                for i in range(3):
                    there[i] = here[i] + ((verdicts[row, column, DRIFT + i] - zero) / levels if i < 2 else 0)
                    for j in range(3):
                        normal.m[3 * i + j] += weight * here[i] * here[j]
                        moved.m[3 * i + j] += weight * there[i] * here[j]
        moved = product(to_example.m, product(product(moved.m, inverse(normal.m).m).m, inverse(to_example.m).m).m)
        moved.m[6], moved.m[7], moved.m[8] = 0, 0, 1
        return array_of(moved.m)


cdef class Pattern:
    """An example's fine detail (kernels/detail.c), from its luma in its frame, and from how much each pixel
    counts at half that side."""

    cdef Frame frame
    cdef gr_pattern pattern

    def __cinit__(self, Frame frame not None, luma, const float[:, ::1] known not None):
        cdef float[:, ::1] spare = np.array(luma, np.float32, order="C")
        if np.shape(spare) != (GR_DETAIL_SIDE,) * 2 or np.shape(known) != (GR_DETAIL_SIDE // 2,) * 2:
            raise ValueError(f"a pattern is a square of {GR_DETAIL_SIDE} pixels")
        self.frame = frame
        gr_make_pattern(current_level())(&spare[0, 0], &known[0, 0], True, &self.pattern)

    cdef void agree(
        self, const gr_mipmap *image, const double *matrix, const float *inside, gr_agreement *out
    ) noexcept nogil:
        cdef float luma[GR_DETAIL_SIDE * GR_DETAIL_SIDE]
        cdef gr_pattern seen
        cdef int level = current_level(), side = GR_DETAIL_SIDE
        gr_warp(level)(image, product(matrix, self.frame.of_patch(side).m).m, luma, 1, side, side)
        gr_make_pattern(level)(luma, inside, False, &seen)
        gr_agree(level)(&self.pattern, &seen, out)

    def agreement(self, Mipmap image not None, matrix):
        """What `weigh` tells the network of the detail under a map: uint8 (cells, cells, planes), and the sums."""
        cdef const float[:, ::1] inside = self.frame.patch(image, matrix, GR_DETAIL_SIDE // 2)[INSIDE]
        cdef gr_agreement found
        self.agree(&image.image, product(image.to_pixels.m, map_of(matrix).m).m, &inside[0, 0], &found)
        cells = np.array(<uint8_t[:GR_DETAIL_CELLS, :GR_DETAIL_CELLS, :GR_DETAIL_PLANES]> &found.cells[0])
        return cells, np.array(found.sums, np.float32)


cdef class Sample:
    """An example as one network sees it, from its patch in its frame, and its pattern if that reads detail."""

    cdef Network network
    cdef readonly Frame frame
    cdef readonly Pattern pattern
    cdef const float[:, ::1] mask
    cdef gr_encoding encoding

    def __cinit__(
        self, Network network not None, Frame frame not None, const float[:, :, ::1] patch not None, Pattern pattern
    ):
        if network.reads_detail == (pattern is None):
            raise ValueError("a pattern goes with a network that reads detail")
        if patch.shape[0] != GR_PATCH_PLANES or not patch.shape[1] == patch.shape[2] == network.network.side:
            raise ValueError("the patch does not fit the network")
        self.network, self.frame, self.pattern, self.mask = network, frame, pattern, np.array(patch[MASK])
        with nogil:
            gr_encode(current_level())(&network.network, &patch[0, 0, 0], &self.encoding)

    @property
    def side(self):
        return self.network.network.side

    @property
    def nbytes(self):
        return sizeof(gr_encoding) + self.mask.nbytes + self.network.reads_detail * sizeof(gr_pattern)

    cdef float weigh(
        self, const gr_mipmap *image, const double *to_pixels, const double *matrix, const float *evidence,
        const float *hidden, uint8_t *verdicts,
    ) noexcept nogil:
        cdef float planes[GR_PATCH_PLANES * GR_MOST_SIDE * GR_MOST_SIDE]
        cdef float facts[GR_FACTS]
        cdef gr_encoding seen
        cdef gr_agreement detail
        cdef bint reads_detail = self.network.reads_detail
        cdef const gr_network *network = &self.network.network
        cdef int plane = network.side * network.side, i
        self.frame.cut(image, product(to_pixels, matrix).m, network.side, planes)
        memcpy(planes + MASK * plane, &self.mask[0, 0], plane * sizeof(float))
        for i in range(plane if hidden else 0):
            planes[INSIDE * plane + i] *= 1 - hidden[i]
        self.frame.gather_facts(matrix, evidence, facts)
        gr_encode(current_level())(network, planes, &seen)
        if reads_detail:
            self.pattern.agree(image, product(to_pixels, matrix).m, planes + INSIDE * plane, &detail)
        return gr_compare(current_level())(
            network, &self.encoding, &seen, &detail if reads_detail else NULL, facts, verdicts
        )


def weigh(
    samples, Mipmap image not None, const double[:, :, ::1] matrices not None,
    const float[:, ::1] evidence not None, bint with_verdicts=False, const float[:, :, ::1] hidden=None,
):
    """For samples of one network, each with its map to the image and four numbers of evidence: float32
    log-odds, and uint8 (samples, nodes, nodes, 6) verdicts, which are empty unless asked for. What
    `hidden` (samples, side, side) covers of each patch counts as outside the image."""
    cdef tuple held = tuple(samples)
    cdef Py_ssize_t count = len(held), i
    cdef int nodes = (<Sample?> held[0]).network.network.side // GR_NODE if count else 1
    if not (
        matrices.shape[0] == evidence.shape[0] == count and matrices.shape[1] == matrices.shape[2] == 3
        and evidence.shape[1] == EVIDENCE
    ):
        raise ValueError("each sample needs a 3 x 3 matrix and four numbers of evidence")
    cdef bint hides = hidden is not None
    if hides and np.shape(hidden) != (count, GR_NODE * nodes, GR_NODE * nodes):
        raise ValueError("what is hidden must be given for each patch")
    cdef uint8_t[::1] memory = bytearray((count + 1) * sizeof(void *))
    cdef void **jobs = <void **> &memory[0]
    for i in range(count):
        if (<Sample?> held[i]).network is not (<Sample> held[0]).network:
            raise ValueError("the samples must be of one network")
        jobs[i] = <void *> held[i]
    odds, seen = np.empty(count, np.float32), np.empty((count * with_verdicts, nodes, nodes, GR_VERDICTS), np.uint8)
    cdef float[::1] answers = odds
    cdef uint8_t[:, :, :, ::1] verdicts = seen
    with nogil:
        for i in range(count):
            answers[i] = (<Sample> jobs[i]).weigh(
                &image.image, image.to_pixels.m, &matrices[i, 0, 0], &evidence[i, 0],
                &hidden[i, 0, 0] if hides else NULL, &verdicts[i, 0, 0, 0] if with_verdicts else NULL,
            )
    return odds, seen


def standardise(const float[:, :, :, ::1] patches not None):
    """The network's inputs for patches of (5, side, side): uint8 (side + 2, side + 2, 4) with a
    border, float32 (5, nodes, nodes) and four statistics for each."""
    cdef Py_ssize_t count = patches.shape[0], i
    cdef int side = patches.shape[2], nodes = side // GR_NODE
    cdef gr_encoding encoding
    check_side(side)
    if patches.shape[1] != GR_PATCH_PLANES or patches.shape[3] != side:
        raise ValueError("a patch has five square planes")
    results = (
        np.empty((count, side + 2, side + 2, 4), np.uint8), np.empty((count, GR_NODE_PLANES, GR_PLANE), np.float32),
        np.empty((count, GR_STATISTICS), np.float32),
    )
    cdef uint8_t[:, :, :, ::1] inputs = results[0]
    cdef float[:, :, ::1] planes = results[1]
    cdef float[:, ::1] statistics = results[2]
    with nogil:
        for i in range(count):
            gr_standardise(current_level())(&patches[i, 0, 0, 0], side, &encoding)
            memcpy(&inputs[i, 0, 0, 0], encoding.pixels, (side + 2) * (side + 2) * 4)
            memcpy(&planes[i, 0, 0], encoding.nodes, sizeof(encoding.nodes))
            memcpy(&statistics[i, 0], encoding.statistics, sizeof(encoding.statistics))
    spaced = results[1][..., : nodes * (nodes + 2)].reshape(count, GR_NODE_PLANES, nodes, nodes + 2)
    return results[0], spaced[..., :nodes], results[2]


def residues(const uint8_t[:, :, :, ::1] examples not None, const uint8_t[:, :, :, ::1] seen not None):
    """float32 (patches, 2): how far each pair of those inputs is from equal."""
    cdef Py_ssize_t i
    check_side(seen.shape[1] - 2)
    if not np.shape(examples) == np.shape(seen) == (seen.shape[0], seen.shape[1], seen.shape[1], 4):
        raise ValueError("the inputs must be squares of one size")
    result = np.empty((seen.shape[0], GR_RESIDUES), np.float32)
    cdef float[:, ::1] out = result
    for i in range(seen.shape[0]):
        gr_residues(current_level())(&examples[i, 0, 0, 0], &seen[i, 0, 0, 0], seen.shape[1] - 2, &out[i, 0])
    return result
