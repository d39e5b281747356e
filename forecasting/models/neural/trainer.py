"""The one training loop."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor, nn


@dataclass(frozen=True)
class Schedule:
    steps: int
    learning_rate: float
    weight_decay: float = 0.3
    clip_norm: float = 1.0
    clip_value: float | None = None
    amsgrad: bool = False
    second_moment_decay: float = 0.98
    checks: int = 10
    patience: int = 4  # checks without a new best
    one_cycle: bool = True
    halve_after: int | None = None  # otherwise the rate is steady, or halves at every check after this many

    @property
    def interval(self) -> int:
        return max(1, self.steps // self.checks)

    def rate(self, step: int) -> float:
        """One cycle is a short linear rise, then a cosine fall."""
        if not self.one_cycle:
            halvings = 0 if self.halve_after is None else (step - 1) // self.interval + 1 - self.halve_after
            return self.learning_rate * 0.5 ** max(0, halvings)
        rise = max(1.0, 0.1 * self.steps)
        return self.learning_rate * min(step / rise, 0.5 + 0.5 * math.cos(math.pi * (step - 1) / self.steps))


@dataclass
class Outcome:
    best_step: int = 0
    training_loss: dict[int, float] = field(default_factory=dict)
    validation_loss: dict[int, float] = field(default_factory=dict)

    def curves(self) -> dict[str, dict[int, float]]:
        return {"train_loss": self.training_loss, "validation_loss": self.validation_loss}


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def weights_of(network: nn.Module) -> dict[str, np.ndarray]:
    return {name: weights.cpu().numpy() for name, weights in network.state_dict().items()}


def load_weights(network: nn.Module, arrays: dict[str, np.ndarray]) -> None:
    network.load_state_dict({name: torch.as_tensor(array) for name, array in arrays.items()})


@contextmanager
def seeded(seed: int, device: torch.device) -> Iterator[None]:
    """Seed torch without disturbing the caller's random numbers."""
    with torch.random.fork_rng(devices=[device] if device.type == "cuda" else []):
        torch.manual_seed(seed)
        yield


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
    optimiser = torch.optim.AdamW(
        weights,
        betas=(0.9, schedule.second_moment_decay),
        weight_decay=schedule.weight_decay,
        amsgrad=schedule.amsgrad,
        fused=True,
    )
    averaged = _copy(weights)
    best = _copy(weights)
    interval = schedule.interval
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
        if schedule.clip_value:
            nn.utils.clip_grad_value_(weights, schedule.clip_value, foreach=True)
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
