import numpy as np
import pytest
from compiled.wild import spoiled

from graphrec_ext.lists import Lists, narrow, project, quantise, search, sums, widen

LENGTH = 200


def search_in(segments, codes, probes, count):
    return search([(segments, count)], codes, probes)


def unit_codes(rng, count, width):
    return quantise(rng.normal(size=(count, width)).astype("f4"), np.zeros(width, "f4"))


def filled(rng, count, width, lists):
    """The arguments of `pack`."""
    list_ids = rng.integers(lists, size=count, dtype="i4")
    return unit_codes(rng, count, width), np.arange(count, dtype="i4"), list_ids, lists


@pytest.mark.parametrize("width", [16, 48, 256])
def test_codes_are_scaled_to_one_length(level, width):
    rng = np.random.default_rng(width)
    rows, offset = rng.normal(size=(37, width)).astype("f4"), rng.normal(size=width).astype("f4")
    rows[0], rows[1, 3] = offset, 1000
    centred = rows - offset
    expected = LENGTH * centred / (np.linalg.norm(centred, axis=1, keepdims=True) + 1e-20)
    np.testing.assert_allclose(quantise(rows, offset), expected.clip(-127, 127), atol=0.501)


@pytest.mark.parametrize(
    ("count", "width", "dimensions"), [(0, 5, 16), (1, 1, 32), (37, 144, 48), (9, 333, 256)]
)
def test_a_projection_is_the_code_of_a_product(level, count, width, dimensions):
    rng = np.random.default_rng(count)
    rows, matrix, offset = (
        rng.normal(size=shape).astype("f4") for shape in ((count, width), (width, dimensions), dimensions)
    )
    codes = project(rows, matrix, offset)
    np.testing.assert_allclose(codes, quantise(rows @ matrix, offset), atol=1)
    np.testing.assert_array_equal(project(rows[3:], matrix, offset), codes[3:])


def test_each_level_searches_the_lists_that_the_one_before_found(level):
    rng = np.random.default_rng(6)
    first, second, third = (
        Lists.pack(*filled(rng, n, 32, lists)) for n, lists in ((9, 1), (50, 9), (999, 50))
    )
    asked = unit_codes(rng, 21, 32)
    probes = np.zeros((21, 1), "i4")
    for lists, count in (levels := [((first,), 12), ((second,), 5), ((third,), 3)]):
        probes, cosines = search_in(lists, asked, probes, count)
    np.testing.assert_array_equal(search(levels, asked), (probes, cosines))


@pytest.mark.parametrize("count", [0, 1, 16, 17, 333])
def test_packing_keeps_every_code_in_order(count):
    codes, ids, list_ids, lists = filled(np.random.default_rng(count), count, 32, 5)
    order = np.argsort(list_ids, kind="stable")
    for got, given in zip(
        Lists.pack(codes, ids, list_ids, lists).unpack(), (codes, ids, list_ids), strict=True
    ):
        np.testing.assert_array_equal(got, given[order])
    np.testing.assert_array_equal(sums(codes, list_ids, lists), np.eye(lists)[list_ids].T @ codes)


