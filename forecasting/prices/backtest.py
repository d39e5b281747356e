"""One model's trial on prices, scored beside the random walk."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from forecasting.crew import Crew, Job, attempt
from forecasting.data.panel import Panel
from forecasting.evaluation.metrics import decile_loss, error_sums, summarise
from forecasting.evaluation.trial import Entry, Fit, timed_fit
from forecasting.evaluation.windows import Windows
from forecasting.models.base import Forecaster, Predicted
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
    def fitting(self, make: Callable[[], Forecaster], members: list[Fit]) -> Job[Fit]: ...

    @abstractmethod
    def _forecasts(self, models: list[Forecaster], crew: Crew) -> list[Forecast | str]:
        """Each one's, or why it has none."""

    def score(self, fits: list[Fit], crew: Crew) -> list[PriceTrial | str]:
        """The first is the random walk."""
        forecasts = zip(fits, self._forecasts([fit.model for fit in fits], crew), strict=True)
        return [one if isinstance(one, str) else self._trial(fit, one) for fit, one in forecasts]

    def _trial(self, fit: Fit, forecast: Forecast) -> PriceTrial:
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
        trial = PriceTrial(fit.model, fit.training, fit.seconds, forecast, metrics, losses)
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
        self.validation = windows.test_start - windows.validation_start
        self.training = panel.before(windows.test_start, horizon).training_sample

    def fitting(self, make: Callable[[], Forecaster], members: list[Fit]) -> Job[Fit]:
        return partial(timed_fit, make, self.training, self.validation)

    def _forecasts(self, models: list[Forecaster], crew: Crew) -> list[Forecast | str]:
        shards = self.panel.shards(max(self.panel.length, 4 * len(self.origins) * self.horizon))
        jobs = (partial(_predict, models, self.panel.select(shard), self.origins) for shard in shards)
        by_model: Any = zip(*crew.by_shard("backtest", jobs), strict=True)
        return [next((part for part in own if isinstance(part, str)), None) or Forecast.join(own) for own in by_model]


def _predict(models: list[Forecaster], panel: Panel, origins: np.ndarray) -> list[Forecast | str]:
    others = Predicted()
    return [attempt(partial(model.predict, panel, origins, others)) for model in models]
