"""A preset's network, from a window of values to the next ones, and its training on arrays."""

import math
from dataclasses import replace
from itertools import count
from pkgutil import resolve_name

import torch
from torch import Tensor, nn

from forecasting.models.device import on_one_core
from forecasting.models.neural.architecture import Architecture, EncoderDecoder, Size
from forecasting.models.neural.mlp import Mlp
from forecasting.models.neural.optimiser import Schedule
from forecasting.models.neural.randomness import permutation
from forecasting.models.neural.trainer import Outcome, train
from forecasting.models.presets import Preset
from forecasting.models.registry import ARCHITECTURES

LEARNING_RATE = 1e-3
WINDOWS_AT_ONCE = 1_024
# The presets were made for one short series. On a large panel an epoch is a sample.
MOST_STEPS_PER_EPOCH, MOST_STEPS = 300, 12_000


class WindowNetwork(nn.Module):
    """`[B, lags]`, oldest first, to `[B, outputs]`."""

    def __init__(self, preset: Preset, outputs: int) -> None:
        super().__init__()
        self.preset, self.outputs = preset, outputs
        size = Size(**{"activation": "relu", **preset.size})
        kind: type[Architecture] = resolve_name(ARCHITECTURES[preset.architecture])
        channels, width = 1 + preset.differences, size.widths[-1]
        self.architecture = kind(channels * preset.lags if kind is Mlp else channels, size)
        self.dense = Mlp(width, replace(size, widths=preset.dense, dropout=preset.dense_dropout))
        self.output = nn.Linear((width, *preset.dense)[-1], 1 if issubclass(kind, EncoderDecoder) else outputs)

    def forward(self, windows: Tensor) -> Tensor:
        anchor = windows[:, -1:] * self.preset.centred
        rows = (windows - anchor)[..., None]
        if self.preset.differences:
            rows = torch.cat([rows, rows.diff(dim=1, prepend=rows[:, :1])], dim=-1)
        states = self.architecture(rows.flatten(1)[:, None] if isinstance(self.architecture, Mlp) else rows)
        if not isinstance(self.architecture, EncoderDecoder):
            return anchor + self.output(self.dense(states[:, -1]))
        # The decoder starts from the last known row and each step's position: it is never handed a target.
        steps = torch.arange(self.outputs, device=rows.device).expand(len(rows), 1, -1)
        queries = states[:, -1, None, None].expand(-1, 1, self.outputs, -1)
        decoded = self.architecture.decode(queries, steps, states, steps.new_tensor([rows.shape[1] - 1]))
        return anchor + self.output(self.dense(decoded))[:, 0, :, 0]

    @on_one_core()
    @torch.no_grad()
    def forecast(self, windows: Tensor, horizon: int) -> Tensor:
        """`[B, horizon]`. A network with fewer outputs is fed its own forecasts."""
        parts = []
        for part in windows.split(WINDOWS_AT_ONCE):
            lags = part.shape[1]
            while part.shape[1] < lags + horizon:
                part = torch.cat([part, self(part[:, -lags:])], dim=1)
            parts.append(part[:, lags : lags + horizon])
        return torch.cat(parts)


def train_on_windows(
    network: WindowNetwork, training: tuple[Tensor, Tensor], validation: tuple[Tensor, Tensor] | None = None
) -> Outcome:
    """Each set is windows and their targets, with NaN for a target that was not observed."""
    preset, (windows, targets) = network.preset, training
    per_epoch = min(math.ceil(len(windows) / preset.batch), MOST_STEPS_PER_EPOCH, max(1, MOST_STEPS // preset.epochs))
    plain_adam = {"weight_decay": 0.0, "second_moment_decay": 0.999, "one_cycle": False, "clip_norm": math.inf}
    # A curve of a few hundred points shows as much as one of thousands.
    checks = min(preset.epochs, 200)
    options = {**plain_adam, "checks": checks, "patience": checks, **preset.schedule}
    batches = (rows for _ in count() for rows in permutation(len(windows)).split(preset.batch))

    def loss(forecast: Tensor, actual: Tensor) -> Tensor:
        errors = (forecast - actual)[~actual.isnan()]
        return errors.abs().mean() if preset.loss == "mae" else errors.square().mean()

    def batch_loss() -> Tensor:
        rows = next(batches)
        return loss(network(windows[rows]), targets[rows])

    def validation_loss() -> float:
        assert validation is not None
        return float(loss(network.forecast(validation[0], network.outputs), validation[1]))

    schedule = Schedule(preset.epochs * per_epoch, LEARNING_RATE, **options)
    return train(network, batch_loss, schedule, validation_loss if validation and len(validation[0]) else None)