@pytest.mark.parametrize(
    ("entries", "width", "lists", "queries"),
    [(0, 16, 1, 3), (1, 16, 3, 1), (15, 32, 1, 7), (200, 64, 9, 23), (999, 256, 4, 6), (50, 48, 2, 0)],
)
def test_search_finds_the_best_entry_of_each_lane(level, entries, width, lists, queries):
    rng = np.random.default_rng(entries)
    codes, ids, list_ids, _ = filled(rng, entries, width, lists)
    asked = unit_codes(rng, queries, width)
    probes = rng.integers(-1, lists + 1, (queries, 3), dtype="i4")  # some name no list, and some repeat
    found, similarities = search_in([Lists.pack(codes, ids, list_ids, lists)], asked, probes, 9)

    cosines = 2 * ((asked.astype(int) + 1) // 2) @ codes.T / LENGTH**2  # a query loses its lowest bit
    lanes = np.array([np.count_nonzero(list_ids[:n] == list_ids[n]) % 16 for n in range(entries)])
    for row in range(queries):
        probed = np.isin(list_ids, probes[row])
        best = [cosines[row, probed & (lanes == lane)].max() for lane in set(lanes[probed])]
        expected, real = sorted(best, reverse=True)[:9], found[row, : len(best)]
        np.testing.assert_allclose(similarities[row, : len(best)], expected, atol=1e-6)
        np.testing.assert_allclose(cosines[row, real], expected, atol=1e-6)
        assert probed[real].all() and (found[row, len(best) :] == -1).all()


def test_the_nearest_entry_is_that_of_brute_force_however_the_lists_are_split(level):
    rng = np.random.default_rng(7)
    codes, ids, list_ids, lists = filled(rng, 700, 64, 6)
    parts = [np.s_[:500], np.s_[500:501], np.s_[501:]]
    segments = [Lists.pack(codes[part], ids[part], list_ids[part], lists) for part in parts]
    asked = quantise((codes + rng.normal(0, 8, codes.shape)).astype("f4"), np.zeros(64, "f4"))
    found, similarities = search_in(segments, asked, np.tile(np.arange(lists, dtype="i4"), (700, 1)), 1)
    cosines = asked.astype(float) @ codes.T / LENGTH**2
    np.testing.assert_array_equal(found[:, 0], cosines.argmax(axis=1))
    np.testing.assert_allclose(similarities[:, 0], cosines.max(axis=1), atol=0.03)


@pytest.mark.parametrize("width", [16, 48, 256])
def test_the_most_alike_and_unlike_codes_do_not_overflow(level, width):
    rows = np.tri(width, dtype="f4")  # from one spike to flat
    codes = quantise(np.vstack([rows, -rows]), np.zeros(width, "f4"))
    own = np.arange(2 * width, dtype="i4")
    lists = Lists.pack(codes, own, own, len(own))
    for probes in (own, np.roll(own, width)):
        found, similarities = search_in([lists], codes, probes[:, None], 1)
        products = (((codes.astype(int) + 1) // 2) * codes[probes]).sum(axis=1)
        np.testing.assert_array_equal(found[:, 0], probes)
        np.testing.assert_allclose(similarities[:, 0], 2 * products / LENGTH**2, atol=1e-6)


@pytest.mark.parametrize(("count", "width"), [(0, 16), (1, 16), (333, 48), (40, 256)])
def test_narrowed_codes_err_little_and_least_along_themselves(level, count, width):
    codes = unit_codes(np.random.default_rng(width), count, width)
    errors = widen(narrow(codes)) - codes.astype(float)
    assert np.linalg.norm(errors, axis=1).sum() <= 0.13 * LENGTH * count
    assert np.abs((errors * codes).sum(axis=1)).sum() <= 0.01 * LENGTH**2 * count
    np.testing.assert_array_equal(narrow(codes[3:]), narrow(codes)[3:])


@pytest.mark.parametrize("width", [16, 48, 256])
def test_narrowed_lists_answer_as_the_codes_that_they_stand_for(level, width):
    rng = np.random.default_rng(width)
    codes, *rest = filled(rng, 500, width, 7)
    halves, asked = narrow(codes), unit_codes(rng, 23, width)
    probes = rng.integers(7, size=(23, 2), dtype="i4")
    found, similarities = search_in([Lists.pack(halves, *rest, 4)], asked, probes, 5)
    expected, cosines = search_in([Lists.pack(widen(halves), *rest)], asked, probes, 5)
    np.testing.assert_array_equal(found, expected)
    np.testing.assert_allclose(similarities, cosines, atol=5e-4)


@pytest.mark.parametrize("bits", [4, 8])
def test_merged_lists_are_those_of_the_entries_that_stay(bits):
    rng = np.random.default_rng(bits)
    codes, ids, list_ids, lists = filled(rng, 300, 32, 6)
    parts = [np.s_[:200], np.s_[200:200], np.s_[200:]]
    segments = [Lists.pack(codes[part], ids[part], list_ids[part], lists, bits) for part in parts]
    shuffled = np.where(rng.random(300) < 0.6, rng.permutation(ids), -1).astype("i4")
    for new_ids, given in ((ids, None), (shuffled, shuffled)):
        got, stay = Lists.merged(segments, given), new_ids >= 0
        expected = Lists.pack(codes[stay], new_ids[stay], list_ids[stay], lists, bits)
        np.testing.assert_equal(*([each.bytes, each.ids, each.starts, each.bits] for each in (got, expected)))


def test_wild_rows_give_codes_that_can_be_searched(level):
    rng = np.random.default_rng(8)
    codes = quantise(spoiled(rng, rng.normal(size=(99, 32)).astype("f4"), 0.05), np.zeros(32, "f4"))
    lists = Lists.pack(codes, np.arange(99, dtype="i4"), np.zeros(99, "i4"), 1)
    probes = rng.choice([0, -(2**31), 2**31 - 1], (99, 2)).astype("i4")
    found, similarities = search_in([lists], codes, probes, 16)
    assert codes.min() >= -127 and np.isfinite(similarities).all() and -1 <= found.min() <= found.max() < 99


def test_arrays_that_do_not_fit_are_refused():
    codes, ids, list_ids, count = filled(np.random.default_rng(9), 40, 16, 3)
    lists, probes = Lists.pack(codes, ids, list_ids, count), np.zeros((40, 1), "i4")
    for call in [
        lambda: quantise(np.zeros((1, 20), "f4"), np.zeros(20, "f4")),
        lambda: project(np.zeros((1, 5), "f4"), np.zeros((6, 16), "f4"), np.zeros(16, "f4")),
        lambda: project(np.zeros((1, 5), "f4"), np.zeros((5, 272), "f4"), np.zeros(272, "f4")),
        lambda: search([], codes),
        lambda: narrow(codes[:, :8].copy()),
        lambda: widen(codes[:, :4].copy()),
        lambda: Lists(lists.bytes, lists.ids, lists.starts, 5),
        lambda: Lists.merged([lists, Lists.pack(codes, ids, list_ids, count + 1)]),
        lambda: search_in([lists, Lists.pack(narrow(codes), ids, list_ids, count, 4)], codes, probes, 1),
        lambda: sums(codes, list_ids - 1, count),
        lambda: Lists.pack(codes, ids, list_ids, 2),
        lambda: Lists.pack(codes, ids[1:], list_ids, count),
        lambda: Lists(lists.bytes[1:], lists.ids[1:], lists.starts),
        lambda: Lists(lists.bytes, lists.ids, np.int32([0, 99, len(lists.ids)])),
        lambda: search_in([lists], np.hstack([codes, codes]), probes, 1),
        lambda: search_in([lists], codes, probes[1:], 1),
        lambda: search_in([lists], codes, probes, 17),
    ]:
        with pytest.raises(ValueError):
            call()
