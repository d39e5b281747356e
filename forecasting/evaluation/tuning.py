"""A time-boxed search for the learning models' options. It never sees the backtest's periods."""

import time
from dataclasses import dataclass, field
from itertools import cycle
from typing import Any

from forecasting.data.lagged import values_ahead
from forecasting.data.outliers import without_outliers
from forecasting.evaluation.metrics import error_sums, weighted_quantile_loss
from forecasting.models.registry import ARCHITECTURES, create_model
from forecasting.task import Task

SCORED_SERIES = 1_000
# A smaller gain on one window is as likely to be luck.
SMALLEST_GAIN = 0.005

# A list is a choice; a pair is a range, searched on a log scale.
NETWORK_SPACE = {
    "width": [32, 48, 64, 96],
    "learning_rate": (1e-3, 2e-2),
    "weight_decay": (0.01, 2.0),
    "dropout": [0.0, 0.1, 0.2],
}
TREE_SPACE = {
    "learning_rate": (0.03, 0.25),
    "num_leaves": (7, 127),
    "min_data_in_leaf": (20, 1_000),
    "feature_fraction": (0.2, 0.8),
}
SPACES: dict[str, dict[str, Any]] = {**dict.fromkeys(ARCHITECTURES, NETWORK_SPACE), "lightgbm": TREE_SPACE}


@dataclass(frozen=True)
class Attempt:
    model: str
    options: dict[str, Any]
    wql: float


@dataclass(frozen=True)
class Tuning:
    options: dict[str, dict[str, Any]]  # by model
    last_date: str  # that the search saw
    attempts: list[Attempt] = field(default_factory=list)


def tune(task: Task) -> Tuning:
    """Models take turns, starting from their defaults. Each attempt learns from the training periods alone,
    and is scored on the validation periods. None starts that would be expected to overrun."""
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    panel, windows, horizon, seed = task.panel, task.windows, task.horizon, task.settings.seed
    deadline = time.monotonic() + task.settings.tune_seconds
    training = without_outliers(panel.before(windows.validation_start, horizon))
    scored = panel.before(windows.test_start, horizon).select(panel.sample(SCORED_SERIES))
    origins = windows.rolling(windows.validation_start, windows.test_start)
    actual = values_ahead(scored, origins, horizon)
    stopping = max(1, min(windows.test_start - windows.validation_start, training.length // 4))

    sampler = optuna.samplers.TPESampler
    studies = {
        name: optuna.create_study(sampler=sampler(seed=seed, n_startup_trials=4))
        for name in task.models
        if name in SPACES
    }
    for name, study in studies.items():
        study.enqueue_trial(create_model(name, horizon).options)
    attempts: list[Attempt] = []
    took: dict[str, float] = {}
    for name in cycle(studies):
        started = time.monotonic()
        if attempts and started + took.get(name, max(took.values())) > deadline:
            break
        trial = studies[name].ask()
        options = {key: _suggest(trial, key, values) for key, values in SPACES[name].items()}
        model = create_model(name, horizon, seed, **options)
        try:
            model.fit(training, stopping)
            wql = weighted_quantile_loss(error_sums(model.predict(scored, origins), actual))
        except Exception:  # options that break a model lose the search, and nothing more
            wql = float("inf")
        studies[name].tell(trial, wql if wql >= 0 else float("inf"))
        attempts.append(Attempt(name, options, wql))
        took[name] = time.monotonic() - started

    chosen = {}
    for name in took:
        default, *others = (attempt for attempt in attempts if attempt.model == name)
        better = [attempt for attempt in others if attempt.wql < (1 - SMALLEST_GAIN) * default.wql]
        chosen[name] = min(better, key=lambda attempt: attempt.wql).options if better else {}
    return Tuning(chosen, task.splits()["validation"][1], attempts)


def _suggest(trial: Any, key: str, values: Any) -> Any:
    if isinstance(values, list):
        return trial.suggest_categorical(key, values)
    return (trial.suggest_int if isinstance(values[0], int) else trial.suggest_float)(key, *values, log=True)
