"""How far prices have been moving. Column `t` is what was known before period `t`."""

from dataclasses import dataclass

import numpy as np

from forecasting.data.panel import Panel
from forecasting.data.trailing import FOREVER, Trailing
from forecasting.models.forecast import LEVELS, MEDIAN

SPANS = (8, 30, 120, 500, FOREVER)
# The say of each span one day ahead, and a month ahead.
NEAR_WEIGHTS, FAR_WEIGHTS = np.array([0.2, 0.3, 0.25, 0.15, 0.1]), np.array([0.05, 0.15, 0.3, 0.3, 0.2])
FAR = 20
USUAL_MOVE, SMALLEST_MOVE = 0.015, 1e-5
JUMP = 6  # times the usual move: more says little about the days to come


@dataclass(frozen=True)
class Moves:
    log_close: np.ndarray  # [N, T + 1], the last one
    returns: np.ndarray  # [N, T], each in its own period
    sizes: np.ndarray  # [spans, N, T + 1] mean absolute returns
    count: np.ndarray  # [N, T + 1] of returns

    @staticmethod
    def of(past: Panel) -> "Moves":
        closes = Trailing(past.observed)
        log_close = np.log(np.where(closes.count > 0, closes.mean(past.y, span=1), 1), dtype=np.float64)
        returns = np.where(past.observed & (closes.count[:, :-1] > 0), np.diff(log_close), np.nan).astype(np.float32)
        trailing, size = Trailing(~np.isnan(returns)), np.abs(returns)
        # The first few returns are little to go on.
        doubt = 1 / (1 + (trailing.count / 3) ** 2)
        usual = trailing.mean(np.minimum(size, 0.2), SPANS[2]) * (1 - doubt) + USUAL_MOVE * doubt
        size = np.minimum(size, JUMP * usual[:, :-1] + 0.001)
        sizes = np.stack([trailing.mean(size, span) * (1 - doubt) + USUAL_MOVE * doubt for span in SPANS])
        return Moves(log_close, returns, np.maximum(sizes, np.float32(SMALLEST_MOVE)), trailing.count)

    def scale(self, origins: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """`[N, O, H]` sizes of the return to each horizon, from `[H, spans]` weights."""
        daily = np.einsum("sno,hs->noh", self.sizes[:, :, origins], weights.astype(np.float32))
        return daily * np.sqrt(np.arange(1, len(weights) + 1, dtype=np.float32))

    def ahead(self, origins: np.ndarray, horizon: int) -> np.ndarray:
        """`[N, O, H]` log returns from each origin's last close; NaN where there is none to learn from."""
        periods = origins[:, None] + np.arange(horizon)
        inside = np.minimum(periods, self.returns.shape[1] - 1)
        known = ~np.isnan(self.returns[:, inside]) & (periods == inside) & (self.count[:, origins, None] > 0)
        return np.where(known, self.log_close[:, inside + 1] - self.log_close[:, origins, None], np.nan)

    def prices(self, origins: np.ndarray, returns: np.ndarray) -> np.ndarray:
        """From `[N, O, ...]` log returns."""
        last = self.log_close[:, origins].reshape(*returns.shape[:2], *[1] * (returns.ndim - 2))
        return np.exp(last + np.clip(returns, -20, 20)).astype(np.float32)


def never_narrowing(quantiles: np.ndarray) -> np.ndarray:
    """`[N, O, H, Q]` in logs, with no band narrower than at an earlier horizon."""
    median = quantiles[..., MEDIAN, None]
    return median + np.sign(LEVELS - 0.5, dtype=np.float32) * np.maximum.accumulate(np.abs(quantiles - median), axis=2)


def farness(horizon: int) -> np.ndarray:
    """`[H, 1]`: 0 one day ahead, 1 from a month on."""
    return np.minimum(np.log(np.arange(1, horizon + 1)) / np.log(FAR), 1)[:, None]


def span_weights(horizon: int, near: np.ndarray = NEAR_WEIGHTS, far: np.ndarray = FAR_WEIGHTS) -> np.ndarray:
    return near + (far - near) * farness(horizon)
