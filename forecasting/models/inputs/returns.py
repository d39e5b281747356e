"""The learning models' view of prices: log returns, in units of their trailing volatility."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from forecasting.data.lagged import Layout, Stretches
from forecasting.data.panel import Panel
from forecasting.models.inputs.batches import Batches
from forecasting.models.inputs.features import Batch, squash
from forecasting.models.inputs.volatility import Moves, never_narrowing, span_weights

# Models cut their forecasts at zero, so returns are shown on top of a level that they never use up.
LEVEL, LARGEST_RETURN = 40.0, 12.0
DEVIATION = 1.1  # of the bulk of the returns, in mean absolute ones
MOMENTUM_DAYS = (5, 20, 60, 250)


class ReturnBatches(Batches):
    pace = 0.15  # returns are nearly all noise, which a quick learner takes to heart

    def __init__(self, past: Panel, horizon: int, layout: Layout, device: torch.device) -> None:
        self.past, self.horizon, self.layout, self.device = past, horizon, layout, device
        self.moves, self.weights = Moves.of(past), DEVIATION * span_weights(horizon)
        self.unsafe_for_trees = 0

    def predict(self, origins: np.ndarray, scaled: Callable[[Batch], Tensor]) -> tuple[np.ndarray, np.ndarray]:
        mean, quantiles = super().predict(origins, scaled)
        scale = self.moves.scale(origins, self.weights)
        returns = never_narrowing((quantiles - LEVEL) * scale[..., None])
        return self.moves.prices(origins, (mean - LEVEL) * scale), self.moves.prices(origins, returns)

    def _volumes(self, end: int) -> tuple[Tensor, Tensor]:
        """Each day has the same say, whichever ticker's it is."""
        days = torch.as_tensor(self.moves.count[:, end] / max(self.moves.count[:, end].max(), 1), device=self.device)
        return days, days

    def _gather(
        self, stretches: Stretches, rows: np.ndarray, steps: np.ndarray, end: int, hindsight: bool = False
    ) -> Batch:
        moves, series = self.moves, stretches.series[:, None, None]
        origins = np.clip(stretches.origins, 0, self.past.length)[..., None]
        sizes = np.moveaxis(moves.sizes[:, series[..., 0], origins[..., 0]], 0, -1)
        today, last = (sizes @ self.weights[0])[..., None], moves.log_close[series, origins]

        lagged = origins + np.arange(-self.past.frequency.lags, 0)
        lags = np.where(lagged >= 0, moves.returns[series, np.maximum(lagged, 0)], np.nan) / today
        since = np.maximum(origins - MOMENTUM_DAYS, 0)
        momentum = np.where(moves.count[series, since] > 0, last - moves.log_close[series, since], 0)
        inputs = [
            lags,
            np.isnan(lags),
            momentum / today / np.sqrt(MOMENTUM_DAYS),
            3 * np.log(DEVIATION * sizes / today),
        ]
        seen = moves.count[series, origins] > 0

        origins, ahead = origins[:, rows], np.broadcast_to(steps, (len(series), 1, steps.shape[-1]))
        periods = np.minimum(origins + ahead, self.past.length - 1)
        scale = sizes[:, rows] @ self.weights[ahead[:, 0]].transpose(0, 2, 1) * np.sqrt(ahead + 1)
        known = (origins + ahead < end) & seen[:, rows] & ~np.isnan(moves.returns[series, periods])
        returns = np.clip(
            (moves.log_close[series, periods + 1] - last[:, rows]) / scale, -LARGEST_RETURN, LARGEST_RETURN
        )
        targets = np.stack(
            [np.broadcast_to(value, known.shape) for value in (np.log1p(ahead) / 3, (ahead + 1.0) ** -0.5)], axis=-1
        )

        def tensor(values: np.ndarray) -> Tensor:
            return torch.as_tensor(np.array(values, np.float32), device=self.device)

        return Batch(
            rows=squash(tensor(np.concatenate(inputs, axis=-1) * seen).nan_to_num_(0)),
            targets=tensor(targets),
            rough=tensor(np.zeros(known.shape)),
            steps=torch.as_tensor(ahead.copy(), device=self.device),
            level=tensor(np.full(origins.shape, LEVEL)),
            spread=tensor(np.ones(origins.shape)),
            demand=tensor(np.where(known, LEVEL + returns, np.nan)),
            weight=tensor(known),
            origin_rows=torch.as_tensor(rows, device=self.device),
        )
