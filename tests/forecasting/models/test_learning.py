"""What the learning models pick up, on made-up sales where the truth is known."""

import numpy as np
import pandas as pd
import pytest

import forecasting
from forecasting.data.kin import choose_groupings
from forecasting.models.blending import best_width, blend_weights
from forecasting.models.forecast import LEVELS
from forecasting.models.presets import PRESETS
from tests.support import cut_future, long_table, poisson_table, problem_of

LEARNERS = ["lstm", "lightgbm"]


def mean_by_item(night):
    return night.forecasts.pivot(index="unique_id", columns="ds", values="mean")


@pytest.mark.parametrize("model", LEARNERS)
def test_one_earlier_year_is_enough_to_expect_its_peak(model):
    weeks = np.arange(64)
    rates = np.where(np.isin(weeks % 52, [15, 16]), 60, 20)
    table = long_table(np.random.default_rng(0).poisson(rates, (60, 64)), "W-MON")
    ahead = mean_by_item(forecasting.run(table, models=model)).mean().to_numpy()
    assert ahead[[3, 4]].min() > 1.7 * ahead[[0, 1, 6, 7]].max()


@pytest.mark.parametrize("model", LEARNERS)
def test_the_run_up_to_tet_moves_with_it(model):
    days = pd.date_range("2021-06-01", "2024-01-20")
    tet = pd.to_datetime(["2022-02-01", "2023-01-22", "2024-02-10"])
    run_up = np.concatenate([pd.date_range(end=day, periods=7)[:-1] for day in tet])
    table = long_table(
        np.random.default_rng(0).poisson(np.where(days.isin(run_up), 60, 20), (20, len(days))), start=days[0]
    )
    table = table[table["ds"] <= "2024-01-14"]

    def lift(**settings):
        ahead = mean_by_item(forecasting.run(table, models=model, **settings)).mean()
        return ahead[ahead.index.isin(run_up)].mean() / ahead[:"2024-01-28"].mean()

    assert lift(country="VN") > 1.7 > 1.3 > lift()


@pytest.mark.parametrize(
    ("country", "freq", "day", "year_ago"),
    [
        ("DE", "D", "2024-03-30", "2023-04-08"),  # the Saturday before Easter
        ("DE", "D", "2023-12-24", "2022-12-24"),
        ("DE", "D", "2023-08-16", "2022-08-17"),  # an ordinary Wednesday
        ("US", "W-MON", "2024-03-25", "2023-04-03"),
        ("US", "D", "2023-12-21", "2022-12-21"),
        ("VN", "W-MON", "2024-02-05", "2023-01-16"),
        ("VN", "MS", "2024-02-01", "2023-01-01"),
        ("VN", "MS", "2024-01-01", "2023-02-01"),  # no Tet in either
        ("DE", "MS", "2024-04-01", "2023-03-01"),  # no Easter Sunday in either
    ],
)
def test_this_time_last_year_follows_the_holidays(country, freq, day, year_ago):
    length = {"D": 900, "W-MON": 130, "MS": 30}[freq]
    panel = problem_of(poisson_table(1, length, freq=freq, start="2022-01-01"), country=country).panel
    period = panel.calendar.periods(np.array([day], "datetime64[D]"))[0]
    assert panel.calendar.dates(panel.year_ago(length)[period]) == np.datetime64(year_ago)


@pytest.mark.parametrize("model", LEARNERS)
def test_a_new_item_borrows_level_and_weekdays_from_its_kin(model):
    weekend = np.arange(140) % 7 >= 5
    rates = np.repeat([np.where(weekend, 12, 4), np.where(weekend, 1, 4)], 15, axis=0)
    values = np.random.default_rng(0).poisson(rates).astype(float)
    values[[0, 15]] = np.nan
    values[[0, 15], -2:] = 4  # two new items, which so far look the same
    items = pd.DataFrame({"unique_id": [f"s{n:02d}" for n in range(30)], "category": ["beer"] * 15 + ["lunch"] * 15})
    mean = mean_by_item(forecasting.run(long_table(values).dropna(), items=items, models=model))
    beer, lunch = (mean.loc[item].to_numpy() for item in ("s00", "s15"))
    assert beer[weekend[:28]].mean() > 2.5 * lunch[weekend[:28]].mean()
    assert beer.mean() > 1.3 * lunch.mean()


