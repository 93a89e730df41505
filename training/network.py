"""The judge's network in floats. graphrec_ext/kernels/judge.c is the same network in bytes."""

from typing import Any, NamedTuple

import numpy as np
import torch
from graphrec_plugins.verifiers.judge import SIDES
from torch import Tensor, nn
from torch.nn import functional

from graphrec.arrays import Array
from graphrec_ext.judge import (
    DETAIL_PLANES,
    DETAIL_SUMS,
    FACTS,
    LAYERS,
    NODE,
    VERDICT_LEVELS,
    VERDICT_ZERO,
    residues,
)
from graphrec_ext.weights import MOST_WEIGHT

WIDTHS = {
    "glance": (16, 32, 16, 16, 32, 32, 32, 32, 32, 16, 16),
    "look": (32, 32, 32, 16, 48, 64, 64, 64, 96, 32, 16),
}
"""The outputs of each of LAYERS."""
CEILING = 6.0
"""Activations are clipped to it, so that they fit in bytes with no calibration."""
MIDDLE, FULL = 64, 127
INPUT_STEP, EXTRA_STEP, CODE_STEP, STEP = 1 / 21, 2 / 63, 1 / 16, CEILING / FULL
"""What one level of a byte is worth in each kind of map."""
EXTRAS, STATISTICS, RESIDUES, HIDDEN, SHORT_CODE = 32, 4, 2, 64, 8 * CODE_STEP
LINEAR = {"project": CODE_STEP, "verdict": 1 / VERDICT_LEVELS}
"""The layers that have no rectifier, with the steps of their outputs."""


def as_bytes(
    name: str, weights: Array, bias: Array, steps: Any, zeros: Any, step: float, zero: int
) -> dict[str, Array]:
    """A layer for the kernels. Its inputs and its outputs are bytes, worth (byte - zero) * step."""
    weights = weights * steps / step
    scale = np.abs(weights).max(axis=(1, 2, 3)) / MOST_WEIGHT + 1e-12
    whole = np.rint(weights / scale[:, None, None, None])
    bias = bias / step + zero - scale * (whole * zeros).sum(axis=(1, 2, 3))
    return {name: whole.astype(np.int8), f"{name}.scale": np.float32(scale), f"{name}.bias": np.float32(bias)}


class Patches(NamedTuple):
    """What `graphrec_ext.judge.standardise` returns."""

    pixels: Tensor
    nodes: Tensor
    statistics: Tensor


class Detail(NamedTuple):
    """What `graphrec_ext.judge.Pattern.agreement` returns; for the glance, with no planes and no sums."""

    cells: Tensor
    sums: Tensor


class Layer(nn.Module):
    def __init__(self, name: str, inputs: int, outputs: int) -> None:
        super().__init__()
        size, stride = LAYERS[name]
        self.is_linear, is_bare = name in LINEAR, name in ("edges", "gather", *LINEAR)
        self.convolution = nn.Conv2d(inputs, outputs, size, stride, int(size > 1), bias=is_bare)
        self.norm = None if is_bare else nn.BatchNorm2d(outputs, momentum=0.03)

    def forward(self, x: Tensor) -> Tensor:
        x = self.convolution(x) if self.norm is None else self.norm(self.convolution(x))
        return x if self.is_linear else functional.hardtanh(x, 0, CEILING)

    def folded(self) -> tuple[Array, Array]:
        """The weights, as (out, size, size, in), and the biases, with the batch norm in them."""
        weights, bias = self.convolution.weight, self.convolution.bias
        if self.norm is not None:
            gain = self.norm.weight / (self.norm.running_var + self.norm.eps).sqrt()
            weights, bias = (
                weights * gain[:, None, None, None],
                self.norm.bias - gain * self.norm.running_mean,
            )
        return weights.detach().permute(0, 2, 3, 1).double().numpy(), bias.detach().double().numpy()


