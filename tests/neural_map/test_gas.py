"""The compiled gas against the plain NumPy loop."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.plain_gas import plain_gas
from graphrec import InputError, ModelError, SettingError
from graphrec.api.gas import Gas, GasRules
from graphrec_ext import gas as kernel


def clusters(seed, count, width, signed=False):
    rng = np.random.default_rng(seed)
    signals = rng.normal(size=(6, width))[rng.integers(6, size=count)] + rng.normal(0, 0.5, (count, width))
    return (signals if signed else np.abs(signals)).astype(np.float32)


def assert_equal(ours, theirs):
    np.testing.assert_array_equal(ours.ages, theirs.ages)
    np.testing.assert_allclose(ours.neurons, theirs.neurons, atol=1e-5)
    np.testing.assert_allclose(ours.errors, theirs.errors, rtol=1e-3, atol=1e-7)


@given(
    seed=st.integers(0, 99),
    width=st.integers(5, 70),
    count=st.integers(2, 300),
    neurons=st.integers(2, 70),
    max_age=st.integers(1, 12),
    signed=st.booleans(),
)
def test_steps_are_fritzkes(level, seed, width, count, neurons, max_age, signed):
    signals, rules = clusters(seed, count + 2, width, signed), GasRules(neurons, max_age=max_age, interval=3)
    start = Gas.between(*signals[:2])
    assert_equal(start.learn(signals[2:], rules), plain_gas(start, signals[2:], rules))


def test_a_grown_gas_takes_the_same_steps(level):
    signals, rules = clusters(0, 9000, 200), GasRules(150, interval=20)
    grown = Gas.between(*signals[:2]).learn(signals[:8000], rules)
    assert len(grown.neurons) > 140
    assert_equal(grown.learn(signals[8000:], rules), plain_gas(grown, signals[8000:], rules))


def test_neurons_are_removed_when_the_signals_move_on(level):
    rules = GasRules(20, max_age=2, interval=5)
    signals = clusters(1, 300, 12)
    grown = Gas.between(*signals[:2]).learn(signals, rules)
    elsewhere = clusters(2, 600, 12)
    frozen = replace(rules, interval=10**6)
    later = grown.learn(elsewhere, frozen)
    assert len(later.neurons) < len(grown.neurons)
    assert_equal(later, plain_gas(grown, elsewhere, frozen))


def test_it_learns_the_topology_of_a_circle(level):
    angles = np.random.default_rng(0).uniform(0, 2 * np.pi, 20000)
    signals = np.stack([np.cos(angles), np.sin(angles), np.ones_like(angles)], axis=1)
    gas = Gas.between(*signals[:2]).learn(signals, GasRules(24))
    assert len(gas.neurons) == 24 and (np.bincount(gas.synapses.ravel()) == 2).all()


def test_learning_goes_on_after_saving_and_leaves_the_old_gas_alone():
    signals, rules = clusters(2, 500, 20), GasRules(30, interval=7)
    start = Gas.between(*signals[:2])
    half = start.learn(signals[:253], rules)
    weights = half.weights.copy()
    assert_equal(Gas.restore(half.state(), 20).learn(signals[253:], rules), start.learn(signals, rules))
    half.learn(signals, rules)
    assert (half.weights == weights).all()


def test_signals_without_a_length_move_nothing(level):
    gas = Gas.between(*clusters(3, 2, 9))
    after = gas.learn(np.array([[0] * 9, [np.nan] * 9, [np.inf] * 9]), GasRules(2))
    assert_equal(after, gas)


@given(seed=st.integers(0, 999), slots=st.integers(2, 70))
def test_no_content_upsets_the_kernel(level, seed, slots):
    rng = np.random.default_rng(seed)
    weights, errors = (
        rng.choice([0, 1, -1, 1e30, np.nan], shape).astype("f4") for shape in ((slots, 5), slots)
    )
    ages = rng.choice([-1, -7, -1, -1, 0, 2**31 - 1], (slots, slots)).astype(np.int32)
    after = Gas(weights, errors, ages).learn(clusters(seed, 100, 5, True), GasRules(max_age=2, interval=2))
    assert (np.triu(after.ages, 1) == np.tril(after.ages, -1).T).all()


def test_refusals():
    gas = Gas.between(*clusters(0, 2, 4))
    for settings in ({"neurons": 1}, {"neurons": 10**6}, {"winner_step": 2}, {"interval": 0.5}):
        with pytest.raises(SettingError, match=next(iter(settings))):
            GasRules(**settings)
    with pytest.raises(InputError, match="rows of 4"):
        gas.learn(np.ones((3, 5)))
    with pytest.raises(ModelError):
        Gas.restore({**gas.state(), "pairs": np.array([[0, 2]], np.int32)}, 4)
    steps = {name: value for name, value in vars(GasRules()).items() if name != "neurons"}
    with pytest.raises(ValueError, match="shape"):
        kernel.learn(gas.weights, gas.errors[:1], gas.ages, gas.weights, 0, **steps)
