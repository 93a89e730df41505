from itertools import pairwise

import numpy as np
import pytest
from compiled.wild import spoiled

from graphrec import geometry
from graphrec_ext import placements
from graphrec_ext.placements import Ballot

SHAPES = np.tile(np.float32([50, 50, 100, 0.8]), (5, 1))
PLACEMENT = [("owner", int), ("votes", float), ("strength", float), ("matrix", float, (3, 3))]
CORNERS = np.array([[0.0, 0], [100, 0], [100, 100], [0, 100]])
SEARCH = {
    "turn": np.pi,
    "smallest": 0,
    "largest": np.inf,
    "pixel": 1,
    "height": 600,
    "most": 30,
    "thin": False,
}


def random_frames(rng, count, side):
    turns = rng.uniform(0, 2 * np.pi, count)
    return np.column_stack([rng.uniform(0, side, (count, 2)), np.cos(turns), np.sin(turns)]).astype("f4")


def matches(rng, planted, each=41, stray=1500):
    """The arguments of `cast`: so many lone matches for each (owner, matrix), among stray ones."""
    count = each * len(planted) + stray
    frames, seen = random_frames(rng, count, 100), random_frames(rng, count, 600)
    owners = rng.integers(len(SHAPES), size=count, dtype="i4")
    for own, (owner, matrix) in zip(rng.permutation(count)[stray:].reshape(-1, each), planted, strict=True):
        owners[own] = owner
        seen[own, :2] = geometry.apply(matrix, frames[own, :2]) + rng.normal(0, 1, (each, 2))
        seen[own, 2:] = frames[own, 2:] @ matrix[:2, :2].T
    return [np.arange(count + 1), np.ones(count, "f4"), seen, owners, frames]


def rules_of(shapes=SHAPES, **search):
    return placements.Rules(shapes, *(SEARCH | search).values())


def records(ballots):
    return np.array(list(zip(*placements.place(ballots), strict=True)), PLACEMENT)


def place(arguments, shapes=SHAPES, **search):
    ballot = Ballot(rules_of(shapes, **search), len(arguments[1]))
    ballot.cast(*arguments)
    return records([ballot])


def affine(x, y, angle, scale, shear=0):
    linear = [[scale, shear * scale, 0], [0, scale, 0], [0, 0, 1]]
    return geometry.shift(x, y) @ geometry.turn(angle) @ linear @ geometry.shift(-50, -50)


def error(placement, matrix):
    return np.abs(geometry.apply(placement["matrix"], CORNERS) - geometry.apply(matrix, CORNERS)).max()


@pytest.mark.parametrize("angle", [0, 22.5, 100, 180, -45])
@pytest.mark.parametrize(("scale", "shear"), [(0.5, 0), (1, 0.15), (2.7, -0.1)])
def test_a_planted_map_leads_among_random_votes(level, angle, scale, shear):
    matrix = affine(280, 330, angle, scale, shear)
    found = place(matches(np.random.default_rng(0), [(3, matrix)]))
    assert found[0]["owner"] == 3 and error(found[0], matrix) < 3 * max(1, scale)
    assert (
        found[0]["votes"] == pytest.approx(41 * 0.1**0.5, rel=0.2)
        and found[0]["votes"] > 3 * found[1]["votes"]
    )
    assert len(found) <= 30 and (np.diff(found["strength"]) <= 0).all()


@pytest.mark.parametrize("thin", [False, True])
def test_every_copy_is_placed_once(level, thin):
    planted = [(n % 2, affine(100 + 200 * (n % 3), 300 * (n // 3), 40 * n, 1)) for n in range(9)]
    found = place(matches(np.random.default_rng(1), planted), thin=thin)
    for owner, matrix in planted:
        assert [each["owner"] for each in found if error(each, matrix) < 10] == [owner]
        assert min(error(each, matrix) for each in found[:9]) < 3


def test_a_crowded_tray_gives_each_copy_all_its_votes(level):
    planted = [(2, affine(97 * (n % 20), 150 * (n // 20), 37 * n, 0.9)) for n in range(80)]
    found = place(matches(np.random.default_rng(7), planted, each=70, stray=0), most=200)[:80]
    assert all(min(error(each, matrix) for each in found) < 3 for _, matrix in planted)
    np.testing.assert_allclose(found["votes"], 70 * 0.1**0.5, rtol=0.08)


@pytest.mark.parametrize("most", [3, 30, 3000])
def test_ballots_that_share_out_the_examples_give_what_one_does(level, most):
    planted = [(n % 5, affine(100 + 200 * (n % 3), 300 * (n // 3), 40 * n, 1)) for n in range(9)]
    arguments = matches(np.random.default_rng(6), planted, stray=9000)
    rules, ballots = rules_of(most=most), []
    for low, high in pairwise([0, 2, 2, 3, 5]):
        ballots.append(Ballot(rules, len(arguments[1]), low, high))
        ballots[-1].cast(*arguments)
    ballots[2].find_seeds()
    whole = place(arguments, most=most)
    assert len(whole) >= min(most, 9) and records(ballots).tobytes() == whole.tobytes()


def test_votes_outside_the_search_do_not_count(level):
    arguments = matches(np.random.default_rng(2), [(0, affine(300, 300, 90, 2))], stray=0)
    assert len(place(arguments, turn=1.6, smallest=2, largest=2)) == 1
    for narrower in [{"turn": 0.5}, {"largest": 1.2}, {"smallest": 3}, {"most": 0}]:
        assert len(place(arguments, **narrower)) == 0


def test_a_match_weighs_the_root_of_its_margin_over_its_rows_worst(level):
    frames = random_frames(np.random.default_rng(3), 20, 100)
    similarities, learned = np.tile(np.float32([0.9, 0.65]), 20), frames.repeat(2, axis=0)
    (found,) = place([np.arange(0, 41, 2), similarities, frames, np.zeros(40, "i4"), learned])
    assert found["votes"] == pytest.approx(20 * 0.5, rel=0.01) and error(found, np.eye(3)) < 0.1


def test_wild_votes_stay_within_the_arrays(level):
    rng = np.random.default_rng(4)
    for _ in range(150):
        arguments = matches(rng, [(1, affine(300, 300, 10, 1))], rng.integers(1, 40), rng.integers(40))
        for index in (1, 2, 4):
            arguments[index] = spoiled(rng, arguments[index], rng.choice([0, 0.05, 0.5]))
        wild = rng.choice([-1, 5, 2**31 - 1, -(2**31)], len(arguments[3]))
        arguments[3] = np.where(rng.random(len(wild)) < 0.05, wild, arguments[3]).astype("i4")
        limits = spoiled(rng, np.array(list(SEARCH.values())[:5]))
        search = dict(zip(SEARCH, limits, strict=False)) | {"thin": bool(rng.integers(2))}
        found = place(arguments, spoiled(rng, SHAPES, 0.05), **search)
        assert len(found) <= 30 and np.isin(found["owner"], range(5)).all()


def test_matches_that_do_not_fit_are_refused():
    arguments = matches(np.random.default_rng(5), [], stray=9)
    falling = np.array([0, 1, 99, 3, 4, 5, 6, 7, 8, 9])
    for index, value in [(0, falling), *((index, arguments[index][1:]) for index in range(5))]:
        with pytest.raises(ValueError):
            Ballot(rules_of(), 9).cast(*arguments[:index], value, *arguments[index + 1 :])
    with pytest.raises(ValueError):
        Ballot(rules_of(), 8).cast(*arguments)
