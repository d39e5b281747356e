"""The simple rules that a network has to beat.

Each gives a point forecast. Its quantiles come from a gamma distribution whose variance is the series'
own trailing one-step squared error, widened for each horizon as the errors of all series were.
"""

from abc import abstractmethod
from functools import cache
from typing import Any

import numpy as np
from scipy.special import gammaincinv

from forecasting.data.lagged import values_ahead
from forecasting.data.panel import Panel
from forecasting.data.trailing import Trailing, moving_average, seasonal_mean
from forecasting.models.base import Forecaster, Training
from forecasting.models.forecast import LEVELS

FIT_SERIES = 1_000
FIT_ORIGINS = 100
LOG_SHAPES = np.linspace(-7, 14, 2_101)


class Baseline(Forecaster):
    widening: np.ndarray  # [H] error variance at each horizon over that at the first

    @abstractmethod
    def point(self, past: Panel, origins: np.ndarray, horizon: int) -> np.ndarray:
        """`[N, O, H]`, or `[N, O, 1]` for a rule that is the same at every horizon."""

    def fit(self, past: Panel, validation: int) -> Training:
        self.update(past.before(past.length - validation))
        return Training({"variance_growth": round(float(self.widening[-1]), 3)})

    def update(self, past: Panel) -> None:
        past = past.select(past.sample(FIT_SERIES))
        origins = np.arange(max(1, past.length - self.horizon - FIT_ORIGINS), past.length)
        errors = values_ahead(past, origins, self.horizon) - self.point(past, origins, self.horizon)
        seen = ~np.isnan(errors)
        squares = np.where(seen, errors, 0).astype(np.float64) ** 2
        # Each series counts once, whatever its volume.
        typical = squares.sum(axis=(1, 2)) / np.maximum(seen.sum(axis=(1, 2)), 1)
        relative = squares[typical > 0] / typical[typical > 0, None, None]
        # A few imaginary average errors steady the horizons that were seldom seen.
        prior = 10
        by_horizon = (relative.sum(axis=(0, 1)) + prior) / (seen[typical > 0].sum(axis=(0, 1)) + prior)
        self.widening = (by_horizon / by_horizon[0]).astype(np.float32)

    def _predict(self, past: Panel, origins: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        mean = np.broadcast_to(self.point(past, origins, self.horizon), (len(past), len(origins), self.horizon))
        span = past.frequency.spans[2]
        errors = self.one_step_errors(past)
        trailing = Trailing(~np.isnan(errors))
        variance = trailing.mean(errors**2, span)[:, origins]
        level = Trailing(past.observed).mean(past.y, span)[:, origins]
        # A series with few errors yet is not certain: this term fades as they come in.
        variance += (level / (trailing.count[:, origins] + 1)) ** 2
        deviation = np.sqrt(variance[..., None] * self.widening)
        ratio = mean / np.maximum(deviation, 1e-20)
        position = (2 * np.log(np.maximum(ratio, 1e-20)) - LOG_SHAPES[0]) / (LOG_SHAPES[1] - LOG_SHAPES[0])
        quantiles = _gamma_scores()[np.clip(np.rint(position), 0, len(LOG_SHAPES) - 1).astype(np.intp)]
        quantiles *= deviation[..., None]
        quantiles += mean[..., None]
        return mean.copy(), quantiles

    def one_step_errors(self, past: Panel) -> np.ndarray:
        """`[N, T]`, NaN where there was no demand to compare with or no history to forecast from."""
        origins = np.arange(past.length)
        errors = past.y - self.point(past, origins, 1)[..., 0]
        return np.where(past.has_history(origins), errors, np.float32(np.nan))

    def _state(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        return {}, {"widening": self.widening}

    def _restore(self, values: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
        self.widening = arrays["widening"]


class Naive(Baseline):
    """The last observed value."""

    def point(self, past: Panel, origins: np.ndarray, horizon: int) -> np.ndarray:
        return Trailing(past.observed).mean(past.y, span=1)[:, origins, None]


class SeasonalNaive(Naive):
    """The last value observed in the same place in the season; failing that, the last value."""

    def point(self, past: Panel, origins: np.ndarray, horizon: int) -> np.ndarray:
        season = past.frequency.season
        last, seen = seasonal_mean(past.y, season, span=1)
        places = origins[:, None] + np.arange(horizon) % season
        return np.where(seen[:, places] > 0, last[:, places], super().point(past, origins, horizon))


class MovingAverage(Baseline):
    """The mean of the last 28 days, 13 weeks or 12 months observed."""

    def point(self, past: Panel, origins: np.ndarray, horizon: int) -> np.ndarray:
        return moving_average(past.y, past.frequency.average_window, origins)[..., None]


class Tsb(Baseline):
    """Teunter-Syntetos-Babai: the smoothed chance of a sale times the smoothed size of one."""

    SPAN = 19  # a smoothing constant of 0.1

    def point(self, past: Panel, origins: np.ndarray, horizon: int) -> np.ndarray:
        sold = past.y > 0
        chance = Trailing(past.observed).mean(sold, self.SPAN)
        size = Trailing(sold).mean(past.y, self.SPAN)
        return (chance[:, origins] * size[:, origins])[..., None]


@cache
def _gamma_scores() -> np.ndarray:
    """`[shapes, Q]` quantiles of gamma distributions, in standard deviations from their means."""
    shapes = np.exp(LOG_SHAPES)[:, None]
    return ((gammaincinv(shapes, LEVELS) - shapes) / np.sqrt(shapes)).astype(np.float32)
