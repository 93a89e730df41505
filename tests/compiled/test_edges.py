"""The dense search, and the fit of poses to edges."""

import numpy as np
import pytest
from compiled.wild import spoiled, texture
from graphrec_plugins.flat.filters import sampled, sobel
from graphrec_plugins.flat.pyramids import pyramid_of
from graphrec_plugins.flat.template import template_of
from scipy import ndimage

from graphrec import geometry
from graphrec.api import Cutout
from graphrec_ext import claims, edges
from graphrec_ext.probes import TAPS, Levels

RNG = np.random.default_rng(0)
GREY = texture(RNG, 75, 139, 1)[..., 0].copy()
TEMPLATE = template_of(Cutout(GREY[10:60, 30:90, None].copy(), np.ones((50, 60), bool), np.eye(3)))
HOME = geometry.shift(*TEMPLATE.anchor + np.array([30, 10]))


def bank_of(points, bar, turns=(0,)):
    poses = np.zeros(len(points), edges.POSE)
    poses["turn"], poses["stages"], poses["perfect"] = turns, edges.MOST_POINTS // edges.STAGE, 1000
    poses["bars"], poses["bars"][:, -1] = -30000, bar
    return edges.Bank(poses, points)


def random_points(count):
    points = np.random.default_rng(1).integers(-15, 16, (count, edges.MOST_POINTS, 4), np.int16)
    points[..., 2:] //= 2
    return points


@pytest.mark.parametrize("width", [1, 33, 101])
def test_mixing_and_halving(level, width):
    colours = RNG.integers(256, size=(7, width, 3), dtype=np.uint8)
    grey = edges.mix(colours, (19, 38, 7))
    assert np.array_equal(grey, (colours @ np.array([19, 38, 7]) + 32) // 64)
    smooth = ndimage.correlate(
        grey.astype(int), np.outer([1, 3, 3, 1], [1, 3, 3, 1]), mode="nearest", origin=-1
    )
    assert np.array_equal(edges.reduce(grey), (smooth[::2, ::2] + 32) // 64)


@pytest.mark.parametrize("doubled", [False, True])
def test_a_field_holds_soft_unit_gradients(level, doubled):
    gradient = sobel(GREY)
    expected = edges.UNIT * (gradient / np.sqrt(np.abs(gradient) ** 2 + 2**2)) ** (1 + doubled)
    vectors = edges.Field(GREY, bank_of(random_points(1), 0), doubled, 2).vectors()
    assert np.abs(vectors - np.dstack([expected.real, expected.imag])).max() <= 0.501


def test_peaks_are_the_local_maxima_of_the_sums(level):
    points, bar = random_points(2), 1200
    field = edges.Field(GREY, bank_of(points, bar, (0, 9)), False, 1)
    padded, expected = np.pad(field.vectors(), [(16, 16), (16, 16), (0, 0)]), set()
    for pose, each in enumerate(points.astype(int)):
        sums = sum(padded[15 + y : 92 + y, 15 + x : 156 + x] @ (u, v) for x, y, u, v in each)
        tie_broken = sums - np.arange(sums.size).reshape(sums.shape) / sums.size
        peaks = ((tie_broken == ndimage.maximum_filter(tie_broken, 3)) & (sums > bar))[1:-1, 1:-1]
        expected |= {(x, y, pose, sums[y + 1, x + 1]) for y, x in np.argwhere(peaks)}
    found = np.concatenate([field.peaks(-5, 40), field.peaks(40, 999)])
    assert len(expected) > 50
    assert sorted((x, y, pose, round(score * 1000)) for x, y, pose, score in found.tolist()) == sorted(
        expected
    )


def test_of_neighbouring_turns_only_the_best_is_a_peak(level):
    points = random_points(1).repeat(2, axis=0)
    alone = edges.Field(GREY, bank_of(points[:1], 1200), False, 1).peaks(0, 75)
    assert np.array_equal(edges.Field(GREY, bank_of(points, 1200, (0, 1)), False, 1).peaks(0, 75), alone)


def settle(poses, steps, table=TEMPLATE.probes[-1].table):
    return Levels(pyramid_of(GREY)).settle(
        table, TEMPLATE.probes[-1].spacing, TEMPLATE.radius, poses, steps, 0, False, True, 0.5, 2
    )


def test_a_probes_share_follows_its_correlation_and_gain(level):
    probes, pose = TEMPLATE.probes[-1], HOME @ geometry.shift(0.9, -0.6) @ geometry.turn(3)
    contrast, window, shape = (
        probes.table[6],
        probes.table[9 : 9 + TAPS],
        probes.table[9 + TAPS : 9 + 2 * TAPS],
    )
    taps = [
        geometry.apply(pose, probes.xy + k * probes.spacing * probes.normals)
        for k in np.arange(TAPS) - TAPS // 2
    ]
    seen = sampled(
        pyramid_of(GREY)[int(np.log2(probes.spacing))], (np.array(taps) + 0.5) / probes.spacing - 0.5
    )
    seen -= (window * seen).sum(axis=0)
    product = (shape * seen).sum(axis=0)
    found = probes.weights * ((product / np.sqrt((window * seen**2).sum(axis=0)) - 0.6) / 0.3).clip(0, 1)
    gains = np.log(np.maximum(product / contrast, 1e-3))
    agreement = ((1.1 - np.abs(gains - found @ gains / found.sum())) / 0.7).clip(0, 1)
    assert settle([pose], 0)[2][0] == pytest.approx(found * agreement, abs=2e-5)


def test_a_pose_settles_where_its_example_was_cut(level):
    (pose,), (score,), _ = settle(
        [HOME @ geometry.shift(0.7, -0.5) @ geometry.turn(1.5) @ np.diag([1.02, 1.02, 1])], 8
    )
    assert pose == pytest.approx(HOME, abs=0.02) and score > 0.99


def test_no_pose_or_probe_is_too_wild(level):
    poses, table = spoiled(RNG, np.tile(HOME, (100, 1, 1))), TEMPLATE.probes[-1].table
    assert len(settle(poses, 3)[0]) == len(settle(poses, 3, spoiled(RNG, table))[0]) == 100
    with pytest.raises(ValueError, match="table"):
        settle(poses, 3, table[:, :8].copy())


def test_a_pose_is_owned_by_the_leader_that_explains_its_edges():
    poses = np.array(
        [HOME, HOME @ geometry.shift(1, 0), HOME @ geometry.shift(58, 0), HOME @ geometry.shift(900, 0)]
    )
    shares = [TEMPLATE.probes[TEMPLATE.scored].weights] * 4
    assert claims.owners([TEMPLATE.edges] * 4, poses, shares, 0.5, False) == (
        [0, 0, 2, 3],
        {0: [], 2: [0], 3: []},
    )
    assert claims.distinct(poses, TEMPLATE.radius, 1.5) == [0, 2, 3]
