"""What a night comes to."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from forecasting.data.kin import id_parts
from forecasting.data.sources.opening import Source
from forecasting.data.totals import sum_by_attribute
from forecasting.evaluation.backtest import Trial
from forecasting.inventory.comparison import compare_costs, costs_by_item
from forecasting.inventory.costs import Costs
from forecasting.inventory.settings import TermSettings
from forecasting.models.base import Forecaster
from forecasting.models.forecast import QUANTILE_COLUMNS, Forecast
from forecasting.outlook import Outlook, Plan
from forecasting.problem import Problem
from forecasting.settings import make_settings
from forecasting.what_if import Scenario, what_if


@dataclass(frozen=True, repr=False)
class Night:
    """A finished run. Its tables are those that are published."""

    problem: Problem
    trials: list[Trial]
    failures: dict[str, str]  # the models that were left out, and why
    references: dict[str, Costs]
    reason: str  # for the choice of champion
    model: Forecaster  # the champion, having learnt from all the data
    outlook: Outlook
    plan: Plan
    notes: list[str]

    def __repr__(self) -> str:
        return f"<Night: {self.problem.describe()}; champion {self.champion}>"

    @property
    def champion(self) -> str:
        return self.outlook.champion

    @property
    def champions_trial(self) -> Trial:
        return next(trial for trial in self.trials if trial.name == self.champion)

    @property
    def forecast(self) -> Forecast:
        return self.outlook.forecast

    @property
    def orders(self) -> pd.DataFrame:
        return self.plan.orders

    @property
    def demand_totals(self) -> pd.DataFrame:
        return self.plan.demand_totals

    @cached_property
    def forecasts(self) -> pd.DataFrame:
        panel, horizon = self.problem.panel, self.forecast.horizon
        quantiles = {name: self.forecast.quantiles[..., at].ravel() for at, name in enumerate(QUANTILE_COLUMNS)}
        ids = pd.array(panel.ids, dtype=str).repeat(horizon)
        mean = self.forecast.mean.ravel()
        return pd.DataFrame({"unique_id": ids, "ds": np.tile(self._dates, len(panel)), "mean": mean, **quantiles})

    @cached_property
    def metrics(self) -> pd.DataFrame:
        return pd.DataFrame(
            {
                "model": t.name,
                **t.metrics,
                "fit_seconds": round(t.fit_seconds, 3),
                "champion": t.name == self.champion,
            }
            for t in self.trials
        )

    @cached_property
    def costs(self) -> pd.DataFrame:
        inventory = self.problem.inventory
        costs = compare_costs(self._costs_by_name, inventory.terms)
        costs.insert(5, "default_costs", inventory.default_costs is not None)
        return costs

    @cached_property
    def item_costs(self) -> pd.DataFrame:
        return costs_by_item(self._costs_by_name, self.problem.panel.ids)

    @cached_property
    def service_curve(self) -> pd.DataFrame:
        return self.outlook.service_curve(self.champions_trial.policy, self.problem.inventory)

    @cached_property
    def forecast_totals(self) -> pd.DataFrame:
        inventory, ids = self.problem.inventory, self.problem.panel.ids
        attributes = pd.concat([inventory.attributes, inventory.given["supplier"], id_parts(ids)], axis=1)
        return sum_by_attribute(self.forecast.mean[:, 0], self._dates, attributes)

    def what_if(self, items: Source | None = None, **terms: Any) -> Scenario:
        """Orders and costs from the same forecasts on other terms, such as `lead_time=3` or `stockout_cost=5`."""
        changes = make_settings(TermSettings, terms, "what_if")
        return what_if(self.outlook, self.problem.inventory, self.orders, changes, items)

    @property
    def _costs_by_name(self) -> dict[str, Costs]:
        return {**{trial.name: trial.costs for trial in self.trials}, **self.references}

    @property
    def _dates(self) -> np.ndarray:
        panel = self.problem.panel
        return panel.calendar.dates(panel.length + np.arange(self.forecast.horizon)).astype("datetime64[ms]")
