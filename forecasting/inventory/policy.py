"""How a forecast and a stock position become an order."""

from dataclasses import dataclass

import numpy as np

from forecasting.inventory.terms import Terms
from forecasting.models.forecast import Forecast

SAMPLES = 128
HIGHEST_FRACTILE = 0.995


@dataclass(frozen=True)
class Policy:
    """Project stock along sample paths, and order a fractile of what would be missing.

    Sales lost before the order arrives are gone, so it does not replace them. The fractile is the
    newsvendor's, `stockout / (stockout + holding_weight * holding * review_period)`.
    """

    correlation: float = 0.0  # between the forecast errors of any two periods
    # Above 1 because a spare unit often outstays the review period; tuned for each model.
    holding_weight: float = 1.0

    def paths(self, forecast: Forecast, origin: int, terms: Terms) -> np.ndarray:
        """`[cover, N, samples]` demand, and none after the arrival of each item's next order."""
        paths = forecast.sample_paths(origin, terms.cover, self.correlation, SAMPLES)
        paths[np.arange(terms.cover)[:, None] >= terms.lead_time + terms.review_period] = 0
        return paths

    def order(self, paths: np.ndarray, on_hand: np.ndarray, arrivals: np.ndarray, terms: Terms) -> np.ndarray:
        """`[N]` quantities. `arrivals` is `[N, cover]`: the stock already on its way."""
        stock = np.repeat(on_hand.astype(np.float32)[:, None], SAMPLES, axis=1)
        lowest = np.zeros_like(stock)
        for period, demand in enumerate(paths):
            if arrivals[:, period].any():
                stock += arrivals[:, period, None].astype(np.float32)
            stock -= demand
            if period < terms.lead_time.max():
                np.maximum(stock, np.where(period < terms.lead_time, 0, -np.inf)[:, None].astype("f"), out=stock)
            np.minimum(lowest, stock, out=lowest)
        return self._fractile(0 - lowest, terms)

    def target_stock(self, paths: np.ndarray, terms: Terms) -> np.ndarray:
        """`[N]`: the stock, on hand and on order, that sees an item through lead time and review period."""
        return self._fractile(paths.sum(axis=0), terms)

    def _fractile(self, needs: np.ndarray, terms: Terms) -> np.ndarray:
        holding = self.holding_weight * terms.holding_cost * terms.review_period
        fractile = terms.stockout_cost / np.maximum(terms.stockout_cost + holding, 1e-300)
        rank = (np.minimum(fractile, HIGHEST_FRACTILE) * SAMPLES).astype(np.intp)
        chosen = np.sort(needs, axis=1)[np.arange(len(needs)), rank]
        return np.where(fractile > 0, chosen, 0).astype(np.float64)
