"""One model's forecasts of the recent past for a sample of the items, on which its policy is tuned."""

from dataclasses import dataclass

import numpy as np

from forecasting.evaluation.windows import Windows
from forecasting.inventory.demand import Demand
from forecasting.inventory.policy import Policy
from forecasting.inventory.replay import Replay
from forecasting.inventory.terms import Terms
from forecasting.inventory.tuning import error_correlation, tune_policy
from forecasting.models.forecast import Forecast


@dataclass(frozen=True)
class Rehearsal:
    """Its methods take the terms of all items."""

    windows: Windows
    items: np.ndarray  # those whose backtest is kept, among the panel's
    demand: Demand  # theirs
    tuned: np.ndarray  # the fewer that tuning simulates, among those
    ordinary: Demand  # theirs without bulk sales, which no policy should stock for
    forecast: Forecast  # theirs, from origins before the test window

    def policy_before(self, terms: Terms) -> Policy:
        """For the backtest: tuned on nothing from the test window."""
        past, terms = self.ordinary.before(self.windows.test_start), self._tuned(terms)
        correlation = error_correlation(past, self.forecast.since(self.windows.validation_start), terms)
        return self._tune(past, self.forecast, terms, correlation)

    def policy_after(self, backtest: Forecast, recent: Forecast, terms: Terms) -> Policy:
        """For the orders: tuned on the `recent` forecasts of the model that places them.

        The backtest's model learnt from less, and its bias is not that one's. Only its errors are out of
        sample, though, so they give the correlation.
        """
        correlation = error_correlation(self.demand, backtest, terms.select(self.items))
        return self._tune(self.ordinary, recent, self._tuned(terms), correlation)

    def replay(self, terms: Terms) -> Replay:
        """The test window."""
        return Replay(self.demand, terms.select(self.items), self.windows.test_start)

    def _tuned(self, terms: Terms) -> Terms:
        return terms.select(self.items[self.tuned])

    def _tune(self, past: Demand, forecast: Forecast, terms: Terms, correlation: float) -> Policy:
        replay = Replay(past, terms, int(forecast.origins[0]))
        return tune_policy(replay, forecast, correlation)
