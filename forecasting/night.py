"""What a night of sales comes to."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from forecasting.contest import Result
from forecasting.data.kin import id_parts
from forecasting.data.sources.opening import Source
from forecasting.data.totals import sum_by_attribute
from forecasting.evaluation.backtest import Trial
from forecasting.inventory.comparison import compare_costs, costs_by_item
from forecasting.inventory.costs import Costs
from forecasting.inventory.settings import TermSettings
from forecasting.outlook import Outlook, Plan
from forecasting.problem import Problem
from forecasting.settings import make_settings
from forecasting.what_if import Scenario, what_if


@dataclass(frozen=True, repr=False)
class Night(Result[Trial]):
    problem: Problem
    references: dict[str, Costs]
    outlook: Outlook
    plan: Plan
    costed: np.ndarray  # the items that the costs are for

    @property
    def scores(self) -> dict[str, float]:
        costs = self.costs.set_index("model")
        against = {f"{name}_cost": costs["total_cost"][name] for name in self.references}
        savings = {name: costs[name][self.champion] for name in ("saving", "saving_low", "saving_high")}
        return {**super().scores, **against, **savings}

    @property
    def orders(self) -> pd.DataFrame:
        return self.plan.orders

    @property
    def demand_totals(self) -> pd.DataFrame:
        return self.plan.demand_totals

    @cached_property
    def costs(self) -> pd.DataFrame:
        inventory = self.problem.inventory
        costs = compare_costs(self.costs_by_name, inventory.terms.select(self.costed))
        costs.insert(5, "default_costs", inventory.default_costs is not None)
        return costs

    @cached_property
    def item_costs(self) -> pd.DataFrame:
        return costs_by_item(self.costs_by_name, self.problem.panel.ids[self.costed])

    @cached_property
    def service_curve(self) -> pd.DataFrame:
        return self.outlook.service_curve(self.champions_trial.policy, self.problem.inventory)

    @cached_property
    def forecast_totals(self) -> pd.DataFrame:
        inventory, ids = self.problem.inventory, self.problem.panel.ids
        attributes = pd.concat([inventory.attributes, inventory.given["supplier"], id_parts(ids)], axis=1)
        return sum_by_attribute(self.forecast.mean[:, 0], self.dates_ahead, attributes)

    def what_if(self, items: Source | None = None, **terms: Any) -> Scenario:
        """Orders and costs from the same forecasts on other terms, such as `lead_time=3` or `stockout_cost=5`."""
        changes = make_settings(TermSettings, terms, "what_if")
        return what_if(self.outlook, self.problem.inventory, self.orders, changes, items)

    @property
    def costs_by_name(self) -> dict[str, Costs]:
        return {**{trial.name: trial.costs for trial in self.trials}, **self.references}
