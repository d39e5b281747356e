import numpy as np
import pytest

from forecasting.data.calendar import WEEKLY
from forecasting.models.inputs.statistics import Scaler
from forecasting.models.inputs.tide import find_tide
from forecasting.models.registry import create_model
from tests.support import cut_future, long_table, problem_of

WEEKS = np.arange(150)
# Growth that stops, and a peak every year.
TIDE = np.minimum(1 + WEEKS / 100, 2) * np.where(WEEKS % 52 == 44, 3, 1)


def sales(size=60, tide=TIDE, **columns):
    return long_table(np.random.default_rng(0).poisson(np.geomspace(2, 30, size)[:, None] * tide), "W-MON", **columns)


def test_the_peak_is_expected_again_and_past_growth_is_not():
    tide = find_tide(problem_of(sales()).panel.kin[0].index[0], WEEKLY, horizon=4)
    np.testing.assert_allclose(np.exp(tide.actual[10:] - tide.actual[-1]), TIDE[10:] / TIDE[-1], rtol=0.25)
    np.testing.assert_allclose(np.exp(tide.expected[146] - tide.actual[146:]), 1, atol=0.15)


@pytest.mark.parametrize("name", ["mlp", "lightgbm"])
def test_a_model_rides_the_tide_without_seeing_it_coming(name):
    panel, origins = problem_of(sales()).panel, np.array([146, 149])
    other = problem_of(
        sales(tide=np.where(WEEKS < 146, TIDE, 9)).query("ds >= '2025-10-20'").combine_first(sales())
    ).panel
    model = create_model(name, 4)
    model.fit(panel.before(146), 8)
    forecast, other_forecast = model.predict(panel, origins), model.predict(other, origins)
    assert model.scaler.rides_tide
    np.testing.assert_allclose(forecast.mean[:, 0].sum(axis=0), panel.y[:, 146:].sum(axis=0), rtol=0.2)
    np.testing.assert_array_equal(forecast.quantiles[:, 0], other_forecast.quantiles[:, 0])
    assert (other_forecast.mean[:, 1] != forecast.mean[:, 1]).all()


def test_there_is_no_tide_among_few_items_or_beside_a_promotion_for_all():
    def rides(size, promo):
        panel = problem_of(*cut_future(sales(size, promo=promo), 8, "promo")).panel
        return Scaler.fit(panel, 130).rides_tide

    own = np.random.default_rng(1).random((60, 150)) < 0.2
    assert [rides(60, own), rides(20, own[:20]), rides(60, own[0])] == [True, False, False]
