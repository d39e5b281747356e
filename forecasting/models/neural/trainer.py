"""The one training loop."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor, nn

from forecasting.crew import stop_if_abandoned
from forecasting.models.device import on_one_core
from forecasting.models.neural.optimiser import Optimiser, Schedule


@dataclass
class Outcome:
    best_step: int = 0
    training_loss: dict[int, float] = field(default_factory=dict)
    validation_loss: dict[int, float] = field(default_factory=dict)

    def curves(self) -> dict[str, dict[int, float]]:
        return {"train_loss": self.training_loss, "validation_loss": self.validation_loss}


def weights_of(network: nn.Module) -> dict[str, np.ndarray]:
    return {name: weights.cpu().numpy().copy() for name, weights in network.state_dict().items()}


def load_weights(network: nn.Module, arrays: dict[str, np.ndarray]) -> None:
    network.load_state_dict({name: torch.as_tensor(array) for name, array in arrays.items()})


@on_one_core()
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
    optimiser = Optimiser(network, schedule)
    weights = optimiser.weights
    averaged, best = weights.clone(), weights.clone()
    interval = schedule.interval
    outcome = Outcome()

    def validate() -> float:
        assert validation_loss is not None
        current = weights.clone()
        weights.copy_(averaged)
        network.eval()
        with torch.no_grad():
            loss = validation_loss()
        weights.copy_(current)
        return loss

    if validation_loss:
        outcome.validation_loss[0] = validate()
    recent: list[Tensor] = []
    for step in range(1, schedule.steps + 1):
        if not recent:
            network.train()
        stop_if_abandoned()
        optimiser.step(loss := batch_loss(), schedule.rate(step))
        averaged.lerp_(weights, min(1.0, 2 / interval))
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
            best, outcome.best_step = averaged.clone(), step
        elif step - outcome.best_step >= schedule.patience * interval:
            break
    weights.copy_(best)
    network.eval()
    return outcome