@pytest.mark.parametrize("model", LEARNERS)
def test_one_bulk_sale_does_not_lift_the_weeks_ahead(model):
    table = poisson_table(8, 200, rate=5)
    table.loc[197, "y"] = 5_000
    assert mean_by_item(forecasting.run(table, models=model)).loc["s00"].iloc[14:].mean() < 10


@pytest.mark.parametrize("model", LEARNERS)
def test_a_seasonal_item_comes_back_from_its_off_season(model):
    rates = np.full((4, 867), 100)
    rates[0] *= np.isin(np.arange(867) % 364, range(140, 260))
    mean = mean_by_item(forecasting.run(long_table(np.random.default_rng(0).poisson(rates)), models=model))
    assert mean.loc["s00"].iloc[7:].mean() == pytest.approx(100, rel=0.4)


@pytest.mark.parametrize("model", LEARNERS)
def test_a_promotion_that_began_only_lately_is_not_ignored(model):
    promo = np.isin(np.arange(108), [93, 95, 97, 101, 104])
    table = long_table(np.random.default_rng(0).poisson(np.where(promo, 150, 50), (10, 108)), "W-MON", promo=promo)
    history, future = cut_future(table, 8, "promo")
    ahead = mean_by_item(forecasting.run(history, future=future, models=model)).mean().to_numpy()
    assert ahead[promo[100:]].min() > 1.5 * ahead[~promo[100:]].max()


def test_groupings_come_from_attributes_and_then_from_the_parts_of_ids():
    ids = np.array([f"{store}_{item}" for store in "ab" for item in range(4)])
    attributes = {"name": ids, "region": np.repeat(["n", "s"], 4), "country": np.repeat("x", 8)}
    assert list(choose_groupings(ids, attributes)) == ["region", "id part 2"]


def test_trees_give_a_slow_mover_its_zeros_and_its_tail():
    rng = np.random.default_rng(0)
    forecasts = forecasting.run(long_table(6 * (rng.random((60, 200)) < 0.15)), models="lightgbm").forecasts
    assert (forecasts["q60"] == 0).mean() > 0.95
    assert forecasts["q95"].mean() == pytest.approx(6, rel=0.25) and forecasts["mean"].mean() == pytest.approx(
        0.9, rel=0.2
    )


def test_a_blend_pairs_opposite_errors_and_drops_a_poor_member():
    actual = np.random.default_rng(0).normal(100, 10, 5_000).astype("f")
    truth = np.tile(np.quantile(actual, LEVELS).astype("f"), (5_000, 1))
    members = [truth + 5, truth - 5, truth + 40]
    assert blend_weights(members, actual, prior=np.ones(3)) == pytest.approx([0.5, 0.5, 0], abs=0.05)
    assert blend_weights(members, actual, prior=np.array([1, 0, 0]))[0] > 0.75
    assert blend_weights(members, actual, prior=np.array([0, 0, 1])) == pytest.approx([0.5, 0.5, 0], abs=0.05)
    assert best_width(100 + (truth - 100) / 1.3, actual) == round(1.3**0.7, 3)


@pytest.mark.parametrize("name", PRESETS)
def test_every_preset_competes_by_name(name):
    night = forecasting.run(poisson_table(2, 200), models=["tsb", name], epochs=1, scaling="minmax", activation="elu")
    assert night.metrics["model"].tolist() == ["tsb", name]
    training = night.trials[1].training
    assert (training.parameters["scaling"], training.parameters["lags"]) == ("minmax", PRESETS[name].lags)
    recurrent = PRESETS[name].architecture in ("rnn", "lstm")
    assert len(training.curves.get("gradient_by_step_back", ())) == recurrent * PRESETS[name].lags


def test_the_hidden_size_rule_sizes_a_preset():
    night = forecasting.run(poisson_table(2, 200), models="mlp-5x100", epochs=1, hidden_rule=2, split="52/28/20")
    assert night.trials[0].training.parameters["widths"] == [round(2 * 100 / (2 * (4 + 28)))] * 5


def test_a_preset_that_feeds_itself_continues_a_sequence_beyond_its_range():
    forecasts = forecasting.run(long_table(np.arange(3, 331, 3)), models="rnn-diff", epochs=4_000, horizon=14).forecasts
    assert forecasts["mean"].to_numpy() == pytest.approx(np.arange(333, 373, 3), abs=3)  # within a step
