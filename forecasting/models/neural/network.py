"""The forecast head that every encoder shares, and its loss."""

from collections.abc import Callable

import numpy as np
import torch
from scipy.special import ndtri
from torch import Tensor, nn
from torch.nn import functional

from forecasting.models.forecast import LEVELS, MEDIAN
from forecasting.models.neural.features import Batch

# Given the width, makes a causal module from [B, S, width] to the same shape.
Encoder = Callable[[int], nn.Module]

MEAN_LOSS_WEIGHT = 0.02


class Network(nn.Module):
    """Rows -> encoder -> a state per origin, which gates what is known of each period ahead."""

    levels: Tensor
    ladder: Tensor
    first_gaps: Tensor

    def __init__(self, encoder: Encoder, row_inputs: int, target_inputs: int, width: int) -> None:
        super().__init__()
        self.embed_row = nn.Sequential(nn.Linear(row_inputs, width), nn.SiLU())
        self.encoder = encoder(width)
        self.condition = nn.Linear(2 * width, 2 * width)
        self.embed_target = nn.Linear(target_inputs, width, bias=False)
        self.hidden = nn.Linear(width, width)
        self.output = nn.Linear(width, len(LEVELS) + 1)
        # A linear path from the inputs to the centre, with weights that depend on the state.
        self.direct = nn.Linear(2 * width, target_inputs)
        # Untrained, the network forecasts the trailing level plus the seasonal profile (the first input).
        for weights in (*self.output.parameters(), *self.direct.parameters()):
            nn.init.zeros_(weights)
        self.direct.bias.data[0] = 1

        # Quantiles are the median plus or minus summed positive gaps, so they cannot cross.
        gap, level = np.arange(len(LEVELS) - 1), np.arange(len(LEVELS))[:, None]
        ladder = (gap < level).astype(float) - (gap < MEDIAN)
        first_gaps = np.log(np.expm1(np.diff(np.arcsinh(ndtri(LEVELS)))))
        constants = {"levels": LEVELS[:, None], "ladder": ladder, "first_gaps": first_gaps[:, None]}
        for name, values in constants.items():
            self.register_buffer(name, torch.tensor(values, dtype=torch.float32), persistent=False)

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """Mean `[M]` and quantiles `[Q, M]` of `(y - level) / spread`, for the `M = B * O * H` targets."""
        embedded = self.embed_row(batch.rows)
        state = torch.cat([self.encoder(embedded)[:, batch.origin_rows], embedded[:, batch.origin_rows]], dim=-1)[
            :, :, None
        ]
        shift, gate = self.condition(state).chunk(2, dim=-1)
        hidden = torch.addcmul(shift, self.embed_target(batch.targets), 1 + gate).relu_()
        hidden = self.hidden(hidden).relu_().flatten(0, 2)
        # Outputs lie along the first axis, so that the arithmetic below runs over long contiguous rows.
        output = torch.addmm(self.output.bias[:, None], self.output.weight, hidden.T)
        centre = output[0] + (self.direct(state) * batch.targets).sum(dim=-1).flatten()
        offsets = self.ladder @ functional.softplus(output[2:] + self.first_gaps)
        return _sinh(centre + output[1]), _sinh(centre + offsets)

    def loss(self, batch: Batch) -> Tensor:
        """Pinball loss plus a little squared error for the mean, summed with the batch's weights."""
        mean, quantiles = self(batch)
        target = ((batch.demand - batch.level) / batch.spread).nan_to_num_(0).clamp_(-1e3, 1e3).flatten()
        zero = (-batch.level / batch.spread).expand_as(batch.demand).flatten()
        # Forecasts are cut at zero. A leak below it lets one that is stuck there come back.
        errors = (target - zero) - functional.leaky_relu(quantiles - zero, 0.2)
        pinball = (errors * (self.levels - (errors.detach() < 0).float())).mean(dim=0)
        squared = (mean - target) ** 2 / (1 + mean.detach() ** 2)
        return ((2 * pinball + MEAN_LOSS_WEIGHT * squared) * batch.weight.flatten()).sum()


def _sinh(values: Tensor) -> Tensor:
    grown = values.clamp(-8, 8).exp()
    return 0.5 * (grown - grown.reciprocal())
