"""The contest on prices, and what it comes to."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from forecasting.contest import Contest, Result
from forecasting.errors import NoModelError
from forecasting.evaluation.backtests import Backtests
from forecasting.evaluation.trial import forecast_in_shards
from forecasting.models.registry import RANDOM_WALK
from forecasting.prices.backtest import FreshBacktest, PriceBacktest, PriceTrial
from forecasting.prices.problem import PriceProblem
from forecasting.prices.verdict import Verdict, judge


@dataclass(frozen=True, repr=False)
class PriceNight(Result[PriceTrial]):
    problem: PriceProblem
    verdict: Verdict

    @cached_property
    def metrics(self) -> pd.DataFrame:
        table = super().metrics
        extra = ["mape", "direction_hit_rate", "skill"]
        return table[[*table.columns.drop(extra), *extra]].assign(p_value=table["model"].map(self.verdict.p_values))


class PriceCompetition(Contest[PriceTrial]):
    problem: PriceProblem
    backtest: PriceBacktest

    def __init__(self, problem: PriceProblem, backtest: PriceBacktest | None = None) -> None:
        super().__init__(problem, backtest or FreshBacktest(problem.panel, problem.windows, problem.horizon))

    def conclude(self) -> PriceNight:
        problem, whole = self.problem, self.problem.whole
        while RANDOM_WALK not in self.failures:
            walk, *rivals = self.trials
            verdict = judge(walk, rivals, len(problem.models) - 1, self.backtest.overlap)
            if sitting := self.sitting_champion():
                verdict = verdict.with_champion(*sitting)
            try:
                model = self.ready_to_publish(verdict.champion.model)
                forecast = forecast_in_shards(model, whole, np.array([whole.length]), self.crew)
            except Exception as error:
                self.leave_out(verdict.champion.name, error)
                continue
            notes = [*problem.notes, *self.notes]
            forecasts = {trial.name: trial.forecast for trial in self.trials}
            backtests = Backtests(self.backtest.panel, self.backtest.places, forecasts)
            shared = (problem, self.trials, self.failures, verdict.reason, model, forecast, notes)
            return PriceNight(*shared, backtests, {}, verdict)
        raise NoModelError(f"The random walk failed: {self.failures[RANDOM_WALK]}.")
