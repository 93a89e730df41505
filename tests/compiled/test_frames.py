import numpy as np
import pytest

from graphrec import geometry
from graphrec.api import FrameTable
from graphrec_ext import ranges
from graphrec_ext.frames import frames

MATRICES = [geometry.shift(5, 6) @ geometry.turn(40), np.eye(3), geometry.stretch(2, 2)]


@pytest.mark.parametrize("counts", [[2, 0, 3], [0, 0, 0], [400, 1, 300]])
@pytest.mark.parametrize("turned", [False, True])
def test_each_run_of_features_goes_through_its_own_matrix(counts, turned):
    rng, total = np.random.default_rng(0), sum(counts)
    xy, members = rng.uniform(0, 99, (20, 2)).astype("f4"), rng.integers(20, size=(total, 3), dtype="i4")
    angles = rng.uniform(-7, 7, total).astype("f4") * turned
    matrices = np.repeat(MATRICES, counts, axis=0)
    places = np.einsum("fij,fj->fi", matrices[:, :2, :2], xy[members].mean(axis=1)) + matrices[:, :2, 2]
    along = np.einsum("fij,jf->fi", matrices[:, :2, :2], [np.cos(angles), np.sin(angles)])
    got = frames(xy, members, angles if turned else None, MATRICES, counts)
    np.testing.assert_allclose(got, np.hstack([places, along]), atol=1e-4)


@pytest.mark.parametrize(
    ("member", "counts"), [(1, [1, 1, 0]), (-1, [1, 1, 0]), (0, [1, 0, 0]), (0, [3, -1, 0])]
)
def test_members_and_counts_that_do_not_fit_are_refused(member, counts):
    with pytest.raises(ValueError):
        frames(np.zeros((1, 2), "f4"), np.full((2, 1), member, "i4"), None, MATRICES, counts)


@pytest.mark.parametrize("counts", [[1], [0, 300, 0, 0, 1, 40, 0], [7] * 99])
def test_a_table_gives_each_features_example_and_its_frame_to_half_a_step(counts):
    rng, owners = np.random.default_rng(1), np.repeat(np.arange(len(counts)), counts)
    extents = rng.uniform(1, 999, (len(counts), 4))[owners]
    exact = np.float32(rng.uniform(-0.3, 0.7, extents.shape) * extents)
    table, asked = FrameTable.of(exact, counts), rng.integers(len(exact), size=500, dtype="i4")
    found, rounded = table.take(asked)
    assert (found == owners[asked]).all() and (np.abs(rounded - exact[asked]) <= extents[asked] / 509).all()
    first = np.arange(len(counts)) < len(counts) // 2
    np.testing.assert_equal(
        FrameTable.join([table.only(first), table.only(~first)]).take(asked), (found, rounded)
    )
    for feature in (-1, len(exact)):
        with pytest.raises(ValueError):
            table.take(np.int32([feature]))
    with pytest.raises(ValueError):
        FrameTable.of(exact[1:], counts)


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf, 2.0**51, -3e38])
def test_one_immoderate_value_is_seen_anywhere(level, value):
    values = np.linspace(-2e15, 2e15, 131, dtype="f4")
    assert ranges.moderate(values) and ranges.moderate(values[:0])
    for at in range(len(values)):
        assert not ranges.moderate(np.where(np.arange(131) == at, np.float32(value), values))
