"""The contest on sales, whose champion also orders."""

from copy import deepcopy

import numpy as np

from forecasting.contest import Contest
from forecasting.errors import NoModelError
from forecasting.evaluation.backtest import Backtest, Trial, forecast_in_shards
from forecasting.evaluation.champion import choose_champion
from forecasting.night import Night
from forecasting.outlook import Outlook
from forecasting.problem import Problem


class Competition(Contest[Trial]):
    problem: Problem
    backtest: Backtest

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem, Backtest(problem.panel, problem.inventory.terms, problem.windows, problem.horizon))

    def conclude(self) -> Night:
        """Choose the champion, let it learn from all the data, and have it forecast and order."""
        problem, panel, inventory = self.problem, self.problem.panel, self.problem.inventory
        while self.trials:
            champion, reason = choose_champion(self.trials, inventory.terms, inventory.costs_given)
            try:
                model = deepcopy(champion.model)
                model.update(panel)
                forecast = forecast_in_shards(model, panel, np.array([panel.length]))
                recent = self.backtest.rehearse(model, panel)
            except Exception as error:
                self.leave_out(champion.name, error)
                continue
            outlook = Outlook(champion.name, panel.ids, forecast, champion.rehearsal, champion.forecast, recent)
            references, plan = self.backtest.references(), outlook.plan(inventory)
            notes = [*problem.notes, *self.notes]
            return Night(problem, self.trials, self.failures, reason, model, forecast, notes, references, outlook, plan)
        raise NoModelError("Every model failed. " + " ".join(f"{name}: {why}." for name, why in self.failures.items()))