class Network(nn.Module):
    def __init__(self, name: str) -> None:
        super().__init__()
        self.name, self.out = name, dict(zip(LAYERS, WIDTHS[name], strict=True))
        inputs = dict(zip(LAYERS, (4, *WIDTHS[name]), strict=False))
        planes, sums = (DETAIL_PLANES, DETAIL_SUMS) if name == "look" else (0, 0)
        self.extras = EXTRAS + planes
        inputs.update(mix=3 * self.out["features"] + self.extras, gather=self.out["mix"] + self.out["deeper"])
        self.layers = nn.ModuleDict({key: Layer(key, inputs[key], self.out[key]) for key in LAYERS})
        self.hidden = nn.Linear(
            self.out["deeper"] + self.out["top"] + 2 * STATISTICS + FACTS + RESIDUES + sums, HIDDEN
        )
        self.answer = nn.Linear(HIDDEN, 2)
        side = SIDES[name] // NODE
        steps = torch.tensor([(y, x) for y in range(-2, 3) for x in range(-2, 3) if abs(x * y) < 4])
        near = torch.cartesian_prod(torch.arange(side), torch.arange(side))[:, None] + steps
        self.exists = ((near >= 0) & (near < side)).all(dim=2).float()
        self.neighbours = near[..., 0].clamp(0, side - 1) * side + near[..., 1].clamp(0, side - 1)
        self.to(memory_format=torch.channels_last)

    def _through(self, x: Tensor, *names: str) -> Tensor:
        for name in names:
            x = self.layers[name](x)
        return x

    def forward(
        self, examples: Patches, seen: Patches, which: Tensor, facts: Tensor, detail: Detail, mapped: int
    ) -> tuple[Tensor, Tensor]:
        """Each seen patch against the example that `which` names: the log-odds that it is right; that it is
        aligned, which only helps the training; and for the first
        `mapped` of them each node's six."""
        pixels = (torch.cat([examples.pixels, seen.pixels])[:, 1:-1, 1:-1].float() - MIDDLE) * INPUT_STEP
        features = self._through(pixels.permute(0, 3, 1, 2), "edges", "cells", "features")
        codes = self._through(features, "project").permute(0, 2, 3, 1).flatten(1, 2).clamp(-4, 63 * CODE_STEP)
        codes = codes * (codes.square().sum(dim=2, keepdim=True) + SHORT_CODE**2).rsqrt()
        sizes = [len(examples.pixels), len(which)]
        (own_codes, codes), (own, features) = codes.split(sizes), features.permute(0, 2, 3, 1).split(sizes)
        cosines = own_codes.index_select(0, which) @ codes.transpose(1, 2)
        cosines = cosines.gather(2, self.neighbours.expand(len(which), -1, -1)) * (2 * self.exists)
        own, nodes, statistics = own.index_select(0, which), examples.nodes[which], examples.statistics[which]
        shift = (seen.statistics - statistics)[:, :3, None, None]
        colours = [nodes[:, :3], seen.nodes[:, :3], 2 * (seen.nodes[:, :3] - nodes[:, :3] - shift)]
        extras = 2 * torch.cat([2 * nodes[:, 3:4] - 1, 2 * seen.nodes[:, 4:] - 1, *colours], 1).clamp(-1, 1)
        pairs = [
            own,
            features,
            (own - features).abs(),
            cosines.view(*own.shape[:3], -1),
            extras.permute(0, 2, 3, 1),
            (detail.cells.float() - MIDDLE) * EXTRA_STEP,
        ]
        mixed = self._through(torch.cat(pairs, 3).permute(0, 3, 1, 2), "mix")
        deep = self._through(mixed, "down", "deep", "deeper")
        pooled = [
            deep.mean((2, 3)),
            self._through(deep, "top").mean((2, 3)),
            statistics,
            seen.statistics,
            facts,
        ]
        pooled.append(torch.from_numpy(residues(examples.pixels[which].numpy(), seen.pixels.numpy())))
        answers = self.answer(self.hidden(torch.cat([*pooled, detail.sums], 1)).relu())
        wide = functional.interpolate(deep[:mapped], scale_factor=2)
        return answers, self._through(torch.cat([mixed[:mapped], wide], 1), "gather", "verdict")[:, :6]

    def arrays(self) -> dict[str, Array]:
        """The weights as `graphrec_ext.judge.Network` takes them."""
        arrays = {}
        for name, layer in self.layers.items():
            weights, bias = layer.folded()
            steps, zeros = np.full(weights.shape[3], STEP), np.zeros(weights.shape[3])
            if name == "edges":
                steps[:], zeros[:] = INPUT_STEP, MIDDLE
            elif name == "mix":
                steps[-self.extras :], zeros[-self.extras :] = EXTRA_STEP, MIDDLE
            step, zero = (LINEAR[name], VERDICT_ZERO) if name in LINEAR else (STEP, 0)
            arrays.update(as_bytes(name, weights, bias, steps, zeros, step, zero))
        hidden, answer = (
            torch.column_stack([each.weight, each.bias]).detach().numpy()
            for each in (self.hidden, self.answer)
        )
        hidden[:, : self.out["deeper"] + self.out["top"]] *= STEP
        arrays.update(hidden=hidden.T.astype(np.float16), answer=answer[0])
        return {f"{self.name}/{key}": array for key, array in arrays.items()}
