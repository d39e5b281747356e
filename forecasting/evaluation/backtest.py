"""One model's trial: fit it, tune its policy, then score its forecasts and orders on later periods."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from forecasting.data.lagged import values_ahead
from forecasting.data.panel import Panel, sample, stable_sample
from forecasting.evaluation.metrics import error_sums, seasonal_naive_error, summarise
from forecasting.evaluation.rehearsal import Rehearsal
from forecasting.evaluation.trial import Entry, timed_fit
from forecasting.evaluation.windows import Windows
from forecasting.inventory.costs import Costs
from forecasting.inventory.demand import Demand
from forecasting.inventory.policy import Policy
from forecasting.inventory.replay import SAMPLES, Replay
from forecasting.inventory.stakes import periods_followed
from forecasting.inventory.terms import Terms
from forecasting.models.base import Forecaster
from forecasting.models.forecast import Forecast

KEPT_SERIES, KEPT_TARGETS = 3_000, 600_000
TUNING_TARGETS = 120_000


@dataclass(frozen=True)
class Trial(Entry):
    """Its forecast is for the rehearsal's items."""

    rehearsal: Rehearsal
    policy: Policy
    costs: Costs
    ordered: np.ndarray  # [N, test periods]

    @property
    def parameters(self) -> dict[str, Any]:
        return {**super().parameters, **vars(self.policy)}

    @property
    def card(self) -> dict[str, Any]:
        return {**super().card, "policy": vars(self.policy)}

    @property
    def scores(self) -> dict[str, float]:
        return {**super().scores, **self.costs.summary()}


class Backtest:
    """The rolling origins, demand and opening stock that every model meets."""

    def __init__(self, panel: Panel, terms: Terms, windows: Windows, horizon: int) -> None:
        self.panel, self.terms, self.windows, self.horizon = panel, terms, windows, horizon
        self.origins = windows.origins(windows.test_start, windows.end, terms)
        self.kept = stable_sample(panel.ids, min(KEPT_SERIES, 1 + KEPT_TARGETS // (len(self.origins) * horizon)))
        self.costed: np.ndarray | slice = slice(None)  # the items that costs are worked out for
        self._tuning_origins = windows.rolling(windows.policy_start, windows.test_start)
        self.tuned = sample(len(self.kept), 1 + TUNING_TARGETS // (len(self._tuning_origins) * horizon))

    @cached_property
    def seasonal_error(self) -> np.ndarray:
        return seasonal_naive_error(self.panel.before(self.windows.test_start))

    def run(self, model: Forecaster) -> Trial:
        windows = self.windows
        past = self.panel.before(windows.test_start, model.horizon)
        training, fit_seconds = timed_fit(model, self.panel, windows)

        rehearsal = Rehearsal(windows, self.kept, self._kept_demand, self.tuned, self.rehearse(model, past))
        policy = rehearsal.policy_before(self.terms)

        sums, costs, ordered, kept = [], [], [], []
        is_kept = np.isin(np.arange(len(self.panel)), self.kept)
        for shard, replay in self._replays:
            panel = self.panel.select(shard)
            forecast = model.predict(panel, self.origins)
            sums.append(error_sums(forecast, values_ahead(panel, self.origins, model.horizon)))
            ledger = replay.ledger(replay.following(policy, forecast))
            costs.append(replay.costs(ledger))
            ordered.append(ledger.ordered.astype(np.float32))
            kept.append(forecast.select(is_kept[shard]))
        metrics = summarise(np.concatenate(sums, axis=1), self.seasonal_error)
        results = (rehearsal, policy, Costs.join(costs), np.concatenate(ordered))
        return Trial(model, training, fit_seconds, Forecast.join(kept), metrics, *results)

    def references(self) -> dict[str, Costs]:
        parts = [replay.references() for _, replay in self._replays]
        return {name: Costs.join([part[name] for part in parts]) for name in parts[0]}

    def rehearse(self, model: Forecaster, past: Panel) -> Forecast:
        """Forecasts for the policy to be tuned on, from the stretch that ends where `past` does."""
        origins = self._tuning_origins + past.length - self.windows.test_start
        if len(self.tuned) < len(past):
            past = past.select(self.kept[self.tuned])
        return forecast_in_shards(model, past, origins)

    @cached_property
    def _kept_demand(self) -> Demand:
        return Demand.of(self.panel.select(self.kept), self.windows.policy_start)

    @cached_property
    def _replays(self) -> list[tuple[slice, Replay]]:
        panel, windows = self.panel, self.windows
        paths = int(periods_followed(self.terms).max()) * SAMPLES
        shards = panel.shards(max(panel.length, 2 * len(self.origins) * self.horizon, paths // 4))
        demand = ((shard, Demand.of(panel.select(shard), windows.policy_start)) for shard in shards)
        return [(shard, Replay(past, self.terms.select(shard), windows.test_start)) for shard, past in demand]


def forecast_in_shards(model: Forecaster, panel: Panel, origins: np.ndarray) -> Forecast:
    return Forecast.join([model.predict(panel.select(shard), origins) for shard in panel.shards(panel.length)])
