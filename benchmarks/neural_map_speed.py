"""The Neural Map on one thread, on the Square features of ETH-80's viewpoint test.

`recall` sets the whole test, from pictures in memory to answers, beside only the float32 matrix products
that recall by brute force needs. `gas` sets the compiled gas beside the same steps in a NumPy loop.
"""

import argparse
from functools import partial

import numpy as np
from threadpoolctl import threadpool_info, threadpool_limits

import graphrec
from graphrec.api import Array, Features
from graphrec.api.gas import Gas, GasRules
from graphrec_ext import exact, simd

from .eth80 import Views
from .jets import JETS
from .limits import Kernel, Meter, seconds
from .neural_map import answers
from .plain_gas import plain_gas


def screened(after: Gas, before: Gas, signals: Array, *rules: object) -> float:
    """The byte products of the gas's screen, for a gas that grows evenly until it is full."""
    counts = len(before.neurons) + np.arange(len(signals)) // GasRules.interval
    return float(np.minimum(counts, len(after.neurons)).sum() * signals.shape[1])


GAS = Kernel("gas", Gas, "learn", "byte products", screened)
RECALL = Kernel("recall", exact, "shortlist", "float products", lambda result, *given: result[1])


def squares(views: Views) -> Array:
    """float32 (features, 200)."""
    model = (
        graphrec.Recognizer("neural-map", workers=1, progress=False)
        .fit(views.images, views.objects, views.masks)
        .model_
    )
    return Features.join(
        [model.channels[0].features_of(example) for example in range(len(model.examples))]
    ).vectors()


def recall(learned: Views, asked: Views, rounds: int) -> None:
    entries, queries = squares(learned), squares(asked)
    tile, share = np.empty((1024, 1024), np.float32), 8 * 1024

    def products() -> None:
        for query in range(0, share, 1024):
            for entry in range(0, len(entries), 1024):
                block = entries[entry : entry + 1024]
                np.matmul(block, queries[query : query + 1024].T, out=tile[: len(block)])

    test = partial(answers, learned, asked, workers=1)
    times = [(seconds(test), seconds(products) * len(queries) / share) for _ in range(rounds)]
    ours, blas = np.median(times, axis=0)
    meter = Meter([JETS, GAS, RECALL])
    with meter.running():
        right = np.mean(test()[:, 1] == asked.kinds)
    rate = entries.size * len(queries) / blas / 1e9
    print(f"{len(entries):,} features learned, {len(queries):,} asked; {right:.1%} of the kinds right")
    print(f"graphrec, the whole test: {ours:.2f} s")
    print(
        f"BLAS, the products alone: {blas:.2f} s, from {share:,} of the queries, at {rate:.0f} G products/s"
    )
    print(f"ratio: {blas / ours:.1f}x (target 4x)\n\n{meter.table()}\n")


def gas(learned: Views, rounds: int) -> None:
    signals = np.random.default_rng(0).permutation(squares(learned))
    start, rules = Gas.between(*signals[:2]), GasRules()
    ours, plain = partial(Gas.learn, start, signals, rules), partial(plain_gas, start, signals, rules)
    compiled, loop = np.median([(seconds(ours), seconds(plain)) for _ in range(rounds)], axis=0)
    meter = Meter([GAS])
    with meter.running():
        grown = start.learn(signals, rules)
    print(f"{len(signals):,} steps, to {len(grown.neurons)} neurons and {len(grown.synapses):,} synapses")
    print(
        f"compiled: {1e6 * compiled / len(signals):.2f} us a step; NumPy: {1e6 * loop / len(signals):.1f} us"
    )
    print(f"ratio: {loop / compiled:.0f}x (target 50x)\n\n{meter.table()}\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="+", choices=["recall", "gas"])
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    learned, asked = Views.load().by_viewpoint()
    blas = next((each.get("architecture") for each in threadpool_info() if "numpy" in each["filepath"]), None)
    print(f"SIMD level: {simd.level()}; NumPy's BLAS kernels: {blas or 'unknown'}\n")
    with threadpool_limits(1):
        if "recall" in options.targets:
            recall(learned, asked, options.rounds)
        if "gas" in options.targets:
            gas(learned, options.rounds)


if __name__ == "__main__":
    main()
