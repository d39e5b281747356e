from types import SimpleNamespace

import numpy as np
import pytest

import forecasting
from forecasting.data.panel import Panel
from forecasting.evaluation.champion import choose_champion
from forecasting.inventory.replay import Costs
from forecasting.models.forecast import LEVELS
from tests.support import backtest_of, poisson_table, problem_of, uniform_terms


def test_metrics_agree_with_a_plain_loop():
    in_stock = np.random.default_rng(1).random((3, 140)) > 0.1
    in_stock[:, :7] = True
    night = forecasting.run(poisson_table(3, in_stock=in_stock), models="tsb")
    y, test_start = night.problem.panel.y, night.problem.windows.test_start
    forecast = night.trials[0].model.predict(night.problem.panel, backtest_of(night.problem).origins)
    rows = [
        (
            series,
            y[series, origin + step],
            forecast.mean[series, at, step],
            forecast.quantiles[series, at, step],
        )
        for series in range(3)
        for at, origin in enumerate(forecast.origins)
        for step in range(min(28, 140 - origin))
        if in_stock[series, origin + step]
    ]
    series, actual, mean, quantiles = map(np.array, zip(*rows, strict=True))
    pinball = [
        np.where(actual > quantile, level * (actual - quantile), (1 - level) * (quantile - actual))
        for level, quantile in zip(LEVELS[1:10], quantiles.T[1:10], strict=True)
    ]

    def seasonal_naive_error(values):
        errors = []
        for t in range(1, test_start):
            earlier = [value for value in values[t % 7 : t : 7] if not np.isnan(value)] or [values[t - 1]]
            errors.append(abs(values[t] - earlier[-1]))
        return np.nanmean(errors)

    assert night.trials[0].metrics == pytest.approx(
        {
            "mse": np.mean((mean - actual) ** 2),
            "mae": np.mean(abs(mean - actual)),
            "mase": np.mean([abs(mean - actual)[series == s].mean() / seasonal_naive_error(y[s]) for s in range(3)]),
            "wql": 2 * np.mean(pinball, axis=0).sum() / actual.sum(),
            "bias": (mean.sum() - actual.sum()) / actual.sum(),
            "coverage_80": np.mean((quantiles[:, 1] <= actual) & (actual <= quantiles[:, 9])),
        },
        rel=1e-4,
    )


def test_a_backtest_of_a_sample_says_so_and_all_items_are_ordered(monkeypatch):
    whole = forecasting.run(poisson_table(), models="tsb").item_costs
    monkeypatch.setattr("forecasting.evaluation.backtest.MOST_SERIES", 4)
    monkeypatch.setattr("forecasting.evaluation.backtest.KEPT_SERIES", 3)
    night = forecasting.run(poisson_table(), models="tsb")
    assert len(night.item_costs.merge(whole)) == len(night.item_costs) == 3 * 4 and len(night.orders) == 6
    assert "for a sample of 4 of the items" in night.report()


def test_working_in_shards_changes_no_result(monkeypatch):
    whole = forecasting.run(poisson_table(), models="tsb,seasonal_naive")
    monkeypatch.setattr(Panel, "shards", lambda self, cells: (slice(at, at + 4) for at in range(0, len(self), 4)))
    for module in ("evaluation.backtest", "inventory.orders"):
        monkeypatch.setattr(f"forecasting.{module}.SHARD_CELLS", 300)
    sharded = forecasting.run(poisson_table(), models="tsb,seasonal_naive")
    for table in ("forecasts", "orders", "costs"):
        assert getattr(sharded, table).equals(getattr(whole, table))
    assert sharded.trials[0].metrics == pytest.approx(whole.trials[0].metrics)


@pytest.mark.parametrize("freq", ["D", "W-MON", "MS"])
@pytest.mark.parametrize("length", [42, 57, 400])
def test_every_window_has_periods_and_the_backtest_sees_an_order_through(freq, length):
    problem = problem_of(poisson_table(length=length, freq=freq))
    windows = problem.windows
    assert 0 < windows.validation_start < windows.test_start <= length - problem.inventory.terms.cover


@pytest.mark.parametrize(
    ("settings", "edges"), [({"split": "70/10/20"}, (140, 160)), ({"models": "lstm-week,tsb"}, (144, 160))]
)
def test_a_split_by_percentages_sets_the_windows(settings, edges):
    windows = problem_of(poisson_table(length=200), **settings).windows
    assert (windows.validation_start, windows.test_start) == edges


def trial(name, wql, extra_cost):
    cost = (100 + np.arange(40) + extra_cost)[:, None]
    return SimpleNamespace(name=name, metrics={"wql": wql}, costs=Costs(*np.zeros((6, 40)), by_period=cost))


@pytest.mark.parametrize(("costs_given", "expected"), [(True, "dearer_by_chance"), (False, "clearly_dearer")])
def test_the_champion_is_the_most_accurate_of_those_not_clearly_dearer(costs_given, expected):
    noise = np.resize([5.0, -5.0], 40)
    trials = [
        trial("cheapest", 0.5, 0),
        trial("dearer_by_chance", 0.4, noise + 0.5),
        trial("clearly_dearer", 0.3, noise + 3),
    ]
    assert choose_champion(trials, uniform_terms(40, 1, 1), costs_given)[0].name == expected
