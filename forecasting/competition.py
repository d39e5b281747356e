"""The steps of a night after the inputs are read: tune, try each model, and let the champion order."""

from copy import deepcopy

import numpy as np

from forecasting.errors import NoModelError
from forecasting.evaluation.backtest import Backtest, Trial, forecast_in_shards
from forecasting.evaluation.champion import choose_champion
from forecasting.evaluation.tuning import Tuning, tune
from forecasting.models.ensemble import Ensemble
from forecasting.models.registry import create_model
from forecasting.night import Night
from forecasting.outlook import Outlook
from forecasting.problem import Problem


class Competition:
    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.backtest = Backtest(problem.panel, problem.inventory.terms, problem.windows, problem.horizon)
        self.trials: list[Trial] = []
        self.failures: dict[str, str] = {}
        self.tuning: Tuning | None = None
        self.notes: list[str] = []

    def use_tuning(self, tuning: Tuning) -> None:
        """Take up an earlier night's search, unless it saw periods that tonight's backtest scores."""
        if tuning.last_date < self.problem.splits()["test"][0]:
            self.tuning = tuning
            self.notes = [f"Model options come from a search on the periods up to {tuning.last_date}."]
        else:
            self.notes = [
                f"The stored search saw periods up to {tuning.last_date}, which are in the backtest. Not used."
            ]

    def tune(self) -> Tuning:
        """Search. A model that the search does not reach keeps the options it had."""
        problem, settings = self.problem, self.problem.settings
        found = tune(
            problem.panel, problem.windows, problem.horizon, settings.models, settings.seed, settings.tune_seconds
        )
        earlier = self.tuning.options if self.tuning else {}
        tuning = Tuning({**earlier, **found.options}, found.last_date, found.attempts)
        self.use_tuning(tuning)
        return tuning

    def try_model(self, name: str) -> Trial | None:
        """One model's failure, whatever it is, is recorded and must not cost the night its orders."""
        settings = self.problem.settings
        options = {**settings.options_for(name), **(self.tuning.options.get(name, {}) if self.tuning else {})}
        try:
            model = create_model(name, self.problem.horizon, settings.seed, **options)
            if isinstance(model, Ensemble):
                model.members = [trial.model for trial in self.trials]
            self.trials.append(self.backtest.run(model))
        except Exception as error:
            self._leave_out(name, error)
            return None
        return self.trials[-1]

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
                self._leave_out(champion.name, error)
                continue
            outlook = Outlook(champion.name, panel.ids, forecast, champion.rehearsal, champion.forecast, recent)
            references, plan = self.backtest.references(), outlook.plan(inventory)
            notes = [*problem.notes, *self.notes]
            return Night(problem, self.trials, self.failures, references, reason, model, outlook, plan, notes)
        raise NoModelError("Every model failed. " + " ".join(f"{name}: {why}." for name, why in self.failures.items()))

    def _leave_out(self, name: str, error: Exception) -> None:
        self.trials = [trial for trial in self.trials if trial.name != name]
        self.failures[name] = " ".join(str(error).split()).rstrip(".")[:300] or type(error).__name__
