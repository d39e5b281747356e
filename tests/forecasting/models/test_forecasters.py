"""What holds for every model."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from forecasting.errors import InputError
from forecasting.models.base import Forecaster
from forecasting.models.forecast import MEDIAN
from forecasting.models.neural.forecaster import training_steps
from forecasting.models.registry import ARCHITECTURES, DEFAULT_FIELD
from tests.support import EVERY_KIND, cut_future, long_table, new_model, panel_of, poisson_table, problem_of, with_kin

LENGTH, HORIZON = 120, 14
NOW = np.array([LENGTH])
USUAL, CONSTANT, ZERO, SHORT, NEW, HUGE, ALWAYS_OUT, FRACTIONAL = range(8)


@pytest.fixture(scope="module")
def awkward():
    rng = np.random.default_rng(0)
    values = rng.poisson(10, (8, LENGTH)).astype(float)
    values[CONSTANT], values[ZERO] = 7, 0
    values[SHORT, :-5], values[NEW, :-1] = np.nan, np.nan
    values[HUGE] *= 1e7
    values[FRACTIONAL] = rng.gamma(20, 0.01, LENGTH)
    in_stock = (rng.random(values.shape) > 0.1) | (np.arange(LENGTH) > 110)
    in_stock[ALWAYS_OUT] = False
    return with_kin(panel_of(long_table(values, in_stock=in_stock).dropna()))


def fitted(name, panel, seed=0):
    model = new_model(name, panel, 21, HORIZON, seed)
    model.fit(panel, validation=21)
    model.update(panel)
    return model


@pytest.fixture(scope="module", params=EVERY_KIND)
def model(request, awkward):
    return fitted(request.param, awkward)


def test_forecasts_are_finite_never_negative_and_never_cross(model, awkward):
    forecast = model.predict(awkward, np.array([1, 2, 50, 117, LENGTH]))
    assert np.isfinite(forecast.mean).all() and np.isfinite(forecast.quantiles).all()
    assert (forecast.mean >= 0).all() and (forecast.quantiles >= 0).all()
    assert (np.diff(forecast.quantiles) >= 0).all()


def test_awkward_series_get_sensible_forecasts(model, awkward):
    forecast = model.predict(awkward, NOW)
    mean, quantiles = forecast.mean[:, 0], forecast.quantiles[:, 0]
    assert mean[CONSTANT] == pytest.approx(7, rel=0.03) and (quantiles[CONSTANT, :, :-1] == 7).all()
    assert not mean[ZERO].any() and not quantiles[ZERO].any()
    for series, level in {USUAL: 10, SHORT: 10, NEW: 10, HUGE: 1e8, ALWAYS_OUT: 10, FRACTIONAL: 0.2}.items():
        assert level / 2 < mean[series].mean() < level * 2
    assert (quantiles[NEW, :, -1] > quantiles[NEW, :, 0]).all() or model.name not in DEFAULT_FIELD
    assert (quantiles[USUAL] % 1 == 0).all() and (quantiles[FRACTIONAL, :, MEDIAN] % 1 > 0).all()


def test_sales_from_an_empty_shelf_reach_neither_inputs_nor_loss(model, awkward):
    masked = ~awkward.in_stock
    masked[ALWAYS_OUT] = False
    other = with_kin(replace(awkward, sales=np.where(masked, awkward.sales + 999, awkward.sales)))
    again = fitted(model.name, other).predict(other, NOW)
    np.testing.assert_array_equal(again.quantiles, model.predict(awkward, NOW).quantiles)


def test_a_forecast_does_not_depend_on_what_else_is_asked_for(model, awkward):
    together = model.predict(awkward, np.arange(60, LENGTH + 1, 3))
    alone = model.predict(awkward.select(np.array([FRACTIONAL])), np.array([99]))
    np.testing.assert_allclose(alone.quantiles[0, 0], together.quantiles[FRACTIONAL, 13], rtol=1e-4)


def test_a_saved_model_forecasts_the_same(model, awkward, tmp_path):
    model.save(tmp_path)
    loaded, expected = Forecaster.load(tmp_path).predict(awkward, NOW), model.predict(awkward, NOW)
    np.testing.assert_array_equal(loaded.mean, expected.mean)
    np.testing.assert_array_equal(loaded.quantiles, expected.quantiles)


def test_a_model_from_a_newer_release_is_refused(awkward, tmp_path):
    fitted("tsb", awkward).save(tmp_path)
    card = tmp_path / "model.json"
    card.write_text(card.read_text().replace('"format_version": 1', '"format_version": 2'))
    with pytest.raises(InputError, match="newer Nightcast"):
        Forecaster.load(tmp_path)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("naive", [39] * 8),
        ("seasonal_naive", [33, 34, 35, 36, 37, 38, 39, 33]),
        ("moving_average", [25.5] * 8),
    ],
)
def test_baselines_are_what_their_names_say(name, expected):
    panel = panel_of(long_table(np.arange(40)))
    assert fitted(name, panel).predict(panel, np.array([40])).mean[0, 0, :8].tolist() == expected


def test_tsb_fades_by_a_tenth_in_each_period_without_a_sale():
    panel = panel_of(long_table([5] * 30 + [0] * 3))
    assert fitted("tsb", panel).predict(panel, np.array([33])).mean == pytest.approx(5 * 0.9**3)


def test_the_seed_alone_decides_the_weights():
    panel = panel_of(poisson_table())
    state = torch.random.get_rng_state()
    first, again, other = (fitted("lstm", panel, seed).predict(panel, NOW).mean for seed in (1, 1, 2))
    assert (first == again).all() and (first != other).any()
    assert torch.equal(torch.random.get_rng_state(), state)


@pytest.mark.parametrize("name", [*ARCHITECTURES, "lightgbm"])
def test_models_learn_a_known_ahead_promotion(name):
    rng = np.random.default_rng(0)
    promo, is_open = rng.random((2, 20, 200)) < np.array([0.25, 0.9])[:, None, None]
    table = long_table(rng.poisson(np.where(promo, 30, 10)) * is_open, promo=promo, open=is_open)
    panel = problem_of(*cut_future(table, HORIZON, "promo", "open"), horizon=HORIZON).panel
    mean = fitted(name, panel).predict(panel, np.array([panel.length])).mean[:, 0]
    promo, is_open = promo[:, -HORIZON:], is_open[:, -HORIZON:]
    assert mean[promo & is_open].mean() == pytest.approx(30, rel=0.1)
    assert mean[~promo & is_open].mean() == pytest.approx(10, rel=0.1)
    assert not mean[~is_open].any()


def test_the_training_budget_grows_with_the_data_up_to_a_cap():
    few, shop, chain, tenfold = map(training_steps, (3 * 120, 100 * 365, 30_000 * 450, 300_000 * 450))
    assert 0 < few < shop < chain == tenfold


@pytest.mark.parametrize("name", ["weights.safetensors", "model.json"])
def test_a_damaged_model_is_named(awkward, tmp_path, name):
    fitted("tsb", awkward).save(tmp_path)
    content = bytearray((tmp_path / name).read_bytes())
    content[-3 if name.startswith("weights") else content.index(b'"seed": ') + 8] ^= 1
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name}: the file is damaged.*--retrain"):
        Forecaster.load(tmp_path)
