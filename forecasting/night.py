"""What a night comes to."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from forecasting.evaluation.backtest import Trial
from forecasting.inventory.policy import Policy
from forecasting.models.base import Forecaster
from forecasting.models.forecast import LEVELS, PUBLISHED, Forecast
from forecasting.problem import Problem


@dataclass(frozen=True, repr=False)
class Night:
    """A finished run. Its tables are those that are published."""

    problem: Problem
    trials: list[Trial]
    failures: dict[str, str]  # the models that were left out, and why
    champion: str
    reason: str
    model: Forecaster  # the champion, having learnt from all the data
    policy: Policy
    forecast: Forecast
    orders: pd.DataFrame
    notes: list[str]

    def __repr__(self) -> str:
        return f"<Night: {self.problem.describe()}; champion {self.champion}>"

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
