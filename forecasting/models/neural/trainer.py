"""The one training loop."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import torch
from torch import Tensor, nn


@dataclass(frozen=True)
class Schedule:
    steps: int
    learning_rate: float
    weight_decay: float = 0.3
    clip_norm: float = 1.0
    checks: int = 10
    patience: int = 4  # checks without a new best

    def rate(self, step: int) -> float:
        """One cycle: a short linear rise, then a cosine fall."""
        rise = max(1.0, 0.1 * self.steps)
        return self.learning_rate * min(step / rise, 0.5 + 0.5 * math.cos(math.pi * (step - 1) / self.steps))


@dataclass
class Outcome:
    best_step: int = 0
    training_loss: dict[int, float] = field(default_factory=dict)
    validation_loss: dict[int, float] = field(default_factory=dict)


def train(
    network: nn.Module,
    batch_loss: Callable[[], Tensor],
    schedule: Schedule,
    validation_loss: Callable[[], float] | None = None,
) -> Outcome:
    """Train in place, and leave the network with the weights that validated best (else the last).

    The weights that are checked and kept are a running average of the optimiser's, which is steadier
    while the learning rate is high.
    """
    weights = list(network.parameters())
    optimiser = torch.optim.AdamW(weights, betas=(0.9, 0.98), weight_decay=schedule.weight_decay, fused=True)
    averaged = _copy(weights)
    best = _copy(weights)
    interval = max(1, schedule.steps // schedule.checks)
    outcome = Outcome()

    def validate() -> float:
        assert validation_loss is not None
        current = _copy(weights)
        _assign(weights, averaged)
        network.eval()
        with torch.no_grad():
            loss = validation_loss()
        _assign(weights, current)
        return loss

    if validation_loss:
        outcome.validation_loss[0] = validate()
    recent: list[Tensor] = []
    for step in range(1, schedule.steps + 1):
        if not recent:
            network.train()
        optimiser.param_groups[0]["lr"] = schedule.rate(step)
        optimiser.zero_grad()
        loss = batch_loss()
        loss.backward()
        nn.utils.clip_grad_norm_(weights, schedule.clip_norm, foreach=True)
        optimiser.step()
        with torch.no_grad():
            torch._foreach_lerp_(averaged, list(weights), min(1.0, 2 / interval))
        recent.append(loss.detach())
        if step % interval and step < schedule.steps:
            continue

        outcome.training_loss[step] = float(torch.stack(recent).mean())
        recent.clear()
        if not math.isfinite(outcome.training_loss[step]):
            raise FloatingPointError(f"training diverged by step {step}")
        losses = outcome.validation_loss
        if validation_loss:
            losses[step] = validate()
        if not losses or losses[step] <= losses[outcome.best_step]:
            best, outcome.best_step = _copy(averaged), step
        elif step - outcome.best_step >= schedule.patience * interval:
            break
    _assign(weights, best)
    network.eval()
    return outcome


def _copy(tensors: list[nn.Parameter] | list[Tensor]) -> list[Tensor]:
    return [tensor.detach().clone() for tensor in tensors]


@torch.no_grad()
def _assign(weights: list[nn.Parameter], values: list[Tensor]) -> None:
    for weight, value in zip(weights, values, strict=True):
        weight.copy_(value)
