"""One model's trial on prices, scored beside the random walk."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from forecasting.data.lagged import values_ahead
from forecasting.evaluation.metrics import decile_loss, error_sums, seasonal_naive_error, summarise
from forecasting.evaluation.trial import Entry, timed_fit
from forecasting.evaluation.windows import Windows
from forecasting.models.base import Forecaster
from forecasting.models.forecast import Forecast
from forecasting.models.inputs.volatility import Moves, span_weights
from forecasting.prices.panel import PricePanel

UNMOVED = 1e-6
NO_LOSS = 0.02  # below this, forecasts of a price that never moves are all equally right


@dataclass(frozen=True)
class PriceTrial(Entry):
    losses: np.ndarray  # for each date on which forecasts were made, in units of the volatility known then


class PriceBacktest:
    def __init__(self, panel: PricePanel, windows: Windows, horizon: int) -> None:
        self.panel, self.windows, self.horizon = panel, windows, horizon
        self.origins = windows.rolling(windows.test_start, windows.end)
        self.actual = values_ahead(panel, self.origins, horizon)
        self.scored = ~np.isnan(self.actual)
        self.last_close = panel.loss_units(self.origins)[..., None]
        self.random_walk: PriceTrial | None = None

    def run(self, model: Forecaster) -> PriceTrial:
        """The first model to run is the random walk."""
        training, fit_seconds = timed_fit(model, self.panel, self.windows)
        shards = self.panel.shards(max(self.panel.length, 4 * len(self.origins) * self.horizon))
        forecast = Forecast.join([model.predict(self.panel.select(shard), self.origins) for shard in shards])
        losses = self._by_date(np.maximum(decile_loss(forecast, self.actual) / self._expected_move, NO_LOSS))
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
        trial = PriceTrial(model, training, fit_seconds, forecast, metrics, losses)
        self.random_walk = self.random_walk or trial
        return trial

    @property
    def overlap(self) -> float:
        """Over how many of the losses' dates one forecast's horizon reaches."""
        return max(1.0, self.horizon * len(self._dates[0]) / len(self.panel.y[0, self.windows.test_start :]))

    def _by_date(self, losses: np.ndarray) -> np.ndarray:
        """Tickers move together, so those of one date are one observation."""
        dates, places = self._dates
        totals = losses.sum(axis=2, dtype=np.float64, where=self.scored)
        return np.bincount(places, totals[self.scored.any(axis=2)], len(dates))

    @cached_property
    def _dates(self) -> tuple[np.ndarray, np.ndarray]:
        return np.unique(self.panel.days[:, self.origins][self.scored.any(axis=2)], return_inverse=True)

    @cached_property
    def _expected_move(self) -> np.ndarray:
        scale = Moves.of(self.panel).scale(self.origins, span_weights(self.horizon))
        return self.last_close * np.maximum(scale, 1e-3)

    @cached_property
    def _naive_error(self) -> np.ndarray:
        return seasonal_naive_error(self.panel.before(self.windows.test_start))
