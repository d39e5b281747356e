"""The forecast head that every architecture shares, and its loss."""

import numpy as np
import torch
from scipy.special import ndtri
from torch import Tensor, nn
from torch.nn import functional

from forecasting.models.device import mixed_precision
from forecasting.models.forecast import LEVELS, MEDIAN
from forecasting.models.inputs.features import Batch, unsquash
from forecasting.models.neural.architecture import Architecture, EncoderDecoder

MEAN_LOSS_WEIGHT = 0.02


class Network(nn.Module):
    """Rows -> architecture -> a state per origin, which gates what is known of each period ahead."""

    levels: Tensor
    ladder: Tensor
    first_gaps: Tensor

    def __init__(
        self, kind: type[Architecture], row_inputs: int, target_inputs: int, width: int, dropout: float
    ) -> None:
        super().__init__()
        size = kind.default_size(width, dropout)
        state = width + size.widths[-1]
        self.embed_row = nn.Sequential(nn.Linear(row_inputs, width), nn.SiLU())
        self.architecture = kind(width, size)
        self.condition = nn.Linear(state, 2 * width)
        self.embed_target = nn.Linear(target_inputs, width, bias=False)
        self.hidden = nn.Linear(width, width)
        if issubclass(kind, EncoderDecoder):
            self.query, self.answer = nn.Linear(width, size.widths[-1]), nn.Linear(size.widths[-1], width)
        self.output = nn.Linear(width, len(LEVELS) + 1)
        # A linear path from the inputs to the centre, with weights that depend on the state.
        self.direct = nn.Linear(state, target_inputs)
        # Untrained, the network gives the rough forecast, and an input that training never saw does nothing.
        for layer in (self.embed_target, self.output, self.direct):
            for weights in layer.parameters():
                nn.init.zeros_(weights)

        # Quantiles are the median plus or minus summed positive gaps, so they cannot cross.
        gap, level = np.arange(len(LEVELS) - 1), np.arange(len(LEVELS))[:, None]
        ladder = (gap < level).astype(float) - (gap < MEDIAN)
        first_gaps = np.log(np.expm1(np.diff(np.arcsinh(ndtri(LEVELS)))))
        constants = {"levels": LEVELS[:, None], "ladder": ladder, "first_gaps": first_gaps[:, None]}
        for name, values in constants.items():
            self.register_buffer(name, torch.tensor(values, dtype=torch.float32), persistent=False)

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """Mean `[M]` and quantiles `[Q, M]` of `(y - level) / spread`, for the `M = B * O * H` targets."""
        with mixed_precision(batch.rows.device):
            state, hidden = self._encode(batch)
        # Outputs lie along the first axis, so that the arithmetic below runs over long contiguous rows.
        output = torch.addmm(self.output.bias[:, None], self.output.weight, hidden.float().flatten(0, 2).T)
        direct = (self.direct(state.float()) * batch.targets).sum(dim=-1)
        centre = output[0] + (batch.rough + direct).flatten()
        offsets = self.ladder @ functional.softplus(output[2:] + self.first_gaps)
        return unsquash(centre + output[1]), unsquash(centre + offsets)

    def _encode(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """The state at each origin, and the last hidden layer of each target."""
        embedded = self.embed_row(batch.rows)
        states = self.architecture(embedded)
        state = torch.cat([states, embedded], dim=-1).index_select(1, batch.origin_rows)[:, :, None]
        shift, gate = self.condition(state).chunk(2, dim=-1)
        gated = torch.addcmul(shift, self.embed_target(batch.targets), 1 + gate).relu_()
        hidden = self.hidden(gated)
        if isinstance(self.architecture, EncoderDecoder):
            decoded = self.architecture.decode(self.query(gated), batch.steps, states, batch.origin_rows)
            hidden = hidden + self.answer(decoded)
        return state, hidden.relu()

    def loss(self, batch: Batch) -> Tensor:
        """Pinball loss plus a little squared error for the mean, summed with the batch's weights."""
        mean, quantiles = self(batch)
        target = batch.scaled_demand.flatten()
        zero = (-batch.level / batch.spread).expand_as(batch.demand).flatten()
        # Forecasts are cut at zero. A leak below it lets one that is stuck there come back.
        errors = (target - zero) - functional.leaky_relu(quantiles - zero, 0.2)
        pinball = (errors * (self.levels - (errors.detach() < 0).float())).mean(dim=0)
        squared = (mean - target) ** 2 / (1 + mean.detach() ** 2)
        return ((2 * pinball + MEAN_LOSS_WEIGHT * squared) * batch.weight.flatten()).sum()
