"""Fits one network to stored pairs."""

import time
from collections.abc import Iterable

import torch
from torch import Tensor
from torch.nn import functional

from graphrec_ext.judge import DRIFT_UNITS
from training.batches import LOOSE, SIZE_LEARNED, SIZE_SEEN, Batch, Pairs
from training.network import Network
from training.truth import DIFFERENT, SAME, UNKNOWN
from training.world.chance import Chance

SIZE, MAPPED = 192, 64
"""Pairs in a batch, and those of them whose nodes are taught too."""
PLAINLY_OTHER, UNTELLABLE = 0.3, 0.04
"""Shares: of a look-alike's nodes, and of the pairs that look right."""
RATE, ADAM_RATE, DECAY, WARM_UP = 0.02, 0.003, 0.03, 40


class Muon:
    """Momentum whose steps are made nearly orthogonal (Jordan et al. 2024). torch's own takes only
    matrices, and works in bfloat16, which most CPUs emulate."""

    def __init__(self, weights: Iterable[Tensor]) -> None:
        self.momenta = {each: torch.zeros_like(each) for each in weights}

    @torch.no_grad()
    def step(self, rate: float) -> None:
        for weights, momentum in self.momenta.items():
            if weights.grad is None:
                continue
            step = weights.grad.lerp(momentum.lerp_(weights.grad, 0.1), 0.9).flatten(1)
            step = step / (step.norm() + 1e-12)
            for _ in range(5):  # Newton-Schulz
                gram = step @ step.T
                step = 3.4445 * step + (2.0315 * gram @ gram - 4.775 * gram) @ step
            weights.mul_(1 - rate * DECAY).sub_(step.view(weights.shape), alpha=rate)


def _commonness(batch: Batch) -> Tensor:
    """The generator makes copies that are tiny beside their example, or cut by the frame, more often
    than photos hold them, so that there are enough to learn from. They weigh less."""
    share = ((batch.facts[:, SIZE_SEEN] - batch.facts[:, SIZE_LEARNED]) / 2).exp()
    masks = batch.seen.nodes[:, 3]
    inside = (masks * batch.seen.nodes[:, 4]).sum((1, 2)) / (masks.sum((1, 2)) + 1e-3)
    return (share / 0.8).clamp(0.3, 1) ** 1.3 * inside.clamp(0.4, 1)


def _fairness(batch: Batch) -> Tensor:
    """A look-alike that differs in very few nodes could as well be another printing. It weighs less."""
    different = ((batch.verdicts == DIFFERENT) * batch.bodies).sum((1, 2)) / (batch.bodies.sum((1, 2)) + 1e-3)
    is_unknown = batch.verdicts[:, 0, 0] == UNKNOWN
    is_near_miss = batch.drifts[:, 0, 0, 0].isfinite()
    return torch.where(is_unknown | is_near_miss, 1, (different / PLAINLY_OTHER).clamp(0, 1))


def _look_loss(batch: Batch, odds: Tensor) -> Tensor:
    """The cross entropy, if a share of what looks exactly right is called wrong. That bounds the pull of
    look-alikes that nothing could tell apart."""
    right = batch.answers[:, 0]
    if_right, if_wrong = functional.softplus(-odds), -(1 - (1 - UNTELLABLE) * odds.sigmoid()).log()
    return right * _commonness(batch) * if_right + (1 - right) * _fairness(batch) * if_wrong


def losses(network: Network, batch: Batch) -> Tensor:
    """For being right, for being aligned, for each node's being object, for its verdict and its drift."""
    mapped = MAPPED if network.name == "look" else 1
    answers, nodes = network(*batch[:5], mapped)
    right, aligned = batch.answers.T
    if network.name == "glance":  # it asks what is worth a look, as a look-alike or a poor fit is
        same = ((batch.verdicts == SAME) * batch.bodies).sum((1, 2)) / (batch.bodies.sum((1, 2)) + 1e-3)
        right = right.maximum((1.5 * same - 0.4).clamp(0, 0.7)).maximum(
            0.3 * batch.drifts[:, 0, 0, 0].isfinite()
        )
    each = functional.binary_cross_entropy_with_logits(
        answers, torch.stack([right, aligned], 1), reduction="none"
    )
    first = _look_loss(batch, answers[:, 0]) if network.name == "look" else each[:, 0]
    parts = [first.mean(), (each[:, 1] * right).mean()]
    if network.name == "look":
        bodies, verdicts = batch.bodies[:mapped], batch.verdicts[:mapped]
        weights = 0.5 + 0.5 * right[:mapped, None, None]
        wrong = functional.cross_entropy(nodes[:, 1:4], verdicts, ignore_index=UNKNOWN, reduction="none")
        parts += [
            functional.binary_cross_entropy_with_logits(
                nodes[:, 0], bodies, weights * (0.2 + 4 * batch.facts[:mapped, LOOSE, None, None])
            ),
            (wrong * bodies * weights).mean(),
        ]
        drifts = batch.drifts[:mapped]
        off = functional.smooth_l1_loss(
            nodes[:, 4:] / DRIFT_UNITS, drifts.nan_to_num(), reduction="none", beta=0.2
        )
        parts.append((off * drifts.isfinite() * bodies[:, None]).mean())
    return torch.stack(parts)


def fit(network: Network, pairs: Pairs, steps: int, seed: int, paces: tuple[float, float] = (1, 0)) -> None:
    """The rates fall in a straight line, between these shares of their full values."""
    matrices = {layer.convolution.weight for layer in network.layers.values() if not layer.is_linear}
    muon = Muon(matrices)
    adam = torch.optim.AdamW(
        [each for each in network.parameters() if each not in matrices], betas=(0.9, 0.98), fused=True
    )
    shares, recent, start = torch.tensor([1, 0.3, 0.4, 0.6, 1.2]), [], time.monotonic()
    network.train()
    for step, batch in zip(range(steps), pairs.batches(Chance(seed), SIZE), strict=False):
        pace = min((step + 1) / WARM_UP, paces[0] + (paces[1] - paces[0]) * step / steps)
        adam.param_groups[0]["lr"] = ADAM_RATE * pace
        parts = losses(network, batch)
        network.zero_grad()
        (parts @ shares[: len(parts)]).backward()
        muon.step(RATE * pace)
        adam.step()
        recent.append(parts.detach())
        if len(recent) == 200:
            means = " ".join(f"{each:.4f}" for each in torch.stack(recent).mean(0))
            print(
                f"{network.name} {step + 1}/{steps}: {means} after {time.monotonic() - start:.0f} s",
                flush=True,
            )
            recent.clear()
    network.eval()
