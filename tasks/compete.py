"""Training, backtesting and choosing."""

from forecasting.evaluation.backtest import Backtest, Trial
from forecasting.night import Night, conclude, prepare_backtest, try_model
from forecasting.problem import Problem
from tasks.step import announce, step
from tasks.tracking import TrackedNight


@step
def build_dataset(problem: Problem) -> Backtest:
    backtest, splits = prepare_backtest(problem), problem.splits()
    announce(
        f"Training to {splits['train'][1]}, validating to {splits['validation'][1]}, "
        f"then backtesting from {len(backtest.origins)} origins"
    )
    return backtest


@step
def compete(problem: Problem, backtest: Backtest, name: str, tracked: TrackedNight) -> Trial:
    with tracked.child(name) as child:
        trial = try_model(problem, backtest, name)
        tracked.log_trial(child, trial)
    models = problem.settings.models
    announce(
        f"  [{models.index(name) + 1}/{len(models)}] {name}: WQL {trial.metrics['wql']:.4f}, "
        f"fitted in {trial.fit_seconds:.1f} s"
    )
    return trial


@step
def crown_champion(problem: Problem, backtest: Backtest, trials: list[Trial]) -> Night:
    announce("Letting the champion learn from all the data")
    return conclude(problem, backtest, trials)
