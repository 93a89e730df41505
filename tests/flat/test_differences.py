"""Where a part departs from its example."""

import numpy as np
import pytest
from flat.workshop import disc, frame, grid, jpeg, learn, lever, paired, portrait, slab

FAULTS = {
    "chip": (lambda z: np.maximum(lever(z), -disc(z, 10 - 10j, 4)), 10 - 8j),
    "crack": (lambda z: np.maximum(lever(z), -slab(z, 5 + 4j, 1.2, 14)), 5 + 4j),
    "burr": (lambda z: np.minimum(lever(z), disc(z, 20 - 10j, 3.5)), 20 - 12j),
    "no hole": (lambda z: np.minimum(lever(z), disc(z, -28, 11)), -28),
}
LIGHT = np.linspace(0.6, 1.15, 420)


@pytest.fixture(scope="module")
def levers():
    return learn(portrait(lever))


def holds(difference, x, y):
    left, top, right, bottom = difference.box
    return left - 1 <= x <= right + 1 and top - 1 <= y <= bottom + 1 and max(right - left, bottom - top) < 25


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_one_difference_at_its_place(levers, fault):
    shape, spot = FAULTS[fault]
    placed = grid([shape, shape, lever])
    *faulty, good = paired(levers.detect(frame(placed)), placed, 0.2)
    for found, (_, x, y, angle) in zip(faulty, placed, strict=False):
        (difference,), at = found.differences, spot * np.exp(-1j * np.radians(angle))
        assert holds(difference, x + at.real, y + at.imag)
        assert 0 < difference.strength <= difference.area and found.score < good.score
    assert not good.differences


def test_stains_come_worst_first(levers):
    image = frame([(lever, 100, 100, 0)])
    image[98:103, 100:105] -= 35
    image[97:104, 120:127] -= 90
    (found,) = levers.detect(image)
    worse, lesser = found.differences
    assert holds(worse, 123, 100) and holds(lesser, 102, 100)
    assert worse.strength == pytest.approx(49 * 90 / 140, rel=0.25)
    assert found.to_dict()["differences"][0] == {
        "box": list(worse.box),
        "area": worse.area,
        "strength": worse.strength,
    }


def test_dirt_beside_a_part_is_none_of_its_differences(levers):
    image = frame([(lever, 100, 100, 0)])
    image[80:84, 110:116] = 220
    assert [each.differences for each in levers.detect(image)] == [()]


@pytest.mark.parametrize(
    "spoil",
    [
        lambda placed: frame(placed, noise=9),
        lambda placed: frame(placed, blur=1.8),
        lambda placed: frame(placed, blur=0, noise=0),
        lambda placed: frame(placed, shade=80, background=25),
        lambda placed: frame(placed, shade=280, background=90),
        lambda placed: (frame(placed) * LIGHT).astype(np.uint8),
        lambda placed: jpeg(frame(placed), 50),
    ],
    ids=["noise", "blur", "sharp", "dark", "clipped", "uneven", "jpeg"],
)
def test_a_good_copy_has_none(levers, spoil):
    placed = grid([lever] * 6, 5)
    assert [each.differences for each in paired(levers.detect(spoil(placed)), placed)] == [()] * 6


def test_more_good_examples_teach_what_may_vary_until_they_are_forgotten():
    def stamped(z):
        return np.maximum(lever(z), -disc(z, 10, 3))

    placed = grid([lever, stamped, FAULTS["burr"][0]])
    recognizer = learn(portrait(lever), frame([(stamped, 70, 70, 50)], (140, 140)), labels=["it", "it"])

    def counts():
        return [len(each.differences) for each in paired(recognizer.detect(frame(placed)), placed)]

    assert counts() == [0, 0, 1]
    recognizer.forget(example=1)
    assert counts() == [0, 1, 1]
