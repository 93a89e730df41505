"""Make the parquet's code and the judge's weights again, and write them into the package.

python -m training SCRATCH [--share 0.1] [--seed N]
"""

import argparse
from functools import partial
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
import torch
from graphrec_plugins.verifiers.judge import SIDES

from training import code, fitting, harvests
from training.batches import Pairs
from training.network import Network
from training.world.supplies import Supplies

CODE = Path(str(files("graphrec_plugins") / "colour_parquet.npz"))
JUDGE = Path(str(files("graphrec_plugins.verifiers") / "judge.npz"))
CODE_FILES, CODE_STEPS = 6, 2000
ROUNDS = (
    (6, {"glance": 1000, "look": 1200}),
    (12, {"glance": 2500, "look": 2600}),
    (26, {"glance": 6000, "look": 9000}),
    (8, {"glance": 1000, "look": 5000}),
)
"""New files, and each network's steps. The last round's judge picks the next one's pairs."""
LAST_PACE = 0.25
"""Of the full rates. At those, a trained network only wanders."""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scratch", type=Path, help="a folder with 10 GB free")
    parser.add_argument("--share", type=float, default=1, help="of the worlds and steps")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    scratch, first = options.scratch, 100_000 * options.seed

    def some(count: int) -> int:
        return max(1, round(count * options.share))

    def save(path: Path, arrays: dict[str, Any]) -> None:
        np.savez_compressed(path, **arrays)
        print(f"wrote {path}", flush=True)

    torch.manual_seed(options.seed)
    torch.set_flush_denormal(True)
    scratch.mkdir(parents=True, exist_ok=True)
    Supplies.cached(supplies := scratch / "supplies.pickle")
    paths = harvests.gather(
        partial(harvests.of_matches, supplies), scratch / "matches", first + 10_000, some(CODE_FILES)
    )
    save(CODE, code.fit(paths, some(CODE_STEPS), options.seed).arrays())

    networks, teacher, mined = {name: Network(name) for name in SIDES}, None, list[Path]()
    for number, (count, steps) in enumerate(ROUNDS):
        paths = harvests.gather(
            partial(harvests.of_pairs, supplies, teacher),
            scratch / "pairs",
            first + 100 * number,
            some(count),
        )
        mined += paths if teacher else []
        pace = LAST_PACE if number == len(ROUNDS) - 1 else 1
        for name, network in networks.items():
            fitting.fit(
                network, Pairs(mined or paths, name), some(steps[name]), options.seed + number, (pace, 0)
            )
        teacher = JUDGE if number == len(ROUNDS) - 1 else scratch / f"round-{number}.npz"
        save(teacher, {key: array for each in networks.values() for key, array in each.arrays().items()})


if __name__ == "__main__":
    main()
