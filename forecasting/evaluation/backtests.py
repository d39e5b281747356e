"""Every model's backtest forecasts for some of the series, beside what happened."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from forecasting.data.lagged import values_from
from forecasting.data.panel import Panel
from forecasting.models.base import Forecaster, Predicted
from forecasting.models.forecast import Forecast
from forecasting.models.registry import ENSEMBLE


@dataclass(frozen=True)
class Backtests:
    panel: Panel  # of those series
    places: np.ndarray  # [N, O]: each forecast's first period; zero where there is none
    forecasts: dict[str, Forecast]  # by model

    @staticmethod
    def from_origins(panel: Panel, origins: np.ndarray, forecasts: dict[str, Forecast]) -> "Backtests":
        return Backtests(panel, np.tile(origins, (len(panel), 1)), forecasts)

    @staticmethod
    def by(models: Mapping[str, Forecaster], panel: Panel, origins: np.ndarray) -> "Backtests":
        """The `models` must not have learnt from the periods of the backtest. One that fails is left out."""
        forecasts, others, past = {}, Predicted(), None
        for name in sorted(models, key=lambda name: name == ENSEMBLE):
            with suppress(Exception):
                model = models[name]
                past = past or panel.before(int(origins[-1]), model.horizon)
                forecasts[name] = model.predict(past, origins, others)
        return Backtests.from_origins(panel, origins, forecasts)

    @cached_property
    def actual(self) -> np.ndarray:
        return values_from(self.panel, self.places, next(iter(self.forecasts.values())).horizon)

    def select(self, series: np.ndarray) -> "Backtests":
        forecasts = {name: forecast.select(series) for name, forecast in self.forecasts.items()}
        return Backtests(self.panel.select(series), self.places[series], forecasts)

    def track(self, series: int) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        """One series' periods in the backtest, and each model's last mean forecast before each of them."""
        made = np.flatnonzero(self.places[series] > np.argmax(self.panel.observed[series]))
        if not len(made) or not self.forecasts:
            return np.zeros(0, np.intp), {}
        periods = np.arange(self.places[series, made[0]], self.panel.length)
        latest = made[np.searchsorted(self.places[series, made], periods, "right") - 1]
        steps = periods - self.places[series, latest]
        shown = steps < next(iter(self.forecasts.values())).horizon
        shown &= ~np.isnat(self.panel.dates_of(np.full_like(periods, series), periods))
        return periods[shown], {
            name: one.mean[series, latest[shown], steps[shown]] for name, one in self.forecasts.items()
        }
