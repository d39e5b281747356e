"""What every model predicts."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.special import ndtri

# The last level is not published; it gives sample paths their upper tail.
LEVELS = np.array([0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99])
PUBLISHED = slice(0, 11)
QUANTILE_COLUMNS = [f"q{round(100 * level):02d}" for level in LEVELS[PUBLISHED]]
DECILES = slice(1, 10)
Q10, MEDIAN, Q90 = 1, 5, 9


@dataclass(frozen=True)
class Forecast:
    """For `N` series, from `O` origins, `H` periods ahead. Step 0 is the origin's own period."""

    origins: np.ndarray  # [O]
    mean: np.ndarray  # [N, O, H]
    quantiles: np.ndarray  # [N, O, H, Q], at LEVELS
    whole_units: np.ndarray  # [N, O]

    @property
    def horizon(self) -> int:
        return self.mean.shape[2]

    def select(self, series: np.ndarray | slice) -> "Forecast":
        return Forecast(self.origins, self.mean[series], self.quantiles[series], self.whole_units[series])

    @staticmethod
    def join(parts: list["Forecast"]) -> "Forecast":
        """Forecasts of different series from the same origins, as one."""
        arrays = zip(*((part.mean, part.quantiles, part.whole_units) for part in parts), strict=True)
        return Forecast(parts[0].origins, *map(np.concatenate, arrays))

    def latest(self, period: int) -> int:
        """The place of the last origin that is not after `period`."""
        return int(np.searchsorted(self.origins, period, side="right")) - 1

    def known_at(self, period: int) -> "Forecast":
        return self._from_places(slice(self.latest(period), self.latest(period) + 1))

    def since(self, period: int) -> "Forecast":
        """From the origins from `period` on; failing any, from the last."""
        return self._from_places(slice(min(self.latest(period - 1) + 1, len(self.origins) - 1), None))

    def mean_path(self, start: int, periods: int, elapsed: float = 0) -> np.ndarray:
        """`[N, periods]`, over the same periods as `sample_paths`."""
        return self._steps(self.mean, start, periods, elapsed)

    def sample_paths(
        self, start: int, periods: int, correlation: float, samples: int, elapsed: float = 0, dated: bool = False
    ) -> np.ndarray:
        """`[periods, N, samples]` demand, with `correlation` between any two periods.

        The paths begin when a share `elapsed` of period `start` has passed. All series share the same random
        draws, so an item's paths do not depend on its neighbours. With `dated`, a period has the same draws from
        every start, so that one night's paths differ from the last's by the forecast and not by chance.
        """
        quantiles = np.ascontiguousarray(self._steps(self.quantiles, start, periods, elapsed).transpose(1, 0, 2))
        paths = quantiles @ _interpolation_weights(periods, correlation, samples, start * dated)
        np.maximum(paths, 0, out=paths)
        whole_units = self.whole_units[:, self.latest(start), None]
        return np.rint(paths, out=paths, where=True if whole_units.all() else whole_units)

    def _from_places(self, places: slice) -> "Forecast":
        return Forecast(
            self.origins[places], self.mean[:, places], self.quantiles[:, places], self.whole_units[:, places]
        )

    def _steps(self, values: np.ndarray, start: int, periods: int, elapsed: float) -> np.ndarray:
        """From the latest origin. Beyond the horizon its last week of steps repeats, to follow spare stock by."""
        at, repeated = self.latest(start), min(self.horizon, 7)
        steps = start - self.origins[at] + np.arange(periods + 1)
        steps = np.minimum(steps, self.horizon - repeated + (steps - self.horizon) % repeated)
        values = values[:, at][:, steps]
        return values[:, :-1] + np.float32(elapsed) * np.diff(values, axis=1) if elapsed else values[:, :-1]


@lru_cache(maxsize=64)
def _interpolation_weights(periods: int, correlation: float, samples: int, first: int) -> np.ndarray:
    """`[periods, Q, samples]` weights that turn quantiles into draws from a Gaussian copula."""
    # Whitened and mirrored, so that few draws carry the intended correlation and no chance one. Each
    # period's draws are the same however many periods follow.
    size = samples // 2
    draws = np.random.default_rng(0).standard_normal((periods // size + 1, size, size))
    half = np.concatenate(np.linalg.qr(draws)[0], axis=1)
    half = half[:, np.r_[0, 1 + (first + np.arange(periods)) % (half.shape[1] - 1)]]
    normal = np.concatenate([half, -half]).T
    latent = np.sqrt(correlation) * normal[0] + np.sqrt(1 - correlation) * normal[1:]
    scores = ndtri((latent.argsort(axis=1).argsort(axis=1) + 0.5) / samples)
    knots = ndtri(LEVELS)
    lower = np.clip(np.searchsorted(knots, scores) - 1, 0, len(LEVELS) - 2)
    share = (scores - knots[lower]) / (knots[lower + 1] - knots[lower])
    weights = np.zeros((periods, len(LEVELS), samples), np.float32)
    np.put_along_axis(weights, lower[:, None], 1 - share[:, None], axis=1)
    np.put_along_axis(weights, lower[:, None] + 1, share[:, None], axis=1)
    return weights
