"""A preset on prices. Its window is the log price less the last one, in units of trailing volatility."""

import numpy as np
import torch
from torch import Tensor

from forecasting.data.panel import Panel
from forecasting.data.trailing import first_true
from forecasting.models.inputs.volatility import NEAR_WEIGHTS, Moves, never_narrowing
from forecasting.models.neural.recipe import RecipeForecaster


class PriceRecipe(RecipeForecaster):
    @property
    def _error_growth(self) -> np.ndarray:
        return np.sqrt(np.arange(1, self.horizon + 1))

    def _modelled(self, values: np.ndarray) -> np.ndarray:
        return np.log(values)

    def _published(self, values: np.ndarray) -> np.ndarray:
        return np.exp(np.clip(values, -60, 60))

    def _predict(self, past: Panel, origins: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        mean, quantiles = super()._predict(past, origins)
        return mean, np.exp(never_narrowing(np.log(quantiles)))

    def _windows(self, past: Panel, series: np.ndarray, origins: np.ndarray) -> tuple[Tensor, np.ndarray, np.ndarray]:
        moves, lags = Moves.of(past), self.preset.lags
        periods = np.maximum(origins[:, None] + np.arange(-lags, 0), first_true(past.observed)[series, None])
        window = moves.log_close[series[:, None], np.minimum(periods + 1, origins[:, None])]
        centre = moves.log_close[series, origins, None].astype(np.float32)
        # A walk strays with the root of its length, so a window's values are then of about unit size.
        scale = (NEAR_WEIGHTS @ moves.sizes[:, series, origins] * np.sqrt(lags))[:, None].astype(np.float32)
        return torch.as_tensor((window - centre) / scale, dtype=torch.float32, device=self.device), centre, scale
