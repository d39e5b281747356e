"""The steps of a night after the inputs are read, and what they come to."""

from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from forecasting.evaluation.backtest import Backtest, Trial, forecast_in_shards
from forecasting.evaluation.champion import choose_champion
from forecasting.inventory.orders import plan_orders
from forecasting.inventory.policy import Policy
from forecasting.models.base import Forecaster
from forecasting.models.forecast import LEVELS, PUBLISHED, Forecast
from forecasting.models.registry import create_model
from forecasting.problem import Problem


@dataclass(frozen=True, repr=False)
class Night:
    """A finished run. Its tables are those that are published."""

    problem: Problem
    trials: list[Trial]
    champion: str
    reason: str
    model: Forecaster  # the champion, having learnt from all the data
    policy: Policy
    forecast: Forecast
    orders: pd.DataFrame

    def __repr__(self) -> str:
        return f"<Night: {self.problem.describe()}; champion {self.champion}>"

    @property
    def notes(self) -> list[str]:
        return self.problem.notes

    @cached_property
    def forecasts(self) -> pd.DataFrame:
        panel, horizon = self.problem.panel, self.forecast.horizon
        dates = panel.calendar.dates(panel.length + np.arange(horizon)).astype("datetime64[ms]")
        quantiles = {
            f"q{round(100 * level):02d}": self.forecast.quantiles[..., at].ravel()
            for at, level in enumerate(LEVELS[PUBLISHED])
        }
        ids = pd.array(panel.ids, dtype=str).repeat(horizon)
        mean = self.forecast.mean.ravel()
        return pd.DataFrame({"unique_id": ids, "ds": np.tile(dates, len(panel)), "mean": mean, **quantiles})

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
        costs = pd.DataFrame({"model": trial.name, **trial.costs.summary()} for trial in self.trials)
        return costs.assign(default_costs=self.problem.inventory.default_costs is not None)


def prepare_backtest(problem: Problem) -> Backtest:
    return Backtest(problem.panel, problem.inventory.terms, problem.windows)


def try_model(problem: Problem, backtest: Backtest, name: str) -> Trial:
    return backtest.run(create_model(name, problem.horizon, problem.settings.seed))


def conclude(problem: Problem, backtest: Backtest, trials: list[Trial]) -> Night:
    """Choose the champion, let it learn from all the data, and have it forecast and order."""
    panel, inventory = problem.panel, problem.inventory
    champion, reason = choose_champion(trials, inventory.terms, inventory.costs_given)
    policy = backtest.tuned_policy(champion.model, problem.windows.test_start, panel.length)
    model = deepcopy(champion.model)
    model.update(panel)
    forecast = forecast_in_shards(model, panel, np.array([panel.length]))
    orders = plan_orders(panel, forecast, policy, inventory)
    return Night(problem, trials, champion.name, reason, model, policy, forecast, orders)
