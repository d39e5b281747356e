"""One model's trial on prices, scored beside the random walk."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from forecasting.evaluation.metrics import decile_loss, error_sums, summarise
from forecasting.evaluation.trial import Entry, timed_fit
from forecasting.evaluation.windows import Windows
from forecasting.models.base import Forecaster, Training
from forecasting.models.forecast import Forecast
from forecasting.models.inputs.volatility import Moves, span_weights
from forecasting.prices.panel import PricePanel

UNMOVED = 1e-6
NO_LOSS = 0.02  # below this, forecasts of a price that never moves are all equally right


@dataclass(frozen=True)
class PriceTrial(Entry):
    losses: np.ndarray  # for each date on which forecasts were made, in units of the volatility known then


class PriceBacktest(ABC):
    """Scores forecasts from the `[N, O]` `places` in a panel, each the period after a forecast's last close."""

    def __init__(self, panel: PricePanel, places: np.ndarray, horizon: int) -> None:
        self.panel, self.places, self.horizon, self.origins = panel, places, horizon, places[0]
        series, last = np.arange(len(panel))[:, None], np.maximum(places - 1, 0)
        closes = np.pad(panel.y, ((0, 0), (0, horizon)), constant_values=np.nan)
        has_past = (places > 0) & panel.observed[series, last]
        self.actual = np.where(
            has_past[..., None], closes[series[..., None], places[..., None] + np.arange(horizon)], np.float32(np.nan)
        )
        self.scored = ~np.isnan(self.actual)
        self.last_close = np.where(has_past, panel.y[series, last], np.float32(1))[..., None]
        daily = np.moveaxis(Moves.of(panel).sizes[:, series, places], 0, -1) @ span_weights(horizon).T
        self._expected_move = self.last_close * np.maximum(daily * np.sqrt(np.arange(1, horizon + 1)), 1e-3)
        self._counted: Any = self.scored.any(axis=2)
        days = panel.days[series, np.minimum(places, panel.length - 1)][self._counted]
        self._dates, self._date_of = np.unique(days, return_inverse=True)
        self.random_walk: PriceTrial | None = None

    @abstractmethod
    def run(self, model: Forecaster) -> PriceTrial:
        """The first model to run is the random walk."""

    def score(self, model: Forecaster, training: Training, seconds: float, forecast: Forecast) -> PriceTrial:
        losses = self.losses(forecast)
        walked = (self.random_walk.losses if self.random_walk else losses).sum()
        called, moved = (values / self.last_close - 1 for values in (forecast.mean, self.actual))
        # A forecast of no change is half right, as a coin would be.
        hits = np.where(np.abs(called) < UNMOVED, 0.5, called * moved > 0)[self.scored & (moved != 0)]
        metrics = {
            **summarise(error_sums(forecast, self.actual), self._naive_error),
            "mape": float(np.abs(forecast.mean / self.actual - 1)[self.scored].mean()) if self.scored.any() else np.nan,
            "direction_hit_rate": float(hits.mean()) if len(hits) else np.nan,
            "skill": float(1 - losses.sum() / walked) if walked else np.nan,
        }
        trial = PriceTrial(model, training, seconds, forecast, metrics, losses)
        self.random_walk = self.random_walk or trial
        return trial

    def losses(self, forecast: Forecast) -> np.ndarray:
        """By date: tickers move together, so those of one date are one observation."""
        scaled = np.maximum(decile_loss(forecast, self.actual) / self._expected_move, NO_LOSS)
        totals = scaled.sum(axis=2, dtype=np.float64, where=self.scored)
        return np.bincount(self._date_of, totals[self._counted], len(self._dates))

    @property
    def overlap(self) -> float:
        """Over how many of the losses' dates one forecast's horizon reaches."""
        spans = [
            np.ptp(places[counted]) + 1
            for places, counted in zip(self.places, self._counted, strict=True)
            if counted.any()
        ]
        return max(1.0, self.horizon * len(self._dates) / max(spans, default=1))

    @cached_property
    def _naive_error(self) -> np.ndarray:
        """From each ticker's closes before its first forecast."""
        first = np.where(self._counted, self.places, self.panel.length).min(axis=1, keepdims=True)
        steps = np.where(np.arange(1, self.panel.length) < first, np.abs(np.diff(self.panel.y)), np.nan)
        return np.nansum(steps, axis=1) / np.maximum((~np.isnan(steps)).sum(axis=1), 1)


class FreshBacktest(PriceBacktest):
    def __init__(self, panel: PricePanel, windows: Windows, horizon: int) -> None:
        super().__init__(panel, np.tile(windows.rolling(windows.test_start, windows.end), (len(panel), 1)), horizon)
        self.windows = windows

    def run(self, model: Forecaster) -> PriceTrial:
        training, seconds = timed_fit(model, self.panel, self.windows)
        shards = self.panel.shards(max(self.panel.length, 4 * len(self.origins) * self.horizon))
        forecast = Forecast.join([model.predict(self.panel.select(shard), self.origins) for shard in shards])
        return self.score(model, training, seconds, forecast)
