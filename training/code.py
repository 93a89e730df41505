"""Learns the parquet's code: two layers, after which true matches are nearer than all else (InfoNCE)."""

import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from graphrec.arrays import Array
from training.fitting import Muon
from training.network import CEILING, CODE_STEP, MIDDLE, STEP, as_bytes
from training.world.chance import Chance

WIDTH, HIDDEN, CODE = 144, 160, 48
INPUT_LIMIT = 1.5
"""As in kernels/parquets.c."""
SIZE, RUN, TEMPERATURE, SAME_POINT = 768, 24, 0.07, 0.2
"""Matches in a batch, and of one world; and the distance, in lengths of a thing, under which two are one."""


class Code(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.first, self.second = nn.Linear(WIDTH, HIDDEN), nn.Linear(HIDDEN, CODE)

    def forward(self, parquets: Tensor) -> Tensor:
        inputs = 3 * parquets.float().clamp(-INPUT_LIMIT, INPUT_LIMIT)
        return self.second(functional.hardtanh(self.first(inputs), 0, CEILING))

    def arrays(self) -> dict[str, Array]:
        """The weights as `graphrec_ext.weights.Layer` takes them."""
        first, second = (
            [each.detach().double().numpy() for each in (layer.weight[:, None, None], layer.bias)]
            for layer in (self.first, self.second)
        )
        return {
            **as_bytes("first", *first, 3 * INPUT_LIMIT / 63, MIDDLE, STEP, 0),
            **as_bytes("second", *second, STEP, 0, CODE_STEP, MIDDLE),
        }


def fit(paths: Sequence[Path], steps: int, seed: int) -> Code:
    files = list(map(np.load, paths))
    seen, partners, points, worlds, strays = (
        torch.from_numpy(np.concatenate([file[key] for file in files]))
        for key in ("seen", "partners", "points", "world", "strays")
    )
    code, rng, recent, start = Code(), Chance(seed), [], time.monotonic()
    muon, adam = (
        Muon([code.first.weight, code.second.weight]),
        torch.optim.Adam([code.first.bias, code.second.bias]),
    )
    for step in range(steps):
        rows = torch.from_numpy(
            (rng.integers(len(seen), size=(SIZE // RUN, 1)) + 5 * np.arange(RUN)).ravel() % len(seen)
        )
        raw = code(
            torch.cat(
                [seen[rows], strays[rng.integers(len(strays), size=SIZE)], partners[rows].flatten(0, 1)]
            )
        )
        asked, known = functional.normalize(raw).split([2 * SIZE, len(raw) - 2 * SIZE])
        known = known.view(SIZE, -1, CODE)
        known = known[range(SIZE), (known.detach() * asked[:SIZE, None].detach()).sum(dim=2).argmax(dim=1)]
        places = points[rows].float()
        same = (torch.cdist(places, places) < SAME_POINT) & (worlds[rows, None] == worlds[rows])
        odds = asked / TEMPERATURE @ known.T
        own, targets = odds[:SIZE].masked_fill(same.fill_diagonal_(False), -1e4), torch.arange(SIZE)
        loss = functional.cross_entropy(own, targets) + functional.cross_entropy(
            torch.cat([own, odds[SIZE:]]).T, targets
        )
        code.zero_grad()
        (loss + (raw.square().mean() - 1).square()).backward()  # so that a code fills its bytes
        pace = min((step + 1) / 40, 1 - step / steps)
        adam.param_groups[0]["lr"] = 0.003 * pace
        muon.step(0.02 * pace)
        adam.step()
        recent.append(loss.item() / 2)
        if len(recent) == 500:
            print(
                f"code {step + 1}/{steps}: {np.mean(recent):.3f} after {time.monotonic() - start:.0f} s",
                flush=True,
            )
            recent.clear()
    return code
