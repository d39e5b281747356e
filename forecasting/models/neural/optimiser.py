"""How the weights move in a step, and by how much."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn

NARROWEST_MATRIX, MUON_MOMENTUM, MUON_SIZE = 16, 0.9, 0.25
# Three Newton-Schulz steps, each an odd quintic, bring a matrix's singular values near 1.
QUINTICS = ((4.0848, -6.8946, 2.927), (3.9505, -6.3029, 2.6377), (2.8769, -3.1427, 1.2046))


@dataclass(frozen=True)
class Schedule:
    steps: int
    learning_rate: float
    weight_decay: float = 0.3
    clip_norm: float = 1.0
    clip_value: float | None = None
    amsgrad: bool = False
    muon: bool = False  # matrices move by their orthogonalised momentum, and learn as much in half the steps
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


class Optimiser:
    """AdamW on all the weights as one vector: the network's own become views of it.

    On networks this small, a loop over their tensors would take longer than the arithmetic.
    """

    def __init__(self, network: nn.Module, schedule: Schedule) -> None:
        self.parts, self.schedule = list(network.parameters()), schedule
        self.weights = nn.utils.parameters_to_vector(self.parts).detach()
        nn.utils.vector_to_parameters(self.weights, self.parts)
        self.moments = [[torch.zeros_like(self.weights)] * wanted for wanted in (True, True, schedule.amsgrad)]
        self.steps = torch.zeros((), device=self.weights.device)
        self.momenta = {
            place: torch.zeros_like(part)
            for place, part in enumerate(self.parts)
            if schedule.muon and part.dim() == 2 and min(part.shape) >= NARROWEST_MATRIX
        }

    def step(self, loss: Tensor, rate: float) -> None:
        schedule = self.schedule
        gradient = torch.cat([part.flatten() for part in torch.autograd.grad(loss, self.parts, materialize_grads=True)])
        gradient *= (schedule.clip_norm / (gradient.norm() + 1e-6)).clamp_(max=1)
        if schedule.clip_value:
            gradient.clamp_(-schedule.clip_value, schedule.clip_value)
        parts = gradient.split([part.numel() for part in self.parts]) if self.momenta else ()
        for place, momentum in self.momenta.items():
            own = parts[place].view_as(momentum)
            direction = orthogonalised(own.lerp(momentum.lerp_(own, 1 - MUON_MOMENTUM), MUON_MOMENTUM))
            self.parts[place].data.sub_(direction, alpha=rate * MUON_SIZE * max(own.shape) ** 0.5)
            own.zero_()  # which leaves AdamW only their decay
        # The kernel behind torch.optim's fused AdamW. That class takes over a second to import its compiler.
        torch._fused_adamw_(
            [self.weights], [gradient], self.moments[0], self.moments[1], self.moments[2], [self.steps.add_(1)],
            lr=rate, beta1=0.9, beta2=schedule.second_moment_decay, weight_decay=schedule.weight_decay, eps=1e-8,
            amsgrad=schedule.amsgrad, maximize=False,
        )  # fmt: skip


def orthogonalised(matrix: Tensor) -> Tensor:
    if len(matrix) > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    matrix = matrix / (matrix.norm() + 1e-12)
    for linear, cubic, quintic in QUINTICS:
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=cubic, alpha=quintic), matrix, beta=linear)
    return matrix
