import numpy as np
import pandas as pd
import pytest

from forecasting.errors import InputError
from forecasting.models.baselines import Tsb
from forecasting.report.page import render_report
from forecasting.upkeep import live
from tests.support import embedded, first_days, long_table, poisson_table, random_walks

TABLE = poisson_table(6, 200)
FIELD = "tsb,mlp,lightgbm,ensemble"


def test_a_second_run_on_the_same_data_publishes_the_same(nights):
    cold, warm = (nights.run(first_days(TABLE, 140), models=FIELD, stockout_cost=3) for _ in range(2))
    assert cold.why and not warm.why
    for table in ("forecasts", "orders", "costs"):
        pd.testing.assert_frame_equal(getattr(warm.night, table), getattr(cold.night, table))
    pd.testing.assert_frame_equal(*(one.night.metrics.drop(columns="fit_seconds") for one in (warm, cold)))


def test_the_backtest_grows_only_by_forecasts_that_were_stored_before_their_outcomes(nights):
    cold = nights.run(first_days(TABLE, 140), models="mlp")
    for days in (141, 147, 150):
        warm = nights.run(first_days(TABLE, days), models="mlp")
    before, after = (one.night.champions_trial.forecast for one in (cold, warm))
    assert after.origins.tolist() == [*before.origins, 140, 147]
    np.testing.assert_array_equal(after.quantiles[:, :-2], before.quantiles)
    for place, published in ((-2, nights.published[0]), (-1, nights.published[2])):
        assert after.mean[:, place].ravel().tolist() == published["mean"].tolist()
    assert warm.night.problem.splits()["test"] == [cold.night.problem.splits()["test"][0], "2023-05-31"]
    assert len(warm.night.what_if(lead_time=2).orders) == 6


@pytest.mark.parametrize(("settings", "learns"), [({}, True), ({"forecast_only": True}, False)])
def test_a_warm_night_learns_a_little_unless_it_only_forecasts(nights, settings, learns):
    weights = []
    for days, own in ((140, {}), (141, settings)):
        nights.run(first_days(TABLE, days), models="mlp", **own)
        weights.append(nights.memory.models["mlp"].pack()[1]["output.weight"].copy())
    assert (weights[0] != weights[1]).any() == learns and np.allclose(*weights, atol=0.01)


def corrected(table):
    return table.assign(y=table["y"] + (table.index == 30))


@pytest.mark.parametrize(
    ("table", "settings", "why"),
    [
        (first_days(TABLE, 141), {"horizon": 28, "seed": 0, "lead_time": "7d", "on_hand": 5, "moq": 3}, None),
        (pd.concat([first_days(TABLE, 141), first_days(TABLE, 141)[-1:].assign(unique_id="new")]), {}, None),
        (first_days(TABLE, 141).query("not (unique_id == 's00' and ds > '2023-05-21')"), {}, None),
        (first_days(TABLE, 167), {}, None),
        (first_days(TABLE, 168), {}, "the last one was"),
        (first_days(TABLE, 143), {"retrain_every": 3}, "the last one was"),
        (first_days(TABLE, 140), {"retrain": True}, "asked for"),
        (first_days(TABLE, 140), {"seed": 1}, "settings have changed (seed)"),
        (first_days(TABLE, 140), {"models": "tsb"}, "settings have changed (models)"),
        (first_days(TABLE, 140), {"freq": "W"}, "calendar"),
        (first_days(corrected(TABLE), 141), {}, "corrected"),
        (first_days(TABLE, 139), {}, "corrected"),
    ],
)
def test_what_calls_for_a_full_training(nights, table, settings, why):
    nights.run(first_days(TABLE, 140))
    second = nights.run(table, **settings)
    assert why in second.why if why else second.why is None
    assert set(second.night.orders["unique_id"]) == set(table["unique_id"])


def test_drift_calls_for_a_full_training(nights):
    rates = np.where(np.arange(200) < 140, 100, 220)
    table = poisson_table(20, 200, rate=rates)
    nights.run(first_days(table, 140))
    assert nights.run(first_days(table, 143)).why is None
    assert "WQL has lately been" in nights.run(first_days(table, 148)).why


def test_forecast_only_never_trains(nights):
    with pytest.raises(InputError, match="no models are stored"):
        nights.run(TABLE, forecast_only=True)


def test_publications_are_scored_once_on_each_new_period(nights):
    table = long_table([[10] * 140 + [12, 8]])
    for days in (140, 140, 141, 142):
        scores = nights.run(first_days(table, days), models="naive").tonight.nights
    assert [(score["day"], score["count"]) for score in scores] == [("2023-05-22", 1), ("2023-05-23", 2)]
    assert live.accuracy(scores)["live_bias"] == pytest.approx((-2 + 2 + 4) / 28)


