"""The comparisons of a copy's pixels with its example's, and the outlines of masks."""

import numpy as np
import pytest
from compiled.wild import spoiled, texture
from graphrec_plugins.flat.filters import smoothed
from graphrec_plugins.flat.reference import ZONE, reference_of
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage

from graphrec import geometry
from graphrec.api import Cutout, pixels
from graphrec_ext import patches, residuals
from graphrec_ext.contours import contours

RNG = np.random.default_rng(0)
PICTURE = texture(RNG, 40, 48)
REFERENCE = reference_of(Cutout(PICTURE, np.ones((40, 48), bool), np.eye(3)))


def compare(seen, ignored=None):
    return residuals.residuals(REFERENCE.planes, REFERENCE.samples, REFERENCE.contrast, seen, ignored)


def test_the_residual_is_what_light_cannot_explain(level):
    stain = np.zeros((40, 48), np.float32)
    stain[10:14, 20:25] = 0.3
    seen = pixels.planes(PICTURE) * np.float32(0.7)
    seen[0] = seen[0] * np.linspace(0.95, 1.05, 48) + 0.1 + stain
    misfit, (excess, misses) = compare(seen)
    expected = smoothed(stain) / (0.7 * REFERENCE.contrast) * (REFERENCE.planes[ZONE] > 0)
    assert misses == pytest.approx(expected, abs=0.02, rel=0.08)
    assert (excess[11:13, 21:24] > 1).all() and not (excess[expected == 0] > 0.3).any()
    assert misfit == pytest.approx(np.square((expected - 0.1).clip(0, 0.5))[1:-1, 1:-1].mean(), rel=0.15)
    assert compare(seen, ndimage.maximum_filter(stain, 3) * 3)[1][0].max() < 0.3


def test_blobs_are_the_pieces_that_have_enough_sure_pixels():
    planes = np.stack(
        [ndimage.gaussian_filter(RNG.normal(size=(40, 48)), 1) * 3, RNG.random((40, 48))]
    ).astype("f4")
    pieces, count = ndimage.label(planes[0] > 0.7, np.ones((3, 3)))
    expected = [
        (x.min() + 5, y.min(), x.max() + 5, y.max(), len(x), planes[1][y, x].sum())
        for y, x in (np.nonzero(pieces == n + 1) for n in range(count))
        if (planes[0][y, x] > 1).sum() >= 3
    ]
    assert 3 < len(expected) < count
    assert np.array(sorted(residuals.blobs(planes, geometry.shift(5, 0), 0.7, 3))) == pytest.approx(
        np.array(sorted(expected))
    )


def worst(example, seen, reach=0, either=False, limit=np.inf):
    planes = np.stack([np.ones_like(example), example])
    framed = np.pad(seen, patches.MARGIN, "edge")[None]
    return patches.worst_patch(
        planes, framed, (reach, reach > 1, 0.7, 1.3, either, 0.3, 0.2, np.inf, 1), limit
    )[0]


def test_the_worst_cell_has_the_least_error_of_its_patches(level):
    example = pixels.planes(PICTURE)[0]
    seen = (0.9 * example + RNG.normal(0, 0.04, example.shape)).astype(np.float32)
    own, other = (sliding_window_view(each, (8, 8))[::4, ::4] for each in (example, seen))
    own, other = (each - each.mean(axis=(2, 3), keepdims=True) for each in (own, other))
    gains = ((own * other).sum(axis=(2, 3)) / (own * own).sum(axis=(2, 3))).clip(0.7, 1.3)
    misses = smoothed(np.pad(other - gains[..., None, None] * own, [(0, 0), (0, 0), (1, 1), (1, 1)]))[
        ..., 1:-1, 1:-1
    ]
    errors = np.abs(misses).max(axis=(2, 3)) / (0.2 * np.maximum(gains * np.ptp(own, axis=(2, 3)), 0.3))
    cells = sliding_window_view(np.pad(errors, 1, constant_values=np.inf), (2, 2)).min(axis=(2, 3))
    assert worst(example, seen) == pytest.approx(cells.max(), rel=1e-4)
    assert 0.1 < worst(example, seen, limit=0.1) <= cells.max() + 1e-4


def test_patches_may_move_and_change_sign_only_if_allowed(level):
    example = np.pad(pixels.planes(PICTURE)[0], 4, constant_values=0.5)
    moved = np.roll(example, 1, axis=1)
    assert worst(example, moved, reach=1) == pytest.approx(0.3, abs=0.01) and worst(example, moved) > 1
    assert worst(example, 1 - example, either=True) < 0.01 and worst(example, 1 - example) > 1


def test_no_pixel_is_too_wild(level):
    seen = spoiled(RNG, pixels.planes(PICTURE))
    assert compare(seen)[1].shape == (2, 40, 48)
    assert not worst(spoiled(RNG, seen[1]), seen[0], reach=2) < 0
    with pytest.raises(ValueError, match="size"):
        compare(seen[:, 1:].copy())
    with pytest.raises(ValueError, match="far"):
        worst(seen[0], seen[0], reach=3)


def test_contours_enclose_exactly_a_masks_pixels():
    mask = PICTURE[..., 0] > 110
    areas = [
        np.sum(x * np.roll(y, -1) - y * np.roll(x, -1)) / 2 for x, y in (each.T for each in contours(mask, 0))
    ]
    assert sum(areas) == mask.sum() and min(areas) < 0
    (square,) = contours(np.ones((3, 5), bool), 0.8)
    assert square.tolist() == [[-0.5, -0.5], [4.5, -0.5], [4.5, 2.5], [-0.5, 2.5]]
