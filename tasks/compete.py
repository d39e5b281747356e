"""Tuning, training, backtesting and choosing."""

from typing import Any

import pandas as pd

from forecasting.contest import Contest, Result
from forecasting.store.dataset import Dataset
from forecasting.store.tuning import read_tuning, store_tuning
from tasks.ingest import Ingested
from tasks.step import announce, step
from tasks.tracking import TrackedNight


@step
def build_dataset(ingested: Ingested) -> Contest[Any]:
    tonight, published = ingested.tonight, ingested.dataset.published
    tonight.score(lambda: (pd.read_parquet(published.root / run / "forecasts.parquet") for run in published.names()))
    contest = tonight.contest(read_tuning(ingested.dataset.tuning))
    splits = contest.problem.splits()
    announce(tonight.training)
    announce(
        f"Training to {splits['train'][1]}, validating to {splits['validation'][1]}, "
        f"then backtesting from {len(contest.backtest.origins)} origins"
        if tonight.why_retrain
        else f"The backtest now runs from {splits['test'][0]} to {splits['test'][1]}"
    )
    for note in contest.notes:
        announce(f"  {note}")
    return contest


@step
def tune(competition: Contest[Any], dataset: Dataset, tracked: TrackedNight) -> None:
    announce(f"Searching for better options, for up to {competition.problem.settings.tune_seconds:g} s")
    tuning = competition.tune()
    store_tuning(dataset.tuning, tuning)
    tracked.log_tuning(tuning)
    changed = ", ".join(name for name, options in tuning.options.items() if options)
    announce(f"  {len(tuning.attempts)} attempts. Models that leave their defaults: {changed or 'none'}.")


@step
def train_models(competition: Contest[Any]) -> None:
    competition.train(competition.problem.models)


@step
def backtest_models(competition: Contest[Any], tracked: TrackedNight) -> None:
    announce("Backtesting, and simulating each model's orders")
    competition.score()
    models, trials = competition.problem.models, {trial.name: trial for trial in competition.trials}
    for place, name in enumerate(models, 1):
        progress = f"  [{place}/{len(models)}] {name}"
        with tracked.child(name) as child:
            if trial := trials.get(name):
                tracked.log_trial(child, trial)
                announce(f"{progress}: WQL {trial.metrics['wql']:.4f}, fitted in {trial.fit_seconds:.1f} s")
        if not trial:
            tracked.log_failure(name, competition.failures[name])
            announce(f"{progress} failed and is left out: {competition.failures[name]}")


@step
def crown_champion(competition: Contest[Any]) -> Result[Any]:
    announce("Forecasting with the champion" if competition.stored else "Letting the champion learn from all the data")
    return competition.conclude()