def weekly_rhythm(size, length, since):
    rates = np.where((np.arange(length) % 7 == 5) & (np.arange(length) >= since), 90, 10)
    return poisson_table(size, length, rate=rates)


@pytest.mark.parametrize("costs", [{}, {"stockout_cost": 5, "holding_cost": 0.1}])
def test_a_challenger_takes_over_only_on_the_evidence_of_stored_forecasts(nights, costs):
    table, terms = (
        weekly_rhythm(30, 200, since=133),
        {"models": "moving_average,seasonal_naive", "lead_time": 0, "review_period": 2, **costs},
    )
    runs = [nights.run(first_days(table, days), accept=True, **terms) for days in range(132, 190, 3)]
    champions = [run.night.champion for run in runs]
    change = champions.index("seasonal_naive")
    assert change >= 3 and set(champions[change:]) == {"seasonal_naive"}
    assert "lower than moving_average's on the forecasts stored since" in nights.memory.card.champions[1]["reason"]
    assert runs[change].why == "the champion has changed"
    assert (
        nights.run(first_days(table, 192), held="moving_average", accept=True, **terms).night.champion
        == "moving_average"
    )


def test_a_champion_that_fails_once_has_a_stand_in_for_that_night(nights, monkeypatch):
    assert nights.run(first_days(TABLE, 140)).night.champion == "tsb"
    with monkeypatch.context() as patch:
        patch.setattr(Tsb, "refresh", lambda *_: 1 / 0)
        assert nights.run(first_days(TABLE, 141)).night.champion == "naive"
    after = nights.run(first_days(TABLE, 142))
    assert (after.night.champion, after.why) == ("tsb", "tsb failed in the last run")
    assert nights.run(first_days(TABLE, 143), held="no longer a competitor").why is None


def test_noise_changes_no_champion(nights):
    table = poisson_table(30, 240)
    runs = [
        nights.run(first_days(table, days), models="moving_average,tsb", stockout_cost=2) for days in range(140, 240, 7)
    ]
    assert len({run.night.champion for run in runs}) == 1 and nights.memory.card.judged_to


def test_prices_start_warm_and_a_split_keeps_their_stored_forecasts(nights):
    closes, settings = random_walks(3, 220), {"kind": "prices", "models": "mlp", "horizon": 2}
    closes.iloc[201:203, 0] = np.nan
    cold, same = (nights.run(closes[:200], **settings) for _ in range(2))
    pd.testing.assert_frame_equal(*(one.night.metrics.drop(columns="fit_seconds") for one in (same, cold)), rtol=1e-3)
    assert [nights.run(closes[:days], **settings).why for days in range(201, 206)] == [None] * 5
    split = nights.run(closes[:206] / 20, **settings)
    assert split.why == "the history was corrected" and len(nights.memory.ahead) == 7
    assert split.night.champion == "naive"
    assert live.accuracy([nights.run(closes[:207] / 20, **settings).tonight.new_score])["live_wql"] < 0.05


def test_a_price_model_loses_its_place_to_a_clearly_better_one(nights):
    closes, settings = random_walks(5, 240), {"kind": "prices", "models": "moving_average", "horizon": 1}
    nights.run(closes[:200], held="moving_average", **settings)
    champions = [nights.run(closes[:days], **settings).night.champion for days in range(201, 235)]
    assert champions[:8] == ["moving_average"] * 8 and champions[-1] == "naive"


def test_a_warm_report_has_the_curves_the_live_scores_and_unseen_backtests_of_every_item(nights, monkeypatch):
    monkeypatch.setattr("forecasting.evaluation.backtest.KEPT_SERIES", 2)
    table = poisson_table(length=150)
    cold, _, warm = (nights.run(first_days(table, days), models="tsb,rnn") for days in (140, 141, 142))
    before, after = (embedded(render_report(one.night, "shop", one.tonight.nights)) for one in (cold, warm))
    assert warm.why is None and len(after["figures"]["live"]["data"][0]["y"]) == 2 and not before["figures"]["live"]
    assert after["figures"]["gradients"]["data"][0]["y"] == before["figures"]["gradients"]["data"][0]["y"]
    earlier = {item["id"]: item["backtest"]["models"]["rnn"] for item in before["items"]}
    for item in after["items"]:
        assert item["backtest"]["models"]["rnn"][:-2] == pytest.approx(earlier[item["id"]], abs=0.011)
