"""The champion's forecasts, past and coming: all that is needed to order and to cost on any terms."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from forecasting.crew import LOCAL, Crew
from forecasting.evaluation.rehearsal import Rehearsal
from forecasting.inventory.orders import plan_orders
from forecasting.inventory.policy import Policy
from forecasting.inventory.position import Inventory
from forecasting.inventory.replay import USUAL_PRACTICE
from forecasting.models.forecast import Forecast

CURVE_WEIGHTS = (0.25, 0.5, 1, 2, 4, 16)


@dataclass(frozen=True)
class Plan:
    policy: Policy
    orders: pd.DataFrame
    demand_totals: pd.DataFrame


@dataclass(frozen=True)
class Outlook:
    champion: str
    ids: np.ndarray
    forecast: Forecast  # from the end of the history, for every item
    rehearsal: Rehearsal
    backtest: Forecast  # for the rehearsal's items
    recent: Forecast  # for its tuned items, by the model that has learnt from all the data

    def plan(self, inventory: Inventory, crew: Crew = LOCAL) -> Plan:
        policy = self.rehearsal.policy_after(self.backtest, self.recent, inventory.terms)
        return Plan(policy, *plan_orders(self.ids, self.forecast, policy, inventory, crew))

    def service_curve(self, policy: Policy, inventory: Inventory) -> pd.DataFrame:
        """Service against stock in the backtest, for the champion with its `policy` there and for usual practice."""
        curves = self.rehearsal.replay(inventory.terms).service_curve(policy, self.backtest, CURVE_WEIGHTS)
        return pd.DataFrame(
            {"model": name, "stockout_weight": weight, **costs.summary(), "items": len(self.rehearsal.items)}
            for name, curve in zip((self.champion, USUAL_PRACTICE), curves, strict=True)
            for weight, costs in zip(CURVE_WEIGHTS, curve, strict=True)
        )
