from collections.abc import Callable
from threading import Lock
from typing import ClassVar

import torch
from torch import Tensor, nn

from forecasting.models.neural.architecture import Architecture, Size
from forecasting.models.neural.randomness import Dropout

_switching_cudnn = Lock()  # its flag is the whole process's


class Rnn(Architecture):
    """Stacked tanh recurrences along the rows."""

    is_recurrent = True
    cell: ClassVar[Callable[..., nn.Module]] = nn.RNN

    def __init__(self, inputs: int, size: Size) -> None:
        super().__init__(inputs, size)
        pairs = zip((inputs, *size.widths), size.widths, strict=False)
        self.layers = nn.ModuleList(type(self).cell(before, after, batch_first=True) for before, after in pairs)
        self.dropout = Dropout(size.dropout)

    def forward(self, rows: Tensor) -> Tensor:
        for layer in self.layers:
            rows = self.dropout(layer(rows)[0])
        return rows


class Lstm(Rnn):
    cell = nn.LSTM


def gradient_by_step_back(forecast: Callable[[Tensor], Tensor], rows: Tensor) -> dict[int, float]:
    """How much the forecast from the last of `[B, S, F]` rows hangs on each: it shows gradients vanish or explode."""
    rows = rows.detach().requires_grad_()
    # cuDNN has no backward pass for a recurrence that is not in training mode.
    with _switching_cudnn, torch.enable_grad(), torch.backends.cudnn.flags(enabled=False):
        (gradient,) = torch.autograd.grad(forecast(rows).sum(), rows)
    return dict(enumerate(gradient.norm(dim=-1).mean(dim=0).flip(0).tolist()))
