"""One model's trial: fit it, tune its policy, then score its forecasts and orders on later periods."""

import time
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from forecasting.data.lagged import values_ahead
from forecasting.data.panel import Panel
from forecasting.evaluation.metrics import error_sums, seasonal_naive_error, summarise
from forecasting.evaluation.windows import Windows
from forecasting.inventory.policy import SAMPLES, Policy
from forecasting.inventory.replay import Costs, Replay, tune_policy
from forecasting.inventory.terms import Terms
from forecasting.models.base import Forecaster, Training
from forecasting.models.forecast import Forecast

TUNING_SERIES = 2_000


@dataclass(frozen=True)
class Trial:
    model: Forecaster
    training: Training
    fit_seconds: float
    policy: Policy
    metrics: dict[str, float]
    costs: Costs
    ordered: np.ndarray  # [N, test periods]

    @property
    def name(self) -> str:
        return self.model.name


class Backtest:
    """The rolling origins, demand and opening stock that every model meets."""

    def __init__(self, panel: Panel, terms: Terms, windows: Windows) -> None:
        self.panel, self.terms, self.windows = panel, terms, windows
        self.origins = windows.origins(windows.test_start, windows.end, terms)
        self._replays: dict[tuple[int, int], Replay] = {}

    @cached_property
    def seasonal_error(self) -> np.ndarray:
        return seasonal_naive_error(self.panel.before(self.windows.test_start))

    def run(self, model: Forecaster) -> Trial:
        windows = self.windows
        past = self.panel.before(windows.test_start, model.horizon)
        started = time.perf_counter()
        training = model.fit(past, windows.test_start - windows.validation_start)
        fit_seconds = time.perf_counter() - started

        policy = self.tuned_policy(model, windows.validation_start, windows.test_start)

        sums, costs, ordered = [], [], []
        cells = max(self.panel.length, 2 * len(self.origins) * model.horizon, self.terms.cover * SAMPLES // 4)
        for shard in self.panel.shards(cells):
            panel, terms = self.panel.select(shard), self.terms.select(shard)
            forecast = model.predict(panel, self.origins)
            sums.append(error_sums(forecast, values_ahead(panel, self.origins, model.horizon)))
            if (shard.start, shard.stop) not in self._replays:
                self._replays[shard.start, shard.stop] = Replay(panel, terms, windows.test_start)
            replay = self._replays[shard.start, shard.stop]
            ledger = replay.ledger(policy, partial(policy.paths, forecast, terms=terms))
            costs.append(replay.costs(ledger))
            ordered.append(ledger.ordered.astype(np.float32))
        metrics = summarise(np.concatenate(sums, axis=1), self.seasonal_error)
        return Trial(model, training, fit_seconds, policy, metrics, Costs.join(costs), np.concatenate(ordered))

    def tuned_policy(self, model: Forecaster, start: int, end: int) -> Policy:
        """Tuned on the periods from `start` to before `end`, which the model must not have learnt from."""
        sample = self.panel.sample(TUNING_SERIES)
        past = self.panel.before(end, model.horizon).select(sample)
        forecast = forecast_in_shards(model, past, self.windows.origins(start, end, self.terms))
        return tune_policy(past, forecast, self.terms.select(sample))


def forecast_in_shards(model: Forecaster, panel: Panel, origins: np.ndarray) -> Forecast:
    return Forecast.join([model.predict(panel.select(shard), origins) for shard in panel.shards(panel.length)])
