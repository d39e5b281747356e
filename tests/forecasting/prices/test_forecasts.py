import numpy as np
import pandas as pd
import pytest

import forecasting
from forecasting.kinds import contest_for
from forecasting.models.base import Forecaster
from forecasting.models.forecast import Q10, Q90
from forecasting.prices.verdict import diebold_mariano
from tests.support import problem_of, random_walks, real_data, tried

MODELS = "naive,mlp,rnn,lstm,transformer,informer,lightgbm,lstm-week,transformer-6x6,ensemble"
QUICK = {"kind": "prices", "models": MODELS, "lags": 8, "epochs": 1, "horizon": 10}


def two_calendars(seed):
    stocks = random_walks(2, 150, seed)
    coin = random_walks(1, 210, seed + 9).set_axis(pd.date_range(stocks.index[0], periods=210)).add_prefix("coin ")
    return pd.concat([stocks, 500 * coin], axis=1, sort=True)


@pytest.fixture(scope="module")
def night():
    return forecasting.run(two_calendars(0), **QUICK)


def test_every_model_forecasts_levels_with_bands_that_widen(night, tmp_path):
    whole = night.problem.whole
    assert [trial.name for trial in night.trials] == MODELS.split(",")
    for trial in night.trials:
        trial.model.save(tmp_path / trial.name)
        forecast = Forecaster.load(tmp_path / trial.name).predict(whole, np.array([whole.length]))
        quantiles = forecast.quantiles[:, 0]
        np.testing.assert_array_equal(quantiles, trial.model.predict(whole, forecast.origins).quantiles[:, 0])
        np.testing.assert_allclose(forecast.mean[:, 0, 0], whole.y[:, -1], rtol=0.05)
        widths = np.log(quantiles[..., Q90] / quantiles[..., Q10])
        assert (np.diff(quantiles) >= 0).all() and (np.diff(widths) > -1e-3).all(), trial.name
        assert (widths[:, -1] > 2 * widths[:, 0]).all(), trial.name


def test_no_forecast_depends_on_a_later_date_of_any_ticker(night):
    first_day = pd.Timestamp(night.problem.splits()["test"][0])
    ours = two_calendars(0)
    theirs = ours.where(ours.index.to_series() < first_day, 1.5 * two_calendars(1), axis=0)
    other = forecasting.run(theirs, **QUICK)
    for trial, twin in zip(night.trials, other.trials, strict=True):
        np.testing.assert_array_equal(trial.forecast.quantiles[:, 0], twin.forecast.quantiles[:, 0], trial.name)
        assert not np.allclose(trial.forecast.mean[:, 1], twin.forecast.mean[:, 1], rtol=0.01)


def test_the_random_walk_repeats_the_last_close_and_always_competes(night):
    assert night.champion == "naive" and night.verdict.sentence.startswith("No model beat the random walk")
    np.testing.assert_allclose(night.forecast.mean[:, 0], night.problem.whole.y[:, -1:].repeat(10, 1), rtol=1e-6)
    assert problem_of(random_walks(1, 50), kind="prices", models="lstm").models == ["naive", "lstm"]
    assert not hasattr(night, "orders") and not hasattr(night, "costs")


def test_the_price_metrics_are_what_their_names_say():
    closes = random_walks(1, 300)["T0"]
    night = forecasting.run(closes.to_frame(), kind="prices", models="moving_average", horizon=1)
    metrics, actual, last = night.metrics.set_index("model"), closes[240:].to_numpy(), closes[239:-1].to_numpy()
    forecast = night.trials[1].forecast.mean[0, :, 0]
    assert metrics["mape"].tolist() == pytest.approx(
        [np.abs(one / actual - 1).mean() for one in (last, forecast)], 1e-4
    )
    assert metrics["direction_hit_rate"].tolist() == pytest.approx([0.5, np.mean((forecast > last) == (actual > last))])
    assert metrics["skill"].tolist() == pytest.approx([0, 1 - metrics["wql"].iloc[1] / metrics["wql"].iloc[0]], rel=0.1)


def test_a_model_that_has_something_to_find_beats_the_random_walk():
    steps = np.random.default_rng(0).normal(0, 0.01, (600, 8))
    for day in range(1, len(steps)):
        steps[day] += 0.5 * steps[day - 1]
    closes = pd.DataFrame(100 * np.exp(steps.cumsum(axis=0)), pd.bdate_range("2020-01-01", periods=600)).add_prefix("T")
    night = forecasting.run(closes, kind="prices", models="mlp", horizon=1)
    assert night.champion == "mlp" and "beat the random walk with" in night.verdict.sentence
    assert night.metrics["direction_hit_rate"][1] > 0.6


@pytest.mark.parametrize(("length", "overlap"), [(100, 1), (100, 20), (250, 28), (750, 5)])
def test_the_test_keeps_its_level_on_overlapping_losses(length, overlap):
    noise = np.random.default_rng(0).standard_t(5, (1_000, length + overlap - 1))
    gains = np.lib.stride_tricks.sliding_window_view(noise, overlap, axis=1).mean(axis=2)
    assert 0.03 < np.mean([diebold_mariano(one, overlap) < 0.05 for one in gains]) < 0.07


def test_too_short_a_test_gives_no_verdict():
    assert np.isnan(diebold_mariano(np.ones(60) + np.arange(60) % 2, overlap=28))


def test_a_rival_that_fails_is_left_out_and_the_walk_publishes():
    with pytest.warns(RuntimeWarning, match="lstm-week failed"):
        night = forecasting.run(random_walks(1, 40), kind="prices", models="lstm-week", lags=100)
    assert night.champion == "naive" and len(night.forecasts) == 28


def test_a_price_that_never_moves_is_forecast_to_stay():
    night = forecasting.run(random_walks(1, 80) * 0 + 5, kind="prices", models="mlp,lightgbm,ensemble", horizon=2)
    assert night.champion == "naive"
    np.testing.assert_allclose(night.forecasts[["mean", "q05", "q95"]], 5, rtol=0.01)


@pytest.mark.parametrize("horizon", [1, 20])
def test_the_band_covers_about_80_percent_of_101_stocks(horizon):
    contest = contest_for(problem_of(real_data("prices/sp500_2013_2018.csv.gz"), horizon=horizon))
    assert 0.77 <= tried(contest, "naive").metrics["coverage_80"] <= 0.83


@pytest.mark.slow
def test_random_walks_seldom_crown_a_model():
    nights = (
        forecasting.run(random_walks(3, 500, seed), kind="prices", models="mlp,lstm,lightgbm", horizon=1 + seed % 2 * 4)
        for seed in range(20)
    )
    assert sum(night.champion != "naive" for night in nights) <= 2
