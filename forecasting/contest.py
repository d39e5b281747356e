"""What sales and prices share once the inputs are read: tuning, trying each model, and the form of the result."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Generic, Protocol, TypeVar

import numpy as np
import pandas as pd

from forecasting.crew import LOCAL, Crew, Job, attempt, reason_of
from forecasting.errors import ServiceError
from forecasting.evaluation.backtests import Backtests
from forecasting.evaluation.trial import Entry, Fit, updated
from forecasting.evaluation.tuning import Tuning, tune
from forecasting.models.base import Forecaster
from forecasting.models.ensemble import Ensemble
from forecasting.models.forecast import QUANTILE_COLUMNS, Forecast
from forecasting.models.registry import BASELINES, ENSEMBLE, FOR_PRICES, create_model, import_models
from forecasting.stopwatch import Stopwatch
from forecasting.task import Task

T = TypeVar("T", bound=Entry, covariant=True)
# So that no core is left with a long job at the end. Presets, which are not listed, are slower still.
SLOWEST_FIRST = {
    name: place for place, name in enumerate(("lightgbm", "informer", "transformer", "lstm", "rnn", "mlp", *BASELINES))
}


class Runner(Protocol[T]):
    origins: np.ndarray

    def fitting(self, make: Callable[[], Forecaster], members: list[Any]) -> Job[Fit]:
        """`members` are the fits that an ensemble blends."""

    def score(self, fits: list[Any], crew: Crew) -> Sequence[T | str]:
        """A trial for each, or why it failed."""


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
        self.crew, self.stopwatch = LOCAL, Stopwatch()
        self.fits: dict[str, Fit] = {}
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

    def train(self, names: Sequence[str]) -> None:
        """Side by side, and the ensemble once its members are ready. A model that fails is left out."""
        # One may have failed in the training that a warm start builds on.
        names = [name for name in names if name not in self.failures]
        import_models(names)
        slowest_first = sorted(set(names) - {ENSEMBLE}, key=lambda name: (SLOWEST_FIRST.get(name, -1), name))
        for group in (slowest_first, [name for name in names if name == ENSEMBLE]):
            members = [self.fits[name] for name in self.problem.models if name in self.fits]
            jobs: dict[str, Job[Fit | str]] = {
                name: partial(attempt, self._fitting(name, members * (name == ENSEMBLE))) for name in group
            }
            # A refresh takes less time than sending it away would.
            with self.stopwatch.timing("training"):
                fits = list((LOCAL if self.stored else self.crew).train(jobs))
            for name, fit in zip(group, fits, strict=True):
                (self.failures if isinstance(fit, str) else self.fits)[name] = fit  # type: ignore[assignment]

    def score(self) -> None:
        """Backtest all that were trained."""
        names = [name for name in self.problem.models if name in self.fits]
        with self.stopwatch.timing("backtest"):
            trials = self.backtest.score([self.fits.pop(name) for name in names], self.crew) if names else []
        self.trials = [trial for trial in trials if not isinstance(trial, str)]
        self.failures |= {name: trial for name, trial in zip(names, trials, strict=True) if isinstance(trial, str)}

    def options_for(self, name: str) -> dict[str, Any]:
        options = {
            **self.problem.settings.options_for(name),
            **(self.tuning.options.get(name, {}) if self.tuning else {}),
        }
        return {**options, "prices": True} if self.problem.panel.are_prices and name in FOR_PRICES else options

    def _fitting(self, name: str, members: list[Fit]) -> Job[Fit]:
        if self.stored:
            return self.backtest.fitting(partial(self.stored.__getitem__, name), members)
        card = (name, self.problem.horizon, self.problem.settings.seed, self.options_for(name))
        return self.backtest.fitting(partial(_new_model, *card, [member.model for member in members]), members)

    def sitting_champion(self) -> tuple[T, str] | None:
        """The incumbent and the reason for it, unless it has failed tonight."""
        name, reason = self.incumbent or (None, "")
        return next(((trial, reason) for trial in self.trials if trial.name == name), None)

    def ready_to_publish(self, model: Forecaster) -> Forecaster:
        """Having learnt from all the data, as a stored one has."""
        if self.stored:
            return model
        job = partial(updated, model, self.problem.whole.training_sample)
        with self.stopwatch.timing("training"):
            (model,) = self.crew.train({f"{model.name} on all the data": job})
        return model

    def leave_out(self, name: str, error: Exception) -> None:
        if isinstance(error, ServiceError):  # the cluster's fault, and not the model's
            raise error
        self.trials = [trial for trial in self.trials if trial.name != name]
        self.failures[name] = reason_of(error)


def _new_model(name: str, horizon: int, seed: int, options: dict[str, Any], members: list[Forecaster]) -> Forecaster:
    model = create_model(name, horizon, seed, **options)
    if isinstance(model, Ensemble):
        model.members = members
    return model
