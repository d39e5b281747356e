"""The contest on sales, whose champion also orders."""

import numpy as np

from forecasting.contest import Contest
from forecasting.errors import NoModelError
from forecasting.evaluation.backtest import Backtest, Trial
from forecasting.evaluation.backtests import Backtests
from forecasting.evaluation.champion import choose_champion
from forecasting.evaluation.trial import forecast_in_shards
from forecasting.night import Night
from forecasting.outlook import Outlook
from forecasting.problem import Problem


class Competition(Contest[Trial]):
    problem: Problem
    backtest: Backtest

    def __init__(self, problem: Problem, backtest: Backtest | None = None) -> None:
        terms = problem.inventory.terms
        super().__init__(problem, backtest or Backtest(problem.panel, terms, problem.windows, problem.horizon))

    def conclude(self) -> Night:
        """Choose the champion, let it learn from all the data, and have it forecast and order."""
        problem, panel, inventory, costed = (
            self.problem,
            self.problem.panel,
            self.problem.inventory,
            self.backtest.costed,
        )
        while self.trials:
            terms = inventory.terms.select(costed)
            champion, reason = self.sitting_champion() or choose_champion(self.trials, terms, inventory.costs_given)
            try:
                model = self.ready_to_publish(champion.model)
                with self.stopwatch.timing("forecast"):
                    forecast = forecast_in_shards(model, panel, np.array([panel.length]), self.crew)
                recent = self.backtest.rehearse(model)
            except Exception as error:
                self.leave_out(champion.name, error)
                continue
            outlook = Outlook(champion.name, panel.ids, forecast, champion.rehearsal, champion.forecast, recent)
            with self.stopwatch.timing("orders"):
                references, plan = self.backtest.references, outlook.plan(inventory, self.crew)
            kept = panel.select(self.backtest.kept)
            forecasts = {trial.name: trial.forecast for trial in self.trials}
            if not self.stored and len(kept) < len(panel):
                self.backtested = {trial.name: trial.model for trial in self.trials}
            backtests = (Backtests.from_origins(kept, self.backtest.origins, forecasts), self.backtested)
            notes = [*problem.notes, *self.notes]
            if not self.stored and len(costed) < len(panel):
                notes.append(f"Metrics and costs are for a sample of {len(costed):,} of the items.")
            shared = (problem, self.trials, self.failures, reason, model, forecast, notes)
            return Night(*shared, *backtests, references, outlook, plan, costed)
        raise NoModelError("Every model failed. " + " ".join(f"{name}: {why}." for name, why in self.failures.items()))
