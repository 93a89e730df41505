"""The Growing Neural Gas as a NumPy loop: the kernel's oracle, and its yardstick for speed."""

import numpy as np

from graphrec.api.gas import Gas, GasRules
from graphrec.arrays import Array


def plain_gas(gas: Gas, signals: Array, rules: GasRules) -> Gas:
    """What `gas.learn(signals, rules)` gives. Each step is vectorised over the neurons."""
    gas = gas.learn(signals[:0], rules)  # a copy with room to grow
    weights, errors, ages, alive = gas.weights, gas.errors, gas.ages, gas.alive
    top = np.flatnonzero(alive)[-1] + 1
    lengths = np.where(alive, np.linalg.norm(weights, axis=1), 1)
    for seen, signal in enumerate(signals, gas.seen + 1):
        signal = signal / np.linalg.norm(signal)
        cosines = np.where(alive[:top], weights[:top] @ signal / lengths[:top], -2)
        first = cosines.argmax()
        cosines[first] = -2
        second = cosines.argmax()
        neighbours = np.flatnonzero(ages[first] >= 0)
        ages[first, neighbours] += 1
        ages[neighbours, first] += 1
        gap = signal - weights[first]
        errors[first] += gap @ gap
        weights[first] += rules.winner_step * gap
        weights[neighbours] += rules.neighbour_step * (signal - weights[neighbours])
        lengths[first] = np.linalg.norm(weights[first])
        lengths[neighbours] = np.linalg.norm(weights[neighbours], axis=1)
        ages[first, second] = ages[second, first] = 0
        for old in neighbours[ages[first, neighbours] > rules.max_age]:
            ages[first, old] = ages[old, first] = -1
            if (ages[old] < 0).all():
                alive[old], errors[old] = False, 0
        if seen % rules.interval == 0 and not alive.all():
            worst, fresh = np.where(alive, errors, -1).argmax(), alive.argmin()
            pair = [worst, np.where(ages[worst] >= 0, errors, -1).argmax()]
            weights[fresh] = weights[pair].mean(axis=0)
            alive[fresh], lengths[fresh], top = True, np.linalg.norm(weights[fresh]), max(top, fresh + 1)
            ages[pair, pair[::-1]] = -1
            ages[fresh, pair] = ages[pair, fresh] = 0
            errors[pair] *= rules.split_decay
            errors[fresh] = errors[worst]
        errors *= rules.error_decay
    return Gas(weights, errors, ages, gas.seen + len(signals))
