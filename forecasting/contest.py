"""What sales and prices share once the inputs are read: tuning, trying each model, and the form of the result."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, Protocol, TypeVar

import numpy as np
import pandas as pd

from forecasting.evaluation.backtests import Backtests
from forecasting.evaluation.trial import Entry
from forecasting.evaluation.tuning import Tuning, tune
from forecasting.models.base import Forecaster
from forecasting.models.ensemble import Ensemble
from forecasting.models.forecast import QUANTILE_COLUMNS, Forecast
from forecasting.models.registry import FOR_PRICES, create_model
from forecasting.task import Task

T = TypeVar("T", bound=Entry, covariant=True)


class Runner(Protocol[T]):
    origins: np.ndarray

    def run(self, model: Forecaster) -> T: ...


@dataclass(frozen=True, repr=False)
class Result(Generic[T]):
    """A finished run. Its tables are those that are published."""

    problem: Task
    trials: list[T]
    failures: dict[str, str]  # the models that were left out, and why
    reason: str  # for the choice of champion
    model: Forecaster  # the champion, having learnt from all the data
    forecast: Forecast  # from the end of the history, for every series
    notes: list[str]
    backtests: Backtests
    backtested: Mapping[str, Forecaster]  # as they were in the backtest, if that is kept for only some of the series

    def __repr__(self) -> str:
        return f"<Night: {self.problem.describe()}; champion {self.champion}>"

    @property
    def dates_ahead(self) -> np.ndarray:
        return self.problem.dates_ahead

    @property
    def champion(self) -> str:
        return self.model.name

    @property
    def champions_trial(self) -> T:
        return next(trial for trial in self.trials if trial.name == self.champion)

    @property
    def scores(self) -> dict[str, float]:
        return self.champions_trial.scores

    def report(self, name: str = "forecast") -> str:
        """report.html, as text."""
        from forecasting.report.page import render_report  # which imports this module

        return render_report(self, name)

    @cached_property
    def forecasts(self) -> pd.DataFrame:
        return forecast_table(self.problem.panel.ids, self.dates_ahead, self.forecast)

    @cached_property
    def metrics(self) -> pd.DataFrame:
        return pd.DataFrame(
            {"model": t.name, **t.metrics, "fit_seconds": round(t.fit_seconds, 3), "champion": t.name == self.champion}
            for t in self.trials
        )


def forecast_table(ids: np.ndarray, dates: np.ndarray, forecast: Forecast) -> pd.DataFrame:
    quantiles = {name: forecast.quantiles[..., at].ravel() for at, name in enumerate(QUANTILE_COLUMNS)}
    dates = np.broadcast_to(dates.astype("datetime64[ms]"), forecast.mean[:, 0].shape).ravel()
    items = pd.array(ids, dtype=str).repeat(forecast.horizon)
    return pd.DataFrame({"unique_id": items, "ds": dates, "mean": forecast.mean.ravel(), **quantiles})


class Contest(ABC, Generic[T]):
    def __init__(self, problem: Task, backtest: Runner[T]) -> None:
        self.problem, self.backtest = problem, backtest
        self.trials: list[T] = []
        self.failures: dict[str, str] = {}
        self.tuning: Tuning | None = None
        self.notes: list[str] = []
        self.stored: dict[str, Forecaster] | None = None  # for a warm start
        self.backtested: Mapping[str, Forecaster] = {}  # the same, see Result
        self.incumbent: tuple[str, str] | None = None  # a champion that earlier nights decided on, and why

    @abstractmethod
    def conclude(self) -> Result[T]:
        """Choose the champion, let it learn from all the data, and have it forecast."""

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
        found = tune(self.problem)
        earlier = self.tuning.options if self.tuning else {}
        tuning = Tuning({**earlier, **found.options}, found.last_date, found.attempts)
        self.use_tuning(tuning)
        return tuning

    def try_model(self, name: str) -> T | None:
        """One model's failure, whatever it is, is recorded and must not cost the night its orders."""
        if name in self.failures:  # in the training that a warm start builds on
            return None
        try:
            self.trials.append(self.backtest.run(self.stored[name] if self.stored else self._new_model(name)))
        except Exception as error:
            self.leave_out(name, error)
            return None
        return self.trials[-1]

    def options_for(self, name: str) -> dict[str, Any]:
        options = {
            **self.problem.settings.options_for(name),
            **(self.tuning.options.get(name, {}) if self.tuning else {}),
        }
        return {**options, "prices": True} if self.problem.panel.are_prices and name in FOR_PRICES else options

    def _new_model(self, name: str) -> Forecaster:
        model = create_model(name, self.problem.horizon, self.problem.settings.seed, **self.options_for(name))
        if isinstance(model, Ensemble):
            model.members = [trial.model for trial in self.trials]
        return model

    def sitting_champion(self) -> tuple[T, str] | None:
        """The incumbent and the reason for it, unless it has failed tonight."""
        name, reason = self.incumbent or (None, "")
        return next(((trial, reason) for trial in self.trials if trial.name == name), None)

    def ready_to_publish(self, model: Forecaster) -> Forecaster:
        """Having learnt from all the data, as a stored one has."""
        if not self.stored:
            model = deepcopy(model)
            model.update(self.problem.whole)
        return model

    def leave_out(self, name: str, error: Exception) -> None:
        self.trials = [trial for trial in self.trials if trial.name != name]
        self.failures[name] = " ".join(str(error).split()).rstrip(".")[:300] or type(error).__name__
