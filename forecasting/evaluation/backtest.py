"""One model's trial: fit it, tune its policy, then score its forecasts and orders on later periods."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from forecasting.crew import Crew, Job, attempt
from forecasting.data.lagged import values_ahead
from forecasting.data.outliers import without_outliers
from forecasting.data.panel import SHARD_CELLS, Panel, sample, shards, stable_sample
from forecasting.evaluation.metrics import error_sums, seasonal_naive_error, summarise
from forecasting.evaluation.rehearsal import Rehearsal
from forecasting.evaluation.trial import Entry, Fit, forecast_in_shards, timed_fit
from forecasting.evaluation.windows import Windows
from forecasting.inventory.costs import Costs
from forecasting.inventory.demand import Demand
from forecasting.inventory.policy import Policy
from forecasting.inventory.replay import SAMPLES, Replay
from forecasting.inventory.stakes import periods_followed
from forecasting.inventory.terms import Terms
from forecasting.models.base import Forecaster, Predicted
from forecasting.models.forecast import Forecast

MOST_SERIES = 40_000  # more would not change which model wins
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


@dataclass(frozen=True)
class RehearsedFit(Fit):
    rehearsed: Forecast
    policy: Policy
    predicted: Predicted  # in the rehearsal


class _Part(NamedTuple):
    """One model's results on a shard."""

    sums: np.ndarray
    costs: Costs
    ordered: np.ndarray
    kept: Forecast


class Backtest:
    """The rolling origins, demand and opening stock that every model meets."""

    def __init__(self, panel: Panel, terms: Terms, windows: Windows, horizon: int) -> None:
        self.panel, self.terms, self.windows, self.horizon = panel, terms, windows, horizon
        self.origins = windows.origins(windows.test_start, windows.end, terms)
        self.kept = stable_sample(panel.ids, min(KEPT_SERIES, 1 + KEPT_TARGETS // (len(self.origins) * horizon)))
        self.costed = stable_sample(panel.ids, MOST_SERIES)  # the items that metrics and costs are for
        self.references: dict[str, Costs] = {}
        self._tuning_origins = windows.rolling(windows.policy_start, windows.test_start)
        self.tuned = sample(len(self.kept), 1 + TUNING_TARGETS // (len(self._tuning_origins) * horizon))

    def fitting(self, make: Callable[[], Forecaster], members: list[RehearsedFit]) -> Job[RehearsedFit]:
        fit = partial(timed_fit, make, self._training, self.windows.test_start - self.windows.validation_start)
        # Of the tuned items alone, as the job may have to travel.
        places, terms = np.arange(len(self.tuned)), self.terms.select(self.kept[self.tuned])
        stage = partial(Rehearsal, self.windows, places, self._ordinary_demand, places, self._ordinary_demand)
        others = {name: values for member in members for name, values in member.predicted.items()}
        return partial(_rehearsed, fit, stage, self._rehearsed_past, self._tuning_origins, terms, others)

    def score(self, fits: list[RehearsedFit], crew: Crew) -> list[Trial | str]:
        """Every model takes a shard in turn, so that they share its inputs."""
        for panel in ("_training", "_rehearsed_past"):  # and with them, the inputs that were worked out from them
            vars(self).pop(panel, None)
        entrants, is_kept = [(fit.model, fit.policy) for fit in fits], np.isin(self.costed, self.kept)
        paths = int(periods_followed(self.terms).max()) * SAMPLES
        cells = max(self.panel.length, 2 * len(self.origins) * self.horizon, paths // 4)
        jobs = (
            partial(
                _score,
                entrants,
                self.panel.select(items),
                self.terms.select(items),
                self.windows,
                self.origins,
                is_kept[shard],
            )
            for shard in shards(len(self.costed), cells, SHARD_CELLS)
            for items in [self.costed[shard]]
        )
        yardsticks, references, parts = zip(*crew.by_shard("backtest", jobs), strict=True)
        self.references = {name: Costs.join([part[name] for part in references]) for name in references[0]}
        self.seasonal_error = np.concatenate(yardsticks)
        return [self._trial(fit, own) for fit, own in zip(fits, zip(*parts, strict=True), strict=True)]

    def rehearse(self, model: Forecaster) -> Forecast:
        """Forecasts for the orders' policy to be tuned on, from the stretch that ends where the data does."""
        origins = self._tuning_origins + self.panel.length - self.windows.test_start
        return forecast_in_shards(model, self.panel.select(self.kept[self.tuned]), origins)

    def _trial(self, fit: RehearsedFit, parts: tuple[Any, ...]) -> Trial | str:
        if failure := next((part for part in parts if isinstance(part, str)), None):
            return failure
        sums, costs, ordered, kept = map(list, zip(*parts, strict=True))
        metrics = summarise(np.concatenate(sums, axis=1), self.seasonal_error)
        rehearsal = Rehearsal(
            self.windows, self.kept, self._kept_demand, self.tuned, self._ordinary_demand, fit.rehearsed
        )
        results = (rehearsal, fit.policy, Costs.join(costs), np.concatenate(ordered))
        return Trial(fit.model, fit.training, fit.seconds, Forecast.join(kept), metrics, *results)

    @cached_property
    def _training(self) -> Panel:
        return self.panel.before(self.windows.test_start, self.horizon).training_sample

    @cached_property
    def _rehearsed_past(self) -> Panel:
        return self.panel.select(self.kept[self.tuned]).before(int(self._tuning_origins[-1]), self.horizon)

    @cached_property
    def _kept_demand(self) -> Demand:
        return Demand.of(self.panel.select(self.kept), self.windows.policy_start)

    @cached_property
    def _ordinary_demand(self) -> Demand:
        """Of the tuned items. Before the test window, it is as it was known then."""
        panel, test_start = self.panel.select(self.kept[self.tuned]), self.windows.test_start
        parts = without_outliers(panel.before(test_start)).sales, without_outliers(panel).sales[:, test_start:]
        return Demand.of(replace(panel, sales=np.hstack(parts)), self.windows.policy_start)


def _rehearsed(
    fitting: Job[Fit],
    stage: Callable[[Forecast], Rehearsal],
    past: Panel,
    origins: np.ndarray,
    terms: Terms,
    others: Predicted,
) -> RehearsedFit:
    fit = fitting()
    rehearsal = stage(fit.model.predict(past, origins, others))
    own = {fit.model.name: others[fit.model.name]}
    return RehearsedFit(fit.model, fit.training, fit.seconds, rehearsal.forecast, rehearsal.policy_before(terms), own)


def _score(
    entrants: list[tuple[Forecaster, Policy]],
    panel: Panel,
    terms: Terms,
    windows: Windows,
    origins: np.ndarray,
    kept: np.ndarray,
) -> tuple[np.ndarray, dict[str, Costs], list[_Part | str]]:
    horizon, others = entrants[0][0].horizon, Predicted()
    past, actual = panel.before(int(origins[-1]), horizon), values_ahead(panel, origins, horizon)
    replay = Replay(Demand.of(panel, windows.policy_start), terms, windows.test_start)

    def part(model: Forecaster, policy: Policy) -> _Part:
        forecast = model.predict(past, origins, others)
        ledger = replay.ledger(replay.following(policy, forecast))
        return _Part(
            error_sums(forecast, actual), replay.costs(ledger), ledger.ordered.astype(np.float32), forecast.select(kept)
        )

    parts = [attempt(partial(part, *entrant)) for entrant in entrants]
    return seasonal_naive_error(panel.before(windows.test_start)), replay.references(), parts
