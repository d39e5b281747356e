"""Past demand replayed through the simulator, with a model placing the orders."""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import lru_cache

import numpy as np

from forecasting.data.lagged import values_ahead
from forecasting.data.panel import Panel
from forecasting.data.trailing import moving_average
from forecasting.evaluation.significance import clearly_dearer
from forecasting.inventory.policy import Policy
from forecasting.inventory.simulator import Ledger, simulate
from forecasting.inventory.terms import Terms
from forecasting.models.forecast import Q10, Q90, Forecast

# None is under 1: a short window ends before spare stock is paid for, and would favour it.
HOLDING_WEIGHTS = (1.5, 2.25, 3.5, 5.0)
ITEMS_THAT_STAND_ALONE = 20


@dataclass(frozen=True)
class Costs:
    """Each field is `[N, T]`, and zero in the periods that no order could reach."""

    holding: np.ndarray
    stockout: np.ndarray
    demand: np.ndarray
    sold: np.ndarray

    @staticmethod
    def join(parts: list["Costs"]) -> "Costs":
        return Costs(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(Costs)))

    def summary(self) -> dict[str, float]:
        holding, stockout, demand, sold = (
            float(values.sum(dtype=np.float64)) for values in (self.holding, self.stockout, self.demand, self.sold)
        )
        return {
            "holding_cost": holding,
            "stockout_cost": stockout,
            "total_cost": holding + stockout,
            "fill_rate": sold / demand if demand else 1.0,
        }

    def samples(self, terms: Terms) -> np.ndarray:
        """Total cost in pieces that are nearly independent: items, or where they are few, their order cycles."""
        total = self.holding.astype(np.float64) + self.stockout
        if len(total) >= ITEMS_THAT_STAND_ALONE:
            return total.sum(axis=1)
        return np.add.reduceat(total, np.arange(0, total.shape[1], terms.cover), axis=1).ravel()


class Replay:
    """The periods from `start` to the panel's end. Every policy meets the same demand and opening stock."""

    def __init__(self, panel: Panel, terms: Terms, start: int) -> None:
        self.terms, self.start = terms, start
        periods = np.arange(start, panel.length)
        usual = moving_average(panel.y, panel.frequency.average_window, periods).astype(np.float64)
        self.opening_stock = _in_units(usual[:, :1] * (terms.lead_time[:, None] + 1), panel, periods[:1])[:, 0]
        # An empty shelf hid the demand. It was at least what sold, and probably about the usual.
        hidden = ~panel.observed[:, start:] & ~panel.closed[:, start:] & ~panel.closed_ahead(periods, 1)[..., 0]
        estimate = _in_units(np.fmax(usual, panel.sales[:, start:]) * hidden, panel, periods)
        self.demand = np.where(panel.observed[:, start:], panel.y[:, start:], estimate)

        # Count from the arrival of the first order that a model could base on any history.
        reviews = (periods - start) % terms.review_period[:, None] == 0
        informed = reviews & panel.has_history(periods)
        first_order = np.where(informed.any(axis=1), informed.argmax(axis=1), len(periods))
        self.counted = periods - start >= (first_order + terms.lead_time)[:, None]

    def ledger(self, policy: Policy, paths: Callable[[int], np.ndarray]) -> Ledger:
        def order(period: int, on_hand: np.ndarray, arrivals: np.ndarray) -> np.ndarray:
            return policy.order(paths(self.start + period), on_hand, arrivals, self.terms)

        return simulate(self.demand, self.opening_stock, self.terms, order)

    def costs(self, ledger: Ledger) -> Costs:
        holding = ledger.stock * self.terms.holding_cost[:, None]
        stockout = ledger.lost * self.terms.stockout_cost[:, None]
        return Costs(*((values * self.counted).astype("f") for values in (holding, stockout, self.demand, ledger.sold)))


def tune_policy(past: Panel, forecast: Forecast, terms: Terms) -> Policy:
    """Tune on the periods from the forecast's first origin on. The textbook rule stays unless clearly beaten."""
    textbook = Policy(correlation=_error_correlation(past, forecast, terms.cover))
    replay = Replay(past, terms, int(forecast.origins[0]))
    paths = lru_cache(maxsize=16)(lambda origin: textbook.paths(forecast, origin, terms))

    def cost(policy: Policy) -> np.ndarray:
        return replay.costs(replay.ledger(policy, paths)).samples(terms)

    rivals = {rival: cost(rival) for rival in (replace(textbook, holding_weight=w) for w in HOLDING_WEIGHTS)}
    usual = cost(textbook)
    better = [rival for rival, samples in rivals.items() if clearly_dearer(usual, samples)]
    return min(better, key=lambda rival: rivals[rival].sum(), default=textbook)


def _error_correlation(past: Panel, forecast: Forecast, cover: int) -> float:
    """The mean correlation between errors in different periods of one forecast."""
    width = (forecast.quantiles[..., Q90] - forecast.quantiles[..., Q10])[..., :cover]
    errors = (values_ahead(past, forecast.origins, forecast.horizon) - forecast.mean)[..., :cover]
    usable = ~np.isnan(errors) & (width > 0)
    scaled = np.where(usable, np.clip(errors / np.where(usable, width, 1), -2, 2), 0).astype(np.float64)
    count, squares = usable.sum(axis=2), (scaled**2).sum(axis=2)
    pairs = (count * (count - 1)).sum()
    if not pairs or not squares.any():
        return 0.0
    covariance = (scaled.sum(axis=2) ** 2 - squares).sum() / pairs
    # From a few items over a few orders, a correlation is mostly chance, and would buy needless stock.
    samples = len(past) * (past.length - forecast.origins[0]) / cover
    correlation = covariance / (squares.sum() / count.sum()) * samples / (samples + 20)
    return round(float(np.clip(correlation, 0, 0.9)), 2)


def _in_units(amounts: np.ndarray, panel: Panel, periods: np.ndarray) -> np.ndarray:
    """Whole numbers with the same running total, for the series that are counted in them."""
    whole = np.diff(np.rint(amounts.cumsum(axis=1)), axis=1, prepend=0)
    return np.where(panel.whole_units(periods), whole, amounts)
