"""Nothing reported for a period may depend on that period or a later one."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import poisson

import forecasting
from forecasting.crew import LOCAL
from forecasting.data.lagged import values_ahead
from forecasting.evaluation.tuning import tune
from forecasting.models.baselines import Naive
from forecasting.models.forecast import DECILES, LEVELS
from forecasting.models.registry import ARCHITECTURES
from forecasting.settings import Settings
from tests.support import EVERY_KIND, backtest_of, cut_future, long_table, new_model, problem_of

# Long enough for the inputs that look a year back.
SHAPES = {"D": (520, 14), "W-MON": (200, 4), "MS": (60, 3)}


def two_worlds(freq, origin_number):
    """Two problems that share all that is known at one backtest origin, and nothing after it."""
    length, horizon = SHAPES[freq]

    def draw(seed, scale):
        rng = np.random.default_rng(seed)
        shape = (5, length + horizon)
        price = rng.uniform(1, 2, shape) * scale
        y = rng.poisson(30 / price) * scale**2
        return {"y": y, "in_stock": rng.random(shape) > 0.1, "open": rng.random(shape) > 0.1, "price": price}

    def problem(columns):
        table = long_table(columns["y"], freq, **{name: columns[name] for name in columns if name != "y"})
        items = pd.DataFrame({"unique_id": table["unique_id"].unique(), "category": list("aabbb")})
        return problem_of(*cut_future(table, horizon, "price"), items, horizon=horizon, stockout_cost=5, country="VN")

    ours, theirs = draw(0, 1), draw(1, 3.3)
    origin = int(backtest_of(problem(ours)).origins[origin_number])
    known_until = {"y": origin, "in_stock": origin, "open": origin, "price": origin + horizon}
    periods = np.arange(length + horizon)
    mixed = {name: np.where(periods < end, ours[name], theirs[name]) for name, end in known_until.items()}
    return problem(ours), problem(mixed), origin


def decided_by(origin, problem, model):
    if isinstance(model, str):
        windows, horizon = problem.windows, problem.horizon
        past = problem.panel.before(windows.test_start, horizon)
        model = new_model(model, past, windows.test_start - windows.validation_start, horizon)
    backtest = backtest_of(problem)
    (trial,) = backtest.score([backtest.fitting(lambda: model, [])()], LOCAL)
    forecast = model.predict(problem.panel, backtest.origins)
    so_far = backtest.origins <= origin
    return {
        "mean": forecast.mean[:, so_far],
        "quantiles": forecast.quantiles[:, so_far],
        "orders": trial.ordered[:, : origin - problem.windows.test_start + 1],
        "policy": vars(trial.policy),
        "training": vars(trial.training),
        "learnt": model._state(),
        "mase_yardstick": backtest.seasonal_error,
    }, trial.metrics


@pytest.mark.parametrize(("freq", "origin_number"), [("D", 0), ("D", 2), ("W-MON", 2), ("MS", 1)])
@pytest.mark.parametrize("name", EVERY_KIND)
def test_changing_all_values_after_an_origin_changes_nothing_at_it(name, freq, origin_number):
    ours, theirs, origin = two_worlds(freq, origin_number)
    decided, scores = decided_by(origin, ours, name)
    other_decided, other_scores = decided_by(origin, theirs, name)
    np.testing.assert_equal(other_decided, decided)
    assert decided["orders"].any() and other_scores["mse"] > scores["mse"]


def test_the_search_for_options_never_sees_the_backtest():
    settings = Settings(models="lightgbm", tune_seconds=4)
    searches = [tune(replace(world, settings=settings)) for world in two_worlds("MS", 0)[:2]]
    shared = min(len(search.attempts) for search in searches)
    assert shared >= 2 and searches[0].attempts[:shared] == searches[1].attempts[:shared]


def test_that_check_catches_a_model_that_peeks_one_period_ahead():
    class Peeking(Naive):
        def point(self, past, origins, horizon):
            return super().point(past, np.minimum(origins + 1, past.length), horizon)

    ours, theirs, origin = two_worlds("D", 3)
    first, second = (decided_by(origin, world, Peeking("naive", ours.horizon))[0] for world in (ours, theirs))
    assert (first["mean"] != second["mean"]).any() and (first["orders"] != second["orders"]).any()


def test_on_poisson_noise_no_model_beats_the_true_distribution():
    rng = np.random.default_rng(0)
    rates = np.geomspace(0.2, 40, 80)[:, None]
    night = forecasting.run(long_table(rng.poisson(rates, (80, 300))))
    problem = night.problem
    actual = values_ahead(problem.panel, backtest_of(problem).origins, problem.horizon)
    levels = LEVELS[DECILES]
    short = actual[..., None] - poisson.ppf(levels, rates)[:, None, None]
    true_wql = 2 * np.nansum(np.maximum(levels * short, (levels - 1) * short)) / 9 / np.nansum(actual)
    true_mse = np.nanmean((actual - rates[..., None]) ** 2)

    metrics = night.metrics.set_index("model")
    assert (metrics["wql"] >= 0.97 * true_wql).all() and (metrics["mse"] >= 0.97 * true_mse).all()
    assert (metrics.loc[[*ARCHITECTURES, "lightgbm", "ensemble"], "wql"] <= 1.03 * true_wql).all()
    assert metrics["coverage_80"].between(0.75, 0.93).all()
